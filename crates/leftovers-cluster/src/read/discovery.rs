//! Which kinds the server serves, from aggregated discovery or, before Kubernetes 1.26, group by group.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use leftovers_core::Json;
use leftovers_core::kinds::{GroupKind, Resource, api_version};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::collect::CONCURRENCY;
use crate::client::{ApiError, Call, Cluster, Collection, parse};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,\
                          application/json";

pub(crate) struct Discovery {
    /// By the server's clock.
    pub(crate) now: Timestamp,
    pub(crate) kinds: Vec<Served>,
    /// `(group, version)` of each aggregated API that does not answer.
    pub(crate) unavailable: Vec<(String, String)>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Served {
    pub(crate) resource: Resource,
    pub(crate) listable: bool,
    pub(crate) watchable: bool,
}

/// When the server answered, by its own clock, rounded down to a second.
pub(crate) fn server_time<T>(response: &http::Response<T>) -> Result<Timestamp, ApiError> {
    let date =
        response.headers().get(http::header::DATE).map(http::HeaderValue::as_bytes).unwrap_or_default();
    DateTimeParser::new().parse_timestamp(date).map_err(|_| ApiError::Unexpected("dated"))
}

impl Cluster {
    pub(crate) async fn discover(&self) -> Result<Discovery, ApiError> {
        let ask = |path| self.send(Call::get(path).accepting(AGGREGATED));
        let (core, others) = futures_util::future::try_join(ask("/api"), ask("/apis")).await?;
        let now = server_time(&core)?;

        let mut discovery = Discovery { now, kinds: Vec::new(), unavailable: Vec::new() };
        for response in [core, others] {
            let list: Value = parse(response.body())?;
            let groups = match list["kind"].text() {
                "APIGroupDiscoveryList" => list["items"].items().to_vec(),
                "APIVersions" => self.discover_groups(&[json!({"versions": [{"version": "v1"}]})]).await?,
                "APIGroupList" => self.discover_groups(list["groups"].items()).await?,
                _ => return Err(ApiError::Unexpected("a list of API groups")),
            };
            for group in &groups {
                discovery.add(group);
            }
        }
        Ok(discovery)
    }

    /// For those who may not read a kind's definition: discovery gives everyone a hash of its stored version.
    pub(crate) async fn discover_stored_version(
        &self,
        resource: &Resource,
    ) -> Result<Option<String>, ApiError> {
        let Some(preferred) = resource.versions.first() else { return Ok(None) };
        let list = self.object(resource_list(&resource.kind.group, preferred)).await?;
        let entry = list["resources"].items().iter().find(|entry| entry["name"] == resource.plural);
        let is_stored = |version: &&String| {
            let digest = Sha256::digest(format!("{}/{version}/{}", resource.kind.group, resource.kind.kind));
            entry.is_some_and(|entry| entry["storageVersionHash"] == STANDARD.encode(&digest[..8]))
        };
        Ok(resource.versions.iter().find(is_stored).cloned())
    }

    /// Each group as aggregated discovery would give it.
    async fn discover_groups(&self, groups: &[Value]) -> Result<Vec<Value>, ApiError> {
        let describe = async |group: &Value| {
            let mut versions = Vec::new();
            for version in group["versions"].items() {
                versions.push(self.discover_version(group["name"].text(), version["version"].text()).await?);
            }
            Ok(json!({"metadata": {"name": group["name"]}, "versions": versions}))
        };
        stream::iter(groups).map(describe).buffered(CONCURRENCY).try_collect().await
    }

    async fn discover_version(&self, group: &str, version: &str) -> Result<Value, ApiError> {
        let call = resource_list(group, version);
        // An aggregated API with no backend answers 503 for good.
        let answer = match self.send_without_retry(&call).await {
            Err(error) if error.is_transient() && !error.has_code(503) => self.send(call).await,
            answer => answer,
        };
        let list = answer.and_then(|answer| parse::<Value>(answer.body())).and_then(|list| {
            if list["kind"] == "APIResourceList" {
                Ok(list)
            } else {
                Err(ApiError::Unexpected("a list of resources"))
            }
        });
        let list = match list {
            Err(_) if !group.is_empty() => return Ok(json!({"version": version, "freshness": "Stale"})),
            list => list?,
        };
        let resources = list["resources"].items().iter().filter(|entry| !entry["name"].text().contains('/'));
        let convert = |entry: &Value| {
            json!({
                "resource": entry["name"], "responseKind": {"kind": entry["kind"]}, "verbs": entry["verbs"],
                "scope": if entry["namespaced"] == true { "Namespaced" } else { "Cluster" }, "shortNames": entry["shortNames"],
            })
        };
        Ok(json!({"version": version, "resources": resources.map(convert).collect::<Vec<_>>()}))
    }
}

fn resource_list(group: &str, version: &str) -> Call {
    Call::get(Collection::new(&api_version(group, version), "", "").path().trim_end_matches('/'))
}

impl Discovery {
    fn add(&mut self, group: &Value) {
        let group_name = group["metadata"]["name"].text();
        let first_of_group = self.kinds.len();
        for version in group["versions"].items() {
            let version_name = version["version"].text();
            // What a stale entry lists is only what the API served when it last answered.
            if version["freshness"] == "Stale" {
                self.unavailable.push((group_name.to_owned(), version_name.to_owned()));
                continue;
            }
            for entry in version["resources"].items() {
                let kind = GroupKind::new(group_name, entry["responseKind"]["kind"].text());
                let served = Served::new(kind, version_name, entry);
                match self.kinds[first_of_group..]
                    .iter_mut()
                    .find(|known| known.resource.kind == served.resource.kind)
                {
                    Some(known) if known.resource.plural == served.resource.plural => {
                        known.resource.versions.push(version_name.to_owned());
                    }
                    // Two resources can share a kind; the one that stores it can be listed.
                    Some(known) if served.listable && !known.listable => *known = served,
                    None if !served.resource.kind.kind.is_empty() => self.kinds.push(served),
                    Some(_) | None => {}
                }
            }
        }
    }
}

impl Served {
    pub(crate) fn holds_evidence(&self) -> bool {
        self.listable && !self.resource.kind.is_ephemeral()
    }

    fn new(kind: GroupKind, version: &str, entry: &Value) -> Self {
        let offers = |wanted: &str| entry["verbs"].items().iter().any(|verb| verb == wanted);
        Self {
            listable: offers("list"),
            watchable: offers("watch"),
            resource: Resource {
                kind,
                plural: entry["resource"].text().to_owned(),
                namespaced: entry["scope"] == "Namespaced",
                versions: vec![version.to_owned()],
                short_names: entry["shortNames"].texts().into_iter().map(String::from).collect(),
            },
        }
    }
}
