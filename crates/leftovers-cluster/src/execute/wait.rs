//! Waiting until a deleted object is gone.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use leftovers_core::SavedObject;

use crate::client::{Call, Cluster};

impl Cluster {
    pub(super) async fn wait_until_gone(&self, object: &SavedObject, gives_up: impl Fn() -> bool) -> bool {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(20))
            .with_max_delay(Duration::from_secs(1))
            .without_max_times();
        for pause in pauses.build() {
            match self.find(Call::get(&object.location())).await {
                Ok(found) if found.as_ref().is_none_or(|found| found["metadata"]["uid"] != object.uid()) => {
                    return true;
                }
                // Its kind went too, with its CustomResourceDefinition.
                Err(error) if error.has_code(404) && object.key().kind.is_custom() => return true,
                _ if gives_up() => break,
                _ => tokio::time::sleep(pause).await,
            }
        }
        false
    }
}
