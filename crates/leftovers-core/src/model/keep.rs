//! Marks by which an object asks to be left alone.

use super::marks::{FOREIGN_KEEP_MARKS, SYNCED_PREFIXES};
use super::record::Record;

/// Another tool's keep mark on the object, as `key=value`.
pub(crate) fn foreign_mark(record: &Record) -> Option<String> {
    foreign_marks(record).next().map(|(key, value)| format!("{key}={value}"))
}

pub(crate) fn foreign_marks(record: &Record) -> impl Iterator<Item = (&str, &str)> {
    let keeps = |&(key, value): &(&str, &str)| {
        let listed =
            |wanted: &&str| value.split(',').any(|option| option.trim().eq_ignore_ascii_case(wanted));
        FOREIGN_KEEP_MARKS
            .iter()
            .any(|(known, values)| *known == key && (values.is_empty() || values.iter().any(listed)))
    };
    record.marks().filter(keeps)
}

pub(crate) fn is_foreign_key(key: &str) -> bool {
    FOREIGN_KEEP_MARKS.iter().any(|(known, _)| *known == key)
}

pub(crate) fn is_synced_copy(record: &Record) -> bool {
    record.marks().any(|(key, _)| is_sync_key(key))
}

pub(crate) fn is_sync_key(key: &str) -> bool {
    SYNCED_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}
