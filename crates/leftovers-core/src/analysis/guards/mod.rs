//! What overrules the rules: exemptions, which allow no finding, and downgrades, which allow no certainty.
//! A baseline leaves the verdicts as they are, and only sets findings aside.

pub(crate) mod baseline;
mod downgrades;
pub(crate) mod exclusions;
pub(crate) mod exemptions;
mod unsafe_to_delete;

use jiff::SignedDuration;

use crate::graph::{Graph, User, Via};
use crate::installations::Installations;
use crate::inventory::Inventory;
use crate::model::Record;
use crate::tools::own::KEEP;
use exclusions::Exclusions;
use exemptions::{Exemption, inherent_exemption};

/// The guards, with the options that the user has set for them.
#[derive(Clone, Copy)]
pub(crate) struct Guards<'g, 'a> {
    pub(crate) graph: &'g Graph<'a>,
    pub(crate) installations: &'g Installations<'a>,
    pub(crate) exclusions: &'g Exclusions,
    pub(crate) min_age: SignedDuration,
    /// How many old revisions of a workload count as users; `None` counts all.
    pub(crate) keep_revisions: Option<usize>,
}

impl Guards<'_, '_> {
    pub(crate) fn exemption(&self, record: &Record) -> Option<Exemption> {
        self.user_protection(record).or_else(|| inherent_exemption(self.graph, record))
    }

    /// The exemption that forbids deleting an object. That Kubernetes is already removing it does not.
    pub(crate) fn protection(&self, record: &Record) -> Option<Exemption> {
        self.exemption(record).filter(|found| *found != Exemption::BeingRemoved)
    }

    pub(crate) fn user_protection(&self, record: &Record) -> Option<Exemption> {
        user_protection(self.graph.inventory, self.exclusions, record)
    }

    /// Whether `user` still needs the object `used`. Rollback history that is older than the user wants kept does not, and nor
    /// does the aggregator of a role that grants only on dead APIs.
    pub(crate) fn counts(&self, user: User, used: &Record) -> bool {
        let is_idle_aggregator = user.via == Via::Aggregation
            && self.installations.grants_only_on_dead_apis(self.graph, used, |_| false);
        !is_idle_aggregator
            && user.revisions_back.zip(self.keep_revisions).is_none_or(|(back, kept)| back <= kept)
    }
}

/// The administrator's request to leave an object alone: `leftovers/keep` on it or its Namespace, or an exclusion.
pub(super) fn user_protection(
    inventory: &Inventory,
    exclusions: &Exclusions,
    record: &Record,
) -> Option<Exemption> {
    let mut markable = inventory.namespace(&record.key.namespace).into_iter().chain([record]);
    if markable.any(|marked| marked.mark(KEEP).is_some()) {
        Some(Exemption::Kept)
    } else {
        exclusions.cover(record).then_some(Exemption::Excluded)
    }
}
