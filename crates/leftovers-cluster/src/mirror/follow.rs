//! Following one kind: a list, then a watch, and after any failure a list again.

use std::borrow::Cow;
use std::rc::Rc;
use std::time::Duration;

use async_stream::stream;
use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::stream::LocalBoxStream;
use futures_util::{Stream, StreamExt};
use kube::Api;
use kube::api::{ApiResource, ObjectMeta};
use kube::core::{DynamicResourceScope, GroupVersionKind};
use kube::runtime::watcher::{self, Event};
use leftovers_core::kinds::{GroupKind, Resource, SECRET};
use leftovers_core::{ObjectKey, Record, Settings};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use crate::api::{ApiError, parse};
use crate::connection::Cluster;
use crate::listing::Detail;

/// The watcher holds a page whole, several times over.
const PAGE_SIZE: u32 = 250;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

pub(super) enum Update {
    /// Every object of the kind.
    Listed(Vec<Record>),
    Applied(Record),
    Deleted(ObjectKey),
    /// Nothing is known of the kind until it is listed again.
    Broken(ApiError),
}

/// What the followers of all kinds share.
pub(super) struct Source {
    pub(super) cluster: Cluster,
    pub(super) settings: Settings,
    /// Bounds how many kinds are listed at once.
    pub(super) turns: Semaphore,
    /// How often a kind that offers no watch is listed.
    pub(super) poll_period: Duration,
}

impl Source {
    fn reduce(&self, kind: &GroupKind, version: &str, object: &Value) -> Record {
        Record::new(kind, version, object).with_body(object, &self.settings)
    }
}

pub(super) fn watch(source: Rc<Source>, resource: Resource) -> impl Stream<Item = Update> {
    let backoff =
        ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE).with_jitter();
    stream! {
        let (mut pauses, mut versions) = (backoff.without_max_times().build(), resource.versions.iter());
        while let Some(version) = versions.next() {
            let began = Instant::now();
            let mut events = events(&source, &resource, version);
            // The watcher would resume after an error, but never says that it has. Only a new list does.
            let error = match sync(&mut events, &source.turns, source.cluster.timeout).await {
                Ok(records) => {
                    yield Update::Listed(records);
                    loop {
                        match next(&mut events).await {
                            Ok(Event::Apply(record)) => yield Update::Applied(record),
                            Ok(Event::Delete(record)) => yield Update::Deleted(record.key.clone()),
                            Ok(_) => break ApiError::Unexpected("a change"),
                            Err(error) => break error,
                        }
                    }
                }
                // With its conversion webhook dead, a kind can still be read in the version that it is stored in.
                Err(error) if error.is_failed_conversion() && versions.len() > 0 => continue,
                Err(error) => error,
            };
            drop(events);
            yield Update::Broken(error);
            if began.elapsed() > LONGEST_PAUSE * 2 {
                pauses = backoff.without_max_times().build();
            }
            sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
            versions = resource.versions.iter();
        }
        yield Update::Broken(ApiError::Unexpected("a kind with a version"));
    }
}

/// For a kind that offers no watch.
pub(super) fn poll(source: Rc<Source>, resource: Resource) -> impl Stream<Item = Update> {
    stream! {
        loop {
            let reduce = |version: &str, object, _: Option<&_>| source.reduce(&resource.kind, version, &object);
            let listed = source.cluster.list(&resource, "", Detail::Whole, reduce).await;
            yield listed.map_or_else(Update::Broken, Update::Listed);
            sleep(source.poll_period).await;
        }
    }
}

type Events = LocalBoxStream<'static, Result<Event<Record>, ApiError>>;

async fn next(events: &mut Events) -> Result<Event<Record>, ApiError> {
    events.next().await.unwrap_or(Err(ApiError::Unexpected("a watch that goes on")))
}

async fn sync(events: &mut Events, turns: &Semaphore, patience: Duration) -> Result<Vec<Record>, ApiError> {
    let (_turn, mut records) = (turns.acquire().await, Vec::new());
    loop {
        match timeout(patience, next(events)).await.unwrap_or(Err(ApiError::TimedOut(patience)))? {
            Event::InitApply(record) => records.push(record.sharing(records.last())),
            Event::InitDone => return Ok(records),
            _ => {}
        }
    }
}

fn events(source: &Rc<Source>, resource: &Resource, version: &str) -> Events {
    if resource.kind == SECRET {
        events_of::<true>(source, resource, version)
    } else {
        events_of::<false>(source, resource, version)
    }
}

fn events_of<const METADATA_ONLY: bool>(source: &Rc<Source>, resource: &Resource, version: &str) -> Events {
    let (source, kind, version) = (source.clone(), resource.kind.clone(), version.to_owned());
    let address = GroupVersionKind::gvk(&kind.group, &version, &kind.kind);
    let address = ApiResource::from_gvk_with_plural(&address, &resource.plural);
    let api = Api::<Watched<METADATA_ONLY>>::all_with(source.cluster.client.clone(), &address);
    let reduce = move |event| {
        let record = |object: Watched<METADATA_ONLY>| {
            parse(object.json.get().as_bytes()).map(|object| source.reduce(&kind, &version, &object))
        };
        Ok(match event {
            Ok(Event::Init) => Event::Init,
            Ok(Event::InitApply(object)) => Event::InitApply(record(object)?),
            Ok(Event::InitDone) => Event::InitDone,
            Ok(Event::Apply(object)) => Event::Apply(record(object)?),
            Ok(Event::Delete(object)) => Event::Delete(record(object)?),
            Err(error) => return Err(describe(&error)),
        })
    };
    watcher::watcher(api, watcher::Config::default().page_size(PAGE_SIZE)).map(reduce).boxed_local()
}

fn describe(error: &watcher::Error) -> ApiError {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        WatchError(status)
        | InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status)) => {
            ApiError::Refused { code: status.code, message: status.message.clone(), retry_after: None }
        }
        InitialListFailed(kube::Error::SerdeError(_)) | WatchFailed(kube::Error::SerdeError(_)) => {
            ApiError::Unexpected("the JSON that was asked for")
        }
        other => ApiError::unreachable(other),
    }
}

/// An object of any kind, left as text until it is reduced: a parsed page would be ten times as large.
#[derive(Clone, Debug)]
struct Watched<const METADATA_ONLY: bool> {
    /// Only the resourceVersion, from which the watcher resumes.
    metadata: ObjectMeta,
    json: Box<RawValue>,
}

impl<'de, const METADATA_ONLY: bool> Deserialize<'de> for Watched<METADATA_ONLY> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Metadata {
            resource_version: Option<String>,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let Object { metadata: Metadata { resource_version } } =
            serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        Ok(Self { metadata: ObjectMeta { resource_version, ..ObjectMeta::default() }, json })
    }
}

impl<const METADATA_ONLY: bool> kube::Resource for Watched<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(address: &ApiResource) -> Cow<'_, str> {
        address.kind.as_str().into()
    }

    fn group(address: &ApiResource) -> Cow<'_, str> {
        address.group.as_str().into()
    }

    fn version(address: &ApiResource) -> Cow<'_, str> {
        address.version.as_str().into()
    }

    fn plural(address: &ApiResource) -> Cow<'_, str> {
        address.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
