//! The manifests of a post-delete hook that releases locks.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::analysis::Analysis;
use crate::model::kinds::{ENDPOINT_SLICE, ENDPOINTS, LEASE, RBAC, Resource, SERVICE, known_resources};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record, is_object_name};
use crate::tools::{argo, helm};

/// A Pod has 30 seconds to stop, and a lock may then have to be seen unrenewed for 30 more.
const TIMEOUT: &str = "--timeout=90s";
/// Helm gives a hook five minutes.
const DEADLINE_SECONDS: u32 = 240;

#[derive(Clone, Copy, Debug)]
pub enum HookTool {
    Helm,
    ArgoCd,
}

#[derive(Debug)]
pub struct Hook<'a> {
    pub locks: BTreeSet<ObjectKey>,
    /// Narrows the locks that are given by a prefix.
    pub selector: Option<&'a str>,
    /// Where the Job runs, and the Pods that hold the locks ran.
    pub namespace: &'a str,
    pub image: &'a str,
    pub tool: HookTool,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is no valid name; it may have only lower-case letters, digits, - and .")]
pub struct InvalidName(String);

/// The order in which the tool creates them.
#[derive(Clone, Copy)]
enum Step {
    AccountAndRoles = -2,
    Bindings = -1,
    Job = 0,
}

impl Hook<'_> {
    /// In the order in which they are needed. None is cluster-scoped, since Argo CD before 3.4 waits for such a hook for ever.
    pub fn manifests(&self) -> Result<Vec<Value>, InvalidName> {
        // Helm would run whatever else they held as a template.
        let stem = |lock: &ObjectKey| {
            lock.prefix().map_or_else(|| lock.name.to_string(), |prefix| format!("{prefix}x"))
        };
        let mut names = self
            .locks
            .iter()
            .flat_map(|lock| [lock.namespace.to_string(), stem(lock)])
            .chain([self.namespace.to_owned()]);
        if let Some(invalid) = names.find(|name| !is_object_name(name)) {
            return Err(InvalidName(invalid));
        }
        let mut roles = BTreeMap::from([(self.namespace, vec![rule("", "pods", &["list"], None)])]);
        for lock in &self.locks {
            // A keep mark on the Namespace must be seen to be honoured.
            let needed =
                [rule("", "namespaces", &["get"], Some(&lock.namespace))].into_iter().chain(rules_for(lock));
            let rules = roles.entry(&lock.namespace).or_default();
            needed.for_each(|rule| rules.extend((!rules.contains(&rule)).then_some(rule)));
        }
        let (version, name) = (format!("{RBAC}/v1"), self.name());
        let account = json!({"kind": "ServiceAccount", "namespace": self.namespace, "name": name});
        let mut all =
            vec![self.object("v1", "ServiceAccount", self.namespace, Step::AccountAndRoles, json!({}))];
        for (namespace, rules) in roles {
            let binding =
                json!({"roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name}, "subjects": [account]});
            all.push(self.object(
                &version,
                "Role",
                namespace,
                Step::AccountAndRoles,
                json!({"rules": rules}),
            ));
            all.push(self.object(&version, "RoleBinding", namespace, Step::Bindings, binding));
        }
        all.push(self.object("batch/v1", "Job", self.namespace, Step::Job, json!({"spec": self.job()})));
        Ok(all)
    }

    /// Two installations' hooks must not share a Role, since each removes it when it is done.
    fn name(&self) -> String {
        let digest = Sha256::digest(format!("{} {}", self.namespace, self.targets().join(" ")));
        let suffix = digest.iter().take(4).fold(0_u32, |number, byte| number << 8 | u32::from(*byte));
        format!("release-locks-{suffix:08x}")
    }

    fn targets(&self) -> Vec<String> {
        self.locks.iter().map(ObjectKey::lock_path).collect()
    }

    fn object(&self, version: &str, kind: &str, namespace: &str, step: Step, mut body: Value) -> Value {
        let order = (step as i8).to_string();
        let annotations = match self.tool {
            HookTool::Helm => json!({
                helm::HOOK: "post-delete",
                "helm.sh/hook-weight": order,
                helm::HOOK_DELETE_POLICY: "before-hook-creation,hook-succeeded,hook-failed",
            }),
            HookTool::ArgoCd => json!({
                argo::HOOK: "PostDelete",
                "argocd.argoproj.io/sync-wave": order,
                "argocd.argoproj.io/hook-delete-policy": "BeforeHookCreation,HookSucceeded,HookFailed",
            }),
        };
        (body["apiVersion"], body["kind"]) = (version.into(), kind.into());
        body["metadata"] = json!({"name": self.name(), "namespace": namespace, "annotations": annotations});
        if matches!((self.tool, step), (HookTool::Helm, Step::Job)) {
            // A failed Job is removed too, and its log with it.
            body["metadata"]["annotations"]["helm.sh/hook-output-log-policy"] = "hook-failed".into();
        }
        body
    }

    fn job(&self) -> Value {
        let flags = [format!("--holder-namespace={}", self.namespace), TIMEOUT.to_owned()];
        let container = json!({
            "name": "release",
            "image": self.image,
            "args": ([vec!["release".to_owned()], self.targets(), flags.into_iter().chain(self.selector.map(|selector| format!("--selector={selector}"))).collect()].concat()),
            "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "readOnlyRootFilesystem": true,
            },
        });
        let pod = json!({
            "serviceAccountName": self.name(),
            "restartPolicy": "Never",
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
        });
        // A mesh's sidecar would keep the Job from ever finishing.
        let metadata = json!({"labels": {"sidecar.istio.io/inject": "false"}, "annotations": {"linkerd.io/inject": "disabled"}});
        // Argo CD creates its hooks all at once, so a first Pod may run before its rights are there.
        json!({
            "backoffLimit": 2, "activeDeadlineSeconds": DEADLINE_SECONDS,
            "template": {"metadata": metadata, "spec": pod},
        })
    }
}

/// What is more than a lock is emptied, which takes `patch`. Endpoints are judged with their Service, and a Service goes
/// after its addresses. RBAC knows no prefixes, so a prefix takes the right to every name.
fn rules_for(lock: &ObjectKey) -> Vec<Value> {
    let name = lock.prefix().map_or(Some(&*lock.name), |_| None);
    let Some(Resource { kind, plural, .. }) =
        known_resources().into_iter().find(|resource| resource.kind == lock.kind)
    else {
        return Vec::new();
    };
    let verbs: &[_] =
        if kind == LEASE || kind == SERVICE { &["get", "delete"] } else { &["get", "delete", "patch"] };
    let mut rules = vec![rule(&kind.group, &plural, verbs, name)];
    rules.extend(name.is_none().then(|| rule(&kind.group, &plural, &["list"], None)));
    rules.extend((kind == ENDPOINTS).then(|| rule("", "services", &["get"], name)));
    if kind == SERVICE {
        rules.push(rule("", "endpoints", &["get", "delete", "patch"], name));
        rules.push(rule(&ENDPOINT_SLICE.group, "endpointslices", &["list"], None));
    }
    rules
}

/// Whether `release` can remove an object that an operator has made as it ran.
pub(crate) fn is_releasable(record: &Record) -> bool {
    let is_published = record.takes_hand_made_addresses()
        && matches!(record.facts, Facts::Service { load_balancer: false, .. });
    !record.has_owner_reference()
        && !record.key.namespace.is_empty()
        && ((record.is_lock() && (record.is(&LEASE) || !record.carries_data()))
            || is_published
            || record.is_any(&[&ENDPOINTS, &ENDPOINT_SLICE]))
}

impl Analysis<'_> {
    /// The locks, Services and Endpoints that the installation of this exact name has made as it ran.
    pub fn releasable_of(&self, name: &str) -> Vec<ObjectKey> {
        let (all, graph) = (&self.installations, self.graph());
        let Some(id) = all.named(name) else { return Vec::new() };
        let installers: Vec<_> = all.get(id).workloads().map(|workload| workload.creator).collect();
        let is_made_by_it = |record: &&Record| {
            all.is_certain(id, record)
                && is_releasable(record)
                && !installers.contains(&record.creator)
                && !graph.is_kubernetes_managed(record)
        };
        all.members_of(id).filter(is_made_by_it).map(|record| record.key.clone()).collect()
    }
}

fn rule(group: &str, plural: &str, verbs: &[&str], name: Option<&str>) -> Value {
    let mut rule = json!({"apiGroups": [group], "resources": [plural], "verbs": verbs});
    if let Some(name) = name {
        rule["resourceNames"] = json!([name]);
    }
    rule
}
