//! Setting up and inspecting a testbed, through the real kubectl.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use crate::process::{output_of, wait_until};
use crate::testbed::Testbed;

impl Testbed {
    /// The arguments are split at white space.
    pub fn kubectl(&self, arguments: &str) -> Result<String> {
        output_of(self.tool("kubectl").args(arguments.split_whitespace()))
    }

    /// Applies YAML or JSON manifests on the server side.
    pub fn apply(&self, manifests: &str) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.folder())?;
        file.write_all(manifests.as_bytes())?;
        let mut kubectl = self.tool("kubectl");
        output_of(
            kubectl
                .args(["apply", "--server-side", "--validate=false", "--field-manager=test", "-f"])
                .arg(file.path()),
        )
        .map(drop)
    }

    /// `object` is what follows `kubectl get`, such as `cm/settings -n shop`.
    pub fn get(&self, object: &str) -> Result<Option<Value>> {
        let text = self.kubectl(&format!("get {object} -o json --ignore-not-found --show-managed-fields"))?;
        Ok(if text.is_empty() { None } else { Some(serde_json::from_str(&text)?) })
    }

    /// Waits on a watch: `arguments` is what follows `kubectl wait`.
    pub fn wait(&self, arguments: &str) -> Result<()> {
        self.kubectl(&format!("wait --timeout=2m {arguments}")).map(drop)
    }

    /// Creates a namespace, and waits until it admits Pods.
    pub fn create_namespace(&self, name: &str) -> Result<()> {
        self.kubectl(&format!("create namespace {name}"))?;
        self.wait(&format!("--for=create serviceaccount/default -n {name}"))
    }

    /// Defines a namespaced kind with no schema, and waits until it is served.
    pub fn define(&self, api_version: &str, kind: &str) -> Result<()> {
        self.define_in_scope(api_version, kind, "Namespaced")
    }

    pub fn define_cluster_scoped(&self, api_version: &str, kind: &str) -> Result<()> {
        self.define_in_scope(api_version, kind, "Cluster")
    }

    fn define_in_scope(&self, api_version: &str, kind: &str, scope: &str) -> Result<()> {
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        let plural = format!("{}s", kind.to_lowercase());
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {"group": group, "scope": scope, "names": {"plural": plural, "kind": kind}, "versions": [{
                "name": version, "served": true, "storage": true, "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }]},
        });
        self.apply(&definition.to_string())?;
        wait_until("a new kind is served", || Ok(self.kubectl(&format!("get {plural}.{group}")).is_ok()))
    }
}
