//! The findings that people have accepted, for now or for good.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use wildmatch::WildMatch;

use crate::model::ObjectKey;
use crate::model::kinds::GroupKind;

/// What a baseline file says. Deserialize it to read one.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    entries: Vec<BaselineEntry>,
    /// The indexes of the entries, by their object's name. Those with a wildcard in it are under the empty name.
    by_name: HashMap<String, Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BaselineEntry {
    pub(crate) object: ObjectPattern,
    pub rule: Option<String>,
    pub(crate) reason: Option<String>,
    /// Its last day, in UTC.
    pub(crate) until: Option<Date>,
}

/// `Kind.group/namespace/name`, with wildcards in any part.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ObjectPattern {
    pub(crate) written: ObjectKey,
    kind: WildMatch,
    namespace: WildMatch,
    name: WildMatch,
}

/// Every way to write some kinds, in lower case.
pub(crate) struct KindNames(HashSet<String>);

impl KindNames {
    pub(crate) fn of<'a>(kinds: impl Iterator<Item = &'a GroupKind>) -> Self {
        let names = kinds
            .flat_map(|kind| [Some(kind.to_string()), (!kind.is_custom()).then(|| kind.kind.to_string())]);
        Self(names.flatten().map(|name| name.to_lowercase()).collect())
    }
}

impl Baseline {
    pub(crate) fn new(entries: Vec<BaselineEntry>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (index, entry) in entries.iter().enumerate() {
            let name = Some(entry.object.written.name.as_str()).filter(|name| !name.contains(['*', '?']));
            by_name.entry(name.unwrap_or_default().to_owned()).or_default().push(index);
        }
        Self { entries, by_name }
    }

    /// In the order of the file.
    pub fn entries(&self) -> &[BaselineEntry] {
        &self.entries
    }

    /// The entries that name an object, whatever their rule and date, each with its index.
    pub(crate) fn naming(&self, key: &ObjectKey) -> impl Iterator<Item = (usize, &BaselineEntry)> {
        let indexes = [key.name.as_str(), ""].into_iter().filter_map(|name| self.by_name.get(name)).flatten();
        let entries = indexes.filter_map(|index| Some((*index, self.entries.get(*index)?)));
        entries.filter(|(_, entry)| entry.object.matches(key))
    }
}

impl BaselineEntry {
    /// `rule` is that of the object's finding, if it has one.
    pub(crate) fn admits(&self, rule: Option<&str>) -> bool {
        self.rule.as_deref().is_none_or(|own| rule == Some(own))
    }

    pub(crate) fn expiry(&self) -> Option<Timestamp> {
        TimeZone::UTC.to_timestamp(self.until?.tomorrow().ok()?.into()).ok()
    }

    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.expiry().is_some_and(|expiry| expiry <= now)
    }
}

/// Files are sorted by this too.
impl std::fmt::Display for BaselineEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rule = self.rule.as_ref().map(|rule| format!(" ({rule})")).unwrap_or_default();
        write!(f, "{}{rule}", self.object.written.path())
    }
}

impl ObjectPattern {
    pub(crate) fn new(written: ObjectKey) -> Self {
        Self {
            kind: WildMatch::new_case_insensitive(&written.kind.to_string()),
            namespace: WildMatch::new(&written.namespace),
            name: WildMatch::new(&written.name),
            written,
        }
    }

    pub(crate) fn covers_any(&self, KindNames(names): &KindNames) -> bool {
        let written = self.written.kind.to_string().to_lowercase();
        if written.contains(['*', '?']) {
            names.iter().any(|name| self.kind.matches(name))
        } else {
            names.contains(&written)
        }
    }

    /// Only a built-in kind answers without its group, so that a new CRD can never widen an entry.
    fn covers(&self, kind: &GroupKind) -> bool {
        self.kind.matches(&kind.to_string()) || (!kind.is_custom() && self.kind.matches(&kind.kind))
    }

    fn matches(&self, key: &ObjectKey) -> bool {
        self.name.matches(&key.name) && self.namespace.matches(&key.namespace) && self.covers(&key.kind)
    }
}
