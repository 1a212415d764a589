//! Format 1 of a backup: one YAML `List`, which `kubectl apply` accepts. See `docs/backups.md`.

use std::path::Path;

use jiff::Timestamp;
use leftovers_core::ObjectKey;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Backup, BackupError, SavedObject, take_server_fields};
use crate::connection::Identity;
use crate::documents;

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    api_version: String,
    kind: String,
    backup: Header,
    items: Vec<Value>,
    /// One for each item.
    originals: Vec<Original>,
    /// Last, so that a file which was cut short lacks it.
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    id: String,
    created: Timestamp,
    cluster: Identity,
}

/// What an item lacks so that it can be applied.
#[derive(Serialize, Deserialize)]
struct Original {
    object: ObjectKey,
    resource: String,
    metadata: Map<String, Value>,
}

pub(super) fn encode(backup: &Backup) -> Result<String, serde_saphyr::SerializeError> {
    let split = |saved: &SavedObject| {
        let mut item = saved.body.clone();
        let metadata = take_server_fields(&mut item);
        (item, Original { object: saved.key(), resource: saved.plural.clone(), metadata })
    };
    let (items, originals) = backup.objects.iter().map(split).unzip();
    let Backup { id, created, cluster, .. } = backup.clone();
    let file = File {
        api_version: "v1".to_owned(),
        kind: "List".to_owned(),
        backup: Header { format: FORMAT, id, created, cluster },
        items,
        originals,
        count: backup.objects.len(),
    };
    let yaml = serde_saphyr::to_string(&file)?;
    Ok(format!(
        "# Objects that leftovers removed. To put them back: kubectl leftovers restore {}\n{yaml}",
        backup.id
    ))
}

/// `path` is only for error messages.
pub(super) fn decode(text: &str, path: &Path) -> Result<Backup, BackupError> {
    let damaged = |why: &str| BackupError::Damaged { path: path.to_owned(), why: why.to_owned() };
    let document: Value = documents::parse_one(text).map_err(|error| damaged(&error.to_string()))?;
    match document["backup"]["format"].as_u64() {
        Some(FORMAT) => {}
        Some(format) if format > FORMAT => return Err(BackupError::TooNew { path: path.to_owned(), format }),
        _ => return Err(damaged("it has no backup.format")),
    }
    // The error is dropped because it could quote a value.
    let file = File::deserialize(document).map_err(|_| damaged("a part is missing; was it cut short?"))?;
    if [file.items.len(), file.originals.len()] != [file.count; 2] {
        return Err(damaged("its items, originals and count disagree"));
    }
    let join = |(mut body, original): (Value, Original)| {
        let is_its_own = ObjectKey::of(&body) == original.object;
        let metadata = body.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| is_its_own);
        metadata.ok_or_else(|| damaged(&format!("it lacks {}", original.object)))?.extend(original.metadata);
        Ok(SavedObject { plural: original.resource, body })
    };
    let Header { id, created, cluster, .. } = file.backup;
    let objects = file.items.into_iter().zip(file.originals).map(join).collect::<Result<_, _>>()?;
    Ok(Backup { id, created, cluster, objects })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn backup_of(data: &Value) -> Backup {
        let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": data,
            "metadata": {"name": "a", "namespace": "b", "uid": "1", "resourceVersion": "2"}});
        let cluster = Identity { server: "https://127.0.0.1".to_owned(), uid: None };
        Backup::new(cluster, vec![SavedObject { plural: "configmaps".to_owned(), body }])
    }

    const AWKWARD: &str = "( |\n|\r|\t|#|:|-|---|'|\"|\\\\|~|<<|null|on|0x1|1e3|0|7|\\.|_|é|\u{85}|\u{2028}|\u{feff}|\u{1b}|\
                           a line of prose that is long enough to be folded by an eager writer, ){0,6}";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_as_it_was(key in AWKWARD, text in AWKWARD) {
            let backup = backup_of(&json!({key: text, "nested": [[text], {"in": text}, 1.5, 7, null, {}]}));
            let decoded = decode(&encode(&backup).unwrap(), Path::new("")).unwrap();
            prop_assert_eq!(&decoded.objects[0].body, &backup.objects[0].body);
        }
    }

    #[test]
    fn a_file_cut_short_anywhere_is_refused() {
        let text = encode(&backup_of(&json!({"level": "debug"}))).unwrap();
        for end in 0..text.trim_end().len() {
            assert!(decode(&text[..end], Path::new("")).is_err(), "accepted {end} bytes");
        }
    }

    #[test]
    fn a_later_format_is_named_as_such() {
        let text = encode(&backup_of(&json!({}))).unwrap().replace("format: 1", "format: 2");
        assert!(matches!(decode(&text, Path::new("")), Err(BackupError::TooNew { format: 2, .. })));
    }
}
