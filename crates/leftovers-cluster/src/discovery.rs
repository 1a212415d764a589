//! Which kinds the server serves, from aggregated discovery.

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use leftovers_core::Json;
use leftovers_core::kinds::{GroupKind, Resource};
use serde_json::Value;

use crate::api::{ApiError, Call, parse};
use crate::connection::Cluster;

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

impl Cluster {
    pub(crate) async fn discover(&self) -> Result<Discovery, ApiError> {
        let ask = |path| self.send(Call::get(path).accepting(AGGREGATED));
        let (core, others) = futures_util::future::try_join(ask("/api"), ask("/apis")).await?;
        let date =
            core.headers().get(http::header::DATE).map(http::HeaderValue::as_bytes).unwrap_or_default();
        let now = DateTimeParser::new().parse_timestamp(date).map_err(|_| ApiError::Unexpected("dated"))?;

        let mut discovery = Discovery { now, kinds: Vec::new(), unavailable: Vec::new() };
        for response in [core, others] {
            let list: Value = parse(response.body())?;
            if list["kind"] != "APIGroupDiscoveryList" {
                return Err(ApiError::Unexpected(
                    "aggregated discovery, which needs Kubernetes 1.27 or later",
                ));
            }
            list["items"].items().iter().for_each(|group| discovery.add(group));
        }
        Ok(discovery)
    }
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
