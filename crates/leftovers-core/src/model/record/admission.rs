//! The bindings of admission policies, which deny requests once their parameters are gone.

use compact_str::CompactString;
use serde_json::Value;

use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::GroupKind;
use crate::model::labels::{Labels, Selector};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PolicyBinding {
    pub(crate) policy: ObjectKey,
    pub(crate) parameters: Option<ParameterRef>,
}

/// Picks objects of the kind that the policy names.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ParameterRef {
    /// Empty for the namespace of each request, which can be any.
    namespace: CompactString,
    /// Empty if the selector picks them.
    name: CompactString,
    selector: Selector,
}

impl PolicyBinding {
    pub(super) fn read(key: &ObjectKey, spec: &Value) -> Self {
        let policy_kind = GroupKind::new(&key.kind.group, key.kind.kind.trim_end_matches("Binding"));
        let reference = &spec["paramRef"];
        Self {
            policy: ObjectKey::new(&policy_kind, "", spec["policyName"].text()),
            parameters: reference.is_object().then(|| ParameterRef {
                namespace: reference["namespace"].text().into(),
                name: reference["name"].text().into(),
                selector: Selector::from_object(&reference["selector"]),
            }),
        }
    }
}

impl ParameterRef {
    pub(crate) fn picks(&self, ObjectKey { namespace, name, .. }: &ObjectKey, labels: &Labels) -> bool {
        (self.namespace.is_empty() || self.namespace == namespace)
            && (self.name.is_empty() || self.name == name)
            && self.selector.matches(labels)
    }
}
