//! What deserves a look, though it is no finding.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::{Analysis, Scope};
use crate::installations::{Installation, State};
use crate::model::kinds::CRD;
use crate::model::record::workload::Workload;

impl Analysis<'_> {
    /// Operators that are installed twice, scaled to zero, or run without their deploy tool. Each is a sentence.
    pub fn remarks(&self, scope: &Scope) -> Vec<String> {
        let all = &self.installations;
        let is_in_scope = |one: &&Installation| {
            one.namespaces().iter().any(|namespace| scope.covers_namespace(namespace))
                && (scope.owners.is_empty() || scope.owners.contains(&one.name))
        };
        // Two copies of an application are nothing odd, and nor is one that is stopped. An operator controls a CRD.
        let crds = self.inventory().of_kind(&CRD).iter();
        let operators: BTreeSet<_> = crds.flat_map(|crd| all.controllers_of(crd)).collect();
        let (mut by_image, mut remarks) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (id, one) in
            all.ids().map(|id| (id, all.get(id))).filter(|(_, one)| one.is_living() && is_in_scope(one))
        {
            if operators.contains(&id) {
                let image = one.main_part().and_then(|part| part.record.workload()).map(Workload::repository);
                by_image.entry(image.unwrap_or_default()).or_default().push(one.name.as_str());
                remarks
                    .extend((one.state == State::Stopped).then(|| format!("{} is scaled to zero", one.name)));
            }
            if let Some(release) = one.release.as_ref().filter(|_| one.has_lost_its_release()) {
                remarks.push(format!(
                    "{} runs, and its deploy tool ({}) has no record of it here",
                    one.name,
                    release.tool.name()
                ));
            }
        }
        remarks.sort();
        let twice = by_image.into_iter().filter(|(image, names)| !image.is_empty() && names.len() > 1);
        twice
            .map(|(_, names)| format!("{} are installs of one operator", names.join(" and ")))
            .chain(remarks)
            .collect()
    }
}
