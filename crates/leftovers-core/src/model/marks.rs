//! The labels and annotations that more than one layer reads. Ownership marks are in `graph/owners/table.rs`.

/// Ours, on an object or its Namespace, whatever the value.
pub const KEEP: &str = "leftovers/keep";

/// On the Secrets that hold our own backups, with the backup's ID.
pub const BACKUP_LABEL: &str = "leftovers/backup";

/// Set by `leftovers-leader` on Endpoints that their installer owns.
pub(crate) const DECLARED: &str = "leftovers/declared";

/// Holds the leader lock of a ConfigMap or Endpoints, as JSON.
pub(crate) const LEADER_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";

/// The annotation by which a token Secret names its ServiceAccount.
pub(crate) const ACCOUNT_OF_TOKEN: &str = "kubernetes.io/service-account.name";

/// A time to live, and a time of expiry.
pub(crate) const EXPIRY_ANNOTATIONS: [&str; 2] = ["janitor/ttl", "janitor/expires"];

/// The label, with its value, on Helm's record of a release.
pub(crate) const HELM_RECORD: (&str, &str) = ("owner", "helm");

/// The label on the ConfigMap in which kapp records an app.
pub(crate) const KAPP_APP: &str = "kapp.k14s.io/is-app";

/// Charts set this label to the name of their release.
pub(crate) const INSTANCE: &str = "app.kubernetes.io/instance";

/// The annotation on what Helm makes outside a release's manifest, and so never uninstalls.
pub(crate) const HELM_HOOK: &str = "helm.sh/hook";

/// Argo CD's annotation to the same end.
pub(crate) const ARGO_CD_HOOK: &str = "argocd.argoproj.io/hook";

/// The label, with its value, without which Helm adopts no object.
pub(crate) const MANAGED_BY_HELM: (&str, &str) = ("app.kubernetes.io/managed-by", "Helm");

/// The restore that set it may not have reached the object's owner or backend yet.
pub(crate) const VELERO_RESTORED: &str = "velero.io/restore-name";

/// Other tools' marks: a label or annotation, and the values that mean "keep" (none: any value).
pub(crate) const FOREIGN_KEEP_MARKS: [(&str, &[&str]); 11] = [
    ("helm.sh/resource-policy", &["keep"]),
    ("argocd.argoproj.io/sync-options", &["Prune=false", "Prune=confirm", "Delete=false", "Delete=confirm"]),
    ("kustomize.toolkit.fluxcd.io/prune", &["disabled"]),
    ("kustomize.toolkit.fluxcd.io/reconcile", &["disabled"]),
    ("kustomize.toolkit.fluxcd.io/ssa", &["Ignore"]),
    ("opendatahub.io/managed", &["false"]),
    ("kapp.k14s.io/delete-strategy", &["orphan"]),
    ("kapp.k14s.io/orphaned", &[]),
    ("resources.gardener.cloud/keep-object", &["true", "t", "1"]),
    // Gardener collects these itself.
    ("resources.gardener.cloud/garbage-collectable-reference", &["true"]),
    ("objectset.rio.cattle.io/prune", &["false"]),
];

/// Prefixes of the marks on copies whose originals, and owners, are in another cluster.
pub(crate) const SYNCED_PREFIXES: [&str; 3] =
    ["vcluster.loft.sh/", "multicluster.kubernetes.io/", "offloading.liqo.io/"];

/// The label on the roles and bindings that Kubernetes ships.
pub(crate) const DEFAULT_RBAC: &str = "kubernetes.io/bootstrapping";
