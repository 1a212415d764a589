//! Earlier names of public items.
#![expect(non_upper_case_globals, reason = "they were variants of an enum")]

use jiff::Timestamp;

use crate::analysis::Analysis;
use crate::analysis::rules::Rule;
use crate::model::kinds::GroupKind;
use crate::plan::held_lock::{HeldLock, ReleaseAction};
use crate::plan::unattended::{CleanupScheduler, NextStep};

#[deprecated = "renamed to `CleanupScheduler`"]
pub type Ledger = CleanupScheduler;
#[deprecated = "renamed to `NextStep`"]
pub type Duty = NextStep;
#[deprecated = "renamed to `HeldLock`"]
pub type Tenure = HeldLock;
#[deprecated = "renamed to `ReleaseAction`"]
pub type Withdrawal = ReleaseAction;

#[deprecated = "parse the rule's name"]
impl Rule {
    pub const StaleLock: Self = Self("stale-lock");
    pub const SupersededConfig: Self = Self("superseded-config");
    pub const MissingOwner: Self = Self("missing-owner");
    pub const DeadBackend: Self = Self("dead-backend");
    pub const DanglingBinding: Self = Self("dangling-binding");
    pub const OrphanedEndpoints: Self = Self("orphaned-endpoints");
    pub const Stranded: Self = Self("stranded");
    pub const StuckFinalizer: Self = Self("stuck-finalizer");
    pub const OrphanedVolume: Self = Self("orphaned-volume");
    pub const AbandonedCrd: Self = Self("abandoned-crd");
    pub const Expired: Self = Self("expired");
    pub const Unused: Self = Self("unused");
}

impl Analysis<'_> {
    #[deprecated = "renamed to `next_recheck_time`"]
    pub fn next_coming_of_age(&self) -> Option<Timestamp> {
        self.next_recheck_time()
    }
}

impl GroupKind {
    #[deprecated = "renamed to `deletion_priority`"]
    pub fn power_to_block(&self) -> u8 {
        self.deletion_priority()
    }
}

impl HeldLock {
    #[deprecated = "renamed to `release_action`"]
    pub fn withdrawal(&self) -> ReleaseAction {
        self.release_action()
    }
}
