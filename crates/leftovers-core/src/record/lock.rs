//! Leader locks, in their Lease and annotation forms.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::second::Second;
use crate::json::Json;
use crate::kinds::{CONFIG_MAP, ENDPOINTS, GroupKind, LEASE};

pub(crate) const LEADER_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";

/// A lock that is kept by renewing it. One that is never renewed, such as Terraform's, is none.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lock {
    /// Empty once released.
    pub(crate) holder: String,
    /// By the holder's clock.
    pub(crate) renewed: Timestamp,
    pub(crate) duration: SignedDuration,
}

impl Lock {
    pub(super) fn read(kind: &GroupKind, object: &Value) -> Option<Self> {
        if *kind == LEASE {
            Self::from_fields(&object["spec"])
        } else if *kind == CONFIG_MAP || *kind == ENDPOINTS {
            let annotation = object["metadata"]["annotations"][LEADER_ANNOTATION].as_str()?;
            Self::from_fields(&serde_json::from_str(annotation).ok()?)
        } else {
            None
        }
    }

    fn from_fields(fields: &Value) -> Option<Self> {
        // The Java client writes `leaseDuration`, as seconds or in ISO 8601.
        let duration = match fields.get("leaseDurationSeconds").or_else(|| fields.get("leaseDuration"))? {
            Value::String(text) => text.parse().ok()?,
            seconds => SignedDuration::try_from_secs_f64(seconds.as_f64()?).ok()?,
        };
        Some(Self {
            holder: fields["holderIdentity"].text().to_owned(),
            renewed: fields["renewTime"].time()?,
            duration,
        })
    }

    /// The last write counts too: it is on the server's clock, while the holder's may be behind.
    pub(crate) fn expiry(&self, last_write: Option<Second>) -> Timestamp {
        let rounding = SignedDuration::from_secs(1);
        let latest = last_write.map_or(self.renewed, |written| written.time().max(self.renewed));
        latest.saturating_add(self.duration.saturating_add(rounding)).unwrap_or(Timestamp::MAX)
    }

    pub(crate) fn has_expired(&self, last_write: Option<Second>, now: Timestamp) -> bool {
        self.expiry(last_write) <= now
    }
}
