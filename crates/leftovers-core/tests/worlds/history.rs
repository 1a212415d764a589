//! The life of one operator: upgrades, rollbacks, canaries, applies that are cut short, and what people add by hand.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::Timestamp;
use leftovers_core::inventory::{Access, Catalog, Inventory};
use leftovers_core::model::kinds::{GroupKind, Resource, known_resources};
use leftovers_core::model::{Json, ObjectKey, Record};
use serde_json::{Value, json};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const FLUX: &str = "kustomize.toolkit.fluxcd.io";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Labelling {
    None,
    /// Every object has the product's version.
    Product,
    /// The exporter has a name and a version of its own, which starts out equal to the product's.
    PerPart,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    Upgrade,
    Rollback,
    /// Only so many hundredths of the next version are applied.
    CutShort(usize),
    /// The next version runs beside this one.
    Canary,
    /// A person copies shipped objects under other names, labels and all.
    ByHand,
}

#[derive(Clone)]
pub(crate) struct History {
    pub(crate) labelling: Labelling,
    pub(crate) uses_flux: bool,
    pub(crate) steps: Vec<Step>,
    /// The manifests of each version, in the order in which they were applied.
    pub(crate) versions: Vec<Vec<Value>>,
    /// What people and the operator have made, and both revisions of a canary.
    unshipped: BTreeSet<ObjectKey>,
    objects: BTreeMap<ObjectKey, Value>,
    last_applied: BTreeMap<ObjectKey, Value>,
    clock: i64,
}

fn object(api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    let is_namespaced = !kind.starts_with("Cluster")
        && !kind.ends_with("Configuration")
        && !["Namespace", "CustomResourceDefinition"].contains(&kind);
    (body["apiVersion"], body["kind"]) = (api_version.into(), kind.into());
    body["metadata"] = json!({"name": name, "namespace": if is_namespaced { "mill" } else { "" }});
    body
}

/// A workload with its account and its rights.
fn part(name: &str, kind: &str, version: &str, rules: &Value) -> Vec<Value> {
    let container = json!({"name": "main", "image": format!("example.com/{}:{version}", name.trim_end_matches("-canary")), "args": ["mill-settings"]});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"serviceAccountName": name, "containers": [container]}});
    let workload = match kind {
        "CronJob" => {
            object("batch/v1", kind, name, json!({"spec": {"jobTemplate": {"spec": {"template": template}}}}))
        }
        _ => object("apps/v1", kind, name, json!({"spec": {"replicas": 1, "template": template}})),
    };
    let subjects = json!([{"kind": "ServiceAccount", "namespace": "mill", "name": name}]);
    vec![
        object("v1", "ServiceAccount", name, json!({})),
        object(RBAC, "ClusterRole", name, json!({"rules": rules})),
        object(
            RBAC,
            "ClusterRoleBinding",
            name,
            json!({"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": subjects}),
        ),
        workload,
    ]
}

impl History {
    pub(crate) fn draw(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let labelling =
            [Labelling::None, Labelling::Product, Labelling::Product, Labelling::PerPart][rng.usize(..4)];
        let (steps, versions, unshipped, objects, last_applied) = Default::default();
        let mut history = Self {
            labelling,
            uses_flux: rng.u8(..4) == 0,
            steps,
            versions,
            unshipped,
            objects,
            last_applied,
            clock: 1_700_000_000,
        };
        history.apply(&[object("v1", "Namespace", "mill", json!({}))], "kubectl-create");
        history.take(Step::Upgrade, &mut rng);
        for _ in 0..rng.usize(1..5) {
            let step = match rng.u8(..10) {
                0..4 => Step::Upgrade,
                4 | 5 if history.versions.len() > 1 => Step::Rollback,
                6 => Step::CutShort(rng.usize(1..100)),
                7 => Step::Canary,
                _ => Step::ByHand,
            };
            history.take(step, &mut rng);
            if matches!(step, Step::CutShort(_) | Step::Canary) {
                break;
            }
        }
        history
    }

    /// The manifests of a version that has not been applied. It keeps or drops each optional part by chance.
    pub(crate) fn next_version(&self, rng: &mut Rng, suffix: &str) -> Vec<Value> {
        let version = format!("1.{}.0", self.steps.len());
        let mut kinds = vec!["grain"];
        kinds.extend(rng.bool().then_some("flour"));
        let crd = |kind: &&str| {
            let names = json!({"plural": format!("{kind}s"), "kind": kind});
            let spec = json!({"group": "mill.example.com", "scope": "Namespaced", "names": names, "versions": [{"name": "v1", "served": true, "storage": true}]});
            object(
                "apiextensions.k8s.io/v1",
                "CustomResourceDefinition",
                &format!("{kind}s.mill.example.com"),
                json!({"spec": spec}),
            )
        };
        let plurals: Vec<_> = kinds.iter().map(|kind| format!("{kind}s")).collect();
        let rules =
            json!([{"apiGroups": ["mill.example.com"], "resources": plurals, "verbs": ["get", "update"]}]);
        let reading = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]);
        let mut all: Vec<_> = kinds.iter().map(crd).collect();
        all.extend(part(&format!("mill-controller{suffix}"), "Deployment", &version, &rules));
        all.push(object(
            "v1",
            "Service",
            "mill",
            json!({"spec": {"selector": {"app": "mill-controller"}, "ports": [{"port": 443}]}}),
        ));
        for (name, kind) in [("mill-sweeper", "CronJob"), ("mill-exporter", "Deployment")] {
            let own = if self.labelling == Labelling::PerPart { "1.0.0" } else { &version };
            all.extend(
                part(name, kind, own, &reading)
                    .into_iter()
                    .filter(|_| Rng::with_seed(rng.get_seed()).u8(..3) > 0),
            );
            rng.bool();
        }
        // Once a version stops shipping this, its workloads still read it.
        all.extend(
            (self.steps.is_empty() || rng.bool())
                .then(|| object("v1", "ConfigMap", "mill-settings", json!({"data": {"a": "b"}}))),
        );
        let budget = json!({"spec": {"selector": {"matchLabels": {"app": "mill-controller"}}}});
        all.push(object("policy/v1", "PodDisruptionBudget", ["mill", "mill-budget"][rng.usize(..2)], budget));
        let webhooks = json!({"webhooks": [{"name": "a.mill.example.com", "clientConfig": {"service": {"namespace": "mill", "name": "mill"}}}]});
        let name = ["mill", "mill-checks"][rng.usize(..2)];
        all.extend(rng.bool().then(|| {
            object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, webhooks)
        }));
        // kubectl applies in the order of the file, and kustomize sorts that by kind.
        all.sort_by_key(|one| {
            ["Deployment", "CronJob", "PodDisruptionBudget", "ValidatingWebhookConfiguration"]
                .iter()
                .position(|kind| one["kind"] == *kind)
        });
        all.into_iter().map(|one| self.label(one, &version)).collect()
    }

    fn label(&self, mut object: Value, version: &str) -> Value {
        let name = object["metadata"]["name"].text();
        let is_apart =
            self.labelling == Labelling::PerPart && ["mill-sweeper", "mill-exporter"].contains(&name);
        let (name, version) = if is_apart { (name, "1.0.0") } else { ("mill", version) };
        let mut labels = match self.labelling {
            Labelling::None => json!({}),
            _ => {
                json!({"app.kubernetes.io/part-of": "mill", "app.kubernetes.io/name": name, "app.kubernetes.io/version": version})
            }
        };
        if let Some(Value::Object(own)) = object.pointer_mut("/spec/template/metadata/labels") {
            own.extend(labels.as_object().unwrap().clone());
        }
        if self.uses_flux {
            (labels[format!("{FLUX}/name")], labels[format!("{FLUX}/namespace")]) =
                ("mill".into(), "mill".into());
        }
        object["metadata"]["labels"] = labels;
        object
    }

    pub(crate) fn take(&mut self, step: Step, rng: &mut Rng) {
        self.clock += rng.i64(12..100_000);
        let manifests = match step {
            Step::Rollback => self.versions[self.versions.len() - 2].clone(),
            Step::Canary => self.next_version(rng, "-canary"),
            Step::Upgrade | Step::CutShort(_) => self.next_version(rng, ""),
            Step::ByHand => {
                self.steps.push(step);
                return self.add_by_hand(rng);
            }
        };
        let reached =
            if let Step::CutShort(share) = step { manifests.len() * share / 100 } else { manifests.len() };
        if step == Step::Canary {
            let old = self.installed().iter().filter(|one| one["metadata"]["name"] == "mill-controller");
            self.unshipped.extend(old.map(ObjectKey::of).collect::<Vec<_>>());
        }
        self.apply(&manifests[..reached], if self.uses_flux { "kustomize-controller" } else { "kubectl" });
        self.steps.push(step);
        self.versions.push(manifests);
        if self.uses_flux {
            self.write_inventory(reached == self.installed().len());
        }
        let mut made = object("v1", "ConfigMap", "mill-state", json!({}));
        made["metadata"]["labels"] = self.versions[0][0]["metadata"]["labels"].clone();
        self.unshipped.insert(ObjectKey::of(&made));
        self.apply(&[made], "mill-controller");
    }

    fn add_by_hand(&mut self, rng: &mut Rng) {
        let mut copy = rng.choice(self.installed()).unwrap().clone();
        copy["metadata"]["name"] =
            format!("ours{}-{}", self.steps.len(), copy["metadata"]["name"].text()).into();
        // A twin from the installer's own hands, with the same labels, cannot be told from a successor.
        let is_a_twin = ["PodDisruptionBudget", "ValidatingWebhookConfiguration", "CustomResourceDefinition"]
            .contains(&copy["kind"].text());
        self.unshipped.insert(ObjectKey::of(&copy));
        self.apply(&[copy], if is_a_twin { "kubectl-create" } else { "kubectl" });
    }

    fn write_inventory(&mut self, is_ready: bool) {
        let id = |key: &ObjectKey| json!({"id": format!("{}_{}_{}_{}", key.namespace, key.name, key.kind.group, key.kind.kind)});
        let listed = &self.versions[self.versions.len() - if is_ready { 1 } else { 2 }];
        let canary = self.unshipped.iter().filter(|key| key.name == "mill-controller");
        let entries: Vec<_> =
            listed.iter().map(|one| id(&ObjectKey::of(one))).chain(canary.map(id)).collect();
        let conditions = json!([{"type": "Ready", "status": if is_ready { "True" } else { "False" }}]);
        let status = json!({"status": {"conditions": conditions, "inventory": {"entries": entries}}});
        self.apply(&[object(&format!("{FLUX}/v1"), "Kustomization", "mill", status)], "flux");
    }

    /// As on a real server, an apply that changes nothing leaves no trace.
    fn apply(&mut self, manifests: &[Value], manager: &str) {
        let now = json!(Timestamp::from_second(self.clock).unwrap());
        for manifest in manifests {
            let key = ObjectKey::of(manifest);
            let known = self.objects.get(&key);
            if self.last_applied.insert(key.clone(), manifest.clone()).as_ref() == Some(manifest) {
                continue;
            }
            let mut stored = manifest.clone();

            let metadata = &mut stored["metadata"];
            metadata["creationTimestamp"] =
                known.map_or(&now, |known| &known["metadata"]["creationTimestamp"]).clone();
            (metadata["uid"], metadata["resourceVersion"]) =
                (key.path().into(), self.clock.to_string().into());
            metadata["managedFields"] = json!([{"manager": manager, "time": now}]);
            self.objects.insert(key.clone(), stored);
            if manifest["kind"] == "Deployment" {
                self.roll_out(&key, &manifest["spec"]["template"], &now);
            }
        }
    }

    fn roll_out(&mut self, deployment: &ObjectKey, template: &Value, now: &Value) {
        let is_its = |other: &&mut Value| other["metadata"]["ownerReferences"][0]["uid"] == deployment.path();
        self.objects.values_mut().filter(is_its).for_each(|old| old["spec"]["replicas"] = 0.into());
        let tag = template["spec"]["containers"][0]["image"].text().rsplit(':').next().unwrap();
        let mut new = object(
            "apps/v1",
            "ReplicaSet",
            &format!("{}-{tag}", deployment.name),
            json!({"spec": {"template": template}}),
        );
        let key = ObjectKey::of(&new);
        (new["metadata"]["uid"], new["metadata"]["creationTimestamp"]) = (key.path().into(), now.clone());
        new["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment.name, "uid": deployment.path(), "controller": true}]);
        let present = self.objects.entry(key).or_insert(new);
        present["spec"]["replicas"] = 1.into();
        present["metadata"]["annotations"] =
            json!({"deployment.kubernetes.io/revision": self.clock.to_string()});
    }

    pub(crate) fn installed(&self) -> &[Value] {
        self.versions.last().unwrap()
    }

    /// What must never be reported or removed.
    pub(crate) fn living(&self) -> BTreeSet<ObjectKey> {
        let settings = ObjectKey::of(&object("v1", "ConfigMap", "mill-settings", json!({})));
        // An apply that was cut short has not yet taken back what the version before it dropped.
        let is_cut_short = matches!(self.steps.last(), Some(Step::CutShort(_)));
        let was_shipped = |key: &ObjectKey| {
            self.versions[self.versions.len() - 2].iter().any(|one| ObjectKey::of(one) == *key)
        };
        let shipped =
            self.installed().iter().map(ObjectKey::of).filter(|key| !is_cut_short || was_shipped(key));
        shipped.chain(self.unshipped.clone()).chain([settings]).collect()
    }

    pub(crate) fn inventory(&self) -> Inventory {
        let mut catalog = Catalog::discovered(Vec::new());
        let more = [
            "PodDisruptionBudget.policy",
            &format!("Kustomization.{FLUX}"),
            "grain.mill.example.com",
            "flour.mill.example.com",
        ]
        .map(|kind| {
            let kind = GroupKind::parse(kind);
            Resource {
                plural: format!("{}s", kind.kind.to_lowercase()),
                kind,
                namespaced: true,
                versions: vec!["v1".into()],
                short_names: Vec::new(),
            }
        });
        for resource in known_resources().into_iter().chain(more) {
            catalog.insert(resource, Access::Read);
        }
        Inventory::new(
            Timestamp::from_second(self.clock + 3600).unwrap(),
            catalog,
            self.objects.values().map(Record::of).collect(),
        )
    }
}
