//! Warning of a removal, by an Event on the object.

use futures_util::{StreamExt, stream};
use http::Method;
use jiff::Timestamp;
use leftovers_core::ObjectRef;
use serde_json::json;

use crate::client::{ApiError, Call, Cluster, Collection};
use crate::read::collect::CONCURRENCY;

impl Cluster {
    /// Records each message on its object. Returns the objects for which that failed.
    pub async fn announce<'a>(
        &self,
        warnings: impl IntoIterator<Item = (&'a ObjectRef, String)>,
    ) -> Vec<(&'a ObjectRef, ApiError)> {
        let record = async |(object, message): (&'a ObjectRef, String)| {
            let now = format!("{:.0}", Timestamp::now());
            let event = json!({
                "apiVersion": "v1", "kind": "Event", "metadata": {"generateName": "leftovers-"},
                "involvedObject": object, "type": "Warning", "reason": "RemovalScheduled", "message": message,
                "source": {"component": "leftovers"}, "firstTimestamp": now, "lastTimestamp": now, "count": 1,
            });
            // That is where kubectl looks for the Events of a cluster-scoped object.
            let namespace = if object.namespace.is_empty() { "default" } else { &object.namespace };
            let call =
                Call::with_body(Method::POST, Collection::new("v1", "events", namespace).path(), &event);
            self.send(call).await.err().map(|error| (object, error))
        };
        let failures = stream::iter(warnings).map(record).buffer_unordered(CONCURRENCY);
        failures.filter_map(std::future::ready).collect().await
    }
}
