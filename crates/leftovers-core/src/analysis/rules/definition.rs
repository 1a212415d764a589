//! What a rule consists of. Everything outside this folder asks a rule for these properties, and never for its name.

use crate::analysis::context::Context;
use crate::analysis::verdict::Checked;
use crate::model::Record;
use crate::model::kinds::GroupKind;

pub(super) struct Definition {
    /// Its name in flags, the configuration and reports.
    pub(super) id: &'static str,
    /// Markdown: a line of summary, then meaning, evidence and limits.
    pub(super) doc: &'static str,
    pub(super) applies_to: AppliesTo,
    pub(super) phase: Phase,
    /// The lower number runs first, is listed first, and wins between equally sure verdicts on one object.
    pub(super) rank: u8,
    pub(super) basis: Basis,
    pub(super) highest: Highest,
    pub(super) check: Check,
}

/// The objects that a rule is asked about.
#[derive(Clone, Copy)]
pub(crate) enum AppliesTo {
    Kinds(&'static [&'static GroupKind]),
    AnyKind,
    /// Objects of any kind that are being deleted, which are exempt from every other rule.
    Terminating,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It judges from the cluster alone.
    Direct,
    /// It builds on other rules' verdicts, and so runs after the guards have weakened those.
    Derived,
    /// It is off by default, proves nothing, and runs last, so that it changes no other verdict.
    OptIn,
}

/// The sort of evidence on which a rule's findings rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// What the object points at, or waits for, is gone.
    DeadLink,
    /// What installed or made the object is gone.
    MissingOwner,
    /// A newer generation has replaced it.
    Replacement,
    /// Only other findings use it, so it is no longer one once they are removed.
    DeadUsers,
    /// The installation that it belongs to was removed.
    RemovedInstallation,
    /// The version of its installation that shipped it has been replaced.
    Upgrade,
    /// It records an API version that is going or gone.
    RetiredApi,
    /// The administrator's policy says that it should go.
    Policy,
    /// Nothing uses it.
    Disuse,
}

/// The highest confidence that a rule can reach. Below certain, it comes with the doubt that every finding gets.
#[derive(Clone, Copy)]
pub(super) enum Highest {
    Certain,
    Likely(&'static str),
    Hint(&'static str),
}

impl Highest {
    pub(super) const POLICY: Self = Self::Likely("it follows a policy of yours, which is no proof");
}

/// A check that is ready to be asked about the objects of one reading.
pub(crate) type Checker<'c> = Box<dyn Fn(&Record) -> Checked + 'c>;

#[derive(Clone, Copy)]
pub(super) enum Check {
    /// It needs nothing but the context.
    Each(fn(Context, &Record) -> Checked),
    /// It builds an index first.
    Prepared(for<'c> fn(Context<'c, '_>) -> Checker<'c>),
    /// It is an expression in the configuration.
    Configured,
}
