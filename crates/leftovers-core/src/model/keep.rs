//! Marks by which an object asks to be left alone.

use super::record::Record;

/// Ours, on an object or its Namespace, whatever the value.
pub const KEEP: &str = "leftovers/keep";

/// On the Secrets that hold our own backups, with the backup's ID.
pub const BACKUP_LABEL: &str = "leftovers/backup";

/// The restore that set it may not have reached the object's owner or backend yet.
pub(crate) const RESTORED: &str = "velero.io/restore-name";

/// Other tools' marks: a label or annotation, and the values that mean "keep" (none: any value).
pub(crate) const FOREIGN: [(&str, &[&str]); 11] = [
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
const SYNCED: [&str; 3] = ["vcluster.loft.sh/", "multicluster.kubernetes.io/", "offloading.liqo.io/"];

/// Another tool's keep mark on the object, as `key=value`.
pub(crate) fn foreign_mark(record: &Record) -> Option<String> {
    let keeps = |&(key, value): &(&str, &str)| {
        let listed =
            |wanted: &&str| value.split(',').any(|option| option.trim().eq_ignore_ascii_case(wanted));
        FOREIGN
            .iter()
            .any(|(known, values)| *known == key && (values.is_empty() || values.iter().any(listed)))
    };
    record.marks().find(keeps).map(|(key, value)| format!("{key}={value}"))
}

pub(crate) fn is_foreign_key(key: &str) -> bool {
    FOREIGN.iter().any(|(known, _)| *known == key)
}

pub(crate) fn is_synced_copy(record: &Record) -> bool {
    record.marks().any(|(key, _)| SYNCED.iter().any(|prefix| key.starts_with(prefix)))
}
