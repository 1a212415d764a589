//! A backup as a file: one YAML `List`, which `kubectl apply` accepts. The manual describes its fields.

use jiff::Timestamp;
use leftovers_core::model::{ClusterIdentity, ObjectKey, Patch};
use leftovers_core::plan::{SavedObject, take_server_fields};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::contents::Backup;
use super::error::BackupError;
use crate::files;

/// The format that is written. Format 1 is the same without patches, and is still read.
const FORMAT: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    api_version: String,
    kind: String,
    backup: Header,
    items: Vec<Value>,
    /// One for each item.
    originals: Vec<Original>,
    /// Not among the items: applying one would point a living child at an owner that is gone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    moved: Vec<Moved>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    patched: Vec<Patched>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    remade: Vec<Remade>,
    /// Of all that a restore uses, so that an edit is noticed. A backup without it is taken to be unedited.
    #[serde(default)]
    sha256: Option<String>,
    /// Last, so that a file which was cut short lacks it.
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    id: String,
    created: Timestamp,
    cluster: ClusterIdentity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    uninstalls: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unattended: bool,
}

/// A child as it was before it was given other owners.
#[derive(Serialize, Deserialize)]
struct Moved {
    resource: String,
    to: Vec<String>,
    object: Value,
}

/// An object that stayed, as it was before its patch.
#[derive(Serialize, Deserialize)]
struct Patched {
    resource: String,
    patch: Patch,
    object: Value,
}

#[derive(Serialize, Deserialize)]
struct Remade {
    resource: String,
    object: Value,
}

/// What an item lacks so that it can be applied.
#[derive(Serialize, Deserialize)]
struct Original {
    object: ObjectKey,
    resource: String,
    metadata: Map<String, Value>,
    /// It was patched first, and may have stayed after all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    patch: Option<Patch>,
}

impl File {
    /// Of the values rather than the text, so that saving the file with other line ends is no edit.
    fn digest(&self) -> String {
        let mut content = serde_json::json!([self.items, self.originals, self.moved]);
        if !self.patched.is_empty() {
            content = serde_json::json!([content, self.patched]);
        }
        content.sort_all_objects();
        hex::encode(Sha256::digest(content.to_string()))
    }
}

pub(super) fn encode(backup: &Backup) -> Result<String, serde_saphyr::SerializeError> {
    let split = |saved: &SavedObject| {
        let mut item = saved.body.clone();
        let metadata = take_server_fields(&mut item);
        (
            item,
            Original {
                object: saved.key(),
                resource: saved.plural.clone(),
                metadata,
                patch: saved.patch.clone(),
            },
        )
    };
    let (items, originals) =
        backup.objects.iter().filter(|saved| saved.moved_to.is_none()).map(split).unzip();
    let moved = |saved: &SavedObject| {
        Some(Moved {
            to: saved.moved_to.clone().filter(|_| saved.patch.is_none())?,
            resource: saved.plural.clone(),
            object: saved.body.clone(),
        })
    };
    let patched = |saved: &SavedObject| {
        let patch = saved.moved_to.as_ref().and(saved.patch.clone())?;
        Some(Patched { resource: saved.plural.clone(), patch, object: saved.body.clone() })
    };
    let Backup { id, created, cluster, uninstalls, command, unattended, .. } = backup.clone();
    let mut file = File {
        api_version: "v1".to_owned(),
        kind: "List".to_owned(),
        backup: Header { format: FORMAT, id, created, cluster, uninstalls, command, unattended },
        items,
        originals,
        moved: backup.objects.iter().filter_map(moved).collect(),
        patched: backup.objects.iter().filter_map(patched).collect(),
        remade: backup
            .remade
            .iter()
            .map(|copy| Remade { resource: copy.plural.clone(), object: copy.body.clone() })
            .collect(),
        sha256: None,
        count: backup.objects.len(),
    };
    file.sha256 = Some(file.digest());
    let yaml = serde_saphyr::to_string(&file)?;
    Ok(format!(
        "# What one run of leftovers changed. To undo it: kubectl leftovers restore {}\n{yaml}",
        backup.id
    ))
}

/// `place` is only for error messages.
pub(super) fn decode(text: &str, place: &str) -> Result<Backup, BackupError> {
    let damaged = |why: &str| BackupError::Damaged { place: place.to_owned(), why: why.to_owned() };
    let document: Value = files::parse_one(text).map_err(|error| damaged(&error.to_string()))?;
    match document["backup"]["format"].as_u64() {
        Some(1..=FORMAT) => {}
        Some(format) if format > FORMAT => {
            return Err(BackupError::TooNew { place: place.to_owned(), format });
        }
        _ => return Err(damaged("it has no backup.format")),
    }
    // The error is dropped because it could quote a value.
    let file = File::deserialize(document).map_err(|_| damaged("a part is missing; was it cut short?"))?;
    if file.items.len() != file.originals.len()
        || file.items.len() + file.moved.len() + file.patched.len() != file.count
    {
        return Err(damaged("its items, originals and count disagree"));
    }
    let is_edited = file.sha256.as_ref().is_some_and(|written| *written != file.digest());
    let join = |(mut body, original): (Value, Original)| {
        let is_its_own = ObjectKey::of(&body) == original.object;
        let metadata = body.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| is_its_own);
        metadata.ok_or_else(|| damaged(&format!("it lacks {}", original.object)))?.extend(original.metadata);
        Ok(SavedObject { plural: original.resource, body, moved_to: None, patch: original.patch })
    };
    let Header { id, created, cluster, uninstalls, command, unattended, .. } = file.backup;
    let removed = file.items.into_iter().zip(file.originals).map(join);
    let moved = file.moved.into_iter().map(|child| {
        Ok(SavedObject { plural: child.resource, body: child.object, moved_to: Some(child.to), patch: None })
    });
    let patched = file
        .patched
        .into_iter()
        .map(|copy| Ok(SavedObject::new(copy.resource, copy.object).patched(copy.patch)));
    let objects = removed.chain(moved).chain(patched).collect::<Result<_, _>>()?;
    let remade = file.remade.into_iter().map(|copy| SavedObject::new(copy.resource, copy.object));
    Ok(Backup {
        id,
        created,
        cluster,
        uninstalls,
        command,
        unattended,
        is_edited,
        objects,
        remade: remade.collect(),
    })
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
        let cluster =
            ClusterIdentity { server: "https://127.0.0.1".to_owned(), ..ClusterIdentity::default() };
        Backup {
            objects: vec![SavedObject::new("configmaps".to_owned(), body)],
            ..Backup::new(cluster, None)
        }
    }

    const AWKWARD: &str = "( |\n|\r|\t|#|:|-|---|'|\"|\\\\|~|<<|null|on|0x1|1e3|0|7|\\.|_|é|\u{85}|\u{2028}|\u{feff}|\u{1b}|\
                           a line of prose that is long enough to be folded by an eager writer, ){0,6}";

    fn seed() -> u64 {
        std::env::var("LEFTOVERS_TEST_SEED").map_or(1, |seed| seed.parse().unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(seed()), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_as_it_was(key in AWKWARD, text in AWKWARD) {
            let backup = backup_of(&json!({key: text, "nested": [[text], {"in": text}, 1.5, 7, null, {}]}));
            let decoded = decode(&encode(&backup).unwrap(), "").unwrap();
            prop_assert!(!decoded.is_edited);
            prop_assert_eq!(&decoded.objects[0].body, &backup.objects[0].body);
        }
    }

    #[test]
    fn a_file_cut_short_anywhere_is_refused() {
        let text = encode(&backup_of(&json!({"level": "debug"}))).unwrap();
        for end in 0..text.trim_end().len() {
            assert!(decode(&text[..end], "").is_err(), "accepted {end} bytes");
        }
    }

    #[test]
    fn an_edit_is_noticed_but_other_line_ends_are_none() {
        let text = encode(&backup_of(&json!({"level": "debug", "lines": "a\nb\n"}))).unwrap();
        assert!(decode(&text.replace("debug", "info"), "").unwrap().is_edited);
        assert!(!decode(&text.replace('\n', "\r\n"), "").unwrap().is_edited);
    }

    #[test]
    fn a_patch_comes_back_whether_or_not_its_object_was_removed_too() {
        let mut backup = backup_of(&json!({}));
        let patched =
            backup.objects[0].clone().patched(Patch::RemoveFinalizer(vec!["a.example.com".to_owned()]));
        for moved_to in [None, Some(Vec::new())] {
            backup.objects = vec![SavedObject { moved_to, ..patched.clone() }];
            let text = encode(&backup).unwrap();
            assert!(text.contains("format: 2"), "{text}");
            assert_eq!(decode(&text, "").unwrap(), backup);
            assert!(decode(&text.replace("a.example.com", "b.example.com"), "").unwrap().is_edited);
        }
    }

    #[test]
    fn a_backup_without_patches_is_written_in_format_2_and_read_in_format_1_too() {
        let backup = backup_of(&json!({"level": "debug"}));
        let text = encode(&backup).unwrap();
        assert!(text.contains("format: 2"), "{text}");
        assert_eq!(decode(&text.replace("format: 2", "format: 1"), "").unwrap(), backup);
    }

    #[test]
    fn a_later_format_is_named_as_such() {
        let text = encode(&backup_of(&json!({}))).unwrap().replace("format: 2", "format: 3");
        assert!(matches!(decode(&text, ""), Err(BackupError::TooNew { format: 3, .. })));
    }
}
