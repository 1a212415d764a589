//! Where an APIService or a webhook configuration sends requests.

use std::hash::BuildHasher;

use compact_str::CompactString;
use foldhash::quality::FixedState;
use serde_json::Value;

use super::matcher::{Matcher, Write};
use crate::model::json::Json;
use crate::model::key::ObjectKey;
use crate::model::kinds::{ADMISSION, SERVICE};

const DEFAULT_PORT: i64 = 443;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Backends {
    pub(crate) entries: Vec<Backend>,
    /// Those of all entries, each once.
    pub(crate) services: Vec<ObjectKey>,
    /// Some requests go to a URL, or to the API server itself.
    pub(crate) elsewhere: bool,
}

/// One webhook, or the whole of an APIService.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Backend {
    pub(crate) name: CompactString,
    pub(crate) service: Option<ObjectKey>,
    pub(crate) port: i64,
    /// It is a webhook that refuses requests while it cannot be reached.
    pub(crate) fails_closed: bool,
    pub(crate) matcher: Matcher,
    /// A hash of the path that it calls and of its `matchConditions`, to tell it from its neighbours.
    route: u64,
}

pub(super) fn service_of(client: &Value) -> Option<ObjectKey> {
    let service = &client["service"];
    Some(ObjectKey::new(&SERVICE, service["namespace"].as_str()?, service["name"].as_str()?))
}

impl Backends {
    pub(super) fn of_api_service(spec: &Value) -> Self {
        Self::new(vec![Backend::calling(spec)])
    }

    pub(super) fn of_webhooks(configuration: &Value) -> Self {
        let read = |hook: &Value| Backend {
            name: hook["name"].text().into(),
            fails_closed: hook["failurePolicy"] != "Ignore",
            matcher: Matcher::read(hook),
            route: FixedState::default()
                .hash_one((&hook["clientConfig"]["service"]["path"], hook["matchConditions"].to_string())),
            ..Backend::calling(&hook["clientConfig"])
        };
        Self::new(configuration["webhooks"].items().iter().map(read).collect())
    }

    fn new(entries: Vec<Backend>) -> Self {
        let mut services: Vec<_> = entries.iter().filter_map(|entry| entry.service.clone()).collect();
        services.sort_unstable();
        services.dedup();
        Self { elsewhere: entries.iter().any(|entry| entry.service.is_none()), services, entries }
    }

    pub(crate) fn fails_closed(&self) -> bool {
        self.entries.iter().any(|entry| entry.fails_closed)
    }
}

impl Backend {
    fn calling(client: &Value) -> Self {
        Self {
            name: CompactString::default(),
            service: service_of(client),
            port: client["service"]["port"].as_i64().unwrap_or(DEFAULT_PORT),
            fails_closed: false,
            matcher: Matcher::default(),
            route: 0,
        }
    }

    /// No webhook is asked about admission's own configuration.
    pub(crate) fn intercepts(&self, write: Write) -> bool {
        write.resource.kind.group != ADMISSION && self.matcher.matches(write)
    }

    /// Whether both send the same requests to the same place, whatever they are called.
    pub(crate) fn does_the_job_of(&self, other: &Self) -> bool {
        self.service.is_some() && *self == Self { name: self.name.clone(), ..other.clone() }
    }
}
