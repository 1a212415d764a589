//! The flags that narrow what is reported or changed.

use anyhow::{Result, ensure};
use clap::Args;
use leftovers_core::analysis::Scope;
use leftovers_core::inventory::Inventory;
use leftovers_core::model::Selector;
use leftovers_core::model::kinds::NAMESPACE;

use crate::render::flag_args;

#[derive(Args)]
#[command(next_help_heading = "Scope")]
pub(crate) struct NamespaceFlags {
    /// Only objects in this namespace; the evidence is still the whole cluster
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) namespace: Option<String>,
    /// Every namespace: the default, except when looking for KIND/NAME
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub(crate) all_namespaces: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Scope")]
pub(crate) struct ScopeFlags {
    #[command(flatten)]
    pub(crate) namespace: NamespaceFlags,
    /// Only objects with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long)]
    selector: Option<String>,
}

impl ScopeFlags {
    pub(crate) fn scope(&self, owners: &[String]) -> Result<Scope> {
        let selector = self.selector.as_deref().map(str::parse::<Selector>).transpose()?.unwrap_or_default();
        Ok(Scope {
            selector,
            owners: owners.to_vec(),
            ..Scope::in_namespace(self.namespace.namespace.as_deref())
        })
    }

    pub(crate) fn has_selector(&self) -> bool {
        self.selector.is_some()
    }

    pub(crate) fn to_args(&self) -> Vec<String> {
        [flag_args("-n", &self.namespace.namespace), flag_args("-l", &self.selector)].concat()
    }
}

/// For the commands that go through findings, which may be those of a whole team.
#[derive(Args)]
#[command(next_help_heading = "Scope")]
pub(crate) struct FindingScopeFlags {
    /// Only objects in this namespace; repeatable. The evidence is still the whole cluster
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Vec<String>,
    /// Only objects in the namespaces with these labels, such as team=search
    #[arg(long, value_name = "SELECTOR", conflicts_with = "namespace")]
    namespace_selector: Option<String>,
    /// Every namespace: the default, except when looking for KIND/NAME
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "namespace_selector"])]
    all_namespaces: bool,
    /// Only objects with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long)]
    selector: Option<String>,
}

/// A scope that is complete once the Namespaces have been read.
pub(crate) struct ScopeChoice(Scope, Option<Selector>);

impl ScopeChoice {
    /// If the Namespaces could not be read, a selector of them chooses none.
    pub(crate) fn among(&self, readings: &[&Inventory]) -> Scope {
        let chosen = |selector| {
            let namespaces = readings.iter().flat_map(|inventory| inventory.of_kind(&NAMESPACE));
            namespaces
                .filter(|namespace| namespace.matches(selector))
                .map(|namespace| namespace.key.name.to_string())
                .collect()
        };
        Scope {
            namespaces: self.1.as_ref().map(chosen).or_else(|| self.0.namespaces.clone()),
            ..self.0.clone()
        }
    }
}

impl FindingScopeFlags {
    pub(crate) fn choice(&self, owners: &[String]) -> Result<ScopeChoice> {
        let parse = |text: &Option<String>| text.as_deref().map(str::parse::<Selector>).transpose();
        let namespaces = (!self.namespace.is_empty()).then(|| self.namespace.iter().cloned().collect());
        let scope = Scope {
            namespaces,
            selector: parse(&self.selector)?.unwrap_or_default(),
            owners: owners.to_vec(),
        };
        Ok(ScopeChoice(scope, parse(&self.namespace_selector)?))
    }

    /// Where to list the kinds that may not be listed everywhere.
    pub(crate) fn first_namespace(&self) -> Option<&str> {
        self.namespace.first().map(String::as_str)
    }

    /// Where to look for `KIND/NAME`.
    pub(crate) fn for_targets(&self) -> Result<NamespaceFlags> {
        ensure!(
            self.namespace.len() < 2 && self.namespace_selector.is_none(),
            "KIND/NAME takes one namespace, with -n"
        );
        Ok(NamespaceFlags { namespace: self.namespace.first().cloned(), all_namespaces: self.all_namespaces })
    }

    pub(crate) fn to_args(&self) -> Vec<String> {
        [
            flag_args("-n", &self.namespace),
            flag_args("--namespace-selector", &self.namespace_selector),
            flag_args("-l", &self.selector),
        ]
        .concat()
    }
}
