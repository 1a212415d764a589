//! Admission policies and their bindings, which deny requests once their parameters are gone.

use compact_str::CompactString;
use serde_json::Value;

use super::matcher::Matcher;
use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::GroupKind;
use crate::model::labels::{Labels, Selector};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Policy {
    pub(crate) parameter_kind: Option<GroupKind>,
    /// It denies what it matches while it is misconfigured, whatever the `validationActions` of its bindings are.
    pub(crate) fails_closed: bool,
    pub(crate) matcher: Matcher,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PolicyBinding {
    pub(crate) policy: ObjectKey,
    pub(crate) parameters: Option<ParameterRef>,
    pub(crate) matcher: Matcher,
}

/// Picks objects of the kind that the policy names.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ParameterRef {
    /// Empty for the namespace of each request, which can be any.
    pub(crate) namespace: CompactString,
    /// Empty if the selector picks them.
    pub(crate) name: CompactString,
    selector: Selector,
    pub(crate) is_optional: bool,
}

impl Policy {
    pub(super) fn read(spec: &Value) -> Self {
        let parameter = &spec["paramKind"];
        let kind = |kind| GroupKind::of(parameter["apiVersion"].text(), kind);
        Self {
            parameter_kind: parameter["kind"].as_str().map(kind),
            fails_closed: spec["failurePolicy"] != "Ignore",
            matcher: Matcher::read(&spec["matchConstraints"]),
        }
    }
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
                is_optional: reference["parameterNotFoundAction"] == "Allow",
            }),
            matcher: Matcher::read(&spec["matchResources"]),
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
