//! The installation that a person means by a name.

use crate::analysis::Analysis;
use crate::graph::owners::table::HELM;
use crate::installations::Installation;

/// An error lists this many names.
const NEAREST: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum NoInstallation {
    #[error("no {what} is named {name}{}", if nearest.is_empty() { String::new() } else { format!("; the nearest: {}", nearest.join(", ")) })]
    Unknown { what: &'static str, name: String, nearest: Vec<String> },
    #[error("{name} could be any of {}; name one of them, or pass -n", .candidates.join(", "))]
    Ambiguous { name: String, candidates: Vec<String> },
}

impl Analysis<'_> {
    /// The exact name of what is called `NAME` or `NAMESPACE/NAME`, and is in `namespace` if one is given.
    pub fn find_installation(&self, name: &str, namespace: Option<&str>) -> Result<String, NoInstallation> {
        let by_name = self.only_installation("installation", name, namespace, |installation| {
            let bare = installation.name.rsplit('/').next().unwrap_or_default();
            let qualified = installation.home().map(|home| format!("{home}/{bare}"));
            [installation.name.clone(), bare.to_owned()].into_iter().chain(qualified).collect()
        });
        // A removed one also answers to the names that `--owner` takes for it.
        let aliases =
            |installation: &Installation| self.groups.aliases_of(&installation.name).cloned().collect();
        by_name.or_else(|error| match error {
            NoInstallation::Unknown { .. } => {
                self.only_installation("installation", name, namespace, aliases).or(Err(error))
            }
            NoInstallation::Ambiguous { .. } => Err(error),
        })
    }

    /// Likewise, by the name of its Helm release.
    pub fn find_helm_release(&self, name: &str, namespace: Option<&str>) -> Result<String, NoInstallation> {
        self.only_installation("Helm release", name, namespace, |installation| {
            installation
                .release
                .iter()
                .filter(|release| release.method == HELM)
                .map(|release| release.name.clone())
                .collect()
        })
    }

    fn only_installation(
        &self,
        what: &'static str,
        name: &str,
        namespace: Option<&str>,
        spellings: impl Fn(&Installation) -> Vec<String>,
    ) -> Result<String, NoInstallation> {
        let all = || self.installations.ids().map(|id| self.installations.get(id));
        let is_there = |installation: &&Installation| {
            namespace.is_none_or(|wanted| {
                installation.home() == Some(wanted) || installation.namespaces().contains(wanted)
            })
        };
        let answers =
            |installation: &&Installation| spellings(installation).iter().any(|spelling| spelling == name);
        let mut candidates: Vec<_> =
            all().filter(answers).filter(is_there).map(|found| found.name.clone()).collect();
        candidates.sort();
        match &candidates[..] {
            [only] => Ok(only.clone()),
            [] => {
                let likeness = |known: &String| {
                    strsim::normalized_damerau_levenshtein(name, known)
                        + f64::from(u8::from(known.contains(name)))
                };
                let scored = all().filter_map(|other| {
                    Some((spellings(other).iter().map(likeness).max_by(f64::total_cmp)?, other))
                });
                let mut scored: Vec<_> = scored.collect();
                scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.name.cmp(&b.1.name)));
                let describe = |(_, other): &(f64, &Installation)| match (other.home(), namespace) {
                    (Some(home), Some(_)) if !other.name.contains('/') => {
                        format!("{} (in {home})", other.name)
                    }
                    _ => other.name.clone(),
                };
                let name =
                    namespace.map_or_else(|| name.to_owned(), |namespace| format!("{name} in {namespace}"));
                Err(NoInstallation::Unknown {
                    what,
                    name,
                    nearest: scored.iter().take(NEAREST).map(describe).collect(),
                })
            }
            _ if candidates.iter().any(|exact| exact == name) => Ok(name.to_owned()),
            _ => Err(NoInstallation::Ambiguous { name: name.to_owned(), candidates }),
        }
    }
}
