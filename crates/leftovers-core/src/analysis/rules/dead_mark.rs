use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, Fix, NoVerdict, Origin, Verdict, cleared};
use crate::installations::Finalizing;
use crate::model::kinds::{DAEMON_SET, GroupKind, JOB, POD, REPLICA_SET};
use crate::model::record::facts::{Facts, NETWORK_UNAVAILABLE};
use crate::model::{Patch, Record, foreign_finalizers};
use crate::reasons::EvidenceCode;

pub(super) const RULE: Definition = Definition {
    id: "dead-mark",
    doc: include_str!("dead_mark.md"),
    applies_to: AppliesTo::AnyKind,
    phase: Phase::Derived,
    rank: 107,
    basis: Basis::DeadLink,
    highest: Highest::Likely("what lifts it may be installed again"),
    check: Check::Each(check),
};

/// How a start-up taint's key ends, and the words by which its agent is known. Autoscalers want a prefix of their own.
const STARTUP_TAINTS: [(&str, &[&str]); 3] = [
    ("node.cilium.io/agent-not-ready", &["cilium"]),
    ("/cilium-agent-not-ready", &["cilium"]),
    ("cni.istio.io/not-ready", &["istio", "cni"]),
];

/// The reason with which an agent sets `NetworkUnavailable` as it stops, and the word by which it is known.
const PARTING_REASONS: [(&str, &str); 1] = [("CalicoIsDown", "calico")];

fn check(context: Context, record: &Record) -> Checked {
    match (
        dead_taints(context, record).or_else(|why| dead_condition(context, record).ok_or(why)),
        record.finalizers.is_empty(),
    ) {
        (Err(_), false) => dead_finalizers(context, record),
        (checked, _) => checked,
    }
}

fn dead_finalizers(context: Context, record: &Record) -> Checked {
    let is_dead = |finalizer: String| {
        let removed = context.removed_owner_of(&finalizer)?;
        matches!(context.finalizing(record, &finalizer), Finalizing::Nobody(_))
            .then_some((finalizer, removed))
    };
    let (finalizers, owners): (Vec<_>, Vec<_>) =
        foreign_finalizers(record).into_iter().filter_map(is_dead).unzip();
    let Some(owner) = owners.first() else { return cleared("it has no finalizer of a removed installation") };
    let evidence: Vec<_> = (finalizers.iter().zip(&owners))
        .map(|(finalizer, owner)| EvidenceCode::FinalizerOfRemoved.about(finalizer).with(&owner.name))
        .collect();
    let patch = Patch::RemoveFinalizer(finalizers);
    Ok(Verdict::new(format!("deleting it would hang on {patch}"), Origin::Named(owner.name.clone()))
        .with_evidence(evidence)
        .with_fix(Fix::Patch(patch)))
}

fn dead_taints(context: Context, record: &Record) -> Checked {
    let Facts::Node(node) = &record.facts else { return Err(NoVerdict::NotApplicable) };
    let (mut dead, mut reason) = (Vec::new(), "it has no start-up taint".to_owned());
    for (key, agent) in node.taints.iter().filter_map(|key| Some((key.to_string(), Agent::of(key)?))) {
        match agent.why_it_may_run(context) {
            Some(why) => reason = why,
            None if dead.iter().any(|(known, _)| *known == key) => {}
            None => dead.push((key, agent.words.join("-"))),
        }
    }
    let Some((_, name)) = dead.first() else { return cleared(reason) };
    // The agent of a new cluster is installed after its Nodes have joined.
    if let Some(min_age) = record.created.and_then(|created| context.within_min_age(created.time())) {
        return cleared(format!("it joined less than {min_age:#} ago"));
    }
    let patch = Patch::RemoveTaint(dead.iter().map(|(key, _)| key.clone()).collect());
    Ok(Verdict::new(format!("nothing will lift {patch}"), Origin::Named(name.clone()))
        .with_evidence(dead.iter().map(|(key, name)| EvidenceCode::AgentAbsent.about(key).with(name)))
        .with_fix(Fix::Patch(patch)))
}

fn dead_condition(context: Context, record: &Record) -> Option<Verdict> {
    let Facts::Node(node) = &record.facts else { return None };
    let (reason, name) =
        PARTING_REASONS.into_iter().find(|(reason, _)| node.network_down.as_deref() == Some(reason))?;
    let patch = Patch::RemoveCondition(vec![NETWORK_UNAVAILABLE.to_owned()]);
    Agent { words: vec![name], driver: None }.why_it_may_run(context).is_none().then(|| {
        Verdict::new(format!("nothing will clear {patch}"), Origin::Named(name.to_owned()))
            .with_evidence([EvidenceCode::ConditionOfAbsentAgent.about(reason).with(name)])
            .with_fix(Fix::Patch(patch))
    })
}

/// What runs on every Node, and lifts a taint once it is ready there.
struct Agent<'k> {
    words: Vec<&'k str>,
    driver: Option<&'k str>,
}

impl<'k> Agent<'k> {
    fn of(taint: &'k str) -> Option<Self> {
        if let Some((_, words)) = STARTUP_TAINTS.iter().find(|(end, _)| taint.ends_with(end)) {
            return Some(Self { words: words.to_vec(), driver: None });
        }
        let driver = taint
            .strip_suffix("/agent-not-ready")
            .filter(|name| name.split('.').any(|word| word == "csi"))?;
        Some(Self {
            words: vec![driver.split('.').find(|word| *word != "csi")?, "csi"],
            driver: Some(driver),
        })
    }

    fn why_it_may_run(&self, context: Context) -> Option<String> {
        let nodes = GroupKind::new("storage.k8s.io", "CSINode");
        let kinds: Vec<_> = [&DAEMON_SET, &POD].into_iter().chain(self.driver.map(|_| &nodes)).collect();
        // A Pod may be static, or made by a custom kind. One of a Deployment or a Job serves no Node.
        let may_be_an_agent = |record: &&Record| {
            record.is_living()
                && record.owner_references.iter().all(|owner| owner.kind != REPLICA_SET && owner.kind != JOB)
        };
        let mut candidates = kinds.iter().flat_map(|kind| context.of_kind(kind)).filter(may_be_an_agent);
        let agent = candidates.find(|record| self.is_run_by(record));
        agent.map(|agent| format!("{} may lift its taint", agent.key)).or_else(|| context.why_unknown(&kinds))
    }

    fn is_run_by(&self, record: &Record) -> bool {
        let image = if let Facts::Workload(workload) = &record.facts { workload.repository() } else { "" };
        let mut names =
            record.pod_labels().iter().map(|(_, value)| value).chain([record.key.name.as_str(), image]);
        names.any(|name| self.words.iter().all(|word| name.contains(word)))
            || self.driver.is_some_and(|driver| record.references.tokens.mention(driver))
    }
}
