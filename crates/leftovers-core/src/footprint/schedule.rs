//! The order in which a footprint goes, and the check of each step against a fresh reading.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::search::{Search, is_data};
use crate::analysis::Analysis;
use crate::graph::Propagation;
use crate::guards::Exemption;
use crate::inventory::{BlindSpot, Inventory};
use crate::key::ObjectKey;
use crate::kinds::{
    API_SERVICE, CLAIM, CRD, ENDPOINT_SLICE, ENDPOINTS, LEASE, NAMESPACE, VOLUME, WORKLOADS,
    split_api_version,
};
use crate::ownership::olm;
use crate::plan::{Action, Change, LeftOut, Plan};
use crate::record::Record;
use crate::record::facts::Facts;

/// Each stage begins only when all before it are gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// While their controller still runs to finalize them.
    Instances,
    /// Before they install the operator again.
    Subscriptions,
    /// Before their Service goes, and they block everything.
    Webhooks,
    Workloads,
    /// Locks among them: a Pod that still ran would make its lock again.
    Remains,
    Storage,
    Namespaces,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    steps: Vec<Step>,
    /// By name, since an operator that is still running makes some of them anew.
    members: HashSet<ObjectKey>,
    blind_spots: HashSet<String>,
}

#[derive(Clone, Debug)]
struct Step {
    stage: Stage,
    action: Action,
    /// A lock, Endpoints or a webhook, which a running operator writes by itself.
    made_at_run_time: bool,
    /// Kubernetes fills in such a role by applying it, which brings it back if it has only just gone.
    aggregates: bool,
    /// Those that it was approved in spite of.
    users: HashSet<ObjectKey>,
}

impl Schedule {
    pub(super) fn new(search: &Search) -> Self {
        let inventory = search.inventory();
        let stage = |record: &Record| {
            Stage::of(record, inventory.definition(&record.key.kind).is_some_and(|crd| search.is_going(crd)))
        };
        let cascades: HashMap<_, _> =
            search.records().map(|record| (record.id, search.cascade(record))).collect();
        let taken_along_in_time: HashSet<_> = (search.records())
            .flat_map(|record| cascades[&record.id].iter().filter(move |other| stage(record) <= stage(other)))
            .map(|other| other.id)
            .collect();

        let step = |record: &Record| {
            let cascade = &cascades[&record.id];
            let unread = search.blind_spots.first();
            let propagation = if unread.is_some() && cascade.is_empty() {
                Propagation::Orphan
            } else {
                Propagation::Background
            };
            let mut action = Action::delete(record, propagation, cascade);
            let unseen = unread
                .filter(|_| !cascade.is_empty())
                .map(|spot| format!("it may own {}, which were not read", spot.resource));
            action.irreversible = action.irreversible.or(unseen);
            let graph = search.analysis.graph();
            let users = graph.users(record).map(|user| user.record);
            let staying_holder = graph.holder_of(record).filter(|pod| !search.is_going(pod));
            Step {
                stage: stage(record),
                action,
                made_at_run_time: record.lock.is_some()
                    || record.is_any(&[&LEASE, &ENDPOINTS, &ENDPOINT_SLICE])
                    || record.key.kind.power_to_block() > 0,
                aggregates: matches!(&record.facts, Facts::Role(role) if !role.aggregates.is_empty()),
                users: users.chain(staying_holder).map(|user| user.key.clone()).collect(),
            }
        };
        let own = search
            .records()
            .filter(|record| !taken_along_in_time.contains(&record.id) && !search.is_kubernetes_own(record));
        let mut steps: Vec<_> = own.map(step).collect();
        steps.sort_by_key(|step| step.stage);
        Self {
            steps,
            members: search.records().map(|record| record.key.clone()).collect(),
            blind_spots: inventory.blind_spots().iter().map(|spot| spot.resource.clone()).collect(),
        }
    }

    /// Every action, stage by stage, as it was judged.
    pub fn plan(&self) -> Plan {
        Plan { actions: self.steps.iter().map(|step| step.action.clone()).collect(), left_out: Vec::new() }
    }

    /// The stages that have an action, in order.
    pub fn stages(&self) -> Vec<Stage> {
        self.steps
            .chunk_by(|a, b| a.stage == b.stage)
            .filter_map(|steps| Some(steps.first()?.stage))
            .collect()
    }

    /// What `later` has that was not approved with this one. Only a new lock or Endpoints may slip in.
    pub fn growth(&self, later: &Self) -> Option<ObjectKey> {
        let approved: HashSet<_> =
            self.steps.iter().flat_map(|step| step.action.objects()).map(|o| &o.uid).collect();
        let is_new = |step: &&Step| {
            let object = &step.action.object;
            let may_slip_in = step.made_at_run_time
                && (step.stage == Stage::Remains || self.members.contains(&object.key()));
            !approved.contains(&object.uid) && !may_slip_in
        };
        later.steps.iter().find(is_new).map(|step| step.action.object.key())
    }

    /// A kind that `later` could not read, though this one could.
    pub fn new_blind_spot(&self, later: &Self) -> Option<String> {
        later.blind_spots.iter().find(|resource| !self.blind_spots.contains(*resource)).cloned()
    }

    /// The actions of `stage` and those before it whose objects a fresh reading still has.
    /// If one of them no longer holds there are none, since the others may rest on it.
    pub fn due(&self, analysis: &Analysis, stage: Stage) -> Plan {
        let inventory = analysis.inventory();
        let unread = inventory.blind_spots().iter().find(|spot| !self.is_known(spot, inventory));
        let mut steps: Vec<_> = self.steps.iter().take_while(|step| step.stage <= stage).collect();
        steps.sort_by_key(|step| Reverse(step.action.object.key().kind.power_to_block()));
        let mut plan = Plan::default();
        for step in steps {
            let checked = match (unread, inventory.get(&step.action.object.key())) {
                (Some(spot), _) if step.stage == stage => {
                    Err(format!("{} can no longer be read", spot.resource))
                }
                (_, Some(record)) => self.check(analysis, step, record),
                (_, None) => continue,
            };
            match checked {
                Ok(action) => plan.actions.push(action),
                Err(reason) => plan.left_out.push(LeftOut::new(step.action.object.clone(), reason)),
            }
        }
        if !plan.left_out.is_empty() {
            plan.actions.clear();
        }
        plan
    }

    /// Discovery still lists a kind for a moment after the run has removed what served it.
    fn is_known(&self, spot: &BlindSpot, inventory: &Inventory) -> bool {
        let group =
            spot.kind.as_ref().map_or_else(|| split_api_version(&spot.resource).0, |kind| &kind.group);
        let served_it = |key: &&ObjectKey| {
            (key.kind == CRD && key.name == spot.resource)
                || (key.kind == API_SERVICE
                    && key.name.split_once('.').is_some_and(|(_, served)| served == group))
        };
        self.blind_spots.contains(&spot.resource)
            || self.members.iter().filter(served_it).any(|key| inventory.get(key).is_none())
    }

    fn check<'a>(&self, analysis: &Analysis<'a>, step: &Step, record: &'a Record) -> Result<Action, String> {
        let graph = analysis.graph();
        if record.uid != step.action.object.uid && !step.made_at_run_time && !step.aggregates {
            return Err("it was created anew".to_owned());
        }
        if let Some(wish) = analysis.wish(record) {
            return Err(wish.describe().to_owned());
        }
        let users: Vec<_> = graph.users(record).map(|user| user.record).collect();
        let holder = graph
            .holder_of(record)
            .filter(|pod| step.stage > Stage::Workloads && !step.users.contains(&pod.key));
        let is_stranger = |user: &&Record| !self.is_part(analysis, user) && !step.users.contains(&user.key);
        if let Some(user) = users.iter().copied().find(is_stranger).or(holder) {
            return Err(format!("{} now uses it", user.key));
        }

        let propagation =
            if let Change::Delete(approved) = step.action.change { approved } else { Propagation::Orphan };
        let cascade = graph.cascade(record, propagation, |owner| self.members.contains(&owner.key));
        analysis.ensure_none_is_kept(&cascade)?;
        let is_expected = |other: &Record| {
            self.members.contains(&other.key)
                || (!is_data(other) && self.is_part(analysis, other))
                || analysis.exemption(other) == Some(Exemption::Kubernetes)
        };
        if let Some(new) = cascade.iter().find(|other| !is_expected(other)) {
            return Err(format!("it has a new dependent, {}", new.key));
        }
        let after = users
            .iter()
            .filter(|user| self.members.contains(&user.key))
            .map(|user| user.uid.clone())
            .collect();
        Ok(Action { after, ..Action::delete(record, propagation, &cascade) })
    }

    /// A member, or a descendant of one, such as a Pod that has replaced another.
    fn is_part(&self, analysis: &Analysis, record: &Record) -> bool {
        let inventory = analysis.inventory();
        inventory.ancestors(record).iter().any(|ancestor| self.members.contains(&ancestor.key))
    }
}

impl Stage {
    fn of(record: &Record, loses_its_definition: bool) -> Self {
        let kind = &record.key.kind;
        if loses_its_definition || (kind.is_custom() && kind.group != olm::GROUP) {
            Self::Instances
        } else if olm::is_csv(&record.key) || record.is_any(&WORKLOADS) {
            Self::Workloads
        } else if matches!(record.facts, Facts::Installer(_)) {
            Self::Subscriptions
        } else if kind.power_to_block() > 0 {
            Self::Webhooks
        } else if record.is_any(&[&CLAIM, &VOLUME, &CRD]) {
            Self::Storage
        } else if record.is(&NAMESPACE) {
            Self::Namespaces
        } else {
            Self::Remains
        }
    }
}
