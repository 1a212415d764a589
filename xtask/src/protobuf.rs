//! Writes the table by which protobuf is decoded. Field numbers come from Kubernetes' `generated.proto` files, and
//! the names that fields have in JSON from the source of `k8s-openapi`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use heck::ToShoutySnakeCase;
use leftovers_core::model::Json;
use leftovers_testbed::output_of;
use serde_json::Value;

use crate::repository::in_repository;

const META: &str = "apimachinery.pkg.apis.meta.v1";

/// API group, package, and kinds. A claim is not among them: its `fieldsV1` are evidence, and are skipped.
const KINDS: [(&str, &str, &[&str]); 7] = [
    (
        "",
        "api.core.v1",
        &["ConfigMap", "Endpoints", "Namespace", "Node", "Pod", "Secret", "Service", "ServiceAccount"],
    ),
    (
        "apiextensions.k8s.io",
        "apiextensions_apiserver.pkg.apis.apiextensions.v1",
        &["CustomResourceDefinition"],
    ),
    ("apps", "api.apps.v1", &["ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]),
    ("batch", "api.batch.v1", &["Job"]),
    ("coordination.k8s.io", "api.coordination.v1", &["Lease"]),
    ("discovery.k8s.io", "api.discovery.v1", &["EndpointSlice"]),
    (
        "rbac.authorization.k8s.io",
        "api.rbac.v1",
        &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
    ),
];

struct Generator {
    /// It holds the repositories `api`, `apimachinery` and `apiextensions-apiserver`.
    sources: PathBuf,
    /// The types of `k8s-openapi` for the newest Kubernetes that it knows.
    types: PathBuf,
    /// The fields of each message, by the name of its static.
    messages: BTreeMap<String, String>,
}

pub(crate) fn write(sources: &Path) -> Result<()> {
    let mut generator =
        Generator { sources: sources.to_owned(), types: newest_types()?, messages: BTreeMap::new() };
    let mut text = "//! Made by `cargo xtask protobuf`.\n\nuse super::message::Message;\n\
        use super::message::Shape::{Inline, List, Map, One, Skipped};\n\
        use super::message::Type::{Boolean, Bytes, Double, Flag, IntOrString, Integer, MicroTime, Object, Quantity, RawExtension, Text, Time};\n\n\
        pub(super) static KINDS: &[(&str, &str, &Message)] = &[\n"
        .to_owned();
    for (group, package, kinds) in KINDS {
        for kind in kinds {
            writeln!(text, "    ({group:?}, {kind:?}, &{}),", generator.message(package, kind, &[])?)?;
        }
    }
    text.push_str("];\n\n");
    for name in ["ListMeta", "Status"] {
        generator.message(META, name, &[])?;
    }
    for (name, fields) in generator.messages {
        writeln!(text, "pub(super) static {name}: Message = Message(&[{fields}]);")?;
    }
    Ok(fs::write(in_repository("crates/leftovers-cluster/src/client/wire/schema.rs"), text)?)
}

fn newest_types() -> Result<PathBuf> {
    let metadata = output_of(Command::new(env!("CARGO")).args(["metadata", "--format-version=1"]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let package = metadata["packages"].items().iter().find(|package| package["name"] == "k8s-openapi");
    let source = Path::new(package.context("k8s-openapi is no dependency")?["manifest_path"].text())
        .with_file_name("src");
    files_in(&source)?
        .filter(|path| stem(path).starts_with("v1_"))
        .max()
        .context("k8s-openapi has no versions")
}

fn files_in(folder: &Path) -> Result<impl Iterator<Item = PathBuf> + use<>> {
    Ok(fs::read_dir(folder)?.flatten().map(|entry| entry.path()))
}

fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

impl Generator {
    /// Returns the name of its static. JSON has the fields of an inlined message under its parent.
    fn message(&mut self, package: &str, name: &str, of_parent: &[String]) -> Result<String> {
        let id = static_name(package, name);
        if self.messages.contains_key(&id) {
            return Ok(id);
        }
        // A schema contains itself.
        self.messages.insert(id.clone(), String::new());
        let names = [&self.json_names(package, name)?, of_parent].concat();
        let folder = package.replace('.', "/").replace('_', "-");
        let source = fs::read_to_string(self.sources.join(folder).join("generated.proto"))
            .context(package.to_owned())?;
        let body =
            source.split_once(&format!("\nmessage {name} {{")).and_then(|(_, rest)| rest.split_once("\n}"));
        let lines = body.with_context(|| format!("{package} has no {name}"))?.0.lines().map(str::trim);

        let mut fields = BTreeMap::new();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with("//")) {
            let [label, sort, field, "=", number] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                bail!("{name} has a line that is no field: {line}");
            };
            let number: u64 = number.trim_end_matches(';').parse()?;
            let named = names.iter().map(String::as_str).find(|known| is_same_name(known, field));
            let (package, sort) = resolve(package, sort.trim_end_matches('>'));
            let shape = match named {
                Some("fieldsV1") => "Skipped".to_owned(),
                // The names of a schema's fields can count as mentions, so none may appear that JSON leaves out.
                Some(_) if name == "JSONSchemaProps" && sort == "bool" => "One(Flag)".to_owned(),
                Some(_) => self.shape(label, &package, sort)?,
                None if is_inlined(field) => format!("Inline(&{})", self.message(&package, sort, &names)?),
                // Its name in JSON is unknown, so a list that has it is read as JSON.
                None => continue,
            };
            fields.insert(number, format!("({number}, {:?}, {shape})", named.unwrap_or_default()));
        }
        self.messages.insert(id.clone(), fields.into_values().collect::<Vec<_>>().join(", "));
        Ok(id)
    }

    fn json_names(&self, package: &str, name: &str) -> Result<Vec<String>> {
        let file = files_in(&self.types.join(package.replace('.', "/")))?
            .find(|path| is_same_name(stem(path), name));
        let source = file.map(fs::read_to_string).transpose()?.unwrap_or_default();
        let keys =
            source.lines().filter_map(|line| line.trim().strip_prefix('"')?.split_once("\" => Field::Key_"));
        Ok(keys.map(|(key, _)| key.to_owned()).collect())
    }

    fn shape(&mut self, label: &str, package: &str, sort: &str) -> Result<String> {
        let sort = match sort {
            "string" => "Text".to_owned(),
            "bytes" => "Bytes".to_owned(),
            "bool" => "Boolean".to_owned(),
            "double" => "Double".to_owned(),
            "JSON" => "RawExtension".to_owned(),
            "int32" | "int64" => "Integer".to_owned(),
            "Time" | "MicroTime" | "Quantity" | "IntOrString" | "RawExtension" => sort.to_owned(),
            _ => format!("Object(&{})", self.message(package, sort, &[])?),
        };
        let shape = match label {
            "optional" => "One",
            "repeated" => "List",
            "map<string," => "Map",
            _ => bail!("no shape stands for {label}"),
        };
        Ok(format!("{shape}({sort})"))
    }
}

/// `x-kubernetes-list-type` in JSON is `xKubernetesListType` in protobuf, and `$ref` is `ref`.
fn is_same_name(one: &str, other: &str) -> bool {
    let letters = |name: &str| name.replace(['_', '-', '$'], "").to_lowercase();
    letters(one) == letters(other)
}

fn is_inlined(field: &str) -> bool {
    ["ephemeralContainerCommon", "handler", "localObjectReference", "schema", "volumeSource"].contains(&field)
}

/// The package and name of a type such as `.k8s.io.api.core.v1.Pod`, or of one in the same package.
fn resolve<'a>(package: &str, sort: &'a str) -> (String, &'a str) {
    let elsewhere = sort.strip_prefix(".k8s.io.").and_then(|path| path.rsplit_once('.'));
    elsewhere.map_or((package.to_owned(), sort), |(package, name)| (package.to_owned(), name))
}

/// `POD`, `OBJECT_META`, `APPS_DEPLOYMENT`.
fn static_name(package: &str, name: &str) -> String {
    let group = package
        .strip_prefix("api.")
        .and_then(|rest| rest.strip_suffix(".v1"))
        .filter(|group| *group != "core");
    let words = name.to_shouty_snake_case();
    group.map_or_else(|| words.clone(), |group| format!("{}_{words}", group.to_uppercase()))
}
