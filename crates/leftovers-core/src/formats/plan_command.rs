//! The command of a saved plan. The comments on its fields become the JSON schema.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Not;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::ObjectPath;
use crate::analysis::Scope;
use crate::analysis::verdict::Confidence;
use crate::model::kinds::GroupKind;
use crate::model::{ObjectRef, Selector};
use crate::plan::adopt::Adoption;
use crate::plan::clean::Selection;
use crate::plan::prune::Prune;
use crate::plan::saved::command::WriteCommand;
use crate::plan::uninstall::{Subject, Uninstall};
use crate::plan::unstick::Unstick;
use crate::upgrades::Shipped;

/// What was asked for. Each field is the flag or the argument of its name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", rename_all_fields = "camelCase")]
#[schemars(rename = "Command")]
pub(super) enum CommandFile {
    Clean {
        include: Include,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        named: Vec<ObjectPath>,
        #[serde(default, skip_serializing_if = "ScopeFile::is_everything")]
        scope: ScopeFile,
        #[serde(default, skip_serializing_if = "Not::not")]
        delete_data: bool,
    },
    Prune {
        names: Vec<String>,
        /// What `-f` gave.
        #[serde(skip_serializing_if = "Option::is_none")]
        shipped: Option<ShippedFile>,
        #[serde(default, skip_serializing_if = "Not::not")]
        delete_data: bool,
    },
    Uninstall {
        /// As it was typed. By this, `apply` finds the backup of a run that did not finish.
        name: String,
        subject: SubjectFile,
        /// A plan that does not say lists members of any confidence.
        #[serde(default = "Include::likely")]
        include: Include,
        #[serde(default, skip_serializing_if = "Not::not")]
        delete_data: bool,
        #[serde(default, skip_serializing_if = "Not::not")]
        drop_finalizers: bool,
    },
    Adopt {
        from: Vec<ObjectRef>,
        to: ObjectRef,
        /// Each as `Kind.group`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        child_kinds: Vec<String>,
        #[serde(default, skip_serializing_if = "Not::not")]
        controller: bool,
        #[serde(default, skip_serializing_if = "Not::not")]
        retire: bool,
    },
    Unstick {
        #[serde(skip_serializing_if = "Option::is_none")]
        object: Option<ObjectRef>,
        /// Likewise, unless there is exactly one.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        objects: Vec<ObjectRef>,
        timeout_seconds: u32,
        #[serde(default, skip_serializing_if = "Not::not")]
        delete_data: bool,
        #[serde(default, skip_serializing_if = "Not::not")]
        drop_finalizers: bool,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Include {
    Certain,
    Likely,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Subject")]
pub(super) enum SubjectFile {
    Installation(String),
    Object(ObjectPath),
    Installations(Vec<String>),
    Objects(Vec<ObjectPath>),
    Matching(ScopeFile),
    /// Only what an earlier run did not get to.
    Unfinished,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Scope")]
pub(super) struct ScopeFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
    /// Likewise, unless there is exactly one.
    #[serde(skip_serializing_if = "Option::is_none")]
    namespaces: Option<BTreeSet<String>>,
    #[serde(skip_serializing_if = "Selector::is_empty")]
    #[schemars(with = "String")]
    selector: Selector,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    owners: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Shipped")]
pub(super) struct ShippedFile {
    objects: Vec<ObjectPath>,
    /// Each workload, with its main image.
    images: Vec<(ObjectPath, String)>,
    /// When they were last applied. After any later apply, the plan no longer holds.
    #[schemars(with = "Option<String>")]
    applied: Option<Timestamp>,
}

impl From<Shipped> for ShippedFile {
    fn from(Shipped { objects, images, applied }: Shipped) -> Self {
        let images = images.into_iter().map(|(key, image)| (ObjectPath(key), image)).collect();
        Self { objects: objects.into_iter().map(ObjectPath).collect(), images, applied }
    }
}

impl From<ShippedFile> for Shipped {
    fn from(ShippedFile { objects, images, applied }: ShippedFile) -> Self {
        let images = images.into_iter().map(|(path, image)| (path.0, image)).collect();
        Self { objects: objects.into_iter().map(|path| path.0).collect(), images, applied }
    }
}

impl Include {
    fn likely() -> Self {
        Self::Likely
    }
}

impl ScopeFile {
    fn is_everything(&self) -> bool {
        *self == Self::default()
    }
}

impl From<Scope> for ScopeFile {
    fn from(Scope { mut namespaces, selector, owners }: Scope) -> Self {
        let namespace = namespaces.take_if(|all| all.len() == 1).and_then(|mut only| only.pop_first());
        Self { namespace, namespaces, selector, owners }
    }
}

impl From<ScopeFile> for Scope {
    fn from(ScopeFile { namespace, namespaces, selector, owners }: ScopeFile) -> Self {
        Self { namespaces: namespace.map(|only| BTreeSet::from([only])).or(namespaces), selector, owners }
    }
}

impl From<WriteCommand> for CommandFile {
    fn from(command: WriteCommand) -> Self {
        match command {
            WriteCommand::Clean(Selection { scope, named, at_least, delete_data, .. }) => Self::Clean {
                include: if at_least == Confidence::Certain { Include::Certain } else { Include::Likely },
                named: named.into_iter().map(ObjectPath).collect(),
                scope: scope.into(),
                delete_data,
            },
            WriteCommand::Uninstall {
                uninstall: Uninstall { subject, include_likely, delete_data, drop_finalizers, .. },
                name,
            } => {
                let subject = match subject {
                    Subject::Installations(names) => <[_; 1]>::try_from(names)
                        .map_or_else(SubjectFile::Installations, |[name]| SubjectFile::Installation(name)),
                    Subject::Objects(keys) => {
                        let paths: Vec<_> = keys.into_iter().map(ObjectPath).collect();
                        <[_; 1]>::try_from(paths)
                            .map_or_else(SubjectFile::Objects, |[path]| SubjectFile::Object(path))
                    }
                    Subject::Matching(scope) => SubjectFile::Matching(scope.into()),
                    Subject::Unfinished => SubjectFile::Unfinished,
                };
                let include = if include_likely { Include::Likely } else { Include::Certain };
                Self::Uninstall { name, subject, include, delete_data, drop_finalizers }
            }
            WriteCommand::Prune(Prune { names, shipped, delete_data }) => {
                Self::Prune { names, shipped: shipped.map(Into::into), delete_data }
            }
            WriteCommand::Adopt { adoption: Adoption { from, to, controller, child_kinds, .. }, retire } => {
                let child_kinds = child_kinds.iter().map(ToString::to_string).collect();
                Self::Adopt { from, to, child_kinds, controller, retire }
            }
            WriteCommand::Unstick {
                unstick: Unstick { mut objects, drop_finalizers, delete_data },
                timeout,
            } => {
                let timeout_seconds = timeout.as_secs().try_into().unwrap_or(u32::MAX);
                let object = if objects.len() == 1 { objects.pop() } else { None };
                Self::Unstick { object, objects, timeout_seconds, delete_data, drop_finalizers }
            }
        }
    }
}

impl From<CommandFile> for WriteCommand {
    fn from(file: CommandFile) -> Self {
        match file {
            CommandFile::Clean { include, named, scope, delete_data } => Self::Clean(Selection {
                scope: scope.into(),
                named: named.into_iter().map(|path| path.0).collect(),
                at_least: match include {
                    Include::Certain => Confidence::Certain,
                    Include::Likely => Confidence::Likely,
                },
                delete_data,
                unattended: false,
            }),
            CommandFile::Uninstall { name, subject, include, delete_data, drop_finalizers } => {
                let subject = match subject {
                    SubjectFile::Installation(name) => Subject::Installations(vec![name]),
                    SubjectFile::Installations(names) => Subject::Installations(names),
                    SubjectFile::Object(path) => Subject::Objects(vec![path.0]),
                    SubjectFile::Objects(paths) => {
                        Subject::Objects(paths.into_iter().map(|path| path.0).collect())
                    }
                    SubjectFile::Matching(scope) => Subject::Matching(scope.into()),
                    SubjectFile::Unfinished => Subject::Unfinished,
                };
                // Only a backup may say what is unfinished, since that makes an object a part with no other evidence.
                let uninstall = Uninstall {
                    subject,
                    unfinished: HashSet::new(),
                    include_likely: matches!(include, Include::Likely),
                    delete_data,
                    drop_finalizers,
                };
                Self::Uninstall { uninstall, name }
            }
            CommandFile::Prune { names, shipped, delete_data } => {
                Self::Prune(Prune { names, shipped: shipped.map(Into::into), delete_data })
            }
            CommandFile::Adopt { from, to, child_kinds, controller, retire } => {
                let child_kinds = child_kinds.iter().map(|kind| GroupKind::parse(kind)).collect();
                let adoption = Adoption { from, to, controller, child_kinds, dry_run_errors: HashMap::new() };
                Self::Adopt { adoption, retire }
            }
            CommandFile::Unstick { object, objects, timeout_seconds, delete_data, drop_finalizers } => {
                Self::Unstick {
                    unstick: Unstick {
                        objects: object.into_iter().chain(objects).collect(),
                        drop_finalizers,
                        delete_data,
                    },
                    timeout: std::time::Duration::from_secs(timeout_seconds.into()),
                }
            }
        }
    }
}
