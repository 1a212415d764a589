//! The lists of every deploy tool: what they want on the cluster, and which of them are at rest.

use foldhash::{HashMap, HashSet};

use super::applies::installer_of;
use crate::graph::owners::Owner;
use crate::graph::owners::helm::revisions;
use crate::inventory::Inventory;
use crate::model::kinds::{CRD, ENDPOINT_SLICE, ENDPOINTS, GroupKind, LEASE};
use crate::model::record::applied::{Applied, AppliedList, ListState};
use crate::model::record::facts::Facts;
use crate::model::record::managers::Manager;
use crate::model::{ObjectKey, Position, Record};
use crate::tools::{Tool, helm, olm, registry};

/// What deploy tools want on the cluster now.
pub(super) struct Lists<'a> {
    /// By kind and name, the namespaces. The group is left out, since kinds such as Ingress have moved between groups.
    listed: HashMap<(&'a str, &'a str), Vec<&'a str>>,
    /// By the object that marks name, for those that are at rest.
    at_rest: HashMap<Position, RestingList<'a>>,
    /// An object may be on its way to an owner of one of these kinds.
    at_work: HashSet<&'a GroupKind>,
}

struct RestingList<'a> {
    /// Unknown in a dump that has no `managedFields`.
    installer: Option<Manager>,
    /// The API groups of its CRDs.
    groups: HashSet<&'a str>,
}

impl<'a> Lists<'a> {
    pub(super) fn new(inventory: &'a Inventory) -> Self {
        let (listed, at_rest, at_work) = Default::default();
        let mut lists = Self { listed, at_rest, at_work };
        let kinds = registry::readers().map(|reader| GroupKind::new(reader.group, reader.kind));
        let listers = kinds.flat_map(|kind| inventory.of_kind(&kind));
        for lister in listers.chain(revisions(inventory).map(|release| release.record)) {
            if let Some(list) = lister.applied_list() {
                lists.add(inventory, lister, list);
            }
            let is_under_way =
                helm::Release::of(lister).is_some_and(|release| helm::is_under_way(release.status()));
            if is_under_way || lister.applied_list().is_some_and(|list| list.state == ListState::AtWork) {
                lists.at_work.insert(&lister.key.kind);
            } else if let Facts::Installer(installer) = &lister.facts
                && installer.settled_on.is_none()
                && !installer.is_copy
            {
                lists.at_work.extend(
                    inventory.of_kind(&GroupKind::new(olm::GROUP, olm::CSV)).first().map(|csv| &csv.key.kind),
                );
            }
        }
        lists
    }

    fn add(&mut self, inventory: &'a Inventory, lister: &'a Record, list: &'a AppliedList) {
        let mut by_owner = HashMap::<_, Vec<_>>::default();
        for entry in &list.entries {
            // An InstallPlan outlives the versions that it installed, and then wants nothing.
            let csv =
                |name| ObjectKey::new(&GroupKind::new(olm::GROUP, olm::CSV), &lister.key.namespace, name);
            if let Some(owner) = entry.csv.as_deref().map_or(Some(lister), |name| inventory.get(&csv(name))) {
                let ObjectKey { kind, namespace, name } = &entry.key;
                self.listed.entry((&kind.kind, name)).or_default().push(namespace);
                by_owner.entry(owner.position).or_default().push(entry);
            }
        }
        for (owner, entries) in by_owner.into_iter().filter(|_| list.state == ListState::AtRest) {
            let find = |entry: &Applied| inventory.get_listed(&entry.key, &lister.key.namespace);
            let definitions = entries.iter().filter(|entry| entry.key.kind == CRD);
            let groups = definitions.map(|entry| entry.key.served_group()).collect();
            self.at_rest.insert(
                owner,
                RestingList { installer: installer_of(entries.into_iter().filter_map(find)), groups },
            );
        }
    }

    pub(super) fn is_any_at_rest(&self) -> bool {
        !self.at_rest.is_empty()
    }

    /// A list with no namespace for an object may mean any.
    pub(super) fn has(&self, ObjectKey { kind, namespace, name }: &ObjectKey) -> bool {
        let mut namespaces = self.listed.get(&(kind.kind.as_str(), name.as_str())).into_iter().flatten();
        namespaces.any(|listed| listed.is_empty() || namespace.is_empty() || *listed == namespace)
    }

    /// The owner's record, if its list shows that it has dropped the object.
    pub(super) fn dropped_by(&self, owner: &Owner<'a>, record: &Record) -> Option<&'a Record> {
        let lister = owner.record().filter(|lister| !self.at_work.contains(&lister.key.kind))?;
        let list = self.at_rest.get(&lister.position)?;
        let would_list_it = match owner.tool? {
            Tool::Helm => lister.key.namespace == owner.namespace,
            // What has the mark of the present version, OLM has made for that version outside the plan.
            Tool::Olm => lister.key.name != owner.name && olm::package(&owner.name) != owner.name,
            // Argo CD leaves these kinds out of its inventories.
            Tool::ArgoCd => !record.is_any(&[&ENDPOINTS, &ENDPOINT_SLICE, &LEASE]),
            _ => true,
        };
        // Operators and people copy marks, but not the tool's field manager.
        let is_its_own =
            list.installer.is_none() || [record.creator, record.latest_manager].contains(&list.installer);
        let ships_its_group = !record.is(&CRD) || list.groups.contains(record.key.served_group());
        (would_list_it && is_its_own && ships_its_group).then_some(lister)
    }
}
