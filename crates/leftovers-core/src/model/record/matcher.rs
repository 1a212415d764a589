//! Which requests an admission webhook or policy is asked about.

use compact_str::CompactString;
use serde_json::Value;

use crate::model::json::Json;
use crate::model::kinds::Resource;
use crate::model::labels::{Labels, Selector};

/// It reads no `matchConditions`, so it may match more than the server does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Matcher {
    rules: Vec<MatchRule>,
    excluded: Vec<MatchRule>,
    namespaces: Selector,
    objects: Selector,
}

#[derive(Clone, Debug, PartialEq)]
struct MatchRule {
    operations: Vec<CompactString>,
    groups: Vec<CompactString>,
    versions: Vec<CompactString>,
    resources: Vec<CompactString>,
    names: Vec<CompactString>,
    scope: CompactString,
}

/// A write, as admission sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Write<'a> {
    pub(crate) operation: &'static str,
    pub(crate) resource: &'a Resource,
    pub(crate) subresource: &'static str,
    pub(crate) name: &'a str,
    pub(crate) labels: &'a Labels,
    /// A Namespace's own, and none for any other cluster-scoped object.
    pub(crate) namespace_labels: Option<&'a Labels>,
}

impl Matcher {
    /// From a webhook, or from the `matchConstraints` or `matchResources` of a policy or its binding.
    pub(super) fn read(fields: &Value) -> Self {
        let rules = |field: &str| fields[field].items().iter().map(MatchRule::read).collect::<Vec<_>>();
        Self {
            rules: [rules("rules"), rules("resourceRules")].concat(),
            excluded: rules("excludeResourceRules"),
            namespaces: Selector::from_object(&fields["namespaceSelector"]),
            objects: Selector::from_object(&fields["objectSelector"]),
        }
    }

    pub(crate) fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Whether its rules name only versions that are not served, of resources that are.
    pub(crate) fn is_for_unserved_versions<'r>(&self, served: impl Iterator<Item = &'r Resource>) -> bool {
        let served: Vec<_> = served.collect();
        self.rules.iter().all(|rule| {
            let mut named = served.iter().filter(|resource| rule.names(resource, None)).peekable();
            named.peek().is_some() && !named.any(|resource| rule.has_a_version_of(resource))
        })
    }

    /// Whether it could match a request in a Namespace with these labels.
    pub(crate) fn reaches<'r>(&self, namespace: &Labels, served: impl Iterator<Item = &'r Resource>) -> bool {
        let mut namespaced = served.filter(|resource| resource.namespaced);
        let is_matched = |resource: &Resource| {
            self.rules.iter().any(|rule| rule.scope != "Cluster" && rule.names(resource, None))
        };
        self.namespaces.matches(namespace) && (!self.has_rules() || namespaced.any(is_matched))
    }

    pub(crate) fn has_rule_for(&self, operation: &str) -> bool {
        self.rules.iter().any(|rule| lists(&rule.operations, operation))
    }

    pub(crate) fn matches(&self, write: Write) -> bool {
        self.has_rules() && self.admits(write)
    }

    /// For a binding, which narrows its policy, and with no rules narrows nothing.
    pub(crate) fn admits(&self, write: Write) -> bool {
        let any = |rules: &[MatchRule]| rules.iter().any(|rule| rule.matches(write));
        (!self.has_rules() || any(&self.rules))
            && !any(&self.excluded)
            && self.objects.matches(write.labels)
            && write.namespace_labels.is_none_or(|labels| self.namespaces.matches(labels))
    }
}

impl MatchRule {
    fn read(rule: &Value) -> Self {
        Self {
            operations: rule["operations"].texts(),
            groups: rule["apiGroups"].texts(),
            versions: rule["apiVersions"].texts(),
            resources: rule["resources"].texts(),
            names: rule["resourceNames"].texts(),
            scope: rule["scope"].text().into(),
        }
    }

    /// With no `subresource`, any will do.
    fn names(&self, resource: &Resource, subresource: Option<&str>) -> bool {
        // `*` stands for no subresource, while `pods/*` also stands for Pods themselves.
        let names_it = |listed: &CompactString| {
            let (plural, part) = listed.split_once('/').unwrap_or((listed, ""));
            [&*resource.plural, "*"].contains(&plural)
                && subresource.is_none_or(|own| [own, "*"].contains(&part))
        };
        lists(&self.groups, &resource.kind.group) && self.resources.iter().any(names_it)
    }

    /// The server converts a request to a listed version, as long as it serves that.
    fn has_a_version_of(&self, resource: &Resource) -> bool {
        self.versions.is_empty() || resource.versions.iter().any(|version| lists(&self.versions, version))
    }

    fn matches(&self, write: Write) -> bool {
        lists(&self.operations, write.operation)
            && self.names(write.resource, Some(write.subresource))
            && self.has_a_version_of(write.resource)
            && (self.names.is_empty() || self.names.iter().any(|name| name == write.name))
            && self.scope != if write.resource.namespaced { "Cluster" } else { "Namespaced" }
    }
}

fn lists(listed: &[CompactString], wanted: &str) -> bool {
    listed.iter().any(|entry| entry == wanted || entry == "*")
}
