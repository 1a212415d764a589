//! One walk over an object, which finds what it refers to and what it mentions.

use std::sync::Arc;

use serde_json::Value;

use super::tokens::{Token, Tokens, words};
use crate::model::bookkeeping;
use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::{
    CLAIM, CONFIG_MAP, CRD, ENDPOINTS, GroupKind, INGRESS, SECRET, SERVICE, SERVICE_ACCOUNT, STATEFUL_SET,
    VOLUME,
};
use crate::model::shared::shared_slice;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct References {
    /// What its Pod templates and other well-known fields name.
    pub(crate) typed: Arc<[ObjectKey]>,
    pub(crate) tokens: Tokens,
}

impl References {
    pub(super) fn read(key: &ObjectKey, object: &Value) -> Self {
        let mut walk =
            Walk { key, has_fixed_fields: !key.kind.is_custom(), typed: Vec::new(), tokens: Vec::new() };
        walk.metadata(&object["metadata"]);
        for (field, value) in object.fields() {
            let skipped = matches!(field, "apiVersion" | "kind" | "metadata")
                || bookkeeping::is_inventory(&key.kind, object, field);
            if !skipped {
                walk.value(field, value);
            }
        }
        walk.typed.sort_unstable();
        walk.typed.dedup();
        Self { typed: shared_slice(walk.typed), tokens: Tokens::new(walk.tokens) }
    }
}

/// The fields of built-in kinds whose keys are chosen by users.
const MAPS: [&str; 7] =
    ["annotations", "binaryData", "data", "labels", "options", "parameters", "volumeAttributes"];

struct Walk<'a> {
    key: &'a ObjectKey,
    /// The names of its fields are Kubernetes' own, and so mention nothing.
    has_fixed_fields: bool,
    typed: Vec<ObjectKey>,
    tokens: Vec<Token>,
}

impl Walk<'_> {
    fn metadata(&mut self, meta: &Value) {
        for (key, value) in meta["labels"].fields().chain(meta["annotations"].fields()) {
            if !bookkeeping::is_copy_of_object(key) && !bookkeeping::is_own_identity(key) {
                self.text(key);
                self.text(value.text());
            }
        }
    }

    /// `name` is that of the field which holds the value.
    fn value(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter().for_each(|item| self.value(name, item)),
            Value::Object(_) => {
                let is_map = !self.has_fixed_fields || MAPS.contains(&name);
                for (field, child) in value.fields() {
                    if is_map || field.contains(['-', '.', '_', '/']) {
                        self.text(field);
                    }
                    self.field(value, field, child);
                }
            }
            _ => {}
        }
    }

    fn field(&mut self, parent: &Value, field: &str, value: &Value) {
        // A schema's prose would mention every common word.
        if field == "description" && value.is_string() && self.key.kind == CRD {
            return;
        }
        // Protobuf does not carry that of an embedded object.
        if field == "apiVersion" && self.has_fixed_fields {
            return;
        }
        self.typed_field(parent, field, value);
        self.value(field, value);
    }

    /// Goes by field names, so a Pod template is understood at any depth of any kind.
    fn typed_field(&mut self, parent: &Value, field: &str, value: &Value) {
        let kind = &self.key.kind;
        match field {
            "configMap" | "configMapRef" | "configMapKeyRef" => self.local(&CONFIG_MAP, value),
            "secret" | "secretRef" | "secretKeyRef" => self.local(&SECRET, value),
            "imagePullSecrets" => value.items().iter().for_each(|item| self.local(&SECRET, item)),
            "secretName" => self.named(&SECRET, value.text()),
            "persistentVolumeClaim" => self.named(&CLAIM, value["claimName"].text()),
            "priorityClassName" => {
                let class = GroupKind::new("scheduling.k8s.io", "PriorityClass");
                self.typed.push(ObjectKey::new(&class, "", value.text()));
            }
            "glusterfs" => self.named(&ENDPOINTS, value["endpoints"].text()),
            "containers" if value.is_array() => {
                self.named(&SERVICE_ACCOUNT, parent["serviceAccountName"].as_str().unwrap_or("default"));
            }
            "service" if *kind == INGRESS => self.local(&SERVICE, value),
            "serviceName" if *kind == STATEFUL_SET => self.named(&SERVICE, value.text()),
            "volumeName" if *kind == CLAIM => self.typed.push(ObjectKey::new(&VOLUME, "", value.text())),
            _ => {}
        }
    }

    /// A `{name, namespace}` reference, where the namespace defaults to the object's own.
    fn local(&mut self, kind: &GroupKind, reference: &Value) {
        match reference["namespace"].as_str() {
            Some(namespace) => self.typed.push(ObjectKey::new(kind, namespace, reference["name"].text())),
            None => self.named(kind, reference["name"].text()),
        }
    }

    fn named(&mut self, kind: &GroupKind, name: &str) {
        if !name.is_empty() {
            self.typed.push(ObjectKey::new(kind, &self.key.namespace, name));
        }
    }

    fn text(&mut self, text: &str) {
        self.tokens.extend(words(text).map(Token::of));
    }
}
