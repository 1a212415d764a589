//! The form in which each tool declares what it writes.

use serde_json::Value;

use super::convention::Convention;
use super::tool::Tool;
use crate::model::record::facts::Facts;

/// Declares a constant for each key, and a list of them all for a [`Profile`], so that no key is left out of the registry.
macro_rules! keys {
    ($list:ident: $($(#[$doc:meta])* $visibility:vis $name:ident = $key:literal;)+) => {
        $($(#[$doc])* $visibility const $name: &str = $key;)+
        const $list: &[&str] = &[$($name),+];
    };
}
pub(super) use keys;

/// A label or an annotation, and the values that mean "keep". With no values, any value does.
pub(crate) type KeepMark = (&'static str, &'static [&'static str]);

pub(super) struct Profile {
    /// How its marks name an owner. The keys of these marks need no entry in the lists below.
    pub(super) conventions: fn() -> Vec<Convention>,
    /// The annotations whose values the rules read. A snapshot keeps these values, even on a Secret.
    pub(super) annotations: &'static [&'static str],
    pub(super) keep_marks: &'static [KeepMark],
    /// Prefixes of the marks on copies whose originals, and owners, are in another cluster.
    pub(super) synced_prefixes: &'static [&'static str],
    /// The annotations that hold an earlier copy of their own object, Secret values included.
    pub(super) object_copies: &'static [&'static str],
    /// The annotations that only restate which object they are on.
    pub(super) identities: &'static [&'static str],
    /// The group, kind and top-level field of each list that names other objects only to keep track of them.
    pub(super) inventories: &'static [(&'static str, &'static str, &'static str)],
    pub(super) readers: &'static [Reader],
}

impl Profile {
    pub(super) const EMPTY: Self = Self {
        conventions: Vec::new,
        annotations: &[],
        keep_marks: &[],
        synced_prefixes: &[],
        object_copies: &[],
        identities: &[],
        inventories: &[],
        readers: &[],
    };
}

/// A custom kind whose body says what a tool has installed.
pub(crate) struct Reader {
    pub(crate) tool: Tool,
    pub(crate) group: &'static str,
    pub(crate) kind: &'static str,
    pub(super) read: fn(&Value) -> Facts,
}
