//! Fetching one object whole.

use leftovers_core::inventory::Catalog;
use leftovers_core::model::ObjectRef;
use leftovers_core::plan::{Location, SavedObject};

use crate::client::{ApiError, Call, Cluster};

pub(super) fn locate(catalog: &Catalog, object: &ObjectRef) -> Result<Location, ApiError> {
    let key = object.key();
    let resource = catalog.resource(&key.kind).ok_or(ApiError::Unexpected("of a kind that it serves"))?;
    Ok(Location { key, api_version: object.api_version.to_string(), plural: resource.plural.clone() })
}

impl Cluster {
    pub(super) async fn fetch(&self, location: Location) -> Result<Option<SavedObject>, ApiError> {
        let found = self.find(Call::get(&location)).await?;
        Ok(found.map(|body| SavedObject::new(location.plural, body)))
    }
}
