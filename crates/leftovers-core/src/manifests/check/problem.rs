//! One reason why an install would fail, and what to run about it.

use crate::manifests::set::ManifestRef;
use crate::model::{ObjectKey, Record};

#[derive(Clone, Debug)]
pub struct Problem {
    pub object: ManifestRef,
    pub message: String,
    pub cure: Cure,
}

/// Each is about the problem's object, unless it names another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cure {
    /// It is a finding.
    Clean,
    Unstick,
    /// No command is safe until a person has chosen.
    Explain(ObjectKey),
    /// Give it Helm's marks, as this merge patch does.
    HandOver(serde_json::Value),
    /// Helm's own way out of an operation that was given up.
    Helm {
        verb: &'static str,
        release: String,
    },
    /// Let Helm take over every object of the release that exists already.
    TakeOwnership {
        release: String,
        namespace: String,
    },
    /// The fix of the rule `retired-version`.
    RetireVersion,
    /// This workload is scaled to zero.
    ScaleUp(ObjectKey),
    /// This workload has no ready Pod, and only it can say why.
    Describe(ObjectKey),
    CreateNamespace,
    /// See what the cluster serves of this API group.
    ListKinds,
}

impl Problem {
    pub(crate) fn new(record: &Record, message: String, cure: Cure) -> Self {
        Self { object: record.into(), message, cure }
    }
}
