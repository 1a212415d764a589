//! Admission policies that have lost their parameters.

use super::Graph;
use crate::model::Record;
use crate::model::kinds::GroupKind;
use crate::model::record::admission::{ParameterRef, Policy, PolicyBinding};
use crate::model::record::facts::Facts;
use crate::model::record::matcher::{Matcher, Write};
use crate::reasons::{Evidence, EvidenceCode};

/// A binding that denies all that it matches.
pub(crate) struct Denial<'a> {
    pub(crate) proof: Evidence,
    policy: &'a Policy,
    /// `None` if the policy is at fault, which the server checks before it looks at a binding.
    binding: Option<&'a PolicyBinding>,
}

impl Denial<'_> {
    pub(crate) fn matchers(&self) -> impl Iterator<Item = &Matcher> {
        [&self.policy.matcher].into_iter().chain(self.binding.map(|binding| &binding.matcher))
    }

    pub(crate) fn matches(&self, write: Write) -> bool {
        self.policy.matcher.matches(write) && self.binding.is_none_or(|binding| binding.matcher.admits(write))
    }
}

impl<'a> Graph<'a> {
    /// The proof, if the kind of a policy's parameters is not served.
    pub(crate) fn unserved_parameter_kind(&self, policy: &Policy) -> Result<Evidence, String> {
        let kind = policy.parameter_kind.as_ref().ok_or("its policy takes no parameter")?;
        if self.inventory.catalog().resource(kind).is_some() {
            return Err(format!("{kind} is served"));
        }
        self.inventory.missing(&[kind], EvidenceCode::ParameterKindNotServed.about(kind)).absence()
    }

    /// Otherwise, why the binding does not deny for want of a parameter.
    pub(crate) fn denial<'r>(&self, record: &'r Record) -> Result<Denial<'r>, String>
    where
        'a: 'r,
    {
        let Facts::PolicyBinding(binding) = &record.facts else {
            return Err("it binds no policy".to_owned());
        };
        let Some(Facts::Policy(policy)) = self.inventory.get(&binding.policy).map(|policy| &policy.facts)
        else {
            return Err(format!("{} was not read", binding.policy));
        };
        if !policy.fails_closed || !policy.matcher.has_rules() {
            return Err("its policy lets requests pass when a parameter is missing".to_owned());
        }
        if let Ok(proof) = self.unserved_parameter_kind(policy) {
            return Ok(Denial { proof, policy, binding: None });
        }
        let required = binding.parameters.as_ref().filter(|reference| !reference.is_optional);
        let (kind, reference) =
            policy.parameter_kind.as_ref().zip(required).ok_or("it needs no parameter")?;
        Ok(Denial { proof: self.absent_parameter(kind, reference)?, policy, binding: Some(binding) })
    }

    fn absent_parameter(&self, kind: &GroupKind, reference: &ParameterRef) -> Result<Evidence, String> {
        let (inventory, ParameterRef { namespace, name, .. }) = (self.inventory, reference);
        let mut staying =
            inventory.of_kind(kind).iter().filter(|other| !inventory.is_terminating(&other.key.namespace));
        if let Some(parameter) = staying.find(|other| reference.picks(&other.key, &other.labels)) {
            return Err(format!("its parameter, {}, exists", parameter.key));
        }
        let place = if namespace.is_empty() { "the cluster" } else { namespace };
        let which = if name.is_empty() { "that it selects".to_owned() } else { format!("named {name}") };
        inventory
            .missing_in(
                namespace,
                &[kind],
                EvidenceCode::ParameterAbsent.about(&kind.kind).with(place).with(which),
            )
            .absence()
    }
}
