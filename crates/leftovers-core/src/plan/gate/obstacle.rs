//! Why an object may not go.

use crate::analysis::guards::exemptions::Exemption;
use crate::graph::Via;
use crate::model::ObjectKey;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("it is a Node")]
    Node,
    #[error("{}", .0.describe())]
    Exempt(Exemption),
    #[error("{0}")]
    Spared(String),
    #[error("it is marked {0}")]
    ForeignKeepMark(String),
    #[error("its owner, {0}, stays")]
    Owner(ObjectKey),
    #[error("its owner {name} may live: {why}")]
    UnknownOwner { name: String, why: String },
    #[error("{user}, which stays, {} it", .via.verb())]
    User { user: ObjectKey, via: Via },
    #[error("it serves {0}, which stays")]
    Serves(ObjectKey),
    #[error("{0}, which stays, could control it")]
    Controller(ObjectKey),
    #[error("it is a workload that wants a replica")]
    Running,
    #[error("it is a workload that was installed, and is only scaled to zero")]
    Stopped,
    #[error("its holder, {0}, stays")]
    Holder(ObjectKey),
    #[error("it is a lock that is being renewed")]
    LockTerm,
    #[error("{0} were not read, and may need it")]
    BlindSpot(String),
    #[error("it may take along {0}, which were not read")]
    UnseenChildren(String),
    #[error("deleting {0} may destroy data that no backup holds")]
    Data(ObjectKey),
    #[error("what its finalizer would clean up stays behind")]
    Finalizer,
    #[error("it would take {0} along, and {1}")]
    Cascade(ObjectKey, Box<Self>),
}

impl Obstacle {
    /// As a sentence, with the `remedy` if giving up data would overcome it.
    pub(crate) fn explain(&self, remedy: &str) -> String {
        match self {
            Self::Data(_) | Self::Finalizer | Self::UnseenChildren(_) => format!("{self}; {remedy}"),
            _ => self.to_string(),
        }
    }
}

pub(super) type Passed = Result<(), Obstacle>;

pub(super) fn refuse_if(obstacle: Option<Obstacle>) -> Passed {
    obstacle.map_or(Ok(()), Err)
}
