//! Small clusters written as YAML lists. An entry is a manifest's body, plus:
//!
//! - `object: Kind[.group]/namespace/name`, which is also its UID;
//! - `labels`, `annotations` and `finalizers`, and `owners` as a list of such names;
//! - `age` in seconds (a day by default), `deleted: true`, and `writes` as entries of `managedFields`;
//! - `expect: CONFIDENCE RULE REASON…`, with the reason of each sort of doubt once;
//! - `fix`, unless that is `delete`: its name, and what it takes out;
//! - `impact`, as the kinds with spaces between them. It is checked only where it is given;
//! - `group`, for the operator that it must be listed under.
//!
//! `serves: Kind.group` declares a kind with no objects. A namespace exists if it holds an object, unless it is called `lost`.

use std::collections::BTreeMap;
use std::fs;

use jiff::{SignedDuration, Timestamp};
use leftovers_core::analysis::{Analysis, Scope, Settings};
use leftovers_core::inventory::{Access, Catalog, Inventory};
use leftovers_core::model::kinds::{GroupKind, Resource, api_version, known_resources};
use leftovers_core::model::{Json, ObjectKey, Record};
use leftovers_core::report::{Finding, Report};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rules/fixtures");

pub(crate) fn settings() -> Settings {
    Settings { min_age: SignedDuration::from_mins(10), ..Settings::default() }
}

pub(crate) fn now() -> Timestamp {
    "2026-06-01T12:00:00Z".parse().unwrap()
}

pub(crate) fn key(name: &str) -> ObjectKey {
    let [kind, namespace, name] = name.splitn(3, '/').collect::<Vec<_>>()[..] else {
        panic!("bad name {name}")
    };
    let known = known_resources().into_iter().find(|resource| resource.kind.kind == kind);
    ObjectKey::new(&known.map_or_else(|| GroupKind::parse(kind), |resource| resource.kind), namespace, name)
}

#[derive(Clone, Debug)]
pub(crate) struct Fixture {
    pub(crate) resources: Vec<Resource>,
    pub(crate) objects: Vec<Value>,
    pub(crate) hidden: Vec<GroupKind>,
}

impl Fixture {
    pub(crate) fn load(name: &str) -> Self {
        Self::parse(&fs::read_to_string(format!("{FOLDER}/{name}.yaml")).unwrap())
    }

    /// The name of every file in the folder of fixtures, sorted.
    pub(crate) fn names() -> Vec<String> {
        let name = |file: fs::DirEntry| file.path().file_stem().unwrap().to_str().unwrap().to_owned();
        let mut names: Vec<_> = fs::read_dir(FOLDER).unwrap().map(|file| name(file.unwrap())).collect();
        names.sort();
        names
    }

    pub(crate) fn all() -> Vec<Self> {
        Self::names().iter().map(|name| Self::load(name)).collect()
    }

    pub(crate) fn parse(yaml: &str) -> Self {
        let mut fixture = Self { resources: known_resources(), objects: Vec::new(), hidden: Vec::new() };
        for entry in serde_saphyr::from_str::<Vec<Value>>(yaml).unwrap() {
            match entry["serves"].as_str() {
                Some(kind) => fixture.serve(GroupKind::parse(kind), true),
                None => fixture.add(entry),
            }
        }
        fixture
    }

    fn serve(&mut self, kind: GroupKind, namespaced: bool) {
        if !self.resources.iter().any(|resource| resource.kind == kind) {
            let plural = format!("{}s", kind.kind.to_lowercase());
            self.resources.push(Resource {
                kind,
                plural,
                namespaced,
                versions: vec!["v1".into()],
                short_names: vec![],
            });
        }
    }

    fn add(&mut self, mut entry: Value) {
        let mut take = |field| entry.as_object_mut().unwrap().remove(field).unwrap_or_default();
        let uid = take("object");
        let ObjectKey { kind, namespace, name } = key(uid.text());
        let created = now() - SignedDuration::from_secs(take("age").as_i64().unwrap_or(86_400));
        let reference = |owner: &Value| {
            let ObjectKey { kind, name, .. } = key(owner.text());
            json!({"apiVersion": api_version(&kind.group, "v1"), "kind": kind.kind, "name": name, "uid": owner})
        };
        let metadata = json!({
            "name": name, "namespace": namespace, "uid": uid, "resourceVersion": "1", "creationTimestamp": created,
            "deletionTimestamp": take("deleted").as_bool().map(|_| created),
            "labels": take("labels"), "annotations": take("annotations"), "finalizers": take("finalizers"),
            "managedFields": take("writes"),
            "ownerReferences": take("owners").items().iter().map(reference).collect::<Vec<_>>(),
            "test": {"expect": take("expect"), "group": take("group"), "fix": take("fix"), "impact": take("impact")},
        });
        entry["metadata"] = metadata;
        entry["apiVersion"] = api_version(&kind.group, "v1").into();
        entry["kind"] = kind.kind.as_str().into();

        self.serve(kind, !namespace.is_empty());
        let home = format!("Namespace//{namespace}");
        if !["", "lost"].contains(&namespace.as_str())
            && !self.objects.iter().any(|object| object["metadata"]["uid"] == home)
        {
            self.add(json!({"object": home}));
        }
        self.objects.push(entry);
    }

    /// The same cluster, read by someone who may not list `kind`.
    pub(crate) fn hiding(&self, kind: &GroupKind) -> Self {
        let mut blind = self.clone();
        blind.objects.retain(|object| ObjectKey::of(object).kind != *kind);
        blind.hidden.push(kind.clone());
        blind
    }

    pub(crate) fn inventory(&self) -> Inventory {
        self.inventory_for(&Settings::default())
    }

    pub(crate) fn inventory_for(&self, settings: &Settings) -> Inventory {
        let mut catalog = Catalog::discovered(Vec::new());
        for resource in &self.resources {
            let hidden = self.hidden.contains(&resource.kind);
            catalog.insert(
                resource.clone(),
                if hidden { Access::Unreadable("forbidden".into()) } else { Access::Read },
            );
        }
        Inventory::new(
            now(),
            catalog,
            self.objects.iter().map(|object| Record::of(object).with_body(object, settings)).collect(),
        )
    }

    pub(crate) fn report(&self, settings: &Settings) -> Report {
        Analysis::new(&self.inventory_for(settings), settings).report(&Scope::default())
    }

    /// `CONFIDENCE RULE` by UID.
    pub(crate) fn verdicts(&self, settings: &Settings) -> BTreeMap<String, String> {
        let findings = self.report(settings).findings.into_iter();
        findings
            .map(|finding| (finding.object.uid, format!("{} {}", finding.confidence, finding.rule)))
            .collect()
    }

    /// A line for each object whose finding is not as written beside it.
    pub(crate) fn surprises(&self, settings: &Settings) -> Vec<String> {
        let (report, mut surprises) = (self.report(settings), Vec::new());
        for metadata in self.objects.iter().map(|object| &object["metadata"]) {
            let finding = report.findings.iter().find(|finding| metadata["uid"] == finding.object.uid);
            let (expected, group) = (metadata["test"]["expect"].as_str(), metadata["test"]["group"].as_str());
            let misfiled = finding.is_some_and(|f| {
                let fix = [f.fix].into_iter().chain(f.removes.iter().map(String::as_str)).collect::<Vec<_>>();
                let impact: Vec<_> = f.impact.iter().map(|impact| impact.kind.to_string()).collect();
                f.evidence.is_empty()
                    || group.is_some_and(|name| name != f.owner)
                    || metadata["test"]["fix"].as_str().unwrap_or("delete") != fix.join(" ")
                    || metadata["test"]["impact"].as_str().is_some_and(|kinds| kinds != impact.join(" "))
            });
            let found = finding.map(as_expectation);
            if found.as_deref() != expected || misfiled {
                surprises.push(format!(
                    "{}: expected {expected:?} {group:?}, got {found:?}: {finding:?}",
                    metadata["uid"]
                ));
            }
        }
        surprises
    }
}

fn as_expectation(finding: &Finding) -> String {
    let mut words = vec![finding.confidence.to_string(), finding.rule.to_string()];
    for reason in finding.doubts.iter().map(|doubt| json!(doubt.reason).text().to_owned()) {
        if !words.contains(&reason) {
            words.push(reason);
        }
    }
    words.join(" ")
}

/// The seed of every property. The scheduled workflow varies it.
pub(crate) fn seed() -> RngSeed {
    RngSeed::Fixed(std::env::var("LEFTOVERS_TEST_SEED").map_or(1, |seed| seed.parse().unwrap()))
}
