//! A plan: the actions of one command, and what that command leaves out.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::action::Action;
use super::refusal::{Refusal, RefusalCode, Refused};
use crate::inventory::Inventory;
use crate::model::{ClusterIdentity, ObjectRef};

/// The actions of one command, in order. It names objects, and holds none of their content.
///
/// ```
/// use leftovers_core::analysis::{Analysis, Confidence, Scope, Settings};
/// use leftovers_core::formats::Dump;
/// use leftovers_core::plan::{Selection, plan_clean};
/// use serde_json::json;
///
/// let settings = Settings::default();
/// let mut dump = Dump::new(&settings);
/// dump.add(&json!({"apiVersion": "v1", "kind": "NamespaceList", "items": [{"metadata": {"name": "kube-system"}}]}))?;
/// dump.add(&json!({"apiVersion": "v1", "kind": "ServiceList", "items": []}))?;
/// dump.add(&json!({
///     "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
///     "metadata": {"name": "v1.example.com", "uid": "1"},
///     "spec": {"service": {"namespace": "gone", "name": "api"}},
/// }))?;
/// let inventory = dump.into_inventory(jiff::Timestamp::now());
///
/// let plan = plan_clean(&Analysis::new(&inventory, &settings), &Selection {
///     scope: Scope::default(),
///     named: Vec::new(),
///     at_least: Confidence::Certain,
///     delete_data: false,
///     unattended: false,
/// });
/// assert_eq!(plan.actions[0].object.name, "v1.example.com");
/// # Ok::<(), leftovers_core::model::NotAnObject>(())
/// ```
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub cluster: ClusterIdentity,
    /// In the order of acting.
    pub actions: Vec<Action>,
    #[serde(skip)]
    pub left_out: Vec<Refused>,
}

impl Plan {
    /// An empty plan for the cluster that was read.
    pub(crate) fn new(inventory: &Inventory) -> Self {
        Self { cluster: inventory.cluster(), ..Self::default() }
    }

    pub(super) fn objects(&self) -> Vec<ObjectRef> {
        self.actions.iter().map(|action| action.object.clone()).collect()
    }

    /// The actions that remove their object.
    pub fn removals(&self) -> impl Iterator<Item = &Action> {
        self.actions.iter().filter(|action| action.change.removes())
    }

    /// How many objects it removes, cascades included.
    pub fn deletions(&self) -> usize {
        self.removals().flat_map(Action::objects).map(|object| &object.uid).collect::<HashSet<_>>().len()
    }

    /// How many objects it may remove at most.
    pub fn most_deletions(&self) -> usize {
        self.removals()
            .flat_map(Action::objects_at_stake)
            .map(|object| &object.uid)
            .collect::<HashSet<_>>()
            .len()
    }

    /// Leaves out each action for which `reason` gives one, and all that its object keeps in use.
    pub(super) fn leave_out(&mut self, reason: impl Fn(&Action) -> Option<Refusal>) {
        self.actions.retain(|action| {
            let refused = reason(action).map(|reason| reason.of(action.object.clone()));
            refused.map(|refused| self.left_out.push(refused)).is_none()
        });
        self.leave_out_what_stays_in_use();
    }

    /// The `wanted` actions, less those whose objects the others keep in use.
    pub(super) fn only(&self, wanted: impl Fn(&Action) -> bool) -> Self {
        let actions = self.actions.iter().filter(|action| wanted(action)).cloned().collect();
        let mut part = Self { cluster: self.cluster.clone(), actions, left_out: Vec::new() };
        part.leave_out_what_stays_in_use();
        part.left_out.clear();
        part
    }

    pub(super) fn leave_out_what_stays_in_use(&mut self) {
        let mut going: HashSet<_> = self.actions.iter().map(|action| action.object.uid.clone()).collect();
        let mut places: HashMap<_, _> =
            self.left_out.iter().map(|left| left.object.uid.clone()).zip(0..).collect();
        loop {
            let before = self.actions.len();
            // Users come first, so one pass follows a whole chain. Only a cycle needs another.
            self.actions.retain(|action| {
                let Some(user) = action.after.iter().find(|user| !going.contains(*user)) else { return true };
                let mut reason = RefusalCode::UserStays
                    .saying("a leftover that this run does not remove still uses or owns it");
                if let Some(cause) = places.get(user).and_then(|place| self.left_out.get(*place)) {
                    reason.add_cause(&cause.object.key(), cause.reason.clone());
                }
                going.remove(&action.object.uid);
                places.insert(action.object.uid.clone(), self.left_out.len());
                self.left_out.push(reason.of(action.object.clone()));
                false
            });
            if self.actions.len() == before {
                return;
            }
        }
    }
}
