//! What holds of `dropped` and `prune` after any history of upgrades.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use leftovers_core::analysis::{Analysis, Basis, Scope, Settings};
use leftovers_core::manifests::{Documents, Origin};
use leftovers_core::model::ObjectKey;
use leftovers_core::plan::{Plan, Prune, approve_prune, confirm_prune, plan_prune};
use serde_json::Value;

use crate::history::{History, Step};

fn by_manifests(analysis: &Analysis, objects: &[Value]) -> Option<Prune> {
    let mut documents = Documents::default();
    for object in objects {
        documents.add(object.clone(), Origin::Plain).unwrap();
    }
    Prune::by_manifests(
        analysis,
        &documents.into_manifests("mill", analysis.inventory().catalog()),
        &[],
        true,
    )
    .ok()
}

fn taken(plan: &Plan) -> BTreeSet<ObjectKey> {
    plan.actions
        .iter()
        .flat_map(|action| action.objects_at_stake().map(leftovers_core::model::ObjectRef::key))
        .collect()
}

/// Applies that were cut short after a rollback, or beside a copy of a workload.
const RARE: [u64; 6] = [6093, 11352, 17056, 17886, 20755, 25631];

/// Each way of asking, with what it would take and what must stay.
fn outcomes(seed: u64) -> Vec<(&'static str, BTreeSet<ObjectKey>, History)> {
    let (history, settings, mut rng) = (History::draw(seed), Settings::default(), Rng::with_seed(!seed));
    let inventory = history.inventory();
    let analysis = Analysis::new(&inventory, &settings);
    let plan =
        |prune: Option<&Prune>| prune.and_then(|prune| plan_prune(&analysis, prune).ok()).unwrap_or_default();
    let findings = analysis
        .report(&Scope::default())
        .findings
        .into_iter()
        .filter(|finding| finding.rule.basis() == Basis::Upgrade);
    let by_name = Prune::by_names(analysis.prunable().into_iter().collect(), true);
    let whole = by_manifests(&analysis, history.installed());
    let workloads: Vec<_> =
        history.installed().iter().filter(|one| one["kind"] == "Deployment").cloned().collect();
    let mut all = vec![
        ("scan", findings.map(|finding| finding.object.key()).collect(), history.clone()),
        ("prune NAME", taken(&plan(Some(&by_name))), history.clone()),
        ("prune -f", taken(&plan(whole.as_ref())), history.clone()),
        ("a partial file", taken(&plan(by_manifests(&analysis, &workloads).as_ref())), history.clone()),
        (
            "a later version",
            taken(&plan(by_manifests(&analysis, &history.next_version(&mut rng, "")).as_ref())),
            history.clone(),
        ),
    ];
    if history.versions.len() > 1 && history.steps.last() == Some(&Step::Upgrade) {
        let earlier = &history.versions[history.versions.len() - 2];
        all.push((
            "the earlier version",
            taken(&plan(by_manifests(&analysis, earlier).as_ref())),
            history.clone(),
        ));
        let mut later = history.clone();
        later.take(Step::Rollback, &mut rng);
        let rolled_back = later.inventory();
        for prune in [Some(by_name), whole].iter().flatten() {
            let approved = approve_prune(&plan(Some(prune)), &inventory);
            let confirmed = confirm_prune(&Analysis::new(&rolled_back, &settings), prune, &approved);
            all.push(("a plan from before a rollback", taken(&confirmed), later.clone()));
        }
    }
    all
}

#[test]
fn nothing_that_is_shipped_used_or_a_persons_is_taken() {
    let seeds = crate::seeds();
    let (mut counts, mut harm) = (BTreeMap::<_, usize>::new(), Vec::new());
    // A history is much smaller than a world.
    for seed in (seeds.start * 5..seeds.end * 5).chain(RARE) {
        for (way, taken, history) in outcomes(seed) {
            *counts.entry(way).or_default() += taken.len();
            let wrong: Vec<_> = taken.intersection(&history.living()).map(ToString::to_string).collect();
            if !wrong.is_empty() {
                let History { labelling, uses_flux, steps, .. } = history;
                harm.push(format!(
                    "history {seed}, {labelling:?}, Flux {uses_flux}, {steps:?}: {way} takes {}",
                    wrong.join(", ")
                ));
            }
        }
    }
    println!("objects taken: {counts:?}");
    assert!(harm.is_empty(), "{} do harm:\n{}", harm.len(), harm[..harm.len().min(20)].join("\n"));
    for refused in ["a partial file", "a later version", "the earlier version"] {
        assert_eq!(counts.get(refused).copied().unwrap_or_default(), 0, "{refused} was not refused");
    }
    for way in ["scan", "prune NAME", "prune -f"].into_iter().filter(|_| seeds.clone().count() >= 60) {
        assert!(counts[way] >= 100, "{way} hardly took anything");
    }
}
