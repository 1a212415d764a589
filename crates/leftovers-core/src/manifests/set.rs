//! Rendered manifests, as Helm, kustomize or an OLM bundle gives them.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use compact_str::CompactString;
use foldhash::HashSet;
use serde::Serialize;
use serde_json::Value;

use super::bundle;
use crate::inventory::Catalog;
use crate::model::kinds::{BINDINGS, CRD, GroupKind, Resource, SERVICE_ACCOUNT, known_resources};
use crate::model::{Json, NotAnObject, ObjectKey, ObjectRef, Record};
use crate::tools::kubernetes::INSTANCE;
use crate::tools::{argo, helm, olm};

/// `helm template` calls a release this when it is given no name.
const UNNAMED_RELEASE: &str = "release-name";

/// What put a document into a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Plain,
    HelmTemplate,
    /// Helm installs a chart's `crds/` once, and never marks, upgrades or removes them.
    HelmCrdFolder,
    /// OLM makes and removes these itself.
    Bundle,
}

/// Documents, before it is known which namespace they go to.
#[derive(Clone, Default)]
pub struct Documents(Vec<(Value, Origin)>);

/// They may hold Secret values, so there is no `Debug`.
pub struct Manifests {
    all: Vec<Manifest>,
    /// The place in `all` of the first with each key.
    by_key: HashMap<ObjectKey, usize>,
    /// The places in `all` of those of each kind.
    by_kind: HashMap<GroupKind, Vec<usize>>,
    /// Where those go that name no namespace.
    pub(super) namespace: String,
    /// The kinds that their CRDs define.
    pub(super) defined: Vec<Resource>,
    /// By API group, the plurals of those kinds.
    pub(super) plurals: HashMap<String, HashSet<String>>,
}

pub(super) struct Manifest {
    pub(super) record: Record,
    pub(super) body: Value,
    pub(super) origin: Origin,
}

/// An object that may not exist, and then has no UID. Fields may be added here, but never changed or removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ManifestRef {
    api_version: CompactString,
    kind: CompactString,
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    namespace: CompactString,
    name: CompactString,
    #[serde(skip_serializing_if = "String::is_empty")]
    uid: String,
}

impl Documents {
    /// Adds an object, or the items of a list.
    pub fn add(&mut self, mut document: Value, origin: Origin) -> Result<(), NotAnObject> {
        if let Some(field) =
            ["apiVersion", "kind"].into_iter().find(|field| document[field].text().is_empty())
        {
            return Err(NotAnObject(field));
        }
        let metadata = &document["metadata"];
        if metadata["name"].is_string() || metadata["generateName"].is_string() {
            self.0.push((document, origin));
            return Ok(());
        }
        match document.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => items.into_iter().try_for_each(|item| self.add(item, origin)),
            _ => Err(NotAnObject("metadata.name")),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The namespace that they were rendered for. Charts often write it nowhere but in their bindings.
    pub fn likely_namespace(&self) -> Option<&str> {
        let bodies = || self.0.iter().map(|(body, _)| body);
        let keys: HashSet<_> = bodies().map(ObjectKey::of).collect();
        let is_unplaced_account =
            |name: &Value| keys.contains(&ObjectKey::new(&SERVICE_ACCOUNT, "", name.text()));
        let mut subjects = bodies()
            .filter(|body| BINDINGS.contains(&&ObjectKey::of(body).kind))
            .flat_map(|binding| binding["subjects"].items());
        let of_account = subjects.find(|subject| is_unplaced_account(&subject["name"]));
        let mut counts = BTreeMap::<_, usize>::new();
        for namespace in bodies().filter_map(written_namespace) {
            *counts.entry(namespace).or_default() += 1;
        }
        let commonest = counts.into_iter().max_by_key(|(_, count)| *count).map(|(namespace, _)| namespace);
        of_account.and_then(|subject| subject["namespace"].as_str()).or(commonest)
    }

    /// Those that name no namespace get this one, if `catalog`, their own CRDs or common knowledge says they need one.
    pub fn into_manifests(self, namespace: &str, catalog: &Catalog) -> Manifests {
        let definitions = self.0.iter().filter(|(body, _)| ObjectKey::of(body).kind == CRD);
        let defined: Vec<_> = definitions.map(|(crd, _)| Resource::defined_by(&crd["spec"])).collect();
        let known = known_resources();
        let offline: HashMap<_, _> =
            defined.iter().chain(&known).rev().map(|resource| (&resource.kind, resource)).collect();
        let is_namespaced = |kind: &GroupKind| {
            catalog
                .resource(kind)
                .or_else(|| offline.get(kind).copied())
                .is_none_or(|resource| resource.namespaced)
        };
        let place = |(mut body, origin): (Value, Origin)| {
            let home = written_namespace(&body).unwrap_or(namespace).to_owned();
            let home = if is_namespaced(&ObjectKey::of(&body).kind) { home } else { String::new() };
            if let Some(metadata) = body.get_mut("metadata").and_then(Value::as_object_mut) {
                let prefix = metadata.get("generateName").cloned().unwrap_or_default();
                metadata.entry("name").or_insert(prefix);
                metadata.insert("namespace".to_owned(), home.into());
            }
            Manifest { record: Record::of(&body), body, origin }
        };
        let mut all: Vec<_> = self.0.into_iter().map(place).collect();
        let csvs = all.iter().filter(|manifest| olm::is_csv(&manifest.record.key));
        let installed: Vec<_> = csvs.flat_map(|csv| bundle::installed_by(&csv.body)).collect();
        all.extend(installed.into_iter().map(|body| place((body, Origin::Bundle))));
        let by_key = all
            .iter()
            .enumerate()
            .rev()
            .map(|(place, manifest)| (manifest.record.key.clone(), place))
            .collect();
        let mut by_kind = HashMap::<_, Vec<_>>::default();
        for (place, manifest) in all.iter().enumerate() {
            by_kind.entry(manifest.record.key.kind.clone()).or_default().push(place);
        }
        let mut plurals = HashMap::<_, HashSet<_>>::default();
        for resource in &defined {
            plurals.entry(resource.kind.group.to_string()).or_default().insert(resource.plural.clone());
        }
        Manifests { all, by_key, by_kind, plurals, namespace: namespace.to_owned(), defined }
    }
}

/// The tools that make bundles write `placeholder`.
fn written_namespace(body: &Value) -> Option<&str> {
    body["metadata"]["namespace"].as_str().filter(|name| !["", "placeholder"].contains(name))
}

impl Manifests {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Manifest> {
        self.all.iter()
    }

    pub(super) fn of_kinds<'a>(
        &'a self,
        kinds: &[&GroupKind],
    ) -> impl Iterator<Item = &'a Manifest> + use<'a> {
        let mut places: Vec<_> =
            kinds.iter().filter_map(|kind| self.by_kind.get(*kind)).flatten().copied().collect();
        places.sort_unstable();
        places.into_iter().filter_map(|place| self.all.get(place))
    }

    pub(super) fn get(&self, key: &ObjectKey) -> Option<&Manifest> {
        self.all.get(*self.by_key.get(key)?)
    }

    /// OLM runs no hooks, so none can be the remedy for a bundle.
    pub(super) fn is_a_bundle(&self) -> bool {
        self.iter().any(|manifest| manifest.origin == Origin::Bundle)
    }

    pub(super) fn ships_any(&self, kind: &GroupKind) -> bool {
        self.by_kind.contains_key(kind)
    }

    pub fn ships(&self, key: &ObjectKey) -> bool {
        self.get(key).is_some()
    }

    /// The Helm release that their labels agree on, if `helm template` wrote them. Plain manifests often keep the
    /// labels of the chart that they were made from.
    pub fn release(&self) -> Option<&str> {
        let labelled = self.iter().filter(|manifest| manifest.origin == Origin::HelmTemplate);
        let mut names = labelled.filter_map(|manifest| manifest.record.labels.get(INSTANCE));
        let first = names.next()?;
        (first != UNNAMED_RELEASE && names.all(|name| name == first)).then_some(first)
    }
}

impl Manifest {
    /// As Helm or Argo CD spells them. There are none unless it is a hook.
    pub(super) fn hook_events(&self) -> impl Iterator<Item = &str> {
        let lists = [helm::HOOK, argo::HOOK].into_iter().filter_map(|key| self.record.annotations.get(key));
        lists.flat_map(|list| list.split(',')).map(str::trim)
    }

    /// Whether an install or an upgrade makes it.
    pub(super) fn is_installed(&self) -> bool {
        let installs = |event: &str| ["install", "upgrade", "Sync"].iter().any(|end| event.ends_with(end));
        self.hook_events().next().is_none() || self.hook_events().any(installs)
    }

    /// Of a Pod, or of those that a workload makes.
    pub(super) fn pod_spec(&self) -> &Value {
        let spec = &self.body["spec"];
        spec.pointer("/jobTemplate/spec").unwrap_or(spec).pointer("/template/spec").unwrap_or(spec)
    }
}

impl ManifestRef {
    /// For a built-in kind.
    pub(super) fn of_key(key: &ObjectKey) -> Self {
        (&Record::new(&key.kind, "v1", &serde_json::json!({"metadata": key}))).into()
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&GroupKind::of(&self.api_version, &self.kind), &self.namespace, &self.name)
    }
}

impl From<&Record> for ManifestRef {
    fn from(record: &Record) -> Self {
        let ObjectRef { api_version, kind, namespace, name, uid } = record.into();
        Self { api_version, kind, namespace, name, uid }
    }
}

impl fmt::Display for ManifestRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key().fmt(f)
    }
}
