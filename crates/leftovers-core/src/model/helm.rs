//! The payload of Helm's record of a release: JSON, gzipped, in base64.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::json::Json;
use super::key::ObjectKey;
use super::kinds::SECRET;

pub(crate) const FAILED: &str = "failed";
pub(crate) const UNINSTALLED: &str = "uninstalled";
pub(crate) const UNINSTALLING: &str = "uninstalling";

/// `helm history` shows it.
const DESCRIPTION: &str = "Marked as failed by leftovers";

/// A record holds at most 1 MiB, and manifests do not compress a hundredfold.
const LARGEST_PAYLOAD: u64 = 100 << 20;

/// Whether Helm takes a release with this status to be in the hands of another client.
pub(crate) fn is_under_way(status: &str) -> bool {
    status.starts_with("pending-") || status == UNINSTALLING
}

/// It holds the chart's values, so it has no `Debug`. All but `info` stays the text that it was.
pub(super) struct Payload {
    info: Value,
    rest: BTreeMap<String, Box<RawValue>>,
    /// The API encodes a Secret's data once more.
    layers: usize,
}

impl Payload {
    pub(super) fn of(record: &Value) -> Option<Self> {
        let layers = if ObjectKey::of(record).kind == SECRET { 2 } else { 1 };
        let encoded = record["data"]["release"].text().as_bytes().to_vec();
        let zipped = (0..layers).try_fold(encoded, |bytes, _| BASE64_STANDARD.decode(bytes).ok())?;
        let mut json = Vec::new();
        GzDecoder::new(&zipped[..]).take(LARGEST_PAYLOAD).read_to_end(&mut json).ok()?;
        let mut rest: BTreeMap<String, Box<RawValue>> = serde_json::from_slice(&json).ok()?;
        let info = serde_json::from_str(rest.remove("info")?.get()).ok().filter(Value::is_object)?;
        Some(Self { info, rest, layers })
    }

    pub(super) fn status(&self) -> &str {
        self.info["status"].text()
    }

    pub(super) fn is_failed_by_us(&self) -> bool {
        self.status() == FAILED && self.info["description"].text().starts_with(DESCRIPTION)
    }

    /// The record's `data.release`, for the same release as a failed one.
    pub(super) fn into_failed(mut self) -> Option<String> {
        self.info["description"] = format!("{DESCRIPTION}; it was {}", self.status()).into();
        self.info["status"] = FAILED.into();
        self.rest.insert("info".to_owned(), to_raw_value(&self.info).ok()?);
        let (json, mut zipped) = (serde_json::to_vec(&self.rest).ok()?, Vec::new());
        GzEncoder::new(&json[..], Compression::best()).read_to_end(&mut zipped).ok()?;
        let encoded = BASE64_STANDARD.encode(zipped);
        Some(if self.layers > 1 { BASE64_STANDARD.encode(encoded) } else { encoded })
    }
}
