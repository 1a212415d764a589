//! A kind, whatever its version.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, ptr};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::known::{API_SERVICE, EXTENSION_POINTS, KNOWN};
use super::{qualified, split_api_version, stores_nothing};

/// Every record and reference holds one, so it is only a pointer to its names.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "KindNames", into = "KindNames")]
pub struct GroupKind(pub(super) Pointer);

#[derive(Clone)]
pub(super) enum Pointer {
    Known(&'static KindNames),
    Shared(Arc<KindNames>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KindNames {
    pub group: CompactString,
    pub kind: CompactString,
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> Self {
        match KNOWN.iter().find(|known| known.kind == kind && known.group == group) {
            Some(known) => (*known).clone(),
            None => Self(Pointer::Shared(Arc::new(KindNames { group: group.into(), kind: kind.into() }))),
        }
    }

    /// The kind of a manifest.
    pub fn of(api_version: &str, kind: &str) -> Self {
        Self::new(split_api_version(api_version).0, kind)
    }

    /// Reads `Kind.group`, or a bare `Kind` of the core group.
    pub fn parse(text: &str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, kind)
    }

    /// Whether something other than Kubernetes itself defines this kind.
    pub fn is_custom(&self) -> bool {
        match self.group.strip_suffix(".k8s.io") {
            Some(prefix) => !BUILT_IN_GROUP_PREFIXES.contains(&prefix),
            None => self.group.contains('.'),
        }
    }

    /// How much a dead object of this kind blocks. A webhook can even block removing an APIService.
    pub fn deletion_priority(&self) -> u8 {
        if *self == API_SERVICE { 1 } else { 2 * u8::from(EXTENSION_POINTS.contains(&self)) }
    }

    /// Whether objects of this kind are fleeting or computed on request, so that no evidence lies in them.
    pub fn is_ephemeral(&self) -> bool {
        let core = self.group.is_empty() && matches!(self.kind.as_str(), "Event" | "ComponentStatus");
        core || self.group == "events.k8s.io" || stores_nothing(&self.group)
    }
}

impl Deref for GroupKind {
    type Target = KindNames;

    fn deref(&self) -> &KindNames {
        match &self.0 {
            Pointer::Known(names) => names,
            Pointer::Shared(names) => names,
        }
    }
}

impl From<KindNames> for GroupKind {
    fn from(names: KindNames) -> Self {
        Self::new(&names.group, &names.kind)
    }
}

impl From<GroupKind> for KindNames {
    fn from(kind: GroupKind) -> Self {
        Self::clone(&kind)
    }
}

impl PartialEq for GroupKind {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Pointer::Shared(one), Pointer::Shared(other)) => one == other,
            // `new` never makes a second copy of a known kind.
            _ => ptr::eq(&raw const **self, &raw const **other),
        }
    }
}

impl Eq for GroupKind {}

impl Ord for GroupKind {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { KindNames::cmp(self, other) }
    }
}

impl PartialOrd for GroupKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for GroupKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

impl fmt::Debug for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&qualified(&self.kind, &self.group))
    }
}

// The suffix alone does not tell: Gateway API and volume snapshots are custom resources under `k8s.io`.
const BUILT_IN_GROUP_PREFIXES: [&str; 17] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];
