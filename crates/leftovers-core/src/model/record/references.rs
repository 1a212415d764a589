//! One walk over an object, which finds what it refers to and what it mentions.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::suffix;
use super::tokens::{Token, Tokens, words};
use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::classes::{CSI_DRIVER, STORAGE_CLASS, class_named_by};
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
    /// From the labels and annotations, and the top-level fields, that can name another object.
    pub(crate) fn read<'v>(
        key: &ObjectKey,
        marks: impl Iterator<Item = (&'v str, &'v Value)>,
        fields: impl Iterator<Item = (&'v str, &'v Value)>,
    ) -> Self {
        let mut walk =
            Walk { key, has_fixed_fields: !key.kind.is_custom(), typed: Vec::new(), tokens: Vec::new() };
        for (key, value) in marks {
            walk.text(key);
            walk.text(value.text());
            walk.class(key, value);
        }
        fields.for_each(|(field, value)| walk.value(field, value));
        walk.typed.sort_unstable();
        walk.typed.dedup();
        Self { typed: shared_slice(walk.typed), tokens: Tokens::new(walk.tokens) }
    }

    /// Only the words that could be generated names or their hashes, so that no trace of a password is kept.
    pub(crate) fn in_secret(secret: &Value) -> Self {
        let mut tokens = Vec::new();
        for (_, value) in secret["data"].fields() {
            let bytes = BASE64_STANDARD.decode(value.text()).unwrap_or_default();
            if !suffix::may_occur_in(&bytes) {
                continue;
            }
            let text = String::from_utf8_lossy(&bytes);
            let generated = words(&text).filter(|word| suffix::is_hash(word) || suffix::base(word).is_some());
            tokens.extend(generated.map(Token::of));
        }
        Self { typed: Arc::default(), tokens: Tokens::new(tokens) }
    }

    /// The references of both.
    pub(crate) fn joined(&self, other: &Self) -> Self {
        let mut typed = [&self.typed[..], &other.typed].concat();
        typed.sort_unstable();
        typed.dedup();
        let tokens = self.tokens.iter().chain(other.tokens.iter());
        Self { typed: shared_slice(typed), tokens: Tokens::new(tokens.collect()) }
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
            "resourceClaimName" => {
                self.named(&GroupKind::new("resource.k8s.io", "ResourceClaim"), value.text());
            }
            "resourceClaimTemplateName" => {
                self.named(&GroupKind::new("resource.k8s.io", "ResourceClaimTemplate"), value.text());
            }
            "priorityLevelConfiguration" if self.has_fixed_fields => {
                self.cluster_scoped(
                    &GroupKind::new(&kind.group, "PriorityLevelConfiguration"),
                    &value["name"],
                );
            }
            "csi" => self.cluster_scoped(&CSI_DRIVER, &value["driver"]),
            "provisioner" if *kind == *STORAGE_CLASS => self.cluster_scoped(&CSI_DRIVER, value),
            "attacher" | "driver" | "driverName" if kind.group.ends_with("storage.k8s.io") => {
                self.cluster_scoped(&CSI_DRIVER, value);
            }
            "dataSource" | "dataSourceRef" => self.of_any_kind(value, None),
            "parameters" | "resource" if kind.group == INGRESS.group => self.of_any_kind(value, None),
            "backendRefs" | "alternateBackends" => {
                value.items().iter().for_each(|backend| self.of_any_kind(backend, Some(&SERVICE)));
            }
            "to" if kind.group == "route.openshift.io" => self.of_any_kind(value, Some(&SERVICE)),
            "parentRefs" => {
                let gateway = GroupKind::new("gateway.networking.k8s.io", "Gateway");
                value.items().iter().for_each(|parent| self.of_any_kind(parent, Some(&gateway)));
            }
            "glusterfs" => self.named(&ENDPOINTS, value["endpoints"].text()),
            "containers" if value.is_array() => {
                self.named(&SERVICE_ACCOUNT, parent["serviceAccountName"].as_str().unwrap_or("default"));
            }
            "service" if *kind == INGRESS => self.local(&SERVICE, value),
            "serviceName" if *kind == STATEFUL_SET => self.named(&SERVICE, value.text()),
            "volumeName" if *kind == CLAIM => self.cluster_scoped(&VOLUME, value),
            _ if self.has_fixed_fields && field.ends_with("SecretRef") => self.local(&SECRET, value),
            _ => self.class(field, value),
        }
    }

    fn class(&mut self, field: &str, name: &Value) {
        if let Some(kind) = class_named_by(field) {
            self.cluster_scoped(kind, name);
        }
    }

    fn cluster_scoped(&mut self, kind: &GroupKind, name: &Value) {
        let name = name.as_str().filter(|name| !name.is_empty());
        self.typed.extend(name.map(|name| ObjectKey::new(kind, "", name)));
    }

    /// A reference that gives its own kind and API group, or else means the `usual` kind.
    fn of_any_kind(&mut self, reference: &Value, usual: Option<&GroupKind>) {
        let group = reference["apiGroup"].as_str().or(reference["group"].as_str());
        let group = group.or(usual.map(|usual| usual.group.as_str())).unwrap_or_default();
        if let Some(kind) = reference["kind"].as_str().or(usual.map(|usual| usual.kind.as_str())) {
            self.local(&GroupKind::new(group, kind), reference);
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
