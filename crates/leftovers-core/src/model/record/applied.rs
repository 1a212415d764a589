//! The lists in which deploy tools record what they applied to this cluster.

use compact_str::CompactString;
use serde_json::Value;

use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::GroupKind;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Applied {
    /// OLM gives no namespace, and Argo CD may give one to a cluster-scoped object.
    pub(crate) key: ObjectKey,
    /// In an InstallPlan, the ClusterServiceVersion that it was applied for.
    pub(crate) csv: CompactString,
}

fn applied(group: &str, kind: &str, namespace: &str, name: &str) -> Applied {
    Applied {
        key: ObjectKey::new(&GroupKind::new(group, kind), namespace, name),
        csv: CompactString::default(),
    }
}

fn by_fields(entry: &Value) -> Applied {
    applied(entry["group"].text(), entry["kind"].text(), entry["namespace"].text(), entry["name"].text())
}

pub(super) fn by_argo_cd(spec: &Value, status: &Value) -> Box<[Applied]> {
    let destination = &spec["destination"];
    let is_here = matches!(destination["name"].text(), "" | "in-cluster")
        && matches!(
            destination["server"].text().trim_end_matches('/'),
            "" | "https://kubernetes.default.svc"
        );
    status["resources"].items().iter().filter(|_| is_here).map(by_fields).collect()
}

/// An entry is `NAMESPACE_NAME_GROUP_KIND`, with `__` for a colon in the name.
pub(super) fn by_flux(spec: &Value, status: &Value) -> Box<[Applied]> {
    let read = |entry: &Value| {
        let (namespace, rest) = entry["id"].text().split_once('_')?;
        let (rest, kind) = rest.rsplit_once('_')?;
        let (name, group) = rest.rsplit_once('_')?;
        Some(applied(group, kind, namespace, &name.replace("__", ":")))
    };
    let entries = status["inventory"]["entries"].items().iter();
    entries.filter(|_| spec["kubeConfig"].is_null()).filter_map(read).collect()
}

pub(super) fn by_install_plan(status: &Value) -> Box<[Applied]> {
    let read =
        |step: &Value| Applied { csv: step["resolving"].text().into(), ..by_fields(&step["resource"]) };
    status["plan"].items().iter().map(read).collect()
}
