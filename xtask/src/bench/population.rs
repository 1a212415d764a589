//! What a namespace holds: five healthy apps, and two leftovers with `planted` in their names. With what the
//! built-in controllers add, that is about 100 objects.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub(super) const PODS_A_NAMESPACE: u32 = 20;
pub(super) const PLANTED_A_NAMESPACE: u32 = 2;
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub(super) fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut body: Value) -> Value {
    body["apiVersion"] = api_version.into();
    body["kind"] = kind.into();
    body["metadata"]["name"] = name.into();
    body["metadata"]["namespace"] = namespace.into();
    body
}

/// A ConfigMap, named as kustomize would name it.
pub(super) fn generated(namespace: &str, base: &str, settings: &str) -> Value {
    let hashed = json!({"data": {"settings": settings}, "kind": "ConfigMap", "name": ""});
    let nibbles = Sha256::digest(hashed.to_string()).into_iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    let suffix: String =
        nibbles.take(10).map(|nibble| char::from(b"gh2k456789mbcdtf"[usize::from(nibble)])).collect();
    object("v1", "ConfigMap", namespace, &format!("{base}-{suffix}"), json!({"data": hashed["data"]}))
}

pub(super) fn abandoned_lease(namespace: &str, name: &str) -> Value {
    let spec = json!({
        "holderIdentity": "retired-5ff5b59788-r9c5b_1", "leaseDurationSeconds": 1, "renewTime": "2024-01-01T00:00:00.000000Z",
    });
    object("coordination.k8s.io/v1", "Lease", namespace, name, json!({"spec": spec}))
}

/// A certain finding from the moment that it exists.
pub(super) fn orphan(namespace: &str, name: &str) -> Value {
    let body = json!({"metadata": {"annotations": {"leftovers/owner": "Deployment.apps/gone/gone"}}, "data": {"level": "debug"}});
    object("v1", "ConfigMap", namespace, name, body)
}

/// In the order of creation.
pub(super) fn namespace(number: u32) -> Vec<Value> {
    let (home, mut random) = (format!("team-{number}"), fastrand::Rng::with_seed(number.into()));
    let mut blob =
        |bytes| STANDARD.encode(std::iter::repeat_with(|| random.u8(..)).take(bytes).collect::<Vec<_>>());
    let mut objects = vec![
        object("v1", "Namespace", "", &home, json!({})),
        abandoned_lease(&home, "planted.example.com"),
        generated(&home, "planted-settings", &blob(3000)),
    ];
    for index in 0..5 {
        let base = if index == 0 { "planted-settings".to_owned() } else { format!("app-{index}-settings") };
        objects.extend(app(&home, &format!("app-{index}"), generated(&home, &base, &blob(3000)), &mut blob));
    }
    objects
}

pub(super) fn app(
    home: &str,
    app: &str,
    settings: Value,
    blob: &mut dyn FnMut(usize) -> String,
) -> [Value; 11] {
    let labels = json!({"app.kubernetes.io/name": app});
    let part = |api_version, kind, suffix: &str, mut body: Value| {
        body["metadata"] = json!({"labels": labels});
        object(api_version, kind, home, &format!("{app}{suffix}"), body)
    };
    let options: Vec<_> =
        (0..12).map(|n| json!({"name": format!("OPTION_{n}"), "value": n.to_string()})).collect();
    let pod = json!({
        "serviceAccountName": app,
        "containers": [{
            "name": "main", "image": format!("example.com/{app}:1"), "env": options,
            "envFrom": [{"secretRef": {"name": format!("{app}-db")}}],
        }],
        "volumes": [
            {"name": "settings", "configMap": {"name": settings["metadata"]["name"]}},
            {"name": "boards", "configMap": {"name": format!("{app}-dashboards")}},
            {"name": "tls", "secret": {"secretName": format!("{app}-tls")}},
        ],
    });
    // No Pod ever becomes ready here. With the default deadline, every Deployment would change after ten minutes.
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": app},
        "subjects": [{"kind": "ServiceAccount", "name": app, "namespace": home}],
    });
    [
        settings,
        part("v1", "ConfigMap", "-dashboards", json!({"data": {"board": blob(12_000)}})),
        part("v1", "Secret", "-tls", json!({"data": {"cert": blob(3000)}})),
        part("v1", "Secret", "-db", json!({"data": {"password": blob(32)}})),
        part("v1", "Secret", "-bundle", json!({"data": {"bundle": blob(20_000)}})),
        part("v1", "ServiceAccount", "", json!({})),
        part(
            RBAC,
            "Role",
            "",
            json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}),
        ),
        part(RBAC, "RoleBinding", "", binding),
        part(
            "v1",
            "Service",
            "",
            json!({"spec": {"selector": labels, "clusterIP": "None", "ports": [{"port": 80}]}}),
        ),
        part("example.com/v1", "Widget", "", json!({"spec": {"bundleSecretName": format!("{app}-bundle")}})),
        part(
            "apps/v1",
            "Deployment",
            "",
            json!({"spec": {"replicas": 4, "progressDeadlineSeconds": 86_400, "selector": {"matchLabels": labels}, "template": template}}),
        ),
    ]
}
