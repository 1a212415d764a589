//! Which changes a watcher judges at once.

use leftovers_core::analysis::Watchlist;

use crate::fixture::{Fixture, key};

const CLUSTER: &str = "
- object: ValidatingWebhookConfiguration//gate
  webhooks: [{name: gate.example.com, clientConfig: {service: {namespace: apps, name: gate}}}]
- {object: Service/apps/gate, spec: {selector: {app: gate}}}
- {object: Service/apps/web, spec: {selector: {app: web}}}
- {object: Deployment/apps/gate, spec: {template: {metadata: {labels: {app: gate}}}}, status: {readyReplicas: 1}}
- {object: Deployment/apps/web, spec: {template: {metadata: {labels: {app: web}}}}, status: {readyReplicas: 1}}
- {object: ReplicaSet/apps/gate-1, owners: [Deployment/apps/gate], spec: {template: {metadata: {labels: {app: gate}}}}}
- {object: ValidatingAdmissionPolicy.admissionregistration.k8s.io//limits, spec: {paramKind: {apiVersion: v1, kind: ConfigMap}}}
- object: ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io//limits
  spec: {policyName: limits, paramRef: {namespace: apps, name: limits}}
- {object: ConfigMap/apps/limits}
- {object: ConfigMap/apps/settings}";

#[test]
fn only_the_loss_of_what_the_api_server_calls_is_urgent() {
    let inventory = Fixture::parse(CLUSTER).inventory();
    let watchlist = Watchlist::of(&inventory);
    let routine = inventory.records().iter().filter(|record| !watchlist.is_urgent(Some(record), None));
    assert_eq!(
        routine.map(|record| record.key.to_string()).collect::<Vec<_>>(),
        ["ConfigMap apps/settings", "Service apps/web", "Deployment apps/web", "ReplicaSet apps/gate-1"]
    );
}

#[test]
fn a_backend_is_urgent_when_its_last_pod_fails_and_not_when_it_is_scaled() {
    let before = Fixture::parse(CLUSTER).inventory();
    let (watchlist, gate) = (Watchlist::of(&before), key("Deployment/apps/gate"));
    let is_urgent = |ready: &str| {
        let after = Fixture::parse(&CLUSTER.replace("readyReplicas: 1", ready)).inventory();
        watchlist.is_urgent(before.get(&gate), after.get(&gate))
    };
    assert_eq!(["readyReplicas: 0", "readyReplicas: 3"].map(is_urgent), [true, false]);
}
