//! The marks of `leftovers` itself.

use super::convention::{Convention, Mark, OwnerLookup};
use super::profile::Profile;

/// On an object or its Namespace, whatever the value.
pub const KEEP: &str = "leftovers/keep";
/// On the Secrets that hold our own backups, with the backup's ID.
pub const BACKUP_LABEL: &str = "leftovers/backup";
/// Set by `leftovers-leader` on Endpoints that their installer owns.
pub(crate) const DECLARED: &str = "leftovers/declared";

pub(super) const PROFILE: Profile = Profile { conventions, ..Profile::EMPTY };

fn conventions() -> Vec<Convention> {
    let owner = Mark::annotation("leftovers/owner", &["{kind}/{namespace}/{name}"]);
    vec![Convention::new("leftovers", "", OwnerLookup::Named, [owner]).like_an_owner_reference()]
}
