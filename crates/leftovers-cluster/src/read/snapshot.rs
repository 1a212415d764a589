//! A reading in a form that can be stored. The objects wait in a temporary file, so that they are never all in memory.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use leftovers_core::analysis::Settings;
use leftovers_core::formats::Snapshot;
use leftovers_core::inventory::Inventory;
use leftovers_core::model::Record;
use leftovers_core::model::kinds::Resource;
use serde::ser::{Error, Serialize, SerializeSeq, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use tempfile::SpooledTempFile;

use super::collect::Progress;
use super::list::Detail;
use super::wanted::Completion;
use crate::client::{ApiError, Cluster};

/// A small cluster needs no temporary file.
const MOST_BYTES_IN_MEMORY: usize = 4 << 20;

/// A snapshot's objects. Serializing them fails if one could not be put aside.
pub struct SpooledObjects {
    /// It also holds the objects of pages that were asked for again.
    file: Mutex<SpooledTempFile>,
    places: Vec<io::Result<Range<u64>>>,
}

impl SpooledObjects {
    fn append(&self, object: &Value) -> io::Result<Range<u64>> {
        let (text, mut file) =
            (serde_json::to_vec(object)?, self.file.lock().unwrap_or_else(PoisonError::into_inner));
        let start = file.stream_position()?;
        file.write_all(&text)?;
        Ok(start..start + text.len() as u64)
    }

    fn read(&self, place: &Range<u64>) -> io::Result<Box<RawValue>> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(place.start))?;
        Ok(RawValue::from_string(io::read_to_string((&mut *file).take(place.end - place.start))?)?)
    }
}

impl Serialize for SpooledObjects {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let failed = |error: &io::Error| {
            S::Error::custom(format!("cannot use a temporary file (see TMPDIR): {error}"))
        };
        let mut list = serializer.serialize_seq(Some(self.places.len()))?;
        for place in &self.places {
            list.serialize_element(
                &self.read(place.as_ref().map_err(failed)?).map_err(|error| failed(&error))?,
            )?;
        }
        list.end()
    }
}

impl Cluster {
    /// A reading in a form that can be stored, and the inventory that it gives.
    pub async fn spooled_snapshot(
        &self,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<(Snapshot<SpooledObjects>, Inventory), ApiError> {
        let file = Mutex::new(tempfile::spooled_tempfile(MOST_BYTES_IN_MEMORY));
        let (mut objects, redact) =
            (SpooledObjects { file, places: Vec::new() }, Snapshot::redactor(settings));
        let redacted = Mutex::new(BTreeSet::new());
        let reduce = |kind: &_, version: &str, mut object, previous: Option<&(Record, _)>| {
            let record =
                Record::for_rules(kind, version, &object, settings, previous.map(|(record, _)| record));
            if redact(kind, version, &mut object) {
                redacted.lock().unwrap_or_else(PoisonError::into_inner).insert(record.uid.clone());
            }
            (record, objects.append(&object))
        };
        let list = async |resource: &Resource| self.list_kind(resource, Detail::Whole, reduce).await;
        let (now, catalog, listed) = self.list_all(settings, list, progress).await?;
        let records;
        (records, objects.places) = listed.into_iter().unzip();

        let mut inventory = Inventory::new(now, catalog, records).of_cluster(self.endpoint.clone());
        self.complete(&mut inventory, settings, Completion::of_everything(), |_| ()).await;
        let redacted = redacted.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok((Snapshot::new(&inventory, objects, &redacted), inventory))
    }

    /// Likewise, with every object in memory.
    pub async fn snapshot(
        &self,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<(Snapshot, Inventory), ApiError> {
        let (spooled, inventory) = self.spooled_snapshot(settings, progress).await?;
        let snapshot = serde_json::to_vec(&spooled).and_then(|text| serde_json::from_slice(&text));
        Ok((snapshot.map_err(|_| ApiError::Unexpected("an object that can be stored"))?, inventory))
    }
}
