//! A Namespace that was forced away. `unstick` makes it again, and deletes it through the gate.

use serde_json::{Value, json};

use super::action::Action;
use super::approval::{Approved, Pin};
use super::change::Change;
use super::gate::Gate;
use super::gate::consent::Consent;
use super::gate::request::GateRequest;
use super::restore::SavedObject;
use super::steps::Plan;
use crate::analysis::Analysis;
use crate::graph::Propagation;
use crate::inventory::Inventory;
use crate::model::{ObjectRef, Record};

fn manifest(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

impl Inventory {
    /// The Namespace of this name, with no UID, if it does not exist and objects are still in it.
    pub fn find_lost_namespace(&self, name: &str) -> Option<ObjectRef> {
        self.lost_namespace(name)
            .and(self.contents(name).next())
            .map(|_| (&Record::of(&manifest(name))).into())
    }
}

/// The cluster as it will be once the `lost` Namespaces have been made again, and then once they have been deleted.
pub(super) fn inventory_with<'o>(
    inventory: &Inventory,
    lost: impl Iterator<Item = &'o ObjectRef>,
    is_deleted: bool,
) -> Inventory {
    let made = lost.map(|object| {
        let mut namespace = manifest(&object.name);
        namespace["metadata"]["deletionTimestamp"] = json!(is_deleted.then(|| inventory.now()));
        Record::of(&namespace)
    });
    let records = inventory.records().iter().cloned().chain(made).collect();
    Inventory::new(inventory.now(), inventory.catalog().clone(), records).of_cluster(inventory.cluster())
}

/// Whoever deleted the Namespace has given up what it holds, and so has whoever names it now.
pub(super) fn plan_closing<'o>(analysis: &Analysis, namespaces: impl Iterator<Item = &'o ObjectRef>) -> Plan {
    let inventory = analysis.inventory();
    let records: Vec<_> = namespaces
        .filter_map(|object| inventory.get(&object.key()).filter(|found| found.uid == object.uid))
        .collect();
    let is_named = |record: &Record| records.iter().any(|named| named.id == record.id);
    let requests = records
        .iter()
        .map(|record| GateRequest::new(record, Change::Delete(Propagation::Background), Consent::Named));
    let admission = Gate::new(analysis, &is_named).admit(requests);
    let why = || vec!["it was forced away, so it is first made again".to_owned()];
    Plan {
        actions: admission
            .clearances()
            .map(|clearance| Action::from(clearance).unblocking(why(), false))
            .collect(),
        left_out: admission.refused().map(|(record, refusal)| refusal.of(record)).collect(),
        ..Plan::new(inventory)
    }
}

/// Kubernetes puts an account and a ConfigMap into each new Namespace.
pub(super) fn approve_closing(plan: &Plan) -> Approved {
    Approved::of(plan, |_| Pin::Name(Vec::new())).of_objects_in_use()
}

/// The action that makes a lost Namespace again, with the object to create.
pub fn reopening(lost: &ObjectRef) -> (Action, SavedObject) {
    let body = manifest(&lost.name);
    (Action::create(&Record::of(&body), Vec::new(), false), SavedObject::new("namespaces".to_owned(), body))
}

/// The deletion of the Namespaces that have been `reopened`, as far as it was approved.
pub fn confirm_closing(analysis: &Analysis, reopened: &[ObjectRef], approved: &Approved) -> Plan {
    approved.confirm(plan_closing(analysis, reopened.iter()), analysis)
}
