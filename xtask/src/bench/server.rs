//! A control plane that the benchmark fills.

use std::path::Path;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Method, Request};
use leftovers_cluster::{Cluster, Connection};
use leftovers_core::analysis::Settings;
use leftovers_core::model::Json;
use leftovers_testbed::{Testbed, wait_until};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::population::{self, PLANTED_A_NAMESPACE, PODS_A_NAMESPACE};
use super::sample::{Sample, TIME, binary};

/// As in the product.
pub(super) const CONCURRENCY: usize = 8;

pub(super) struct Server {
    pub(super) testbed: Testbed,
    pub(super) runtime: Runtime,
    pub(super) cluster: Cluster,
    namespaces: u32,
}

impl Server {
    pub(super) fn start() -> Result<Self> {
        let (testbed, runtime) = (Testbed::start_as_in_production()?, Runtime::new()?);
        testbed.define("example.com/v1", "Widget")?;
        let connection = Connection { kubeconfig: Some(testbed.admin_kubeconfig()), ..Connection::default() };
        Ok(Self { cluster: runtime.block_on(connection.open())?, testbed, runtime, namespaces: 0 })
    }

    pub(super) fn grow_to(&mut self, namespaces: u32) -> Result<()> {
        let fill = async |number| {
            for object in population::namespace(number) {
                self.send(Method::POST, &object).await?;
            }
            anyhow::Ok(())
        };
        let fills = stream::iter(self.namespaces..namespaces).map(fill).buffer_unordered(4);
        self.runtime.block_on(fills.try_collect::<()>())?;
        self.namespaces = namespaces;
        self.await_pods(namespaces * PODS_A_NAMESPACE)?;
        wait_until("the newest planted Leases to run out", || Ok(self.scan_without_secrets().is_ok()))
    }

    pub(super) fn await_pods(&self, wanted: u32) -> Result<()> {
        let pods = || -> Result<_> {
            let page: Value = serde_json::from_str(&self.testbed.kubectl("get --raw /api/v1/pods?limit=1")?)?;
            Ok(page["metadata"]["remainingItemCount"].as_u64().unwrap_or_default() + 1)
        };
        while pods()? < u64::from(wanted) {
            let before = pods()?;
            wait_until("more Pods", || Ok(before >= u64::from(wanted) || pods()? > before))?;
        }
        Ok(())
    }

    pub(super) async fn send(&self, method: Method, object: &Value) -> Result<()> {
        let (version, metadata) = (object["apiVersion"].text(), &object["metadata"]);
        let mut path = vec!["", if version == "v1" { "api" } else { "apis" }, version];
        if !metadata["namespace"].text().is_empty() {
            path.extend(["namespaces", metadata["namespace"].text()]);
        }
        let plural = format!("{}s", object["kind"].text().to_lowercase());
        path.extend(
            [plural.as_str()].into_iter().chain((method != Method::POST).then(|| metadata["name"].text())),
        );
        let sort = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let body = if method == Method::DELETE { Vec::new() } else { object.to_string().into_bytes() };
        let request = Request::builder().method(method).uri(path.join("/")).header("content-type", sort);
        Ok(self.cluster.client().request_text(request.body(body)?).await.map(drop)?)
    }

    pub(super) fn send_all(&self, method: &Method, objects: &[Value]) -> Result<()> {
        let sends = stream::iter(objects).map(|object| self.send(method.clone(), object));
        self.runtime.block_on(sends.buffer_unordered(CONCURRENCY).try_collect())
    }

    pub(super) fn objects(&self) -> Result<u32> {
        let inventory = self.runtime.block_on(self.cluster.read(&Settings::default(), |_| {}))?;
        Ok(inventory.records().len().try_into()?)
    }

    /// Runs the product as the administrator, whose requests cost no audit log, like those of what it is compared to.
    pub(super) fn sample(&self, build: &Path, arguments: &[&str]) -> Result<Sample> {
        Sample::of(
            self.testbed.command(TIME).env("KUBECONFIG", self.testbed.admin_kubeconfig()),
            build,
            arguments,
        )
    }

    pub(super) fn scan(&self, flags: &[&str]) -> Result<Sample> {
        self.scan_with(&binary(), flags)
    }

    pub(super) fn scan_with(&self, build: &Path, flags: &[&str]) -> Result<Sample> {
        let sample = self.sample(build, &[&["scan", "-o", "json", "--min-age", "0s"], flags].concat())?;
        sample.finding(self.namespaces * PLANTED_A_NAMESPACE)
    }

    /// A scan that downloads no more than the floor does. It finds only the Leases.
    pub(super) fn scan_without_secrets(&self) -> Result<Sample> {
        let arguments = ["scan", "-o", "json", "--min-age", "0s", "--skip-rule", "superseded-config"];
        self.sample(&binary(), &arguments)?.finding(self.namespaces)
    }

    /// The administrator's.
    pub(super) fn kubeconfig(&self) -> Result<Value> {
        Ok(serde_json::from_slice(&std::fs::read(self.testbed.admin_kubeconfig())?)?)
    }
}
