//! Applying a patch to an object, and undoing it.

use serde_json::{Value, json};

use crate::model::{Json, Patch};
use crate::tools::helm::{self, Payload};

const STATUS_LABEL: &str = "/metadata/labels/status";
const PAYLOAD: &str = "/data/release";

impl Patch {
    /// The list that the patch shortens, and what names an entry within it.
    fn list(&self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::RemoveFinalizer(_) => Some(("/metadata/finalizers", "")),
            Self::RemoveWebhook(_) => Some(("/webhooks", "/name")),
            Self::RemoveTaint(_) => Some(("/spec/taints", "/key")),
            Self::RemoveCondition(_) => Some(("/status/conditions", "/type")),
            Self::Migrate(_) => Some(("/status/storedVersions", "")),
            Self::FailRelease(_) | Self::TrimRelease { .. } => None,
        }
    }

    /// The merge patch that gives another version of an object these fields of `object`, and no others.
    pub fn fields_of(&self, object: &Value) -> Value {
        let mut fields = json!({});
        let pointers = self.list().map_or_else(|| vec![STATUS_LABEL, PAYLOAD], |(list, _)| vec![list]);
        for pointer in pointers {
            // The server drops an empty list.
            let value = Some(at(object, pointer)).filter(|value| **value != json!([]));
            set(&mut fields, pointer, value.cloned().unwrap_or_default());
        }
        fields
    }

    /// The object as it is to be, or why it must be left alone.
    pub fn apply(&self, object: &Value) -> Result<Value, String> {
        let mut patched = object.clone();
        if let Some((list, name)) = self.list() {
            let staying = at(object, list).items().iter().filter(|entry| !self.takes(at(entry, name)));
            set(&mut patched, list, staying.cloned().collect());
            return Ok(patched);
        }
        let undecodable = || "its release cannot be decoded, so it is left alone".to_owned();
        let payload = Payload::of(object).ok_or_else(undecodable)?;
        if let Self::TrimRelease { retired, served } = self {
            let manifest = helm::trimmed(&payload.manifest().ok_or_else(undecodable)?, retired, served)
                .ok_or("its manifest has an entry that cannot be rewritten safely, so it is left alone")?;
            set(&mut patched, PAYLOAD, payload.with_manifest(&manifest).ok_or_else(undecodable)?.into());
            return Ok(patched);
        }
        if !helm::is_under_way(payload.status()) && payload.status() != helm::FAILED {
            return Err("its label and its release disagree on its status, so it is left alone".to_owned());
        }
        set(&mut patched, PAYLOAD, payload.into_failed().ok_or_else(undecodable)?.into());
        set(&mut patched, STATUS_LABEL, helm::FAILED.into());
        Ok(patched)
    }

    /// `existing`, with what was taken out of `original` put back. What else has changed since stays.
    pub(crate) fn revert(&self, original: &Value, existing: &Value) -> Result<Value, String> {
        let mut reverted = existing.clone();
        if let Some((list, name)) = self.list() {
            let present = at(existing, list).items();
            let is_missing = |entry: &Value| {
                self.takes(at(entry, name)) && present.iter().all(|other| at(other, name) != at(entry, name))
            };
            let mut entries = present.to_vec();
            for (index, entry) in at(original, list).items().iter().enumerate() {
                if is_missing(entry) {
                    entries.insert(index.min(entries.len()), entry.clone());
                }
            }
            set(&mut reverted, list, entries.into());
        } else if self.fields_of(existing) != self.fields_of(original) {
            if !self.is_last_write_to_release(original, existing) {
                return Err("Helm has written to it since".to_owned());
            }
            for pointer in [STATUS_LABEL, PAYLOAD] {
                set(&mut reverted, pointer, at(original, pointer).clone());
            }
        }
        Ok(reverted)
    }

    fn is_last_write_to_release(&self, original: &Value, existing: &Value) -> bool {
        let (status, now) = (at(existing, STATUS_LABEL), Payload::of(existing));
        if matches!(self, Self::FailRelease(_)) {
            return status == helm::FAILED && now.is_some_and(|payload| payload.is_failed_by_us());
        }
        let trimmed = self.apply(original).ok().and_then(|patched| Payload::of(&patched)?.manifest());
        status == helm::DEPLOYED && trimmed.is_some() && now.and_then(|payload| payload.manifest()) == trimmed
    }

    fn takes(&self, name: &Value) -> bool {
        self.removes().iter().any(|removed| name == removed)
    }
}

fn at<'v>(object: &'v Value, pointer: &str) -> &'v Value {
    object.pointer(pointer).unwrap_or(&Value::Null)
}

/// Whatever is in the way and is no object is replaced.
fn set(object: &mut Value, pointer: &str, value: Value) {
    let place = pointer.split('/').skip(1).fold(object, |parent, field| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[field]
    });
    *place = value;
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;
    use flate2::read::{GzDecoder, GzEncoder};

    use super::*;

    fn node(taints: &[&str]) -> Value {
        json!({"spec": {"taints": taints.iter().map(|key| json!({"key": key})).collect::<Value>()}})
    }

    fn record(payload: &str) -> Value {
        let mut zipped = Vec::new();
        GzEncoder::new(payload.as_bytes(), flate2::Compression::fast()).read_to_end(&mut zipped).unwrap();
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"labels": {"status": "pending-upgrade"}},
            "data": {"release": BASE64_STANDARD.encode(zipped)}})
    }

    fn fail(record: &Value) -> Result<Value, String> {
        Patch::FailRelease("pending-upgrade".to_owned()).apply(record)
    }

    #[test]
    fn an_entry_returns_to_its_place_and_later_changes_stay() {
        let patch = Patch::RemoveTaint(vec!["b".to_owned()]);
        let original = node(&["a", "b", "c"]);
        assert_eq!(patch.apply(&original).unwrap(), node(&["a", "c"]));
        assert_eq!(patch.revert(&original, &node(&["a", "d"])).unwrap(), node(&["a", "b", "d"]));
        assert_eq!(patch.revert(&original, &original).unwrap(), original);
    }

    #[test]
    fn failing_a_release_changes_nothing_but_its_status() {
        let values = r#""config":{"z":0.10000000000000000555,"a":18446744073709551617}"#;
        let failed =
            fail(&record(&format!(r#"{{"info":{{"status":"pending-upgrade"}},{values}}}"#))).unwrap();
        let (zipped, mut text) =
            (BASE64_STANDARD.decode(failed["data"]["release"].text()).unwrap(), String::new());
        GzDecoder::new(&zipped[..]).read_to_string(&mut text).unwrap();
        assert!(text.contains(values) && text.contains(r#""status":"failed""#), "{text}");
        assert_eq!(failed["metadata"]["labels"]["status"], "failed");
    }

    #[test]
    fn a_release_that_is_unreadable_or_deployed_is_left_alone() {
        for payload in ["", "[]", r#"{"info":7}"#, r#"{"info":{"status":"deployed"}}"#] {
            assert!(fail(&record(payload)).unwrap_err().contains("left alone"), "{payload}");
        }
    }

    #[test]
    fn a_release_that_helm_has_rewritten_is_not_reverted() {
        let original = record(r#"{"info":{"status":"pending-upgrade"}}"#);
        let patch = Patch::FailRelease("pending-upgrade".to_owned());
        assert_eq!(patch.revert(&original, &fail(&original).unwrap()).unwrap(), original);
        assert!(patch.revert(&original, &record(r#"{"info":{"status":"superseded"}}"#)).is_err());
    }
}
