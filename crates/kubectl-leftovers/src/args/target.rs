//! `KIND/NAME`, as kubectl spells it.

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use leftovers_core::inventory::Inventory;
use leftovers_core::model::kinds::{GroupKind, NAMESPACE, Resource, known_resources};
use leftovers_core::model::{ObjectKey, Record};

use super::scope::NamespaceFlags;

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
            _ => Err("write KIND/NAME or KIND NAME, such as cm/settings, and give its namespace with -n"),
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// `KIND NAME…` becomes `KIND/NAME…`. Any other words stay as they are.
pub(crate) fn with_slashes(words: &[String]) -> Vec<String> {
    match words {
        [kind, names @ ..] if !names.is_empty() && words.iter().all(|word| !word.contains('/')) => {
            names.iter().map(|name| format!("{kind}/{name}")).collect()
        }
        _ => words.to_vec(),
    }
}

/// Likewise, for a command that takes one.
pub(crate) fn only_one(words: &[String]) -> Result<String> {
    match <[String; 1]>::try_from(with_slashes(words)) {
        Ok([only]) => Ok(only),
        Err(_) => bail!("name one object, as KIND/NAME or KIND NAME"),
    }
}

impl Target {
    pub(crate) fn all(words: &[String]) -> Result<Vec<Self>> {
        with_slashes(words).iter().map(|word| Self::one(std::slice::from_ref(word))).collect()
    }

    pub(crate) fn one(words: &[String]) -> Result<Self> {
        let word = only_one(words)?;
        word.parse().map_err(|advice| anyhow!("{word}: {advice}"))
    }

    pub(crate) fn is_a_namespace(&self) -> bool {
        known_resources().iter().any(|known| known.kind == NAMESPACE && known.answers_to(&self.kind))
    }

    /// Where to list the kinds that may not be listed everywhere: a Namespace is itself the place.
    pub(crate) fn fallback_namespace<'a>(&'a self, flags: &'a NamespaceFlags) -> Option<&'a str> {
        if self.is_a_namespace() { Some(&self.name) } else { flags.namespace.as_deref() }
    }

    /// The only object of this name that was read, in a kind that may have been read in part.
    pub(crate) fn only_one_read<'a>(
        &self,
        inventory: &'a Inventory,
        namespace: Option<&str>,
    ) -> Option<&'a Record> {
        let is_meant = |record: &&Record| {
            let ObjectKey { name, namespace: own, .. } = &record.key;
            *name == self.name && (own.is_empty() || namespace.is_none_or(|wanted| own == wanted))
        };
        let kinds = inventory.catalog().resolve(&self.kind);
        let mut found = kinds.iter().flat_map(|resource| inventory.of_kind(&resource.kind)).filter(is_meant);
        found.next().filter(|_| found.next().is_none())
    }

    /// The one object meant: in the given namespace, else in the default one, or with `-A` in any.
    pub(crate) fn find<'a>(
        &self,
        inventory: &'a Inventory,
        flags: &NamespaceFlags,
        default_namespace: &str,
    ) -> Result<&'a Record> {
        let namespace = flags.namespace.as_deref().unwrap_or(default_namespace);
        let resource = resolve(inventory, &self.kind, flags.searched(default_namespace))?;
        let is_named = |record: &&Record| record.key.name == self.name;
        let same_name: Vec<_> = inventory.of_kind(&resource.kind).iter().filter(is_named).collect();
        let namespaces = join(same_name.iter().map(|record| record.key.namespace.to_string()));
        match flags
            .instances(inventory, resource, default_namespace)
            .into_iter()
            .filter(is_named)
            .collect::<Vec<_>>()
            .as_slice()
        {
            [only] => Ok(only),
            [] if !same_name.is_empty() => {
                bail!("{self} is not in namespace {namespace}; pass -n with one of: {namespaces}")
            }
            [] => bail!("{self} was not found"),
            _ => bail!("{self} is in several namespaces; pass -n with one of: {namespaces}"),
        }
    }
}

impl NamespaceFlags {
    /// Where to look for `KIND/NAME`. Empty for everywhere.
    pub(crate) fn searched<'a>(&'a self, default_namespace: &'a str) -> &'a str {
        if self.all_namespaces { "" } else { self.namespace.as_deref().unwrap_or(default_namespace) }
    }

    pub(crate) fn instances<'a>(
        &self,
        inventory: &'a Inventory,
        resource: &Resource,
        default_namespace: &str,
    ) -> Vec<&'a Record> {
        let namespace = self.namespace.as_deref().unwrap_or(default_namespace);
        let in_scope = |record: &&Record| {
            !resource.namespaced || self.all_namespaces || record.key.namespace == namespace
        };
        inventory.of_kind(&resource.kind).iter().filter(in_scope).collect()
    }
}

/// A kind that is served, and was read in `namespace`.
pub(crate) fn resolve<'a>(inventory: &'a Inventory, spelling: &str, namespace: &str) -> Result<&'a Resource> {
    resolve_if_installed(inventory, spelling, namespace)?
        .with_context(|| format!("no kind is called {spelling}; `kubectl api-resources` lists them"))
}

/// `None` only if the kind is known not to exist. One that could not be read in `namespace` is an error.
pub(crate) fn resolve_if_installed<'a>(
    inventory: &'a Inventory,
    spelling: &str,
    namespace: &str,
) -> Result<Option<&'a Resource>> {
    let resource = match inventory.catalog().resolve(spelling).as_slice() {
        [] => None,
        [only] => Some(*only),
        several => bail!("{spelling} is ambiguous; write one of {}", join(several.iter().map(|r| r.name()))),
    };
    let kind = resource.map_or_else(|| GroupKind::parse(spelling), |resource| resource.kind.clone());
    match inventory.why_unknown_in(namespace, &[&kind]) {
        Some(reason) => bail!("cannot look for {spelling}: {reason}"),
        None => Ok(resource),
    }
}

fn join(names: impl Iterator<Item = String>) -> String {
    names.collect::<Vec<_>>().join(", ")
}
