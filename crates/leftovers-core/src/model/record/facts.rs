//! What the rules need to know about particular kinds.

use std::net::IpAddr;

use compact_str::CompactString;
use ipnet::IpNet;
use serde_json::Value;

use super::admission::{Policy, PolicyBinding};
use super::applied::AppliedList;
use super::backends::{Backends, service_of};
use super::installer::Installer;
use super::managers::{Manager, OtherVersions};
use super::ports::{PortNames, TargetPorts};
use super::suffix::Suffix;
use super::workload::{Activity, Workload, has_condition};
use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::{CLUSTER_ROLE, GroupKind, POD, RBAC, ROLE, SERVICE_ACCOUNT};
use crate::model::labels::Selector;

pub(crate) const NETWORK_UNAVAILABLE: &str = "NetworkUnavailable";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Facts {
    None,
    /// What a deploy tool says that it applied.
    Applied(Box<AppliedList>),
    Backends(Box<Backends>),
    Binding(Box<Binding>),
    Claim {
        made_by_kubernetes: bool,
        size: Box<str>,
    },
    /// An IngressClass, a `GatewayClass`, a StorageClass or a CSIDriver, with the name of what implements it.
    Class {
        controller: Box<str>,
    },
    Config {
        has_data: bool,
        suffix: Suffix,
        /// Set on Helm's record of a deployed release, once its content has been read.
        manifest: Option<Box<AppliedList>>,
    },
    Crd(Box<Crd>),
    Endpoints(Box<Endpoints>),
    Installer(Box<Installer>),
    /// A custom resource, with those that wrote its status or finalizers.
    Instance {
        controllers: Box<[Manager]>,
        /// Set if it has a Pod template, as a Rollout has.
        template: Option<Activity>,
        other_versions: Option<Box<OtherVersions>>,
    },
    Namespace {
        obstacles: Vec<String>,
    },
    Node(Box<Node>),
    Pod {
        phase: PodPhase,
        is_ready: bool,
        ips: Box<[IpAddr]>,
        ports: PortNames,
    },
    Policy(Box<Policy>),
    PolicyBinding(Box<PolicyBinding>),
    Volume(Box<Volume>),
    Role(Box<Role>),
    Service {
        selector: Selector,
        load_balancer: bool,
        target_ports: Option<Box<TargetPorts>>,
    },
    Workload(Box<Workload>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Volume {
    /// Its former claim, if it is `Released`.
    pub(crate) released_from: Option<Box<str>>,
    pub(crate) size: Box<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Binding {
    pub(crate) role: ObjectKey,
    pub(crate) accounts: Vec<ObjectKey>,
    /// The names of its Users and Groups, which live outside the API.
    pub(crate) users_and_groups: Vec<CompactString>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Crd {
    pub(crate) defines: GroupKind,
    pub(crate) conversion: Option<ObjectKey>,
    /// The server says that it serves the kind.
    pub(crate) established: bool,
    pub(crate) stored_version: Option<CompactString>,
    /// The versions in which etcd may still hold an instance.
    pub(crate) ever_stored: Vec<CompactString>,
    pub(crate) served: Vec<CompactString>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Endpoints {
    pub(crate) service: Option<CompactString>,
    pub(crate) addresses: Vec<Address>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address {
    pub(crate) ip: Option<IpAddr>,
    pub(crate) pod: Option<ObjectKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub(crate) pod_ranges: Box<[IpNet]>,
    /// Their keys.
    pub(crate) taints: Vec<CompactString>,
    /// The reason of its condition `NetworkUnavailable`, while that holds.
    pub(crate) network_down: Option<CompactString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PodPhase {
    Living,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Role {
    pub(crate) rules: Vec<PolicyRule>,
    pub(crate) aggregates: Vec<Selector>,
    pub(crate) is_written_only_by_aggregation: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PolicyRule {
    pub(crate) groups: Vec<CompactString>,
    pub(crate) resources: Vec<CompactString>,
    /// It grants `update` or `patch`, without which nobody can remove a finalizer.
    pub(crate) can_write: bool,
}

impl Facts {
    pub(crate) fn read(key: &ObjectKey, version: &str, object: &Value) -> Self {
        let (spec, status) = (&object["spec"], &object["status"]);
        match (key.kind.group.as_str(), key.kind.kind.as_str()) {
            ("", "ConfigMap" | "Secret") => Self::Config {
                has_data: object["data"].fields().chain(object["binaryData"].fields()).next().is_some(),
                suffix: Suffix::check(key, object),
                manifest: None,
            },
            ("", "Endpoints") => Self::Endpoints(Box::new(Endpoints::read(key, object))),
            ("", "Namespace") => Self::Namespace { obstacles: true_conditions(status) },
            ("", "Node") => Self::Node(Box::new(Node {
                pod_ranges: parse_all(spec["podCIDRs"].items().iter()),
                network_down: status["conditions"]
                    .items()
                    .iter()
                    .find(|condition| {
                        condition["type"] == NETWORK_UNAVAILABLE && condition["status"] == "True"
                    })
                    .map(|condition| condition["reason"].text().into()),
                taints: spec["taints"].items().iter().map(|taint| taint["key"].text().into()).collect(),
            })),
            ("", "PersistentVolume") => {
                let claim = || {
                    format!("{}/{}", spec["claimRef"]["namespace"].text(), spec["claimRef"]["name"].text())
                        .into()
                };
                Self::Volume(Box::new(Volume {
                    released_from: (status["phase"] == "Released").then(claim),
                    size: spec["capacity"]["storage"].text().into(),
                }))
            }
            ("", "PersistentVolumeClaim") => Self::Claim {
                made_by_kubernetes: made_by_kubernetes(object),
                size: status["capacity"]["storage"]
                    .as_str()
                    .unwrap_or(spec["resources"]["requests"]["storage"].text())
                    .into(),
            },
            ("", "Pod") => Self::Pod {
                phase: PodPhase::read(status),
                is_ready: has_condition(status, "Ready"),
                ips: parse_all(status["podIPs"].items().iter().map(|ip| &ip["ip"]).chain([&status["podIP"]])),
                ports: PortNames::read(spec),
            },
            ("", "Service") => Self::Service {
                selector: Selector::from_map(&spec["selector"]),
                load_balancer: spec["type"] == "LoadBalancer",
                target_ports: TargetPorts::read(spec),
            },
            ("apps" | "batch", _) | ("", "ReplicationController") => {
                Self::Workload(Box::new(Workload::read(key, object)))
            }
            ("apiextensions.k8s.io", _) => Self::Crd(Box::new(Crd::read(spec, status))),
            ("apiregistration.k8s.io", _) => Self::Backends(Box::new(Backends::of_api_service(spec))),
            ("admissionregistration.k8s.io", kind) if kind.ends_with("WebhookConfiguration") => {
                Self::Backends(Box::new(Backends::of_webhooks(object)))
            }
            ("admissionregistration.k8s.io", kind) if kind.ends_with("AdmissionPolicy") => {
                Self::Policy(Box::new(Policy::read(spec)))
            }
            ("admissionregistration.k8s.io", kind) if kind.ends_with("AdmissionPolicyBinding") => {
                Self::PolicyBinding(Box::new(PolicyBinding::read(key, spec)))
            }
            ("discovery.k8s.io", _) => Self::Endpoints(Box::new(Endpoints::read_slice(key, object))),
            (RBAC, "ClusterRole" | "Role") => Self::Role(Box::new(Role::read(object))),
            (RBAC, _) => Self::Binding(Box::new(Binding::read(key, object))),
            ("networking.k8s.io", "IngressClass") => {
                Self::Class { controller: spec["controller"].text().into() }
            }
            ("storage.k8s.io", "StorageClass") => {
                Self::Class { controller: object["provisioner"].text().into() }
            }
            ("storage.k8s.io", "CSIDriver") => Self::Class { controller: key.name.as_str().into() },
            (_, "GatewayClass") if let Some(controller) = spec["controllerName"].as_str() => {
                Self::Class { controller: controller.into() }
            }
            _ if key.kind.is_custom() => Self::Instance {
                controllers: Manager::controllers_of(object),
                template: Activity::of_template(spec),
                other_versions: OtherVersions::read(object, version),
            },
            _ => Self::None,
        }
    }

    /// Whether [`Self::read`] takes more than the metadata from a custom kind.
    pub(crate) fn reads_custom_body(kind: &GroupKind) -> bool {
        kind.kind == "GatewayClass"
    }

    /// The objects that these facts show to be in use. Endpoints do not use their Service.
    pub(crate) fn uses(&self) -> Vec<&ObjectKey> {
        match self {
            Self::Backends(backends) => backends.services.iter().collect(),
            Self::Binding(binding) => binding.accounts.iter().chain([&binding.role]).collect(),
            Self::Crd(crd) => crd.conversion.iter().collect(),
            Self::PolicyBinding(binding) => vec![&binding.policy],
            _ => Vec::new(),
        }
    }
}

fn parse_all<'a, T: std::str::FromStr>(values: impl Iterator<Item = &'a Value>) -> Box<[T]> {
    values.filter_map(|value| value.text().parse().ok()).collect()
}

fn true_conditions(status: &Value) -> Vec<String> {
    let holding = status["conditions"].items().iter().filter(|condition| condition["status"] == "True");
    holding.map(|condition| condition["message"].text().to_owned()).collect()
}

/// The controller manager also writes to claims that it only binds, but never their access modes.
fn made_by_kubernetes(claim: &Value) -> bool {
    claim["metadata"]["managedFields"].items().iter().any(|entry| {
        entry["manager"] == "kube-controller-manager"
            && entry["fieldsV1"]["f:spec"]["f:accessModes"].is_object()
    })
}

impl Binding {
    fn read(key: &ObjectKey, object: &Value) -> Self {
        let role = &object["roleRef"];
        let (kind, namespace) =
            if role["kind"] == "Role" { (&ROLE, &*key.namespace) } else { (&CLUSTER_ROLE, "") };
        let (accounts, users_and_groups): (Vec<_>, Vec<_>) =
            object["subjects"].items().iter().partition(|subject| subject["kind"] == "ServiceAccount");
        let account = |subject: &Value| {
            let namespace = subject["namespace"].as_str().filter(|name| !name.is_empty());
            ObjectKey::new(&SERVICE_ACCOUNT, namespace.unwrap_or(&key.namespace), subject["name"].text())
        };
        Self {
            role: ObjectKey::new(kind, namespace, role["name"].text()),
            accounts: accounts.into_iter().map(account).collect(),
            users_and_groups: users_and_groups
                .into_iter()
                .map(|subject| subject["name"].text().into())
                .collect(),
        }
    }
}

impl Crd {
    fn read(spec: &Value, status: &Value) -> Self {
        let served = spec["versions"].items().iter().filter(|version| version["served"] == true);
        let is_stored = |version: &&Value| version["storage"] == true && version["served"] == true;
        Self {
            stored_version: spec["versions"]
                .items()
                .iter()
                .find(is_stored)
                .map(|version| version["name"].text().into()),
            ever_stored: status["storedVersions"].texts(),
            served: served.map(|version| version["name"].text().into()).collect(),
            established: has_condition(status, "Established")
                && spec["versions"].items().iter().any(|version| version["served"] == true),
            defines: GroupKind::new(spec["group"].text(), spec["names"]["kind"].text()),
            conversion: service_of(&spec["conversion"]["webhook"]["clientConfig"]),
        }
    }
}

impl Endpoints {
    fn read(key: &ObjectKey, object: &Value) -> Self {
        let subsets = object["subsets"].items().iter();
        let addresses =
            subsets.flat_map(|subset| ["addresses", "notReadyAddresses"].map(|list| subset[list].items()));
        let addresses = addresses.flatten().map(|entry| Address::read(key, &entry["ip"], entry));
        Self { service: Some(key.name.clone()), addresses: addresses.collect() }
    }

    fn read_slice(key: &ObjectKey, object: &Value) -> Self {
        let addresses = object["endpoints"]
            .items()
            .iter()
            .flat_map(|entry| entry["addresses"].items().iter().map(move |ip| Address::read(key, ip, entry)));
        Self {
            service: object["metadata"]["labels"]["kubernetes.io/service-name"].as_str().map(Into::into),
            addresses: addresses.collect(),
        }
    }
}

impl Address {
    fn read(key: &ObjectKey, ip: &Value, entry: &Value) -> Self {
        let target = &entry["targetRef"];
        let namespace = target["namespace"].as_str().unwrap_or(&key.namespace);
        Self {
            ip: ip.text().parse().ok(),
            pod: (target["kind"] == "Pod").then(|| ObjectKey::new(&POD, namespace, target["name"].text())),
        }
    }
}

impl PodPhase {
    pub(super) fn read(status: &Value) -> Self {
        match status["phase"].text() {
            "Succeeded" => Self::Succeeded,
            "Failed" => Self::Failed,
            _ => Self::Living,
        }
    }
}

impl Role {
    fn read(object: &Value) -> Self {
        let rule = |rule: &Value| PolicyRule {
            groups: rule["apiGroups"].texts(),
            resources: rule["resources"].texts(),
            can_write: rule["verbs"]
                .items()
                .iter()
                .any(|verb| matches!(verb.text(), "update" | "patch" | "*")),
        };
        let selectors = object["aggregationRule"]["clusterRoleSelectors"].items();
        Self {
            rules: object["rules"].items().iter().map(rule).collect(),
            aggregates: selectors.iter().map(Selector::from_object).collect(),
            is_written_only_by_aggregation: super::managers::is_written_only_by_aggregation(object),
        }
    }
}
