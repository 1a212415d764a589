//! Noticing a choice that can match nothing, and what it may have meant.

use std::collections::BTreeSet;

use compact_str::CompactString;

use crate::analysis::{Analysis, Scope};
use crate::model::kinds::NAMESPACE;

impl Scope {
    /// A warning for each choice that matches nothing. A typo must not pass for a clean cluster.
    pub fn mismatches(&self, analysis: &Analysis) -> Vec<String> {
        let (inventory, mut warnings) = (analysis.inventory(), Vec::new());
        let records = || inventory.records().iter();
        if let Some(chosen) = &self.namespaces {
            let namespaces = records()
                .map(|record| if record.is(&NAMESPACE) { &record.key.name } else { &record.key.namespace });
            let namespaces: BTreeSet<_> =
                namespaces.map(CompactString::as_str).filter(|name| !name.is_empty()).collect();
            for wanted in chosen.iter().filter(|wanted| !namespaces.contains(wanted.as_str())) {
                warnings.push(format!(
                    "no namespace named {wanted} was found{}",
                    did_you_mean(wanted, &namespaces)
                ));
            }
            warnings
                .extend(chosen.is_empty().then(|| "no namespace matches --namespace-selector".to_owned()));
        }
        if !self.selector.is_empty() && !records().any(|record| record.matches(&self.selector)) {
            let labels: BTreeSet<_> = records().flat_map(|record| record.labels.iter()).collect();
            let nearest = match self.selector.first_unmet(&labels) {
                Some((key, Some(value))) => did_you_mean(
                    &format!("{key}={value}"),
                    labels.iter().map(|(key, value)| format!("{key}={value}")),
                ),
                Some((key, None)) => did_you_mean(key, labels.iter().map(|(key, _)| key)),
                None => String::new(),
            };
            warnings.push(format!("no object matches the selector{nearest}"));
        }
        let mut matching = records()
            .take_while(|_| !self.selector.is_empty())
            .filter(|record| record.matches(&self.selector))
            .peekable();
        if matching.peek().is_some() && matching.all(|record| record.is(&NAMESPACE)) {
            warnings.push(
                "only Namespaces have these labels; --namespace-selector chooses what is in them".to_owned(),
            );
        }
        let judgements = analysis.judgements.iter().take_while(|_| !self.owners.is_empty());
        let groups: BTreeSet<_> = judgements.map(|judgement| analysis.group_of(judgement)).collect();
        for wanted in self.owners.iter().filter(|wanted| !groups.contains(wanted.as_str())) {
            warnings.push(format!("no finding belongs to {wanted}{}", did_you_mean(wanted, &groups)));
        }
        warnings
    }
}

/// The end of a sentence that names the nearest of `known`, or nothing if none is near.
pub fn did_you_mean<T: AsRef<str>>(wanted: &str, known: impl IntoIterator<Item = T>) -> String {
    let scored =
        known.into_iter().map(|name| (strsim::normalized_damerau_levenshtein(wanted, name.as_ref()), name));
    let nearest =
        scored.filter(|(likeness, _)| (0.4..1.0).contains(likeness)).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, name)| format!("; did you mean {}?", name.as_ref())).unwrap_or_default()
}
