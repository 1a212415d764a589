//! The one table of what a person's consent lets the gate skip. A command states a consent, and never a check.

/// A check that a consent can waive. The keep mark, exclusions, Nodes and CRDs that others control are missing on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Waiver {
    Owners,
    RemoteOwners,
    /// The object's own users, and not those of its cascade.
    Users,
    /// These take whatever is offered to them, and ask for nothing by name.
    Beneficiaries,
    OwnControllers,
    RollbackHistory,
    /// These point at what an installation offers, and outlast it by design.
    PassiveUsers,
    RunningWorkloads,
    LockTerm,
    ForeignKeepMark,
    BlindSpots,
    UnseenChildren,
    ContainedData,
    Data,
}

/// What a person has agreed to for one object. [`TABLE`] says when each is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Consent {
    Finding,
    Abandoned,
    /// An operator benefits from its old rights and webhooks for as long as they exist, and needs none of them.
    Dropped,
    Pruned,
    OptIn,
    Named,
    DeleteData,
    /// A running operator renews its locks, and its workloads cannot go without their Pods.
    Member,
    UninstallTarget,
    OwnKeepMark,
    /// The words of such a record's name are in every object of a chart, and nothing but Helm reads one.
    HelmRecord,
    /// An old owner often belongs to an operator that stays.
    RetiredOwner,
    /// A release reads little but the lock, and has its own proof that the holder is gone.
    ReleasedLock,
    /// Someone has deleted the object already, so nothing else has a say in whether it goes.
    StuckFinalizer,
    /// Its release may live on, with only the workload deleted.
    DeadBlocker,
}

#[rustfmt::skip]
#[allow(clippy::enum_glob_use, reason = "so that each row of the table is one line")]
const TABLE: [(Consent, &str, &[Waiver]); 15] = {
    use Consent::*;
    use Waiver::*;
    const BY_NAME: &[Waiver] =
        &[Owners, Users, RunningWorkloads, LockTerm, ForeignKeepMark, BlindSpots, ContainedData];
    [
        (Finding, "`clean` or the controller removes a finding", &[RemoteOwners, RollbackHistory]),
        (Abandoned, "the finding's rule shows that the owner has stopped using the object", &[Owners]),
        (Dropped, "the finding's rule is `dropped`", &[Beneficiaries, OwnControllers]),
        (Pruned, "`prune` removes any object", &[RunningWorkloads]),
        (OptIn, "the finding comes from an opt-in or custom rule", &[RunningWorkloads]),
        (Named, "you name the object in `clean`", BY_NAME),
        (DeleteData, "you pass `--delete-data`, or the controller's rule sets `deleteData`", &[Data]),
        (Member, "`uninstall` removes any object", &[RunningWorkloads, PassiveUsers, LockTerm, UnseenChildren]),
        (UninstallTarget, "you name the object in `uninstall`", &[Owners, ForeignKeepMark, BlindSpots]),
        (OwnKeepMark, "`uninstall --delete-data` removes a CRD that only its own deploy tool marked", &[ForeignKeepMark]),
        (HelmRecord, "`uninstall` removes the record of a Helm release", &[Users]),
        (RetiredOwner, "`adopt --retire` removes an old owner", &[Owners, RunningWorkloads]),
        (ReleasedLock, "`release` removes or empties a lock", &[Owners, Users, LockTerm, BlindSpots]),
        (StuckFinalizer, "`unstick` removes a finalizer", BY_NAME),
        (DeadBlocker, "`unstick` removes a dead webhook, policy binding or APIService", &[Owners]),
    ]
};

impl Consent {
    pub(super) fn waives(self, waiver: Waiver) -> bool {
        TABLE.iter().any(|(consent, _, waivers)| *consent == self && waivers.contains(&waiver))
    }
}

impl Waiver {
    /// Completes "the object may go even if".
    fn describe(self) -> &'static str {
        match self {
            Self::Owners => "an owner stays",
            Self::RemoteOwners => "an owner may exist in another cluster",
            Self::Users => "an object that stays uses it, or it serves a workload that stays",
            Self::Beneficiaries => {
                "it serves a workload that stays, a role aggregates it, it holds the addresses of a Service, or an old revision that never started uses it"
            }
            Self::OwnControllers => {
                "it is a CRD, and a workload of its own installation has the rights to control it"
            }
            Self::RollbackHistory => "an old revision of a workload uses it",
            Self::PassiveUsers => {
                "a binding names the ServiceAccount, a built-in role aggregates the role, or a CRD converts through the Service"
            }
            Self::RunningWorkloads => "it is a live workload, or takes one along",
            Self::LockTerm => "it is a lock that is still being renewed",
            Self::ForeignKeepMark => "another tool has marked it to be kept",
            Self::BlindSpots => "a kind that could not be read may hide a user or a keep mark",
            Self::UnseenChildren => "it may own objects that could not be read, unless those could hold data",
            Self::ContainedData => "it is a Namespace or a CRD that contains data",
            Self::Data => "it, or anything that it takes along, may hold data",
        }
    }
}

/// What each consent waives, as a Markdown table for the manual. Every row that fits an object applies to it.
pub fn consents_table() -> String {
    let rows = TABLE.map(|(_, when, waivers)| {
        let waived: Vec<_> = waivers.iter().map(|waiver| waiver.describe()).collect();
        format!("| {when} | {} |\n", waived.join("<br>"))
    });
    format!("| when | the object may go even if |\n|---|---|\n{}", rows.concat())
}
