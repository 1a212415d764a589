//! The questions of [`words`], asked of all an installation's names at once. A platform has thousands.

use std::cmp::Ordering;

use super::small_set::SmallSet;
use super::words::{self, SEPARATORS, SHORTEST_STEM};

#[derive(Default)]
pub(super) struct NameIndex<'a>(SmallSet<Entry<'a>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Entry<'a> {
    Name(&'a str),
    FirstWord(&'a str),
    Word(&'a str),
    Ending(Backwards<'a>),
}

/// Words that end alike are neighbours in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Backwards<'a>(&'a str);

impl Ord for Backwards<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.chars().rev().cmp(other.0.chars().rev())
    }
}

impl PartialOrd for Backwards<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'a> NameIndex<'a> {
    pub(super) fn insert(&mut self, name: &'a str) {
        if self.has(name) {
            return;
        }
        let all = name.split(SEPARATORS).filter(|word| word.len() > 1);
        let endings =
            all.clone().filter(|word| word.len() > SHORTEST_STEM).map(|word| Entry::Ending(Backwards(word)));
        let entries =
            all.map(Entry::Word).chain(endings).chain(words::first_word(name).map(Entry::FirstWord));
        entries.chain([Entry::Name(name)]).for_each(|entry| self.0.insert(entry));
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains(&Entry::Name(name))
    }

    /// Whether a name is this one, or [starts like it](words::start_alike).
    pub(super) fn has_one_like(&self, name: &str) -> bool {
        self.has(name) || words::first_word(name).is_some_and(|word| self.0.contains(&Entry::FirstWord(word)))
    }

    /// Whether the text [is named after](words::is_named_after) a name.
    pub(super) fn gave_its_name_to(&self, text: &str) -> bool {
        let mut stems = text.split(SEPARATORS).flat_map(words::stems);
        self.has(text) || stems.any(|stem| self.0.contains(&Entry::FirstWord(stem)))
    }

    /// Whether it [is the domain](words::is_domain_of) of a name.
    pub(super) fn has_domain(&self, domain: &str) -> bool {
        let project = words::project_of(domain);
        (words::is_telling(project) && self.has_word_built_from(project)) || self.gave_its_name_to(project)
    }

    fn has_any<'s>(&'s self, from: Entry<'s>, to: Entry<'s>) -> bool {
        !self.0.between(&from, &to).is_empty()
    }

    fn has_word_built_from(&self, stem: &str) -> bool {
        let is_part_of_one = || {
            self.has_any(Entry::Word(stem), Entry::Word(&format!("{stem}{}", char::MAX)))
                || self.has_any(
                    Entry::Ending(Backwards(stem)),
                    Entry::Ending(Backwards(&format!("{}{stem}", char::MAX))),
                )
        };
        [stem, &format!("kube{stem}")].iter().any(|word| self.0.contains(&Entry::Word(word)))
            || (stem.len() >= SHORTEST_STEM && is_part_of_one())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_answers_as_a_search_of_every_name_does() {
        let names = [
            "keda-operator",
            "kuberay",
            "argo",
            "projectcontour",
            "contour-certgen",
            "catalog",
            "cat",
            "ray",
            "a",
            "manager",
            "argoproj",
            "système",
        ];
        for (one, other) in names.iter().flat_map(|one| names.iter().map(move |other| (one, other))) {
            let mut index = NameIndex::default();
            index.insert(one);
            let domain = format!("db.{other}.io");
            assert_eq!(
                index.has_one_like(other),
                one == other || words::start_alike(one, other),
                "{one} {other}"
            );
            assert_eq!(index.gave_its_name_to(other), words::is_named_after(other, one), "{one} {other}");
            assert_eq!(index.has_domain(&domain), words::is_domain_of(&domain, one), "{one} {other}");
        }
    }
}
