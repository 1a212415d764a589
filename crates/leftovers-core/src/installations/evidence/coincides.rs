//! Coincidence: made by the same field manager within the same few seconds, or named alike. It only supports other
//! evidence.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::graph::Via;
use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::InstallationId;
use crate::installations::view::View;
use crate::installations::words::{first_word, is_named_after, start_alike};
use crate::model::Record;
use crate::model::kinds::{CLAIM, CLUSTER_ROLE};
use crate::model::record::facts::Facts;

/// The namespaces in which one installation runs alone, and that are named after it or after an API that it uses.
pub(super) fn dedicated_namespaces<'a>(view: &View<'_, 'a>) -> HashMap<&'a str, InstallationId> {
    let mut dedicated = HashMap::default();
    for id in view.ids().filter(|id| view.get(*id).is_living()) {
        let installation = view.get(id);
        let names =
            || installation.names.iter().copied().chain(installation.labels.iter().map(|(_, value)| *value));
        let homes: BTreeSet<_> = installation.anchors.iter().map(|anchor| anchor.namespace).collect();
        let is_dedicated = |home: &&str| {
            view.sole_resident(home) == Some(id)
                && (home.ends_with("-system") || names().any(|name| is_named_after(home, name)))
        };
        dedicated.extend(homes.into_iter().filter(is_dedicated).map(|home| (home, id)));
    }

    for (binding, role) in view.grants() {
        for account in &binding.accounts {
            let home = account.namespace.as_str();
            let is_named_so = |group: &str| {
                group.contains('.') && group.split('.').any(|part| Some(part) == first_word(home))
            };
            if let Some(id) = view
                .sole_resident(home)
                .filter(|id| view.holders_of(account) == [*id] && view.get(*id).is_living())
                && role.rules.iter().flat_map(|rule| &rule.groups).any(|group| is_named_so(group))
            {
                dedicated.insert(home, id);
            }
        }
    }
    dedicated
}

/// What the install, or the installation's own program, made in a dedicated namespace.
pub(super) fn namespace_contents(view: &View) -> Vec<Claim> {
    let dedicated = dedicated_namespaces(view);
    let programs: HashSet<_> =
        dedicated.values().flat_map(|id| view.get(*id).programs().map(|program| (*id, program))).collect();
    let claim = |record: &Record| {
        let id = *dedicated.get(record.key.namespace.as_str())?;
        let is_for_an_instance =
            view.graph.users(record).any(|user| user.via == Via::Reference && user.record.is_instance());
        if record.is_instance()
            || record.is(&CLAIM)
            || record.is_lock()
            || is_for_an_instance
            || (view.has_foreign_label(id, record) && !view.times.was_made_only_with(id, record))
        {
            None
        } else if view.times.was_made_with(id, record) {
            Some(Claim::new(record, id, Evidence::MadeInItsNamespace))
        } else {
            programs
                .contains(&(id, record.creator?))
                .then(|| Claim::new(record, id, Evidence::MadeByItsProgram))
        }
    };
    let records = view.graph.inventory.records().iter().take_while(|_| !dedicated.is_empty());
    records.filter(|record| view.is_open(record)).filter_map(claim).collect()
}

/// Scaffolding ships a role that only reads `/metrics`. People name roles after operators too, but for resources.
pub(super) fn spare_roles(view: &View) -> Vec<Claim> {
    let claim = |record: &Record| {
        let Facts::Role(role) = &record.facts else { return None };
        let is_only_for_urls =
            !role.rules.is_empty() && role.rules.iter().all(|rule| rule.resources.is_empty());
        let id = view.times.near(record.created).next().filter(|_| is_only_for_urls)?.only()?;
        let is_named_after_it = view.get(id).names.iter().any(|name| start_alike(name, &record.key.name));
        (is_named_after_it
            && view.graph.users(record).next().is_none()
            && view.times.was_made_only_with(id, record))
        .then(|| Claim::new(record, id, Evidence::MadeAmongItsMembers))
    };
    view.open(&[&CLUSTER_ROLE]).filter_map(claim).collect()
}
