//! `KIND/NAME`, as kubectl spells it.

use std::str::FromStr;

use anyhow::{Result, bail};
use leftovers_core::{Inventory, ObjectKey, Record};

use crate::flags::{NamespaceFlags, spell};

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) kind: String,
    pub(crate) name: String,
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/') {
            Some((kind, name)) if !kind.is_empty() && !name.is_empty() && !name.contains('/') => {
                Ok(Self { kind: kind.to_owned(), name: name.to_owned() })
            }
            _ => Err("write KIND/NAME, such as cm/settings, and give its namespace with -n"),
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

impl Target {
    /// The one object meant: in the given namespace, else in the default one, or with `-A` in any.
    pub(crate) fn find<'a>(
        &self,
        inventory: &'a Inventory,
        flags: &NamespaceFlags,
        default_namespace: &str,
    ) -> Result<&'a Record> {
        let resource = match inventory.catalog().resolve(&self.kind).as_slice() {
            [] => bail!("no kind is called {}; `kubectl api-resources` lists them", self.kind),
            [only] => *only,
            several => {
                bail!("{} is ambiguous; write one of {}", self.kind, join(several.iter().map(|r| r.name())))
            }
        };
        let namesakes: Vec<_> =
            inventory.of_kind(&resource.kind).iter().filter(|r| r.key.name == self.name).collect();
        let namespace = flags.namespace.as_deref().unwrap_or(default_namespace);
        let in_scope = |record: &&&Record| {
            !resource.namespaced || flags.all_namespaces || record.key.namespace == namespace
        };
        let homes = join(namesakes.iter().map(|record| record.key.namespace.to_string()));
        match namesakes.iter().filter(in_scope).collect::<Vec<_>>().as_slice() {
            [only] => Ok(only),
            [] if !namesakes.is_empty() => {
                bail!("{self} is not in namespace {namespace}; pass -n with one of: {homes}")
            }
            [] => match inventory.blind_spots().iter().find(|spot| spot.resource == resource.name()) {
                Some(spot) => bail!("{} were not read: {}", spot.resource, spot.reason),
                None => bail!("{self} was not found"),
            },
            _ => bail!("{self} is in several namespaces; pass -n with one of: {homes}"),
        }
    }
}

fn join(names: impl Iterator<Item = String>) -> String {
    names.collect::<Vec<_>>().join(", ")
}

/// `kind/name`, with the API group only where it is needed.
pub(crate) fn short_name(key: &ObjectKey) -> String {
    if key.kind.is_custom() {
        key.kubectl_name()
    } else {
        format!("{}/{}", key.kind.kind.to_lowercase(), key.name)
    }
}

/// The arguments that name an object.
pub(crate) fn spelled(key: &ObjectKey) -> Vec<String> {
    [vec![short_name(key)], spell("-n", Some(&key.namespace).filter(|name| !name.is_empty()))].concat()
}
