//! The Helm releases that a plan would leave with a kind that is no longer served.

use std::collections::HashSet;

use super::action::Action;
use super::steps::Plan;
use crate::inventory::Inventory;
use crate::model::kinds::CRD;
use crate::upgrades::retired::releases_broken_by;

impl Plan {
    /// A warning for each release that stays, and lists an instance of a CRD that goes.
    pub fn broken_releases(&self, inventory: &Inventory) -> Vec<String> {
        let going =
            || self.removals().flat_map(Action::objects).filter_map(|object| inventory.by_uid(&object.uid));
        let (uids, mut warnings) = (going().map(|record| &record.uid).collect::<HashSet<_>>(), Vec::new());
        for crd in going().filter(|record| record.is(&CRD)) {
            for release in
                releases_broken_by(inventory, crd).filter(|release| !uids.contains(&release.record.uid))
            {
                let (namespace, name) = release.id();
                warnings.push(format!(
                    "the Helm release {namespace}/{name} lists an instance of {}; Helm can then neither upgrade nor uninstall it \
                     until you run `clean --rule retired-version --include likely`",
                    crd.key
                ));
            }
        }
        warnings
    }
}
