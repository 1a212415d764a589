//! A whole small cluster as one value: its kinds, its objects and its clock.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Access, Catalog, Inventory};
use crate::kinds::Resource;
use crate::record::Record;

/// What `--demo` runs on. Unlike a dump, it knows which kinds do not exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    pub now: Timestamp,
    pub resources: Vec<Resource>,
    pub objects: Vec<Value>,
}

impl Recording {
    pub fn inventory(&self) -> Inventory {
        let mut catalog = Catalog::discovered(Vec::new());
        for resource in &self.resources {
            catalog.insert(resource.clone(), Access::Read);
        }
        Inventory::new(self.now, catalog, self.objects.iter().map(Record::of).collect())
    }
}
