//! What shows that an object is a leftover, or that another object is absent.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

use super::statement::{Values, codes};

codes! {
    /// Which evidence it is.
    EvidenceCode {
        Absent = "absent", "{subject} does not exist";
        NamespaceTerminating = "namespace-terminating", "{subject} is terminating";
        InTerminatingNamespace = "in-terminating-namespace", "{subject} is going with its terminating namespace";
        NoneRead = "none-read", "no such object was read";

        OwnerGone = "owner-gone", "{mark or reference} names an owner that is gone: {proof}";
        OwnerUnreachable = "owner-unreachable", "{subject} does not exist, and the built-in collector cannot tell, since {why}";
        OwnerKindNotServed = "owner-kind-not-served", "the kind {kind} is not served, so {subject} does not exist";
        NoOwnerNamed = "no-owner-named", "no {kind} is named {subject}";
        NoHelmRelease = "no-helm-release", "Helm has no release named {subject} in namespace {namespace}";
        HookWithoutRelease = "hook-without-release", "no Helm release is named {subject}, and no workload has {label}={value}";
        ReleasePending = "release-pending", "it is the newest record of {subject}, and has been {status} since {time}";
        NoKappApp = "no-kapp-app", "no ConfigMap records the kapp app {subject}";
        NoApplySetParent = "no-apply-set-parent", "no object is the parent of {subject}";
        NoApplication = "no-application", "{model} has no application {subject}";
        NoCsv = "no-csv", "{namespace} has no ClusterServiceVersion {subject}";
        NoSuccessor = "no-successor", "{proof}, and nothing succeeds it";
        NoOlmPackage = "no-olm-package", "no ClusterServiceVersion or Subscription has the label {subject}";
        NothingLabelled = "nothing-labelled", "no object has the label operators.coreos.com/{subject}";
        RemadeByAggregation = "remade-by-aggregation", "its only field manager is Kubernetes' aggregation controller, and it aggregates nothing";
        ResolutionFails = "resolution-fails", "{subject} has installed nothing, and its resolution fails";

        NoWorkloadInNamespace = "no-workload-in-namespace", "{subject} has no workload";
        NoWorkloadNamed = "no-workload-named", "no namespace has a workload named {subject}";
        NoPodAtAddress = "no-pod-at-address", "no Pod has the address {subject}";
        PodFinished = "pod-finished", "{subject} has finished";
        NoNodeNamed = "no-node-named", "no Node has its holder's name";

        LockExpired = "lock-expired", "it was last renewed at {time}, for {duration}";
        HolderGone = "holder-gone", "its holder, {subject}, is no living Pod";
        HolderGoneFromNamespace = "holder-gone-from-namespace", "its holder, {subject}, is no living Pod of {namespace}";
        LeaderFailed = "leader-failed", "its only owner, {subject}, has failed and will never release it";

        SuccessorInUse = "successor-in-use", "{user} uses {subject} instead";
        NewerGeneration = "newer-generation", "{subject} is a newer generation";
        NoReferrer = "no-referrer", "no running workload or other object refers to it";
        SuffixVerified = "suffix-verified", "its suffix is kustomize's hash of its content";

        SelectsNothing = "selects-nothing", "{subject} selects no Pod and no Pod template";
        PortMissing = "port-missing", "{subject} selects {workload}, and nothing that it selects has a port named {port}";
        ParameterKindNotServed = "parameter-kind-not-served", "the parameter kind {subject} is not served";
        ParameterAbsent = "parameter-absent", "{place} has no {subject} {name or selector}";
        DeadConversionWebhook = "dead-conversion-webhook", "its conversion webhook is dead: {proof}";
        RolesLeftOver = "roles-left-over", "every role that names it is a leftover: {roles}";
        UsedByLeftover = "used-by-leftover", "{subject}, a leftover, {uses} it";

        Member = "member", "it {evidence of membership}";
        InstallationRemoved = "installation-removed", "{subject} has no workload left, and {proof}";
        NamedAfterRemoved = "named-after-removed", "it goes by the name or domain of {subject}, which was removed";
        ControllerLeftLock = "controller-left-lock", "its controller ran here, and left the stale lock {subject}";
        ControllerUnnamed = "controller-unnamed", "no workload names {subject}";
        DriverUnnamed = "driver-unnamed", "no workload, Node or volume names {subject}";
        AgentAbsent = "agent-absent", "only {agent} lifts {subject}, and no DaemonSet runs it";

        AwaitsFinalizers = "awaits-finalizers", "it has waited for {finalizers} since {time}";
        FinalizerOfRemoved = "finalizer-of-removed", "{subject} is in the domain of {installation}, which was removed";
        NoFinalizerRights = "no-finalizer-rights", "no workload's ServiceAccount may update or patch {subject} by name";

        VolumeReleased = "volume-released", "it is Released: its claim {subject} was deleted";
        NoStatefulSet = "no-stateful-set", "it is named like a StatefulSet's claim, and {namespace} has no StatefulSet that would make it";
        NotMounted = "not-mounted", "no Pod mounts it";

        Expired = "expired", "it is annotated {subject}";

        ConditionOfAbsentAgent = "condition-of-absent-agent", "its network is unavailable with the reason {subject}, and no DaemonSet or Pod runs {agent}";
        NoSuchPort = "no-such-port", "{subject} has no port {port}";
        Unlisted = "unlisted", "it has the marks of {subject}, which is at rest and no longer lists it";
        VersionStayed = "version-stayed", "it has {label}={old}, while {subject} has since been applied with {new}";
        Succeeded = "succeeded", "{subject} is newer, and {does the same}";
        PortDropped = "port-dropped", "an earlier revision of {subject} declared the port {port}, and the present one does not";
        NotShipped = "not-shipped", "it was made along with {subject}, and the manifests lack it";
        StoredVersion = "stored-version", "status.storedVersions has {subject}, and the storage version is {version}";
        ManagedVersion = "managed-version", "the managedFields of {subject} name {version}, which is not served";
        ReleaseApi = "release-api", "its manifest has {subject} as {api}, which is not served";
        Idle = "idle", "{why nothing seems to use it}";
        ExpressionHolds = "expression-holds", "this is true of it: {expression}";
    }
}

/// One line of a finding's evidence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Evidence {
    pub code: EvidenceCode,
    values: Values,
}

impl EvidenceCode {
    pub(crate) fn about(self, subject: impl Display) -> Evidence {
        Evidence { code: self, values: Values::about(subject) }
    }

    pub(crate) fn with(self, detail: impl Display) -> Evidence {
        Evidence::from(self).with(detail)
    }
}

impl From<EvidenceCode> for Evidence {
    fn from(code: EvidenceCode) -> Self {
        code.about("")
    }
}

impl Evidence {
    pub(crate) fn with(self, detail: impl Display) -> Self {
        Self { values: self.values.with(detail), ..self }
    }

    /// The object, kind or name that the evidence is about, unless that is the finding's own object.
    pub fn subject(&self) -> Option<&str> {
        self.values.subject()
    }
}

impl Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.values.fill(self.code.sentence(), f)
    }
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.values.serialize_into(serializer.serialize_map(None)?, self.code.name(), self)
    }
}
