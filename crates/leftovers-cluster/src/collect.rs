//! Reading every kind, cluster-wide and in pages, into an inventory.

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use leftovers_core::kinds::{GroupKind, Resource, SECRET, api_version};
use leftovers_core::{Access, Analysis, Catalog, Inventory, ObjectKey, Record, Settings, Snapshot};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::api::{ApiError, Call, Collection, escape, parse};
use crate::connection::Cluster;
use crate::discovery::Served;

const PAGE_SIZE: usize = 500;
pub(crate) const CONCURRENCY: usize = 8;
pub(crate) const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// How far a reading has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub kinds_read: usize,
    pub kinds: usize,
    pub objects: usize,
}

/// `kind` and `metadata` are required, so that no other answer passes for an empty list.
#[derive(Deserialize)]
struct Page<'a> {
    kind: String,
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct PageMetadata {
    #[serde(default, rename = "continue")]
    next: String,
}

impl Cluster {
    /// Only a failure of discovery is an error. A kind that cannot be listed becomes a blind spot.
    pub async fn read(
        &self,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<Inventory, ApiError> {
        let (now, catalog, records) =
            self.list_all(|kind, version, object| Record::new(kind, version, &object), progress).await?;
        let mut inventory = Inventory::new(now, catalog, records);
        self.verify_secrets(&mut inventory, settings).await;
        Ok(inventory)
    }

    /// The same reading, in a form that can be stored, and the inventory that it gives.
    pub async fn snapshot(
        &self,
        settings: &Settings,
        progress: impl Fn(Progress),
    ) -> Result<(Snapshot, Inventory), ApiError> {
        let redact = Snapshot::redactor(settings);
        let reduce =
            |kind: &_, version: &_, object| serde_json::value::to_raw_value(&redact(kind, version, object));
        let (now, catalog, objects) = self.list_all(reduce, progress).await?;
        let unstorable = ApiError::Unexpected("an object that can be stored");
        let objects = objects.into_iter().collect::<Result<_, _>>().map_err(|_| unstorable.clone())?;
        let mut snapshot = Snapshot::new(now, catalog, objects);
        let mut inventory = snapshot.inventory().map_err(|_| unstorable)?;
        self.verify_secrets(&mut inventory, settings).await;
        snapshot.note_verified_secrets(&inventory);
        Ok((snapshot, inventory))
    }

    /// Reduces each object as its page arrives.
    async fn list_all<T>(
        &self,
        reduce: impl Fn(&GroupKind, &str, Value) -> T,
        progress: impl Fn(Progress),
    ) -> Result<(Timestamp, Catalog, Vec<T>), ApiError> {
        let discovery = self.discover().await?;
        let kinds = discovery.kinds.len();
        let mut catalog = Catalog::discovered(discovery.unavailable);
        let mut reduced = Vec::new();

        let list = async |served: Served| {
            let (wanted, resource) = (served.holds_evidence(), served.resource);
            let reduce = |version: &str, object| reduce(&resource.kind, version, object);
            let listed = if wanted { Some(self.list(&resource, reduce).await) } else { None };
            (resource, listed)
        };
        let mut lists = stream::iter(discovery.kinds).map(list).buffer_unordered(CONCURRENCY).enumerate();
        while let Some((index, (resource, listed))) = lists.next().await {
            let access = match listed.map(|listed| listed.map(|found| reduced.extend(found))) {
                Some(Ok(())) => Access::Read,
                Some(Err(error)) => Access::Unreadable(error.to_string()),
                None => Access::Skipped,
            };
            catalog.insert(resource, access);
            progress(Progress { kinds_read: index + 1, kinds, objects: reduced.len() });
        }
        Ok((discovery.now, catalog, reduced))
    }

    async fn verify_secrets(&self, inventory: &mut Inventory, settings: &Settings) {
        let keys: Vec<_> =
            Analysis::new(inventory, settings).secrets_to_verify().map(|r| r.key.clone()).collect();
        self.fetch_secrets(inventory, &keys).await;
    }

    /// A Secret that cannot be fetched stays unverified, and so at most likely.
    pub(crate) async fn fetch_secrets(&self, inventory: &mut Inventory, keys: &[ObjectKey]) {
        let paths = keys.iter().map(|key| Collection::new("v1", "secrets", &key.namespace).path_of(key));
        let mut secrets =
            stream::iter(paths).map(|path| self.object(Call::get(path))).buffer_unordered(CONCURRENCY);
        while let Some(answer) = secrets.next().await {
            if let Ok(secret) = answer {
                inventory.refine(Record::of(&secret));
            }
        }
    }

    /// With its conversion webhook dead, a kind can still be listed in the version that it is stored in.
    pub(crate) async fn list<T>(
        &self,
        resource: &Resource,
        reduce: impl Fn(&str, Value) -> T,
    ) -> Result<Vec<T>, ApiError> {
        let mut listed = Err(ApiError::Unexpected("a kind with a version"));
        for version in &resource.versions {
            let list = || self.list_version(resource, version, |object| reduce(version, object));
            listed = match list().await {
                // The page token expired. Going on from there could skip objects, so begin again.
                Err(error) if error.has_code(410) => list().await,
                listed => listed,
            };
            if !listed.as_ref().is_err_and(ApiError::is_failed_conversion) {
                break;
            }
        }
        listed
    }

    async fn list_version<T>(
        &self,
        resource: &Resource,
        version: &str,
        reduce: impl Fn(Value) -> T,
    ) -> Result<Vec<T>, ApiError> {
        let collection = Collection::new(&api_version(&resource.kind.group, version), &resource.plural, "");
        let mut query = format!("limit={PAGE_SIZE}");
        let mut reduced = Vec::new();
        loop {
            let call = Call::get(format!("{}?{query}", collection.path()));
            let response =
                self.send(if resource.kind == SECRET { call.accepting(METADATA_ONLY) } else { call }).await?;
            let page: Page = parse(response.body())?;
            if page.kind == "Status" {
                return Err(ApiError::Unexpected("a list"));
            }
            for item in page.items.unwrap_or_default() {
                reduced.push(reduce(parse(item.get().as_bytes())?));
            }
            if page.metadata.next.is_empty() {
                return Ok(reduced);
            }
            query = format!("limit={PAGE_SIZE}&continue={}", escape(&page.metadata.next));
        }
    }
}
