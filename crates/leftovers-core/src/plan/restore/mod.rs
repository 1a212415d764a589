//! Putting saved objects back. It creates, and undoes patches and changes of owner; it overwrites nothing.
//!
//! An owner's new UID is known only once it is created, so a [`Restoration`] decides object by object. Its plan is
//! the same decisions, made ahead as if each of them succeeded.

mod content;
mod owners;
mod saved;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::action::Action;
use super::order;
use super::refusal::{Refusal, RefusalCode};
use super::steps::Plan;
use crate::model::kinds::{
    CONFIG_MAP, CRD, ENDPOINT_SLICE, ENDPOINTS, NAMESPACE, POD, Resource, SERVICE, VOLUME,
};
use crate::model::{ClusterIdentity, Json, ObjectKey, Patch, Record};
use crate::tools::olm;
pub use saved::{Location, SavedObject, take_server_fields};

/// What the server said of each object that was asked for. `None` is its word that there is no such object.
pub type Found = HashMap<ObjectKey, Result<Option<Value>, String>>;

#[derive(Clone)]
pub struct Restoration<'a> {
    /// In the order of acting.
    objects: Vec<&'a SavedObject>,
    /// By UID: those, and what other backups hold.
    copies: HashMap<&'a str, &'a SavedObject>,
    by_key: HashMap<ObjectKey, &'a SavedObject>,
    /// The CSVs among `objects` that are no copies.
    csvs: Vec<&'a SavedObject>,
    served: Vec<Resource>,
    /// From the old UID of each object that is back to its present one, which is unknown while planning.
    back: HashMap<&'a str, Option<String>>,
    /// The old UIDs of what was left out, or failed.
    not_back: HashSet<&'a str>,
    /// The old UIDs of the Services whose address is taken.
    address_taken: HashSet<&'a str>,
}

/// What to do about one object.
#[derive(Debug)]
pub enum RestoreStep {
    /// With what to know about it. Then call [`Restoration::created`].
    Create(Box<Action>, Vec<String>),
    /// It exists, and lacks its owners, its status or its field managers.
    Update(Vec<Action>),
    /// It was patched. The copy is the object as it is to be.
    Revert(Box<Action>, Box<SavedObject>),
    /// It still names an owner's old UID, so the collector is about to delete it. Look again.
    Wait,
    Unchanged(&'static str),
    Skip(Refusal),
}

impl<'a> Restoration<'a> {
    /// `others` are not restored. They show whether an object with an owner's name is that owner, come back.
    pub fn new(objects: &'a [SavedObject], others: &'a [SavedObject], served: Vec<Resource>) -> Self {
        Self {
            objects: in_order(objects),
            copies: others.iter().chain(objects).map(|copy| (copy.uid(), copy)).collect(),
            by_key: objects.iter().map(|saved| (saved.key(), saved)).collect(),
            csvs: objects
                .iter()
                .filter(|saved| olm::is_csv(&saved.key()) && !olm::is_copy(&Record::of(&saved.body)))
                .collect(),
            served,
            back: HashMap::new(),
            not_back: HashSet::new(),
            address_taken: HashSet::new(),
        }
    }

    pub fn objects(&self) -> Vec<&'a SavedObject> {
        self.objects.clone()
    }

    /// What [`Self::next`] has to know of an object.
    pub fn lookups(&self, saved: &SavedObject) -> Vec<Location> {
        let record = Record::of(&saved.body);
        let unsettled =
            record.owner_references.iter().filter(|owner| !self.back.contains_key(owner.uid.as_str()));
        unsettled
            .filter_map(|owner| self.owner_location(&record.key, owner))
            .chain([saved.location()])
            .collect()
    }

    /// What [`Self::plan`] has to know.
    pub fn all_lookups(&self) -> BTreeSet<Location> {
        let namespaces = self.by_key.keys().filter(|key| !key.namespace.is_empty()).map(|key| Location {
            key: ObjectKey::new(&NAMESPACE, "", &key.namespace),
            api_version: "v1".to_owned(),
            plural: "namespaces".to_owned(),
        });
        self.objects.iter().flat_map(|saved| self.lookups(saved)).chain(namespaces).collect()
    }

    /// One action for each object that needs any.
    pub fn plan(&mut self, cluster: ClusterIdentity, found: &Found) -> Plan {
        let (mut dry_run, mut plan) = (self.clone(), Plan { cluster, ..Plan::default() });
        for saved in self.objects() {
            let record = Record::of(&saved.body);
            let step = match dry_run.next(saved, found) {
                RestoreStep::Wait => dry_run.create(saved, &record, found).unwrap_or_else(RestoreStep::Skip),
                step => step,
            };
            let refusal =
                matches!(step, RestoreStep::Create(..)).then(|| self.why_not_creatable(saved, found));
            match (step, refusal.flatten()) {
                (RestoreStep::Skip(reason), _) | (_, Some(reason)) => {
                    dry_run.failed(saved);
                    // An owner that has changed since is left out, and is still there for its children.
                    self.back.extend(
                        dry_run.back.get_key_value(saved.uid()).map(|(old, new)| (*old, new.clone())),
                    );
                    plan.left_out.push(reason.of(&record));
                }
                (RestoreStep::Create(action, _), None) => {
                    dry_run.back.insert(saved.uid(), None);
                    plan.actions.push(*action);
                }
                (RestoreStep::Revert(action, _), None) => plan.actions.push(*action),
                (RestoreStep::Update(actions), None) => plan.actions.extend(actions.into_iter().take(1)),
                (RestoreStep::Wait | RestoreStep::Unchanged(_), None) => {}
            }
        }
        plan
    }

    fn why_not_creatable(&self, saved: &SavedObject, found: &Found) -> Option<Refusal> {
        let (key, wanted) = (saved.key(), saved.resource());
        let namespace_key = ObjectKey::new(&NAMESPACE, "", &key.namespace);
        let is_served = matches!(found.get(&key), Some(Ok(_)))
            || self.served.iter().any(|kind| {
                kind.kind == key.kind && wanted.versions.iter().all(|v| kind.versions.contains(v))
            })
            || self.by_key.contains_key(&ObjectKey::new(&CRD, "", &wanted.name()));
        match found.get(&namespace_key) {
            Some(Ok(None)) if !self.by_key.contains_key(&namespace_key) => {
                Some(RefusalCode::MissingPrerequisite.saying("its namespace does not exist"))
            }
            Some(Ok(Some(namespace))) if namespace["metadata"]["deletionTimestamp"].is_string() => {
                Some(RefusalCode::Terminating.saying("its namespace is being terminated"))
            }
            _ => (!is_served).then(|| {
                RefusalCode::MissingPrerequisite.saying(format!(
                    "{} is not served in {}",
                    key.kind,
                    saved.body["apiVersion"].text()
                ))
            }),
        }
    }

    pub fn next(&mut self, saved: &'a SavedObject, found: &Found) -> RestoreStep {
        let record = Record::of(&saved.body);
        let step = match found.get(&record.key) {
            Some(Ok(Some(existing)))
                if let Some(patch) = &saved.patch
                    && existing["metadata"]["uid"] == saved.uid() =>
            {
                self.revert(saved, patch, existing)
            }
            Some(Ok(_)) if saved.patch.is_some() && saved.moved_to.is_some() => {
                Err(RefusalCode::Changed.saying("it was only patched, and has been deleted since"))
            }
            _ if self.comes_back_by_itself(&record) => self.leave_to_kubernetes(saved, &record),
            // OLM generates a new name for each webhook configuration, so a restored one would be a second.
            _ if self.is_left_to_olm(&record)
                && saved.body["metadata"]["generateName"].is_string()
                && record.key.kind.deletion_priority() > 0 =>
            {
                Ok(RestoreStep::Unchanged("OLM makes it again"))
            }
            Some(Ok(Some(existing)))
                if self.is_left_to_olm(&record)
                    && existing["metadata"]["uid"] != saved.uid()
                    && existing["metadata"]["deletionTimestamp"].is_null() =>
            {
                self.back.insert(saved.uid(), Some(existing["metadata"]["uid"].text().to_owned()));
                Ok(RestoreStep::Unchanged("OLM has made it again"))
            }
            Some(Ok(Some(existing))) => self.accept(saved, existing, found),
            Some(Err(error)) if saved.moved_to.is_some() => {
                Err(RefusalCode::BlindSpot.saying(format!("it cannot be read: {error}")))
            }
            // If it could not be read, creating it will show whether it exists.
            _ => self.create(saved, &record, found),
        };
        step.unwrap_or_else(|reason| {
            self.failed(saved);
            RestoreStep::Skip(reason)
        })
    }

    /// The actions that finish an object, and how its content differs if the server changed it.
    pub fn created(&mut self, saved: &'a SavedObject, created: &Value) -> (Vec<Action>, Option<String>) {
        let record = Record::of(created);
        self.back.insert(saved.uid(), Some(record.uid.clone()));
        (finishing(saved, &record, created), saved.differences(created))
    }

    /// Its children then wait for another run, unless it exists all the same.
    pub fn failed(&mut self, saved: &'a SavedObject) {
        self.not_back.insert(saved.uid());
    }

    /// Says that a Service's address or node port is taken.
    pub fn give_up_address(&mut self, saved: &'a SavedObject) {
        self.address_taken.insert(saved.uid());
    }

    pub fn saved(&self, key: &ObjectKey) -> Option<&'a SavedObject> {
        self.by_key.get(key).copied()
    }

    /// The copy from which [`Change::Create`](crate::plan::Change::Create) takes its body.
    pub fn copy_to_create(&self, saved: &SavedObject) -> SavedObject {
        let (mut copy, claim) = (saved.clone(), saved.body["spec"]["claimRef"]["uid"].text());
        let is_restored = self.copies.get(claim).is_some_and(|claim| self.by_key.contains_key(&claim.key()));
        if saved.key().kind == VOLUME && is_restored {
            content::drop_claim_uid(&mut copy.body);
        }
        copy
    }

    fn create(&self, saved: &SavedObject, record: &Record, found: &Found) -> Result<RestoreStep, Refusal> {
        let (owners, mut notes) = self.owners_to_create(record, found)?;
        let new_address = self.address_taken.contains(saved.uid());
        notes.extend(saved.caveat().map(str::to_owned));
        notes
            .extend(new_address.then(|| "its address or node port was taken, so it has new ones".to_owned()));
        Ok(RestoreStep::Create(Box::new(Action::create(record, owners, new_address)), notes))
    }

    fn revert(
        &mut self,
        saved: &'a SavedObject,
        patch: &Patch,
        body: &Value,
    ) -> Result<RestoreStep, Refusal> {
        let existing = Record::of(body);
        if existing.deleted.is_some() {
            return Err(
                RefusalCode::Terminating.saying("it is still being deleted; restore again once it is gone")
            );
        }
        self.back.insert(saved.uid(), Some(existing.uid.clone()));
        let reverted = patch.revert(&saved.body, body).map_err(|why| RefusalCode::Changed.saying(why))?;
        if patch.fields_of(&reverted) == patch.fields_of(body) {
            return Ok(RestoreStep::Unchanged("it is as it was before the patch"));
        }
        let copy = SavedObject::new(saved.plural.clone(), reverted);
        Ok(RestoreStep::Revert(Box::new(Action::revert(&existing, patch.clone())), Box::new(copy)))
    }

    /// Something has the object's name.
    fn accept(
        &mut self,
        saved: &'a SavedObject,
        body: &Value,
        found: &Found,
    ) -> Result<RestoreStep, Refusal> {
        let existing = Record::of(body);
        let (is_original, is_moved) = (existing.uid == saved.uid(), saved.moved_to.is_some());
        let has_only_replaced_owners =
            |owners: &[_]| !owners.is_empty() && owners.iter().all(|owner| self.is_replaced(owner));
        if has_only_replaced_owners(&existing.owner_references) {
            return Ok(RestoreStep::Wait);
        }
        if existing.deleted.is_some() {
            return Err(
                RefusalCode::Terminating.saying("it is still being deleted; restore again once it is gone")
            );
        }
        // A moved child has lived on, and the run changed nothing of it but its owners.
        let differences = saved.differences(body).filter(|_| !(is_original && is_moved));
        if is_original || differences.is_none() {
            self.back.insert(saved.uid(), Some(existing.uid.clone()));
        }
        match differences {
            Some(fields) if is_original => {
                return Err(RefusalCode::Changed
                    .saying(format!("it was never removed, and has changed since: {fields}")));
            }
            Some(fields) => {
                return Err(RefusalCode::Recreated
                    .saying(format!("a different object has its name, and differs in {fields}")));
            }
            None if !is_original && saved.is_unfinished(body) => {
                return Ok(RestoreStep::Update(finishing(saved, &existing, body)));
            }
            None if !is_original && !is_moved => return Ok(RestoreStep::Unchanged("it is back already")),
            None => {}
        }
        let owners = self.owners_to_move_back(saved, &existing, found)?;
        if *owners == *existing.owner_references {
            Ok(RestoreStep::Unchanged(if is_original {
                "it was never removed"
            } else {
                "it is back already"
            }))
        } else if is_original {
            Ok(RestoreStep::Update(vec![Action::set_owners(&existing, owners)]))
        } else {
            Err(RefusalCode::Recreated.saying("a different object has its name"))
        }
    }

    /// Whether one of Kubernetes' own controllers makes the object again.
    fn comes_back_by_itself(&self, record: &Record) -> bool {
        let is_managed = |label| {
            record
                .labels
                .get(label)
                .is_some_and(|by| by == "endpoint-controller" || by.ends_with("controller.k8s.io"))
        };
        if record.is(&ENDPOINTS) {
            // Older servers do not label the Endpoints that they maintain.
            is_managed("endpoints.kubernetes.io/managed-by")
                || self.service_of(record).is_some_and(|service| service.body["spec"]["selector"].is_object())
        } else if record.is(&POD) {
            let controller = record.owner_references.iter().find(|owner| owner.controller == Some(true));
            controller
                .is_some_and(|owner| !owner.kind.is_custom() && self.back.contains_key(owner.uid.as_str()))
        } else {
            (record.is(&ENDPOINT_SLICE) && is_managed("endpointslice.kubernetes.io/managed-by"))
                || (record.is(&CONFIG_MAP) && record.key.name == "kube-root-ca.crt")
        }
    }

    /// Whether OLM made the object for a CSV that this run brings back. OLM then starts to install that CSV at once.
    fn is_left_to_olm(&self, record: &Record) -> bool {
        let makes_it =
            |csv: &&SavedObject| !self.not_back.contains(csv.uid()) && olm::is_made_for(record, &csv.key());
        self.csvs.iter().any(makes_it)
    }

    fn leave_to_kubernetes(&self, saved: &SavedObject, record: &Record) -> Result<RestoreStep, Refusal> {
        let mut sources = saved.owner_uids().chain(self.service_of(record).map(SavedObject::uid));
        if sources.any(|uid| self.not_back.contains(uid) && !self.back.contains_key(uid)) {
            return Err(RefusalCode::MissingPrerequisite.saying("what Kubernetes makes it from is not back"));
        }
        Ok(RestoreStep::Unchanged("Kubernetes makes it again"))
    }

    fn service_of(&self, endpoints: &Record) -> Option<&'a SavedObject> {
        let ObjectKey { namespace, name, .. } = &endpoints.key;
        self.saved(&ObjectKey::new(&SERVICE, namespace, name)).filter(|_| endpoints.is(&ENDPOINTS))
    }
}

fn in_order(objects: &[SavedObject]) -> Vec<&SavedObject> {
    let mut objects: Vec<_> = objects.iter().collect();
    objects.sort_by_cached_key(|object| (order::for_restoring(&object.key().kind), object.key()));
    objects.dedup_by_key(|object| object.key());
    order::dependencies_first(objects, |object| object.uid(), |object| object.owner_uids().collect())
}

fn finishing(saved: &SavedObject, record: &Record, body: &Value) -> Vec<Action> {
    // A kind with no status subresource keeps the status that it is created with.
    let lacks_status = saved.has_own_status() && body["status"] != saved.body["status"];
    let status = lacks_status.then(|| Action::restore_status(record));
    status.into_iter().chain([Action::restore_managers(record)]).collect()
}
