//! Which operator left each finding. It decides how findings are shown and chosen, never their verdicts.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;

use super::judgement::{Judgement, Judgements};
use super::verdict::Origin;
use crate::graph::Graph;
use crate::installations::{Evidence, Installations, State};
use crate::model::kinds::CRD;
use crate::model::record::facts::Facts;
use crate::model::{Id, Record};

const PRODUCT_LABELS: [&str; 2] = ["app.kubernetes.io/part-of", "app.kubernetes.io/instance"];

/// The name under which each finding is listed: its installation's, or else a guess.
#[derive(Default)]
pub(crate) struct Groups {
    names: Names,
    /// The guess, where it differs. Scripts choose findings by it.
    guesses: Names,
    /// The other names of each removed installation. Each of them chooses all its findings.
    aliases: HashMap<String, BTreeSet<String>>,
}

impl Groups {
    pub(super) fn new(graph: &Graph, installations: &Installations, judgements: &Judgements) -> Self {
        let mut groups = Self { names: guess_operators(graph, judgements), ..Self::default() };
        // A CRD that belongs to nothing else is listed as an installation, which says less than a rule's clue.
        let is_placed = |record: &&Record| installations.evidence(record) != Some(Evidence::NoController);
        for Judgement { record, verdict, .. } in judgements.iter() {
            let cause =
                if let Origin::SameAs(cause) = verdict.origin { graph.inventory.by_id(cause) } else { None };
            let Some(id) = [*record]
                .into_iter()
                .chain(cause)
                .filter(is_placed)
                .find_map(|member| installations.of(member).next())
            else {
                continue;
            };
            let installation = installations.get(id);
            let guess =
                groups.names.get(record.id).filter(|guess| *guess != installation.name).map(str::to_owned);
            groups.names.insert(record.id, &installation.name);
            if installation.state == State::Removed {
                let aliases = groups.aliases.entry(installation.name.clone()).or_insert_with(|| {
                    let is_gone =
                        |namespace: &&str| graph.inventory.lookup_namespace(namespace).absence().is_ok();
                    installation.namespaces().into_iter().filter(is_gone).map(str::to_owned).collect()
                });
                aliases.extend(guess.into_iter().chain(record.is(&CRD).then(|| api_group_or_name(record))));
            } else if let Some(guess) = guess {
                groups.guesses.insert(record.id, &guess);
            }
        }
        groups
    }

    pub(super) fn insert(&mut self, record: &Record, name: &str) {
        self.names.insert(record.id, name);
    }

    pub(crate) fn name_of(&self, record: &Record) -> Option<&str> {
        self.names.get(record.id)
    }

    pub(super) fn has(&self, name: &str, record: &Record) -> bool {
        let is_alias = |own| self.aliases.get(own).is_some_and(|aliases| aliases.contains(name));
        self.name_of(record).is_some_and(|own| own == name || is_alias(own))
            || self.guesses.get(record.id) == Some(name)
    }

    pub(crate) fn aliases_of(&self, installation: &str) -> impl Iterator<Item = &String> {
        self.aliases.get(installation).into_iter().flatten()
    }

    /// Every name that chooses a finding.
    pub(crate) fn all_names(&self) -> BTreeSet<&str> {
        let aliases = self.aliases.values().flatten().map(String::as_str);
        self.names.in_use().chain(self.guesses.in_use()).chain(aliases).collect()
    }
}

/// A name for each of some objects. A great many share a few, so each is kept once.
#[derive(Default)]
struct Names {
    all: IndexSet<String>,
    places: HashMap<Id, usize>,
}

impl Names {
    fn insert(&mut self, id: Id, name: &str) {
        let place = self.all.get_index_of(name).unwrap_or_else(|| self.all.insert_full(name.to_owned()).0);
        self.places.insert(id, place);
    }

    fn get(&self, id: Id) -> Option<&str> {
        self.places.get(&id).map(|place| self.all[*place].as_str())
    }

    fn in_use(&self) -> impl Iterator<Item = &str> {
        self.places.values().map(|place| self.all[*place].as_str())
    }
}

fn guess_operators(graph: &Graph, judgements: &Judgements) -> Names {
    let with_origin =
        |Judgement { record, verdict, .. }: &Judgement<'_>| best_origin(graph, record, &verdict.origin);
    let with_a_clue =
        judgements.iter().filter(|judgement| !matches!(judgement.verdict.origin, Origin::Installation));
    let origins: Vec<_> = with_a_clue.map(|judgement| (judgement.record, with_origin(judgement))).collect();
    let by_namespace = operators_by_namespace(&origins);

    let (mut names, mut parts, mut causes) = (Names::default(), Vec::new(), HashMap::new());
    for (record, origin) in &origins {
        match origin {
            Origin::Operator(name) => names.insert(record.id, name),
            Origin::Namespace(name) => {
                let operator = by_namespace.get(name.as_str()).copied().flatten();
                names.insert(record.id, operator.unwrap_or(name));
            }
            Origin::Part(name) => parts.push((name.as_str(), *record)),
            Origin::SameAs(cause) => drop(causes.insert(record.id, *cause)),
            Origin::Installation => {}
        }
    }

    // `cert-manager-webhook` joins `cert-manager`. Sorted, a name comes before those that extend it.
    parts.sort_by_key(|(part, _)| *part);

    for (part, record) in parts {
        let mut prefixes =
            [part].into_iter().chain(part.rmatch_indices(['-', ':']).map(|(end, _)| &part[..end]));
        let known = prefixes.find(|prefix| names.all.contains(*prefix));
        names.insert(record.id, known.or_else(|| product_label(record)).unwrap_or(part));
    }

    for (record, _) in &origins {
        let (mut chain, mut cause) = (vec![record.id], record.id);
        while let Some(next) = causes.get(&cause).filter(|_| names.get(cause).is_none()) {
            cause = *next;
            chain.push(cause);
        }
        let known = names.get(cause).map(str::to_owned);
        let name = known.or_else(|| graph.inventory.by_id(cause).map(api_group_or_name)).unwrap_or_default();
        for link in chain {
            names.insert(link, &name);
        }
    }
    names
}

/// A mark that names a missing owner says more than what a rule happened to find.
fn best_origin(graph: &Graph, record: &Record, found: &Origin) -> Origin {
    let owners = graph.owners(record);
    let marked = owners.iter().find(|owner| owner.convention.is_some() && owner.absence().is_some());
    marked.map_or_else(|| found.clone(), |owner| Origin::Operator(owner.operator.clone()))
}

/// For each deleted namespace that marked findings point into: their operator, if there is only one.
fn operators_by_namespace<'a>(origins: &'a [(&Record, Origin)]) -> HashMap<&'a str, Option<&'a str>> {
    let mut by_namespace = HashMap::new();
    for (record, origin) in origins {
        let Origin::Operator(name) = origin else { continue };
        for key in record.facts.uses() {
            let operator = by_namespace.entry(key.namespace.as_str()).or_insert(Some(name.as_str()));
            *operator = operator.filter(|known| known == name);
        }
    }
    by_namespace
}

fn product_label(record: &Record) -> Option<&str> {
    PRODUCT_LABELS.iter().find_map(|label| record.labels.get(label)).filter(|name| !name.is_empty())
}

fn api_group_or_name(record: &Record) -> String {
    if let Facts::Crd(crd) = &record.facts { &crd.defines.group } else { &record.key.name }.to_string()
}
