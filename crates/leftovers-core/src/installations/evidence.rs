//! Why an object belongs to an installation.

use crate::model::Position;

/// Small, since most objects of a cluster have one. A position is that of the object through which it belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Evidence {
    Marked,
    Describes,
    ListedBy(Position),
    OwnedBy(Position),

    Workload,
    SameAccountAs(Position),
    SameLabelAs(Position),
    NamedLike(Position),
    /// It is the anchor with this index, whose sign says more.
    Remains(u32),

    AccountOf(Position),
    Binds(Position),
    BindsAbsentAccount,
    Selects(Position),
    Calls(Position),
    Backs(Position),
    HeldBy(Position),
    UsedBy(Position),
    OldGenerationOf(Position),
    Implements,

    Labelled,

    ControlledByRights,
    ControlledByManager,
    WrittenByIt,
    ReadByIt,
    MadeWithItsWildcardRights,

    InItsGroup,
    NamesItsCrd(Position),
    AggregatedBy(Position),

    MadeInItsNamespace,
    MadeByItsProgram,
    MadeAmongItsMembers,
    HoldsOnlyIt,

    Remembered,
    NoController,
}

impl Evidence {
    /// The object through which a member belongs, if there is one.
    pub(crate) fn through(self) -> Option<Position> {
        match self {
            Self::ListedBy(other)
            | Self::OwnedBy(other)
            | Self::AccountOf(other)
            | Self::Binds(other)
            | Self::Selects(other)
            | Self::Calls(other)
            | Self::Backs(other)
            | Self::HeldBy(other)
            | Self::UsedBy(other)
            | Self::OldGenerationOf(other)
            | Self::NamesItsCrd(other)
            | Self::AggregatedBy(other) => Some(other),
            _ => None,
        }
    }
}
