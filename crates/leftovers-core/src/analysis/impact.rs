//! What a finding is doing to the cluster now. That depends on its object, whichever rule has found it.

use ImpactKind::{BlocksDeletion, BlocksInstall, BlocksRequests, BlocksScheduling, GrantsAccess};
use serde::Serialize;

use super::engine::Analysis;
use super::judgement::Judgement;
use super::verdict::Fix;
use crate::model::kinds::{API_SERVICE, NAMESPACE};
use crate::model::record::backends::Backend;
use crate::model::record::facts::{Binding, Facts};
use crate::model::record::matcher::Write;
use crate::model::{Patch, Record};
use crate::tools::{Tool, helm};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Impact {
    pub kind: ImpactKind,
    pub message: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr, strum::VariantNames,
)]
#[serde(into = "&str")]
#[strum(serialize_all = "kebab-case")]
pub enum ImpactKind {
    BlocksRequests,
    BlocksDeletion,
    BlocksInstall,
    BlocksScheduling,
    GrantsAccess,
}

impl ImpactKind {
    pub fn blocks(self) -> bool {
        self != Self::GrantsAccess
    }

    fn because(self, message: impl Into<String>) -> Impact {
        Impact { kind: self, message: message.into() }
    }
}

impl std::fmt::Display for ImpactKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str((*self).into())
    }
}

impl Analysis<'_> {
    pub(crate) fn impact(&self, judgement: &Judgement) -> Vec<Impact> {
        let record = judgement.record;
        let of_fix = match &judgement.verdict.fix {
            _ if judgement.is_opt_in() => return Vec::new(),
            Fix::RemoveFinalizers(_) => Some(self.impact_of_finalizers(record)),
            Fix::Patch(Patch::RemoveTaint(_)) => {
                Some(BlocksScheduling.because("only Pods that tolerate the taint are scheduled on it"))
            }
            Fix::Patch(Patch::RemoveCondition(_)) => Some(
                BlocksScheduling
                    .because("Kubernetes keeps it tainted, so no ordinary Pod is scheduled on it"),
            ),
            Fix::Patch(Patch::FailRelease(_)) => {
                Some(BlocksInstall.because("Helm refuses to install or upgrade the release"))
            }
            Fix::Patch(Patch::TrimRelease { .. }) => {
                Some(BlocksInstall.because("Helm can neither upgrade nor uninstall the release"))
            }
            Fix::Patch(_) => None,
            Fix::Delete | Fix::DeleteDespiteOwner => self.impact_of_helm_marks(record),
        };
        let mut all: Vec<_> = self.impact_of_object(judgement).into_iter().chain(of_fix).collect();
        all.sort_by_key(|impact| impact.kind);
        all.dedup_by_key(|impact| impact.kind);
        all
    }

    pub(crate) fn blocks(&self, judgement: &Judgement) -> bool {
        self.impact(judgement).iter().any(|impact| impact.kind.blocks())
    }

    fn impact_of_object(&self, Judgement { record, verdict, .. }: &Judgement) -> Vec<Impact> {
        let graph = self.graph();
        let one = |impact: Option<Impact>| impact.into_iter().collect();
        match &record.facts {
            Facts::Backends(_) if record.is(&API_SERVICE) => self.impact_of_api_service(record),
            Facts::Backends(_) => self.impact_of_webhooks(record),
            Facts::PolicyBinding(_) => self.impact_of_policy(record),
            Facts::Policy(policy) if graph.unserved_parameter_kind(policy).is_ok() => {
                let bindings = self.inventory().records().iter().filter(
                    |other| matches!(&other.facts, Facts::PolicyBinding(binding) if binding.policy == record.key),
                );
                bindings.flat_map(|binding| self.impact_of_policy(binding)).collect()
            }
            Facts::Crd(crd) => {
                let dead = crd.conversion.as_ref().and_then(|service| graph.dead_service(service, None).ok());
                one(dead
                    .map(|dead| BlocksRequests.because(format!("nothing converts its instances: {dead}"))))
            }
            // Only a finalizer is wrong with it.
            _ if !matches!(verdict.fix, Fix::Delete | Fix::DeleteDespiteOwner) => Vec::new(),
            Facts::Class { .. } => one(Some(impact_of_class(record))),
            Facts::Binding(binding) => one(self.impact_of_binding(binding)),
            _ => one(record.is_volume_attachment().then(|| {
                BlocksScheduling.because("its volume counts as attached, so no other Node may get it")
            })),
        }
    }

    fn impact_of_api_service(&self, record: &Record) -> Vec<Impact> {
        if !self.breaks_discovery(record) {
            return Vec::new();
        }
        let stuck = self.inventory().of_kind(&NAMESPACE).iter().find(|namespace| namespace.deleted.is_some());
        let holds = stuck
            .map(|namespace| BlocksDeletion.because(format!("it holds {} in Terminating", namespace.key)));
        [BlocksRequests.because("it breaks discovery, so no namespace can finish terminating")]
            .into_iter()
            .chain(holds)
            .collect()
    }

    pub(crate) fn breaks_discovery(&self, api_service: &Record) -> bool {
        self.inventory().catalog().is_unavailable(&api_service.key.name)
            || self.graph().has_only_dead_backends(api_service)
    }

    fn impact_of_webhooks(&self, record: &Record) -> Vec<Impact> {
        let dead = self.graph().dead_backends(record).into_iter().map(|(entry, _)| entry);
        let refusing: Vec<_> = dead.filter(|entry| self.graph().refuses_while_down(entry)).collect();
        let describe =
            |first: &&Backend| format!("{} fails closed, so all that it matches is refused", first.name);
        let Some(message) = refusing.first().map(describe) else { return Vec::new() };
        self.refusing(message, |write| refusing.iter().any(|entry| entry.intercepts(write)))
    }

    fn impact_of_policy(&self, binding: &Record) -> Vec<Impact> {
        let Ok(denial) = self.graph().denial(binding) else { return Vec::new() };
        self.refusing("all that it matches is denied".to_owned(), |write| denial.matches(write))
    }

    fn refusing(&self, message: String, matches: impl Fn(Write) -> bool) -> Vec<Impact> {
        let refused = self.graph().awaited_writes().iter().find(|(_, needed)| matches(needed.write));
        let holds = refused.map(|(terminating, needed)| {
            BlocksDeletion
                .because(format!("it holds {} in Terminating, since {needed} is refused", terminating.key))
        });
        [BlocksRequests.because(message)].into_iter().chain(holds).collect()
    }

    fn impact_of_finalizers(&self, record: &Record) -> Impact {
        let inventory = self.inventory();
        let mut containers = inventory
            .namespace(&record.key.namespace)
            .into_iter()
            .chain(inventory.definition(&record.key.kind));
        BlocksDeletion.because(match containers.find(|container| container.deleted.is_some()) {
            Some(container) => format!("it holds {} in Terminating", container.key),
            None => "it stays in Terminating".to_owned(),
        })
    }

    fn impact_of_helm_marks(&self, record: &Record) -> Option<Impact> {
        let owners = self.graph().owners(record);
        if let Some(release) =
            owners.iter().find(|owner| owner.tool == Some(Tool::Helm) && owner.absence().is_some())
        {
            return Some(
                BlocksInstall.because(format!("Helm refuses it to any release but {}", release.name)),
            );
        }
        helm::is_blocking_hook(record).then(|| BlocksInstall.because(helm::LEFTOVER_HOOK))
    }

    fn impact_of_binding(&self, binding: &Binding) -> Option<Impact> {
        let is_gone = |key| self.inventory().lookup(key).absence().is_ok();
        let account = binding.accounts.iter().find(|account| is_gone(account) && !is_gone(&binding.role))?;
        Some(GrantsAccess.because(format!("whoever creates {account} gets {}", binding.role)))
    }
}

fn impact_of_class(class: &Record) -> Impact {
    BlocksInstall.because(if class.is_default_class() {
        "it is the default, for all that names no class"
    } else {
        "it holds its name, and cannot be given to another controller"
    })
}
