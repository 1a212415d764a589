//! What roles allow on custom resources.

use compact_str::CompactString;
use foldhash::HashMap;

use super::search::Search;
use crate::inventory::Inventory;
use crate::model::Record;
use crate::model::kinds::{BINDINGS, CRD};
use crate::model::record::facts::{Binding, Facts, PolicyRule, Role};

/// The weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Right {
    /// It reads or creates instances, as any client does.
    Uses,
    /// It may update them, by name or with all of their API group.
    Updates,
    Finalizers,
    Status,
}

/// The CRDs, by API group and then by plural.
pub(super) struct Definitions<'a>(HashMap<&'a str, HashMap<&'a str, &'a Record>>);

/// A CRD is named `PLURAL.GROUP`.
pub(super) fn group_of(crd: &Record) -> &str {
    crd.key.name.split_once('.').map_or("", |(_, group)| group)
}

impl<'a> Definitions<'a> {
    pub(super) fn new(inventory: &'a Inventory) -> Self {
        let mut groups = HashMap::<_, HashMap<_, _>>::default();
        for crd in inventory.of_kind(&CRD) {
            if let Some((plural, group)) = crd.key.name.split_once('.') {
                groups.entry(group).or_default().insert(plural, crd);
            }
        }
        Self(groups)
    }

    /// A `*` in place of the group names nothing.
    pub(super) fn rights_of<'s>(&'s self, role: &'s Role) -> impl Iterator<Item = (&'a Record, Right)> {
        role.rules.iter().flat_map(move |rule| {
            let groups = rule.groups.iter().filter_map(|group| self.0.get(group.as_str()));
            groups.flat_map(move |crds| {
                rule.resources.iter().flat_map(move |resource| rights_in(crds, rule, resource))
            })
        })
    }
}

fn rights_in<'a>(
    crds: &HashMap<&str, &'a Record>,
    rule: &PolicyRule,
    resource: &str,
) -> Vec<(&'a Record, Right)> {
    let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let right = match (rule.can_write, plural, subresource) {
        (true, "*", "" | "status" | "finalizers") | (true, _, "") => Right::Updates,
        (true, _, "status") => Right::Status,
        (true, _, "finalizers") => Right::Finalizers,
        _ => Right::Uses,
    };
    if plural == "*" {
        crds.values().map(|crd| (*crd, right)).collect()
    } else {
        crds.get(plural).map(|crd| (*crd, right)).into_iter().collect()
    }
}

pub(super) fn may_write_anything(role: &Role) -> bool {
    let has_all = |listed: &[CompactString]| listed.iter().any(|entry| entry == "*");
    role.rules.iter().any(|rule| rule.can_write && has_all(&rule.groups) && has_all(&rule.resources))
}

impl<'a> Search<'_, 'a> {
    /// Each binding, present or remembered, with its role. What Kubernetes aggregates into `admin` says nothing of
    /// whoever holds that, and nor does a role that is known to be another installation's.
    pub(super) fn grants(&self) -> impl Iterator<Item = (&'a Binding, &'a Role)> {
        let inventory = self.graph.inventory;
        let present = inventory.of_kinds(&BINDINGS).filter(|record| self.is_candidate(record));
        present.chain(self.remembered.values().map(|(record, _)| *record)).filter_map(move |record| {
            let Facts::Binding(binding) = &record.facts else { return None };
            let present = inventory.lookup(&binding.role).present();
            let Facts::Role(role) = &present.or_else(|| Some(self.remembered.get(&binding.role)?.0))?.facts
            else {
                return None;
            };
            let is_borrowed = present.is_some_and(|record| {
                let (owners, holders) = (
                    self.members.of(record),
                    binding.accounts.first().map(|account| self.holders_of(account)).unwrap_or_default(),
                );
                (!self.is_candidate(record) && !role.aggregates.is_empty())
                    || (!owners.is_empty()
                        && !holders.is_empty()
                        && !holders.iter().any(|id| owners.contains(id)))
            });
            (!is_borrowed).then_some((&**binding, &**role))
        })
    }
}
