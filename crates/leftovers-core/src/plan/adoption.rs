//! Moving children to a new owner, and retiring the old ones.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Action, Change, LeftOut, Plan};
use crate::analysis::Analysis;
use crate::graph::Propagation;
use crate::kinds::{CRD, NAMESPACE};
use crate::record::{OwnerReference, Record};
use crate::report::ObjectRef;

#[derive(Clone, Debug)]
pub struct Adoption {
    pub from: Vec<ObjectRef>,
    pub to: ObjectRef,
    /// Makes the new owner each child's controller.
    pub controller: bool,
    /// By a child's UID: why the server would refuse to change it.
    pub vetoes: HashMap<String, String>,
}

impl Adoption {
    /// One action a child. `left_out` has the old owners that keep all their children, and why.
    pub fn moves(&self, analysis: &Analysis) -> Plan {
        let inventory = analysis.inventory();
        let is_staying = |heir: &&Record| !analysis.graph().is_being_removed(heir);
        let Some(heir) = inventory.by_uid(&self.to.uid).filter(is_staying) else {
            let reason = format!("the new owner, {}, is being deleted", self.to);
            return Plan {
                actions: Vec::new(),
                left_out: self.from.iter().map(|old| LeftOut::new(old.clone(), &reason)).collect(),
            };
        };
        let ancestors: HashSet<_> =
            inventory.ancestors(heir).iter().map(|ancestor| ancestor.uid.as_str()).collect();
        let mut leaving: BTreeMap<_, _> = self.from.iter().map(|old| (old.uid.as_str(), old)).collect();
        let mut left_out = Vec::new();
        // An owner that stays is a third party to the children that it shares, so look again.
        loop {
            let (mut actions, mut refused) = (Vec::new(), BTreeMap::new());
            for child in inventory.records() {
                let (old, others): (Vec<_>, Vec<_>) =
                    child.owner_references.iter().partition(|owner| leaving.contains_key(owner.uid.as_str()));
                if old.is_empty() {
                    continue;
                }
                match self.objection(child, &others, heir, &ancestors) {
                    None => actions
                        .push(Action::new(child, Change::SetOwners(self.new_owners(&old, &others, heir)))),
                    Some(why) => refused.extend(
                        old.iter()
                            .map(|owner| ((owner.uid.as_str(), child.id), format!("{} {why}", child.key))),
                    ),
                }
            }
            if refused.is_empty() {
                return Plan { actions, left_out };
            }
            left_out.extend(
                refused
                    .iter()
                    .filter_map(|((uid, _), why)| Some(LeftOut::new((*leaving.get(uid)?).clone(), why))),
            );
            for (uid, _) in refused.into_keys() {
                leaving.remove(uid);
            }
        }
    }

    fn objection(
        &self,
        child: &Record,
        others: &[&OwnerReference],
        heir: &Record,
        ancestors: &HashSet<&str>,
    ) -> Option<String> {
        let (home, heirs_home) = (&child.key.namespace, &heir.key.namespace);
        let adds_controller = self.controller && !others.iter().any(|other| other.uid == heir.uid);
        let controller = others.iter().find(|other| adds_controller && other.controller == Some(true));
        // The collector deletes a child whose owner is out of its reach, or else never collects it.
        if !heirs_home.is_empty() && home.is_empty() {
            Some(format!("is cluster-scoped, so it cannot have the namespaced owner {}", heir.key))
        } else if !heirs_home.is_empty() && home != heirs_home {
            Some(format!("cannot have an owner in another namespace, {}", heir.key))
        } else if ancestors.contains(child.uid.as_str()) {
            Some("is the new owner or one of its owners, which would make a cycle".to_owned())
        } else if let Some(other) = controller {
            Some(format!("has another controller, {} {}", other.kind.kind, other.name))
        } else {
            self.vetoes.get(&child.uid).map(|why| format!("cannot be changed: {why}"))
        }
    }

    fn new_owners(
        &self,
        old: &[&OwnerReference],
        others: &[&OwnerReference],
        heir: &Record,
    ) -> Vec<OwnerReference> {
        let added = (!others.iter().any(|other| other.uid == heir.uid)).then(|| OwnerReference {
            kind: heir.key.kind.clone(),
            version: heir.version.clone(),
            name: heir.key.name.clone(),
            uid: heir.uid.clone(),
            controller: self.controller.then_some(true),
            block_owner_deletion: old.iter().filter_map(|owner| owner.block_owner_deletion).max(),
        });
        others.iter().copied().cloned().chain(added).collect()
    }

    /// Deletes each old owner that has no child, given that those in `moved` have left it.
    /// It orphans, so that a child born after this reading survives.
    pub fn retirements(&self, analysis: &Analysis, moved: &[Action]) -> Plan {
        let inventory = analysis.inventory();
        let moved: HashSet<_> = moved.iter().map(|action| &action.object.uid).collect();
        let children = inventory.records().iter().filter(|child| !moved.contains(&child.uid));
        let a_child_of: HashMap<_, _> = children
            .flat_map(|child| child.owner_references.iter().map(move |owner| (&owner.uid, child)))
            .collect();

        let retire = |old: &Record| {
            if let Some(child) = a_child_of.get(&old.uid) {
                return Err(format!("it is not retired, since it owns {}", child.key));
            }
            if let Some(spot) = inventory.blind_spots().first() {
                return Err(format!(
                    "it is not retired, since it may own {}, which were not read",
                    spot.resource
                ));
            }
            if old.is_any(&[&NAMESPACE, &CRD]) {
                return Err("it is not retired, since all that it holds would go with it".to_owned());
            }
            if let Some(exemption) = analysis.protection(old) {
                return Err(format!("it is not retired, since {}", exemption.describe()));
            }
            let cascade = analysis.cascade(inventory.record(old.id), Propagation::Orphan);
            analysis
                .ensure_none_is_kept(&cascade)
                .map(|()| Action::delete(old, Propagation::Orphan, &cascade))
        };
        let mut plan = Plan::default();
        for old in &self.from {
            let unread = || inventory.why_unknown(&[&old.key().kind]).map(Err);
            match inventory.by_uid(&old.uid).map(retire).or_else(unread) {
                Some(Ok(action)) => plan.actions.push(action),
                Some(Err(reason)) => plan.left_out.push(LeftOut::new(old.clone(), reason)),
                None => {}
            }
        }
        plan
    }

    /// Forgets the old owners that a plan left out.
    pub fn give_up_on(&mut self, left_out: &[LeftOut]) {
        self.from.retain(|old| !left_out.iter().any(|left| left.object.uid == old.uid));
    }
}
