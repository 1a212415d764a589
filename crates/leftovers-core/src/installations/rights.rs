//! What roles allow on custom resources.

use compact_str::CompactString;
use foldhash::HashMap;

use crate::inventory::Inventory;
use crate::model::Record;
use crate::model::kinds::CRD;
use crate::model::record::facts::{PolicyRule, Role};

/// The weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Right {
    /// It reads or creates instances, as any client does.
    Uses,
    /// It may update them by name.
    Updates,
    /// It may update every resource of their API group.
    WholeGroup,
    Finalizers,
    Status,
}

/// The CRDs, by API group and then by plural.
pub(super) struct Definitions<'a>(HashMap<&'a str, HashMap<&'a str, &'a Record>>);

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
        (true, "*", "" | "status" | "finalizers") => Right::WholeGroup,
        (true, _, "") => Right::Updates,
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
