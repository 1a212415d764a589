//! The payload of Helm's record of a release: JSON, gzipped, in base64.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::model::kinds::{GroupKind, SECRET};
use crate::model::{Json, ObjectKey};

pub(crate) const FAILED: &str = "failed";
pub(crate) const UNINSTALLED: &str = "uninstalled";
pub(crate) const UNINSTALLING: &str = "uninstalling";

/// What `helm history` shows for a release that `clean` has failed.
const DESCRIPTION: &str = "Marked as failed by leftovers";

/// A record holds at most 1 MiB, and manifests do not compress a hundredfold.
const LARGEST_PAYLOAD: u64 = 100 << 20;

/// Whether Helm takes a release with this status to be in the hands of another client.
pub(crate) fn is_under_way(status: &str) -> bool {
    status.starts_with("pending-") || status == UNINSTALLING
}

/// A decoded release. It holds the chart's values, so it has no `Debug`. Every field but `info` keeps its exact text.
pub(crate) struct Payload {
    info: Value,
    rest: BTreeMap<String, Box<RawValue>>,
    /// The API encodes a Secret's data once more.
    layers: usize,
}

impl Payload {
    pub(crate) fn of(record: &Value) -> Option<Self> {
        Self::stored_in(record, &ObjectKey::of(record).kind)
    }

    /// For an item of a list, which does not give its kind.
    pub(super) fn stored_in(record: &Value, kind: &GroupKind) -> Option<Self> {
        let layers = if *kind == SECRET { 2 } else { 1 };
        let encoded = record["data"]["release"].text().as_bytes().to_vec();
        let zipped = (0..layers).try_fold(encoded, |bytes, _| BASE64_STANDARD.decode(bytes).ok())?;
        let mut json = Vec::new();
        GzDecoder::new(&zipped[..]).take(LARGEST_PAYLOAD).read_to_end(&mut json).ok()?;
        let mut rest: BTreeMap<String, Box<RawValue>> = serde_json::from_slice(&json).ok()?;
        let info = serde_json::from_str(rest.remove("info")?.get()).ok().filter(Value::is_object)?;
        Some(Self { info, rest, layers })
    }

    pub(crate) fn status(&self) -> &str {
        self.info["status"].text()
    }

    pub(crate) fn is_failed_by_us(&self) -> bool {
        self.status() == FAILED && self.info["description"].text().starts_with(DESCRIPTION)
    }

    pub(crate) fn manifest(&self) -> Option<String> {
        self.rest.get("manifest").map_or(Some(String::new()), |text| serde_json::from_str(text.get()).ok())
    }

    /// The record's `data.release`, for the same release with another manifest.
    pub(crate) fn with_manifest(mut self, manifest: &str) -> Option<String> {
        self.rest.insert("manifest".to_owned(), to_raw_value(manifest).ok()?);
        self.encode()
    }

    /// The record's `data.release`, for the same release as a failed one.
    pub(crate) fn into_failed(mut self) -> Option<String> {
        self.info["description"] = format!("{DESCRIPTION}; it was {}", self.status()).into();
        self.info["status"] = FAILED.into();
        self.encode()
    }

    fn encode(mut self) -> Option<String> {
        self.rest.insert("info".to_owned(), to_raw_value(&self.info).ok()?);
        let (json, mut zipped) = (serde_json::to_vec(&self.rest).ok()?, Vec::new());
        GzEncoder::new(&json[..], Compression::best()).read_to_end(&mut zipped).ok()?;
        let encoded = BASE64_STANDARD.encode(zipped);
        Some(if self.layers > 1 { BASE64_STANDARD.encode(encoded) } else { encoded })
    }
}
