//! What an uninstall is asked to remove.

use std::collections::HashSet;

use crate::analysis::Scope;
use crate::model::kinds::{NAMESPACE, WORKLOADS};
use crate::model::{ObjectKey, Record};
use crate::tools::olm;

/// What to uninstall.
#[derive(Clone, Debug)]
pub struct Uninstall {
    pub subject: Subject,
    /// The UIDs that an earlier run set out to remove. With the workload gone, nothing else ties them to it.
    pub unfinished: HashSet<String>,
    /// Also takes the members that are only likely.
    pub include_likely: bool,
    pub delete_data: bool,
    /// Lifts the finalizers that their controllers do not.
    pub drop_finalizers: bool,
}

impl Uninstall {
    pub(super) fn names(&self, record: &Record) -> bool {
        matches!(&self.subject, Subject::Objects(keys) if keys.contains(&record.key))
    }
}

#[derive(Clone, Debug)]
pub enum Subject {
    Objects(Vec<ObjectKey>),
    Matching(Scope),
    /// By their exact names.
    Installations(Vec<String>),
    /// Only what an earlier run did not get to.
    Unfinished,
}

/// Whether an installation can be known by such an object.
pub(super) fn is_uninstall_target(key: &ObjectKey) -> bool {
    key.kind == NAMESPACE || WORKLOADS.contains(&&key.kind) || olm::is_csv(key)
}

/// OLM's objects only describe an installation, so they are part of it rather than its data.
pub(super) fn describes_an_installation(record: &Record) -> bool {
    olm::describes_installations(&record.key.kind)
}
