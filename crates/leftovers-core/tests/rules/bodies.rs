//! Where an analysis of metadata says that it needs no bodies, it finds what a full reading does.

use leftovers_core::analysis::{Analysis, Scope};
use leftovers_core::model::{Json, ObjectKey, ObjectRef};
use leftovers_core::plan::{Unstick, plan_unstick};
use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::fixture::{Fixture, settings};
use crate::properties::clusters;

/// Small ones, since any finding among ConfigMaps calls for the bodies. Each has an instance that uses other objects.
fn clusters_with_a_user() -> impl Strategy<Value = Fixture> {
    let small = clusters().prop_flat_map(|cluster| {
        let size = cluster.objects.len();
        subsequence(cluster.objects.clone(), size.min(4)..=size.min(16))
            .prop_map(move |objects| Fixture { objects, ..cluster.clone() })
    });
    (small, any::<[Index; 2]>()).prop_map(|(mut cluster, [used, like])| {
        let [used, like] = [used, like].map(|index| index.get(&cluster.objects)["metadata"].clone());
        let (namespace, name) = (used["namespace"].text(), &used["name"]);
        let spec = json!({
            "containers": [], "serviceAccountName": name, "priorityClassName": name, "configMap": {"name": name},
            "secret": {"secretName": name}, "persistentVolumeClaim": {"claimName": name}, "glusterfs": {"endpoints": name},
        });
        let object = format!("Report.scanner.example/{namespace}/user");
        let user = json!([{"object": object, "labels": like["labels"], "annotations": like["annotations"], "spec": spec}]);
        let mut user = Fixture::parse(&user.to_string());
        cluster.resources.extend(user.resources);
        cluster.objects.extend(user.objects.pop());
        cluster
    })
}

fn as_metadata(cluster: &Fixture) -> Fixture {
    let strip = |object: &Value| {
        if settings().may_defer_bodies(&ObjectKey::of(object).kind) {
            json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"]})
        } else {
            object.clone()
        }
    };
    Fixture { objects: cluster.objects.iter().map(strip).collect(), ..cluster.clone() }
}

#[test]
fn metadata_that_is_called_enough_gives_the_same_findings_and_unsticks_alike() {
    let cases = std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().unwrap());
    let config = ProptestConfig {
        cases,
        rng_seed: crate::fixture::seed(),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let (settings, spared, differed) = (settings(), std::cell::Cell::new(0), std::cell::Cell::new(0));
    let outcome = TestRunner::new(config).run(&clusters_with_a_user(), |cluster| {
        let kinds = cluster.resources.iter().map(|resource| resource.kind.clone());
        let deferred = kinds.filter(|kind| settings.may_defer_bodies(kind)).collect();
        let (full, partial) = (cluster.inventory(), as_metadata(&cluster).inventory());
        let (full, partial) = (Analysis::new(&full, &settings), Analysis::new(&partial, &settings));
        let [whole, of_metadata] = [&full, &partial].map(|analysis| analysis.report(&Scope::default()));
        differed.update(|count| count + u32::from(whole != of_metadata));
        if !partial.findings_need_bodies(&deferred) {
            spared.update(|count| count + u32::from(!whole.findings.is_empty()));
            prop_assert_eq!(whole, of_metadata);
        }
        let stuck = full.inventory().records().iter().filter(|record| record.is_terminating());
        for object in stuck.map(ObjectRef::from).filter(|_| !partial.unsticking_needs_bodies(&deferred)) {
            let unstick = Unstick { objects: vec![object], drop_finalizers: false, delete_data: false };
            let [whole, of_metadata] = [&full, &partial].map(|analysis| plan_unstick(analysis, &unstick));
            prop_assert_eq!((json!(whole.plan), whole.causes), (json!(of_metadata.plan), of_metadata.causes));
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(spared.get() > 10 && differed.get() > 10, "{spared:?} were spared, and {differed:?} differed");
}
