//! The stable codes of refusals and failures. The comments on the variants become the JSON schema and the manual's
//! table, so each is one plain line. A released code is never renamed or removed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumMessage, IntoEnumIterator};

/// Why an object was left out, skipped or not changed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumIter, EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RefusalCode {
    /// The object or its Namespace is marked `leftovers/keep`.
    KeepMark,
    /// Another tool has marked the object to be kept.
    ForeignKeepMark,
    /// The configuration excludes the object.
    Excluded,
    /// The baseline accepts the object.
    Baseline,
    /// The manifests are not the whole of the version that is installed.
    WrongManifests,
    /// The object is a Node, is maintained by Kubernetes, or is only a copy or an alias of another object.
    Protected,
    /// The object, or one that the action needs, is being deleted.
    Terminating,
    /// An owner of the object stays.
    OwnerStays,
    /// An owner of the object could not be looked up, and may exist.
    OwnerUnknown,
    /// An object that stays uses this one.
    UserStays,
    /// The object serves a workload that stays, as a Service or a binding does.
    ServesWorkload,
    /// A workload that stays could be the controller of this CRD.
    ControllerStays,
    /// The object is a workload that wants a replica, or that was installed and is only scaled to zero.
    LiveWorkload,
    /// The holder of the lock still exists, or still renews it.
    LockHeld,
    /// Nothing shows whether the holder of the lock is a Pod of this cluster.
    HolderUnknown,
    /// Something that the decision depends on could not be read.
    BlindSpot,
    /// The object may own objects of a kind that could not be read.
    UnseenChildren,
    /// The deletion may destroy data that no backup holds.
    Data,
    /// Removing the finalizer would leave behind whatever it cleans up.
    Finalizer,
    /// The deletion would take along an object that must stay.
    Cascade,
    /// The object was written to within the minimum age.
    TooYoung,
    /// The rule that would report the object is turned off.
    RuleOff,
    /// The finding has a doubt that this command does not accept.
    Doubt,
    /// The command was not asked to remove the object.
    NotSelected,
    /// The object is only a likely member of the installation.
    OnlyLikely,
    /// Another installation, which stays, has or needs the object.
    OtherInstallation,
    /// `uninstall` cannot start from an object of this kind.
    WrongKind,
    /// The object's finalizer may delete workloads that the plan does not show.
    WouldPrune,
    /// No controller would remove the finalizers of these custom resources.
    WouldHang,
    /// The finalizer's controller exists, or may exist.
    FinalizerHasController,
    /// Something that the plan does not change keeps the object terminating.
    StillHeld,
    /// A child cannot have the new owner, because of its scope, its controller or a cycle.
    InvalidOwner,
    /// The old owner still owns or contains other objects.
    HasChildren,
    /// The webhook fails closed, so the controller treats it as a security gate.
    FailsClosed,
    /// The Namespace holds the controller's own Lease or backups.
    ControllerNamespace,
    /// The object came back after an earlier run removed it.
    CameBack,
    /// The object was not picked, or the approved plan has no action for it that still holds.
    NotApproved,
    /// The object is gone, or the command would no longer act on it.
    NoLongerPlanned,
    /// A different object now has the same name.
    Recreated,
    /// The object has changed since it was judged or saved.
    Changed,
    /// The action now has another rule, another effect or a new warning.
    NewEvidence,
    /// The finding has a doubt that the approved plan did not show.
    NewDoubt,
    /// The deletion would take along an object that the approved plan did not show.
    NewDependent,
    /// The object's namespace, kind or owner has to be restored first.
    MissingPrerequisite,
    /// The run was interrupted, or an earlier step did not finish.
    NotReached,
    /// The object could not be backed up.
    BackupFailed,
    /// The API server could not reach an admission webhook.
    WebhookFailed,
    /// The API server refused the request, or did not answer.
    RequestFailed,
    /// The object is restored, but differs from its backup.
    PartlyRestored,
}

/// Every code and its meaning, as a Markdown table for the manual.
pub fn refusal_codes_table() -> String {
    let rows = RefusalCode::iter()
        .map(|code| format!("| `{code}` | {} |\n", code.get_documentation().unwrap_or_default()));
    ["| code | meaning |\n|---|---|\n".to_owned()].into_iter().chain(rows).collect()
}
