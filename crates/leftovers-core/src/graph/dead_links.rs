//! Proof that what an object points at is gone. Rules, guards and uninstalls all read it from here.

use super::Graph;
use crate::model::ObjectKey;
use crate::model::record::facts::Binding;

impl Graph<'_> {
    /// The proofs, if every subject is an absent ServiceAccount. Otherwise, why one of them may exist.
    pub(crate) fn absent_subjects(&self, binding: &Binding) -> Result<Vec<String>, String> {
        if let Some(name) = binding.users_and_groups.first() {
            return Err(format!("it binds the User or Group {name}, who lives outside the API"));
        }
        let proof = |account| {
            if self.rbac.is_built_in(account) {
                return Err(format!("{account} belongs to Kubernetes itself"));
            }
            self.inventory.lookup(account).absence()
        };
        binding.accounts.iter().map(proof).collect()
    }

    /// The proofs, if the namespace of every one of `objects` is gone.
    pub(crate) fn absent_namespaces(&self, objects: &[ObjectKey]) -> Option<Vec<String>> {
        let proofs = objects.iter().map(|key| self.inventory.lookup_namespace(&key.namespace).absence().ok());
        proofs.collect::<Option<Vec<_>>>().filter(|proofs| !proofs.is_empty())
    }
}
