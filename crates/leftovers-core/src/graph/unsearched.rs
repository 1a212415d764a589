//! The objects that could use another by a name in text which the reading left out.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::inventory::Inventory;
use crate::model::Record;
use crate::model::kinds::CONFIGS;

/// One such object for each namespace.
pub(crate) struct Unsearched<'a> {
    /// Only for the namespaces that hold a generated name.
    secrets: HashMap<&'a str, &'a Record>,
    instances: BTreeMap<&'a str, &'a Record>,
}

impl<'a> Unsearched<'a> {
    pub(super) fn new(inventory: &'a Inventory) -> Self {
        let generated = inventory.of_kinds(&CONFIGS).filter(|config| config.has_generated_name());
        let namespaces: HashSet<_> = generated.map(|config| config.key.namespace.as_str()).collect();
        let mut instances = BTreeMap::new();
        for instance in inventory.unsearched_instances().flatten() {
            instances.entry(instance.key.namespace.as_str()).or_insert(instance);
        }
        let secrets = namespaces
            .into_iter()
            .filter_map(|name| Some((name, inventory.unsearched_secrets(name).next()?)));
        Self { secrets: secrets.collect(), instances }
    }

    pub(crate) fn secret_in(&self, namespace: &str) -> Option<&'a Record> {
        self.secrets.get(namespace).copied()
    }

    /// In that namespace, or in none.
    pub(crate) fn instance_near(&self, namespace: &str) -> Option<&'a Record> {
        self.instances.get(namespace).or_else(|| self.instances.get("")).copied()
    }

    pub(crate) fn any_instance(&self) -> Option<&'a Record> {
        self.instances.values().next().copied()
    }
}
