//! Events on an object, before and after its removal.

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use leftovers_core::model::ObjectRef;

use crate::client::{ApiError, CONCURRENCY, Cluster, Collection, WriteMode};

impl Cluster {
    /// Records each message on its object. Returns the objects for which that failed.
    pub async fn announce<'a>(
        &self,
        warnings: impl IntoIterator<Item = (&'a ObjectRef, String)>,
    ) -> Vec<(&'a ObjectRef, ApiError)> {
        self.record_events("Warning", "RemovalScheduled", warnings).await
    }

    /// As [`Self::announce`], for objects that have been removed.
    pub async fn record_removals<'a>(
        &self,
        messages: impl IntoIterator<Item = (&'a ObjectRef, String)>,
    ) -> Vec<(&'a ObjectRef, ApiError)> {
        self.record_events("Normal", "Removed", messages).await
    }

    async fn record_events<'a>(
        &self,
        severity: &str,
        reason: &str,
        messages: impl IntoIterator<Item = (&'a ObjectRef, String)>,
    ) -> Vec<(&'a ObjectRef, ApiError)> {
        let record = async |(object, message): (&'a ObjectRef, String)| {
            let now = Some(Time(Timestamp::now()));
            let event = Event {
                metadata: ObjectMeta {
                    generate_name: Some("leftovers-".to_owned()),
                    ..ObjectMeta::default()
                },
                involved_object: reference_to(object),
                type_: Some(severity.to_owned()),
                reason: Some(reason.to_owned()),
                message: Some(message),
                source: Some(EventSource { component: Some("leftovers".to_owned()), host: None }),
                first_timestamp: now.clone(),
                last_timestamp: now,
                count: Some(1),
                ..Event::default()
            };
            // That is where kubectl looks for the Events of a cluster-scoped object.
            let namespace = if object.namespace.is_empty() { "default" } else { &object.namespace };
            let call = Collection::new("v1", "events", namespace).create(&event, WriteMode::Real);
            self.send(call).await.err().map(|error| (object, error))
        };
        let failures = stream::iter(messages).map(record).buffer_unordered(CONCURRENCY);
        failures.filter_map(std::future::ready).collect().await
    }
}

fn reference_to(object: &ObjectRef) -> ObjectReference {
    let ObjectRef { api_version, kind, namespace, name, uid } = object.clone();
    ObjectReference {
        api_version: Some(api_version.into()),
        kind: Some(kind.into()),
        namespace: (!namespace.is_empty()).then(|| namespace.into()),
        name: Some(name.into()),
        uid: Some(uid),
        ..ObjectReference::default()
    }
}
