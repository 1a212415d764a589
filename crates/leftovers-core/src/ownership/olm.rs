//! Operator Lifecycle Manager: an owner counts as alive for as long as something will take its place.

use compact_str::CompactString;
use serde_json::Value;

use super::convention::Claim;
use crate::inventory::{Inventory, Lookup};
use crate::json::Json;
use crate::key::ObjectKey;
use crate::kinds::{API_SERVICE, GroupKind};
use crate::record::Record;
use crate::record::facts::Facts;

pub(crate) const GROUP: &str = "operators.coreos.com";
pub(super) const CSV: &str = "ClusterServiceVersion";

/// A ClusterServiceVersion (CSV), a Subscription or an unfinished InstallPlan.
#[derive(Clone, Debug)]
pub(crate) struct Installer {
    /// The CSVs that it is, replaces, or will install.
    stands_for: Vec<CompactString>,
    /// The packages that it is still installing.
    installing: Vec<CompactString>,
    api_services: Vec<String>,
    /// A CSV that OLM copied into a namespace which the original watches.
    is_copy: bool,
}

/// `hats` of `hats.v1.2.0`.
pub(super) fn package(csv: &str) -> &str {
    csv.split_once('.').map_or(csv, |(package, _)| package)
}

impl Installer {
    pub(crate) fn read(kind: &str, object: &Value) -> Option<Self> {
        let (meta, spec, status) = (&object["metadata"], &object["spec"], &object["status"]);
        let texts =
            |values: &[&Value]| values.iter().filter_map(|v| v.as_str()).map(Into::into).collect::<Vec<_>>();
        let (stands_for, installing) = match kind {
            CSV => (
                [texts(&[&meta["name"], &spec["replaces"]]), spec["skips"].texts()].concat(),
                if status["phase"] == "Succeeded" { Vec::new() } else { texts(&[&meta["name"]]) },
            ),
            "Subscription" => {
                let (current, installed) = (&status["currentCSV"], &status["installedCSV"]);
                let settled = installed.is_string() && current == installed;
                let unsettled =
                    if settled { Vec::new() } else { texts(&[&spec["name"], &spec["startingCSV"], current]) };
                (texts(&[current, installed]), unsettled)
            }
            "InstallPlan" if !matches!(status["phase"].text(), "Complete" | "Failed") => {
                (Vec::new(), spec["clusterServiceVersionNames"].texts())
            }
            _ => return None,
        };
        let owned = spec["apiservicedefinitions"]["owned"].items().iter();
        let home = meta["annotations"]["olm.operatorNamespace"].as_str();
        Some(Self {
            stands_for,
            installing: installing.iter().map(|name: &CompactString| package(name).into()).collect(),
            api_services: owned
                .map(|api| format!("{}.{}", api["version"].text(), api["group"].text()))
                .collect(),
            is_copy: meta["labels"]["olm.copiedFrom"].is_string()
                || status["reason"] == "Copied"
                || home.is_some_and(|home| home != meta["namespace"].text()),
        })
    }
}

pub(super) struct Olm<'a> {
    inventory: &'a Inventory,
    kinds: [GroupKind; 3],
    /// Without copies, of which every namespace can have one for each operator.
    originals: Vec<(&'a Record, &'a Installer)>,
}

impl<'a> Olm<'a> {
    pub(super) fn new(inventory: &'a Inventory) -> Self {
        let kinds = [CSV, "Subscription", "InstallPlan"].map(|kind| GroupKind::new(GROUP, kind));
        let originals = inventory.of_kinds(&kinds.each_ref()).filter_map(|record| match &record.facts {
            Facts::Installer(installer)
                if !installer.is_copy && !inventory.is_terminating(&record.key.namespace) =>
            {
                Some((record, &**installer))
            }
            _ => None,
        });
        Self { inventory, originals: originals.collect(), kinds }
    }

    pub(super) fn find(&self, claim: &Claim, child: &Record) -> Lookup<'a> {
        let named = ObjectKey::new(&claim.kind, claim.namespace.unwrap_or_default(), claim.name);
        let proof = match self.inventory.lookup(&named) {
            Lookup::Absent(proof) => proof,
            answer => return answer,
        };
        // A role beside its owner may name a copy, and copies can be switched off.
        let anywhere = claim.namespace.is_none_or(|namespace| namespace == child.key.namespace);
        let successor = self.originals.iter().find(|(record, installer)| {
            let succeeds = installer.stands_for.iter().any(|csv| csv == claim.name)
                || installer.installing.iter().any(|name| name == package(claim.name));
            let takes_over =
                child.is(&API_SERVICE) && installer.api_services.iter().any(|api| *api == child.key.name);
            takes_over || (succeeds && (anywhere || record.key.namespace == named.namespace))
        });
        match successor {
            Some((record, _)) => Lookup::Present(record),
            None => {
                self.inventory.missing(&self.kinds.each_ref(), format!("{proof}, and nothing succeeds it"))
            }
        }
    }

    /// The `Operator` that this label names is no sign of life: OLM keeps it for as long as the label exists.
    pub(super) fn find_package(&self, claim: &Claim) -> Lookup<'a> {
        let label = format!("{GROUP}/{}", claim.name);
        match self.originals.iter().find(|(record, _)| record.labels.has(&label)) {
            Some((record, _)) => Lookup::Present(record),
            None => (self.inventory)
                .missing(&self.kinds.each_ref(), format!("no {CSV} or Subscription has the label {label}")),
        }
    }
}
