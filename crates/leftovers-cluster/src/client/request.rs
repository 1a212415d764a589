//! Requests to the API server, with deadlines, retries, and errors that keep the three kinds of 404 apart.

use std::error::Error;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request, Response};
use kube::client::Body;
use leftovers_core::{Json, Location, ObjectKey};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use super::connect::{Cluster, plugin_failure};
use super::wire;

const JSON: &str = "application/json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
/// A server that asks for a longer pause than this is not asked again.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    /// The only answer that proves an object absent. Other 404s mean that its kind is not served.
    #[error("{0}")]
    NoSuchObject(String),
    #[error("{message}")]
    Refused { code: u16, message: String, retry_after: Option<Duration> },
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Credentials(String),
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error("the server's answer was cut short")]
    CutShort,
    /// Never quotes the answer, which may hold a Secret.
    #[error("the server's answer is not {0}")]
    Unexpected(&'static str),
}

impl ApiError {
    /// What to do about it.
    pub fn advice(&self) -> Option<&'static str> {
        match self {
            Self::Refused { code: 401, .. } => {
                Some("your credentials have expired or are wrong, so log in again")
            }
            Self::Unreachable(_) => Some("check that the cluster is up, or choose another with --context"),
            Self::TimedOut(_) => Some("check that the cluster is up, or raise --request-timeout"),
            _ => None,
        }
    }

    pub(crate) fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    pub(crate) fn is_failed_conversion(&self) -> bool {
        matches!(self, Self::Refused { message, .. } if message.contains("conversion webhook"))
    }

    pub(crate) fn is_transient(&self) -> bool {
        let is_transient = matches!(
            self,
            Self::Unreachable(_) | Self::CutShort | Self::Refused { code: 429 | 500..=504, .. }
        );
        is_transient && !self.is_failed_conversion()
    }

    /// Whether the server may have acted on the request all the same.
    pub(crate) fn is_inconclusive(&self) -> bool {
        !matches!(self, Self::NoSuchObject(_) | Self::Credentials(_) | Self::Refused { code: ..500, .. })
    }

    /// A webhook with side effects refuses every dry run, which says nothing about the real request.
    pub(crate) fn is_about_dry_run(&self) -> bool {
        matches!(self, Self::Refused { message, .. } if message.contains("does not support dry run"))
    }

    pub(crate) fn is_address_taken(&self) -> bool {
        matches!(self, Self::Refused { message, .. } if message.contains("already allocated"))
    }

    fn from_response(response: &Response<Vec<u8>>) -> Self {
        let code = response.status();
        let status = wire::status(response.body());
        let message = status["message"].as_str().map_or_else(|| format!("HTTP {code}"), str::to_owned);
        if code == 404 && !status["details"]["name"].text().is_empty() {
            return Self::NoSuchObject(message);
        }
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Self::Refused { code: code.as_u16(), message, retry_after: seconds.map(Duration::from_secs) }
    }

    pub(crate) fn unreachable(error: &(dyn Error + 'static)) -> Self {
        if let Some(failure) = plugin_failure(error) {
            return Self::Credentials(failure);
        }
        let root = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
        Self::Unreachable(root.to_string())
    }
}

/// Where the objects of one kind, version and namespace are served.
#[derive(Clone, Debug)]
pub(crate) struct Collection(String);

impl Collection {
    pub(crate) fn new(api_version: &str, plural: &str, namespace: &str) -> Self {
        let root = match api_version.split_once('/') {
            Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
            None => format!("/api/{}", escape(api_version)),
        };
        let scope =
            if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", escape(namespace)) };
        Self(format!("{root}{scope}/{}", escape(plural)))
    }

    pub(crate) fn of(location: &Location) -> Self {
        Self::new(&location.api_version, &location.plural, &location.key.namespace)
    }

    pub(crate) fn path(&self) -> &str {
        &self.0
    }

    pub(crate) fn path_of(&self, key: &ObjectKey) -> String {
        format!("{}/{}", self.0, escape(&key.name))
    }
}

pub(crate) fn path_to(location: &Location) -> String {
    Collection::of(location).path_of(&location.key)
}

pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    method: Method,
    path: String,
    accept: &'static str,
    body: Vec<u8>,
}

impl Call {
    pub(crate) fn get(path: impl Into<String>) -> Self {
        Self { method: Method::GET, path: path.into(), accept: JSON, body: Vec::new() }
    }

    /// A PATCH is a merge patch.
    pub(crate) fn with_body(method: Method, path: impl Into<String>, body: &Value) -> Self {
        Self { method, body: body.to_string().into_bytes(), ..Self::get(path) }
    }

    /// Not for a DELETE, whose query the server ignores when it has a body.
    pub(crate) fn into_dry_run(self) -> Option<Self> {
        (self.method != Method::DELETE).then(|| Self { path: format!("{}?dryRun=All", self.path), ..self })
    }

    pub(crate) fn accepting(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(body).map_err(|_| ApiError::Unexpected("the JSON that was asked for"))
}

impl Cluster {
    pub(crate) async fn object(&self, call: Call) -> Result<Value, ApiError> {
        parse(self.send(call).await?.body())
    }

    /// `None` only if the server says that this very object does not exist.
    pub(crate) async fn find(&self, call: Call) -> Result<Option<Value>, ApiError> {
        match self.object(call).await {
            Err(ApiError::NoSuchObject(_)) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Also `None` if the caller may not read it.
    pub(crate) async fn find_if_allowed(&self, call: Call) -> Result<Option<Value>, ApiError> {
        match self.find(call).await {
            Err(error) if error.has_code(403) => Ok(None),
            answer => answer,
        }
    }

    /// Repeating a write is safe: each has preconditions, or is a create.
    pub(crate) async fn send(&self, call: Call) -> Result<Response<Vec<u8>>, ApiError> {
        with_retries(|| self.send_without_retry(&call)).await
    }

    pub(crate) async fn send_without_retry(&self, call: &Call) -> Result<Response<Vec<u8>>, ApiError> {
        self.in_time(async { read_whole(self.open(call).await?).await }).await
    }

    pub(crate) async fn in_time<T>(
        &self,
        request: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        tokio::time::timeout(self.timeout, request).await.unwrap_or(Err(ApiError::TimedOut(self.timeout)))
    }

    /// A success, whose body is yet to be read.
    // Not `Client::request`: that logs a body which it cannot parse, and merges the kinds of 404.
    pub(crate) async fn open(&self, call: &Call) -> Result<Response<Body>, ApiError> {
        let content_type = if call.method == Method::PATCH { "application/merge-patch+json" } else { JSON };
        let request = Request::builder()
            .method(&call.method)
            .uri(&call.path)
            .header(ACCEPT, call.accept)
            .header(CONTENT_TYPE, content_type)
            .header(http::header::USER_AGENT, concat!("leftovers/", env!("CARGO_PKG_VERSION")))
            .body(Body::from(call.body.clone()))
            .map_err(|error| ApiError::unreachable(&error))?;
        let response = self.client.send(request).await.map_err(|error| ApiError::unreachable(&error))?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(ApiError::from_response(&read_whole(response).await?))
        }
    }
}

async fn read_whole(response: Response<Body>) -> Result<Response<Vec<u8>>, ApiError> {
    let (head, body) = response.into_parts();
    let body = body.collect_bytes().await.map_err(|error| ApiError::unreachable(&error))?;
    Ok(Response::from_parts(head, body.into()))
}

pub(crate) async fn with_retries<T, F: Future<Output = Result<T, ApiError>>>(
    attempt: impl FnMut() -> F,
) -> Result<T, ApiError> {
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(5);
    let pause = |error: &ApiError, planned: Option<Duration>| match error {
        ApiError::Refused { retry_after: Some(asked), .. } => {
            planned.map(|own| own.max(*asked)).filter(|pause| *pause <= LONGEST_PAUSE)
        }
        _ => planned,
    };
    attempt.retry(backoff).when(ApiError::is_transient).adjust(pause).await
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    /// When each attempt is made, in seconds, on a server that always answers 429 with this `Retry-After`.
    async fn attempts(retry_after: &str) -> Vec<u64> {
        let busy = Response::builder().status(429).header(RETRY_AFTER, retry_after).body(Vec::new()).unwrap();
        let (start, mut times) = (Instant::now(), Vec::new());
        let attempt = || {
            times.push(start.elapsed().as_secs());
            std::future::ready(Err::<(), _>(ApiError::from_response(&busy)))
        };
        assert!(with_retries(attempt).await.is_err());
        times
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_server_is_never_asked_again_sooner_than_it_said() {
        assert_eq!(attempts("20").await, [0, 20, 40, 60, 80, 100]);
        assert_eq!(attempts("3600").await, [0]);
    }
}
