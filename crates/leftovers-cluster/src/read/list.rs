//! Listing one kind, in pages.

use http::header::CONTENT_TYPE;
use http_body_util::BodyExt;
use kube::api::{ListParams, VersionMatch};
use leftovers_core::analysis::Settings;
use leftovers_core::model::Json;
use leftovers_core::model::kinds::{GroupKind, Resource, SECRET, api_version};
use serde_json::Value;

use crate::client::wire::{self, DecodeError, Decoder, Message, PROTOBUF};
use crate::client::{ApiError, Call, Cluster, Collection, METADATA_ONLY, ServerMessage, with_retries};

/// A page is decoded as it streams, so its size matters only to the server, which holds it whole. The first has
/// the fewest objects, and shows how many more would make up `PAGE_BYTES`.
const PAGE_SIZES: [usize; 2] = [500, 5000];
const PAGE_BYTES: usize = 16 << 20;
/// The server loads far more than the metadata that it sends.
const METADATA_PAGE_SIZE: usize = 1000;

/// A first page of this many objects shows whether a kind's bodies are worth leaving unread, as they are above this size.
const SAMPLE_SIZE: usize = 20;
const BULKY_BYTES: usize = 8 << 10;

const COMPACT_METADATA_ONLY: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,\
                                     application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const COMPACT: &str = "application/vnd.kubernetes.protobuf,application/json";

/// How much of each object is wanted. Of a Secret, it is only the metadata, unless its values are asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// What a record is made from. Protobuf cannot tell a field that is empty from one that is absent.
    Evidence,
    /// The same, but the list is given up if the objects are many and large.
    EvidenceUnlessBulky,
    Metadata,
    Whole,
    /// The Opaque Secrets alone, with their values. Given the resourceVersion of one, the server may answer from its cache,
    /// once that has caught up with it.
    OpaqueSecrets {
        not_older_than: Option<u64>,
    },
}

impl Detail {
    pub(crate) fn for_rules(settings: &Settings, kind: &GroupKind) -> Self {
        if settings.reads_whole(kind) { Self::Whole } else { Self::Evidence }
    }

    /// A cache can be at a revision that etcd has compacted, from which no second page can be had.
    fn as_of_now(self) -> Self {
        if let Self::OpaqueSecrets { .. } = self {
            Self::OpaqueSecrets { not_older_than: None }
        } else {
            self
        }
    }
}

struct Page<T> {
    items: Vec<T>,
    bytes: usize,
    metadata: Value,
}

pub(crate) struct Listed<T> {
    pub(crate) items: Vec<T>,
    /// The API version, and the resourceVersion from which a watch can go on.
    pub(crate) version: String,
    pub(crate) resource_version: String,
    /// With [`Detail::EvidenceUnlessBulky`]: these are only the first few.
    pub(crate) was_given_up: bool,
}

impl Cluster {
    /// An empty namespace means all. `reduce` is given the version, an object, and what the object before it became.
    pub(crate) async fn list<T>(
        &self,
        resource: &Resource,
        namespace: &str,
        detail: Detail,
        reduce: impl Fn(&str, Value, Option<&T>) -> T,
    ) -> Result<Listed<T>, ApiError> {
        let mut listed = Err(ApiError::Unexpected("a kind with a version"));
        for version in &resource.versions {
            let reduce = |object, previous: Option<&T>| reduce(version, object, previous);
            let list = |detail| self.list_version(resource, namespace, version, detail, reduce);
            listed = match list(detail).await {
                // The page token expired. Going on from there could skip objects, so begin again.
                Err(error) if error.has_code(410) => list(detail.as_of_now()).await,
                listed => listed,
            };
            // With its conversion webhook dead, a kind can still be listed in the version that it is stored in.
            if !listed.as_ref().is_err_and(|error| error.says(ServerMessage::ConversionFailed)) {
                break;
            }
        }
        listed
    }

    async fn list_version<T>(
        &self,
        resource: &Resource,
        namespace: &str,
        version: &str,
        detail: Detail,
        reduce: impl Fn(Value, Option<&T>) -> T + Copy,
    ) -> Result<Listed<T>, ApiError> {
        let collection =
            Collection::new(&api_version(&resource.kind.group, version), &resource.plural, namespace);
        let has_values = matches!(detail, Detail::OpaqueSecrets { .. });
        let is_metadata = (resource.kind == SECRET && !has_values) || detail == Detail::Metadata;
        let mut schema =
            wire::schema_of(&resource.kind, version).filter(|_| detail == Detail::Evidence || has_values);
        let mut is_sample = detail == Detail::EvidenceUnlessBulky;
        let first_size = match detail {
            Detail::EvidenceUnlessBulky => SAMPLE_SIZE,
            Detail::Metadata => METADATA_PAGE_SIZE,
            Detail::Evidence | Detail::Whole | Detail::OpaqueSecrets { .. } => PAGE_SIZES[0],
        };
        let (mut params, mut reduced) = (page_of(first_size, detail), Vec::new());
        loop {
            let call = collection.list(&params);
            let call = match (is_metadata, schema) {
                (true, Some(_)) => call.accepting(COMPACT_METADATA_ONLY),
                (true, None) => call.accepting(METADATA_ONLY),
                (false, Some(_)) => call.accepting(COMPACT),
                (false, None) => call,
            };
            let Some(page) = with_retries(|| self.in_time(self.page(&call, schema, reduce))).await? else {
                // A newer server has a field that we do not know, and it may hold a reference. JSON names it.
                schema = None;
                continue;
            };
            let fitting = (PAGE_BYTES * page.items.len()).checked_div(page.bytes).unwrap_or_default();
            let size =
                fitting.clamp(PAGE_SIZES[0], if is_metadata { METADATA_PAGE_SIZE } else { PAGE_SIZES[1] });
            let is_bulky = std::mem::take(&mut is_sample) && page.bytes > BULKY_BYTES * page.items.len();
            reduced.extend(page.items);
            let [next, resource_version] =
                ["continue", "resourceVersion"].map(|field| page.metadata[field].text());
            if next.is_empty() || is_bulky {
                return Ok(Listed {
                    items: reduced,
                    version: version.to_owned(),
                    resource_version: resource_version.to_owned(),
                    was_given_up: !next.is_empty(),
                });
            }
            params = page_of(size, detail).continue_token(next);
        }
    }

    /// `None` if `schema` does not cover the answer.
    async fn page<T>(
        &self,
        call: &Call,
        schema: Option<&'static Message>,
        reduce: impl Fn(Value, Option<&T>) -> T,
    ) -> Result<Option<Page<T>>, ApiError> {
        let (head, mut body) = self.open(call).await?.into_parts();
        let is_protobuf = head
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|sort| sort.as_bytes().starts_with(PROTOBUF.as_bytes()));
        let mut decoder = Decoder::new(schema.filter(|_| is_protobuf));
        let (mut items, mut bytes) = (Vec::new(), 0);
        let mut take = |object| items.push(reduce(object, items.last()));
        let decoded = loop {
            let Some(frame) = body.frame().await else { break decoder.finish(&mut take) };
            let chunk = frame.map_err(|error| ApiError::unreachable(&error))?.into_data().unwrap_or_default();
            bytes += chunk.len();
            if let Err(fault) = decoder.feed(&chunk, &mut take) {
                break Err(fault);
            }
        };
        match decoded {
            Ok(metadata) => Ok(Some(Page { items, bytes, metadata })),
            Err(DecodeError::Incomplete) => Err(ApiError::CutShort),
            Err(DecodeError::Unreadable) if is_protobuf && schema.is_some() => Ok(None),
            Err(DecodeError::Unreadable) => Err(ApiError::Unexpected("a list")),
        }
    }
}

/// kube leaves the resourceVersion out of any page but the first, as the server demands.
fn page_of(objects: usize, detail: Detail) -> ListParams {
    let page = ListParams { limit: objects.try_into().ok(), ..ListParams::default() };
    let Detail::OpaqueSecrets { not_older_than } = detail else { return page };
    ListParams {
        field_selector: Some("type=Opaque".to_owned()),
        resource_version: not_older_than.map(|version| version.to_string()),
        version_match: not_older_than.map(|_| VersionMatch::NotOlderThan),
        ..page
    }
}

#[cfg(test)]
mod tests {
    use leftovers_core::model::Record;
    use leftovers_testbed::Testbed;

    use super::*;
    use crate::Connection;

    /// Names a folder of further manifests to compare, such as those of real operators.
    const FURTHER: &str = "LEFTOVERS_TEST_MANIFESTS";

    #[tokio::test]
    async fn protobuf_and_json_give_the_same_records() {
        let testbed = Testbed::start().unwrap();
        testbed.create_namespace("apps").unwrap();
        testbed.apply(include_str!("../client/wire/every-kind.yaml")).unwrap();
        testbed.wait("--for=create pod/db-0 -n apps").unwrap();
        let status = r#"{"status":{"phase":"Failed","podIPs":[{"ip":"10.1.0.7"}],"podIP":"10.1.0.7"}}"#;
        testbed
            .kubectl(&format!("patch pod/bare -n apps --subresource=status --type=merge -p {status}"))
            .unwrap();
        testbed.kubectl("delete configmap/held -n apps --wait=false").unwrap();
        if let Ok(folder) = std::env::var(FURTHER) {
            // Some may be refused, by the dead webhooks of others.
            let _ = testbed.kubectl(&format!("apply --server-side --force-conflicts -R -f {folder}"));
        }

        let cluster = Connection { kubeconfig: Some(testbed.kubeconfig()), ..Connection::default() }
            .open()
            .await
            .unwrap();
        let (mut kinds, mut objects) = (0, 0);
        for resource in cluster.discover().await.unwrap().kinds.into_iter().map(|served| served.resource) {
            if wire::schema_of(&resource.kind, "v1").is_none() {
                continue;
            }
            let list = async |detail| {
                let reduce =
                    |version: &str, object, _: Option<&_>| Record::new(&resource.kind, version, &object);
                cluster.list(&resource, "", detail, reduce).await.unwrap().items
            };
            let (compact, whole) = (list(Detail::Evidence).await, list(Detail::Whole).await);
            let same_version = |one: &Record| {
                whole
                    .iter()
                    .find(|other| (&other.uid, &other.resource_version) == (&one.uid, &one.resource_version))
            };
            let pairs: Vec<_> = compact.iter().filter_map(|one| Some((one, same_version(one)?))).collect();
            assert!(!pairs.is_empty(), "no {} was compared", resource.kind);
            for (one, other) in &pairs {
                assert_eq!(format!("{one:?}"), format!("{other:?}"));
            }
            (kinds, objects) = (kinds + 1, objects + pairs.len());
        }
        println!("compared {objects} objects of {kinds} kinds");
        // A third list of a kind would mean that its protobuf was given up for JSON.
        let requests = testbed.requests().unwrap();
        let first_pages =
            requests.iter().filter(|event| event["requestURI"].as_str().unwrap().ends_with("?limit=500"));
        assert_eq!((kinds, first_pages.count()), (21, 42));
    }
}
