//! The only code that writes to a cluster.
//!
//! Each step returns the one value that the next accepts, so none can be left out:
//! a plan, a second reading ([`Confirmed`]), a backup on disk ([`Saved`]), and then the [`Outcome`]s.

mod confirm;
mod preflight;
mod recreate;
mod remove;
mod restore;
mod save;

use leftovers_core::{Catalog, ObjectKey, ObjectRef};

use crate::api::{ApiError, Collection};
pub use confirm::Confirmed;
pub use save::Saved;

/// What became of one object.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub object: ObjectKey,
    pub status: Status,
    /// Why, or what to know about it.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Removed,
    Restored,
    /// It was as wanted already.
    Unchanged,
    /// A safeguard held it back.
    Skipped,
    /// The server accepted the deletion, but the object is still there.
    Terminating,
    Failed,
}

impl Status {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Removed | Self::Restored | Self::Unchanged)
    }
}

impl Outcome {
    fn new(object: ObjectKey, status: Status, note: impl Into<String>) -> Self {
        Self { object, status, notes: vec![note.into()] }
    }
}

fn collection_of(catalog: &Catalog, object: &ObjectRef) -> Result<(Collection, String), ApiError> {
    let resource =
        catalog.resource(&object.key().kind).ok_or(ApiError::Unexpected("of a kind that it serves"))?;
    Ok((Collection::new(&object.api_version, &resource.plural, &object.namespace), resource.plural.clone()))
}
