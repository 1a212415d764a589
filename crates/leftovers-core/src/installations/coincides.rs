//! Coincidence: made by the same field manager within the same few seconds, or named alike. It only supports other
//! evidence.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::anchor::Anchor;
use super::evidence::Evidence;
use super::installation::InstallationId;
use super::search::{Search, claim_by};
use super::words::{first_word, is_named_after, start_alike};
use crate::graph::Via;
use crate::model::Record;
use crate::model::kinds::{CLAIM, CLUSTER_ROLE};
use crate::model::record::facts::Facts;
use crate::model::record::seconds::Seconds;

/// How many seconds before its first member, or after its last, an install may still make an object.
const MARGIN: u64 = 5;

/// How long an install may pause, as it does while its CRDs are established.
const LONGEST_PAUSE: u64 = 60;
/// Two objects that were made more seconds apart than this say nothing of each other.
pub(crate) const LONGEST_COINCIDENCE: u64 = LONGEST_PAUSE + MARGIN;

impl<'a> Search<'_, 'a> {
    pub(super) fn note_creation(&mut self, id: InstallationId, record: &Record) {
        if let Some(second) = record.created.map(Seconds::count).filter(|_| !self.get(id).is_dependent) {
            self.get_mut(id).times.insert((second, record.creator));
            self.made_at.entry(second).or_default().add(id);
        }
    }

    /// A Namespace is made first, so it shows when an install began.
    pub(super) fn note_creation_of_namespaces(&mut self) {
        for id in self.ids() {
            let Some(main) =
                self.get(id).anchors.first().filter(|main| self.sole_resident(main.namespace) == Some(id))
            else {
                continue;
            };
            if let Some(namespace) = self.graph.inventory.namespace(main.namespace)
                && let (_, Some(..=LONGEST_PAUSE)) = self.gaps_around(id, namespace)
            {
                self.note_creation(id, namespace);
            }
        }
    }

    /// The seconds from the last member that its creator made before it, and to the first after it.
    fn gaps_around(&self, id: InstallationId, record: &Record) -> (Option<u64>, Option<u64>) {
        let Some(second) = record.created.map(Seconds::count) else { return (None, None) };
        let between = |from: u64, to: u64| {
            let made = self.get(id).times.between(&(from, None), &(to + 1, None)).iter();
            made.filter(|(_, creator)| creator.zip(record.creator).is_none_or(|(one, other)| one == other))
                .map(|(time, _)| time.abs_diff(second))
        };
        (
            between(second.saturating_sub(LONGEST_PAUSE), second).next_back(),
            between(second, second + LONGEST_PAUSE).next(),
        )
    }

    pub(super) fn was_made_with(&self, id: InstallationId, record: &Record) -> bool {
        match self.gaps_around(id, record) {
            (Some(..=MARGIN), _) | (_, Some(..=MARGIN)) => true,
            (before, after) => {
                before.zip(after).is_some_and(|(before, after)| before + after <= LONGEST_PAUSE)
            }
        }
    }

    /// Or shortly before, as CRDs often are. That spans the previous install too, so it needs a close tie.
    pub(super) fn was_made_ahead_of(&self, id: InstallationId, crd: &Record) -> bool {
        self.was_made_with(id, crd) || self.gaps_around(id, crd).1.is_some()
    }

    /// Made with it, and at no other install's time.
    pub(super) fn was_made_only_with(&self, id: InstallationId, record: &Record) -> bool {
        let near = record
            .created
            .iter()
            .flat_map(|time| time.count().saturating_sub(MARGIN)..=time.count() + MARGIN);
        self.was_made_with(id, record)
            && near.filter_map(|second| self.made_at.get(&second)).all(|made| made.only() == Some(id))
    }

    /// Whether its name has the word that the installation's parts begin with.
    pub(super) fn has_its_name(&self, id: InstallationId, record: &Record) -> bool {
        let has_word = |word| record.key.name.split(['-', ':', '.']).any(|own| own == word);
        self.get(id).names.iter().filter_map(|name| first_word(name)).any(has_word)
    }

    /// The installations that run alone in a namespace which is named after them, or after an API that they use.
    pub(super) fn with_a_dedicated_namespace(&self) -> HashMap<&'a str, InstallationId> {
        let mut dedicated = HashMap::default();
        for id in self.ids().filter(|id| self.get(*id).is_living()) {
            let installation = self.get(id);
            let names = || {
                installation.names.iter().copied().chain(installation.labels.iter().map(|(_, value)| *value))
            };
            let homes: BTreeSet<_> = installation.anchors.iter().map(|anchor| anchor.namespace).collect();
            let is_dedicated = |home: &&str| {
                self.sole_resident(home) == Some(id)
                    && (home.ends_with("-system") || names().any(|name| is_named_after(home, name)))
            };
            dedicated.extend(homes.into_iter().filter(is_dedicated).map(|home| (home, id)));
        }
        for (binding, role) in self.grants() {
            for account in &binding.accounts {
                let home = account.namespace.as_str();
                let mut groups = role.rules.iter().flat_map(|rule| &rule.groups);
                if let Some(id) = self
                    .sole_resident(home)
                    .filter(|id| self.holders_of(account) == [*id] && self.get(*id).is_living())
                    && groups.any(|group| {
                        group.contains('.') && group.split('.').any(|part| Some(part) == first_word(home))
                    })
                {
                    dedicated.insert(home, id);
                }
            }
        }
        dedicated
    }

    /// What is left in those namespaces.
    pub(super) fn add_namespace_contents(&mut self, dedicated: &HashMap<&str, InstallationId>) {
        if dedicated.is_empty() {
            return;
        }
        let with_managers = |id: &InstallationId| {
            self.get(*id).anchors.iter().flat_map(Anchor::managers).zip(std::iter::repeat(*id))
        };
        let programs: HashSet<_> =
            dedicated.values().flat_map(with_managers).map(|(manager, id)| (id, manager)).collect();
        self.place_among(self.graph.inventory.records(), |search, record| {
            let id = *dedicated.get(record.key.namespace.as_str())?;
            let is_anothers = search
                .graph
                .users(record)
                .any(|user| user.via == Via::Reference && user.record.is_instance());
            if record.is_instance()
                || record.is(&CLAIM)
                || record.lock.is_some()
                || is_anothers
                || (search.has_foreign_label(id, record) && !search.was_made_only_with(id, record))
            {
                None
            } else if search.was_made_with(id, record) {
                Some(claim_by(id, Evidence::MadeInItsNamespace))
            } else {
                record
                    .creator
                    .filter(|creator| programs.contains(&(id, *creator)))
                    .map(|_| claim_by(id, Evidence::MadeByItsProgram))
            }
        });
    }

    /// People name roles after operators too, but for resources. Scaffolding ships one that only reads `/metrics`.
    pub(super) fn add_spare_roles(&mut self) {
        self.place_each(&[&CLUSTER_ROLE], |search, record| {
            let Facts::Role(role) = &record.facts else { return None };
            let id = search.made_at.get(&record.created?.count())?.only()?;
            let is_named_after_it =
                || search.get(id).names.iter().any(|name| start_alike(name, &record.key.name));
            let is_only_for_urls =
                !role.rules.is_empty() && role.rules.iter().all(|rule| rule.resources.is_empty());
            let is_unused = search.graph.users(record).next().is_none();
            (is_only_for_urls && is_named_after_it() && is_unused && search.was_made_only_with(id, record))
                .then(|| claim_by(id, Evidence::MadeAmongItsMembers))
        });
    }
}
