//! Whose a finalizer or a class's controller is, by the domain in its name.

use std::collections::BTreeSet;

use super::found::{Domains, Installations};
use super::installation::{Installation, InstallationId};
use super::words::{distinctive_words, is_generic};
use crate::model::kinds::CRD;

/// Less the namespace that tells it from a namesake.
fn short_name<'i>(installation: &'i Installation) -> &'i str {
    installation.name.rsplit('/').next().unwrap_or_default()
}

impl<'a> Installations<'a> {
    fn index_domains(&self) -> Domains {
        let mut domains = Domains::default();
        for id in self.ids() {
            let installation = self.get(id);
            for name in installation.names.iter().copied().chain([short_name(installation)]) {
                if let Some(word) = distinctive_words(name).next() {
                    domains.names.entry(word.to_owned()).or_default().push((id, name.to_owned()));
                }
            }
        }
        for crd in self.inventory.of_kind(&CRD) {
            domains.groups.entry(crd.key.served_group().to_owned()).or_default().extend(self.relying_on(crd));
        }
        domains
    }

    /// Those that have a CRD in the domain with which `text` begins, or a name whose every distinctive word it has.
    pub(super) fn ids_named_in(&self, text: &str) -> BTreeSet<InstallationId> {
        let domains = self.domains.get_or_init(|| self.index_domains());
        let words: Vec<_> = distinctive_words(text).collect();
        let candidates = words.iter().filter_map(|word| domains.names.get(*word)).flatten();
        let named = candidates.filter(|(_, name)| distinctive_words(name).all(|word| words.contains(&word)));
        let domain = text.split('/').next().unwrap_or_default();
        let parents = std::iter::successors(Some(domain), |domain| Some(domain.split_once('.')?.1));
        let defining = parents.filter_map(|group| domains.groups.get(group)).flatten();
        named.map(|(id, _)| id).chain(defining).copied().collect()
    }

    /// Those that a class is named after, or its controller.
    pub(crate) fn named_in_class(&self, class: &str, controller: &str) -> Vec<&Installation<'a>> {
        let is_telling = !is_generic(class) || controller.split('.').next() == Some(class);
        let mut ids = self.ids_named_in(controller);
        ids.extend(
            self.ids()
                .filter(|id| is_telling && !self.get(*id).is_living() && short_name(self.get(*id)) == class),
        );
        ids.into_iter().map(|id| self.get(id)).collect()
    }
}
