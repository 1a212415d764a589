//! Why a request failed, with the kinds of 404 kept apart.

use std::error::Error;
use std::time::Duration;

use http::Response;
use http::header::RETRY_AFTER;
use kube::client::AuthError;
use leftovers_connect::{CredentialError, ProxyError};
use leftovers_core::inventory::Access;
use leftovers_core::model::Json;

use super::server_message::ServerMessage;
use super::wire;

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
    Proxy(String),
    #[error("no trusted connection: {0}")]
    Untrusted(String),
    #[error("the TLS handshake failed: {0}")]
    Handshake(String),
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

/// Why the server refused a request, as data. Keep this, rather than the error's text, to decide something later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Unauthorized,
    Forbidden,
    /// The object does not exist, or its kind is not served. Only [`ApiError::NoSuchObject`] proves the former.
    NotFound,
    /// A precondition failed, or the object to create exists already.
    Conflict,
    /// The resourceVersion or the continue token is too old.
    Expired,
    /// An admission webhook could not be reached, or a policy lacks its parameters.
    AdmissionBroken,
    ConversionFailed,
}

impl ApiError {
    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::NoSuchObject(_) => Some(404),
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn reason(&self) -> Option<Reason> {
        Some(match self.code()? {
            // The server reports a failed webhook as a plain internal error, so only its message tells.
            _ if self.says(ServerMessage::AdmissionBroken) => Reason::AdmissionBroken,
            _ if self.says(ServerMessage::ConversionFailed) => Reason::ConversionFailed,
            401 => Reason::Unauthorized,
            403 => Reason::Forbidden,
            404 => Reason::NotFound,
            409 => Reason::Conflict,
            410 => Reason::Expired,
            _ => return None,
        })
    }

    /// What to do about it.
    pub fn advice(&self) -> Option<&'static str> {
        match self {
            Self::Refused { code: 401, .. } => {
                Some("your credentials have expired or are wrong, so log in again")
            }
            Self::Unreachable(_) => Some("check that the cluster is up, or choose another with --context"),
            Self::Proxy(_) => {
                Some("check the proxy's address and password, or exempt the server in NO_PROXY")
            }
            Self::Untrusted(_) => Some(
                "check the kubeconfig's certificate-authority and tls-server-name, or go through `kubectl proxy`",
            ),
            Self::Handshake(_) => {
                Some("check the server's address and your client certificate, or go through `kubectl proxy`")
            }
            Self::TimedOut(_) => Some("check that the cluster is up, or raise --request-timeout"),
            _ => None,
        }
    }

    /// What a failed list says about its kind.
    pub(crate) fn as_access(&self) -> Access {
        if self.has_code(403) {
            Access::Forbidden(self.to_string())
        } else {
            Access::Unreadable(self.to_string())
        }
    }

    pub(crate) fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    pub(crate) fn says(&self, what: ServerMessage) -> bool {
        matches!(self, Self::Refused { message, .. } if what.is_in(message))
    }

    pub(crate) fn is_transient(&self) -> bool {
        let is_transient = matches!(
            self,
            Self::Unreachable(_)
                | Self::Proxy(_)
                | Self::CutShort
                | Self::Refused { code: 429 | 500..=504, .. }
        );
        // The server takes a moment to notice that a dead webhook or policy is gone.
        (is_transient || self.says(ServerMessage::AdmissionBroken))
            && !self.says(ServerMessage::ConversionFailed)
    }

    /// Whether the server may have acted on the request all the same.
    pub(crate) fn is_inconclusive(&self) -> bool {
        !matches!(self, Self::NoSuchObject(_) | Self::Credentials(_) | Self::Refused { code: ..500, .. })
    }

    pub(super) fn from_response(response: &Response<Vec<u8>>) -> Self {
        let code = response.status();
        if response.body().starts_with(b"Client sent an HTTP request to an HTTPS server") {
            return Self::Handshake("the server wants https://".to_owned());
        }
        let status = wire::status(response.body());
        let message = status["message"].as_str().map_or_else(|| format!("HTTP {code}"), str::to_owned);
        if code == 404 && !status["details"]["name"].text().is_empty() {
            return Self::NoSuchObject(message);
        }
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Self::Refused { code: code.as_u16(), message, retry_after: seconds.map(Duration::from_secs) }
    }

    pub(crate) fn unreachable(error: &(dyn Error + 'static)) -> Self {
        let causes = || std::iter::successors(Some(error), |error| cause_of(*error));
        causes()
            .find_map(Self::on_our_side)
            .unwrap_or_else(|| Self::Unreachable(causes().last().unwrap_or(error).to_string()))
    }

    /// A failure for which the cluster is not to blame.
    fn on_our_side(error: &(dyn Error + 'static)) -> Option<Self> {
        Some(match error.downcast_ref() {
            Some(rustls::Error::InvalidCertificate(_)) => Self::Untrusted(error.to_string()),
            Some(_) => Self::Handshake(error.to_string()),
            None if error.is::<ProxyError>() => Self::Proxy(error.to_string()),
            None if error.is::<CredentialError>() => Self::Credentials(error.to_string()),
            // Its own words quote what a command printed, which may be a token.
            None if error.is::<AuthError>() => {
                Self::Credentials("the kubeconfig's auth-provider gave no token; log in again".to_owned())
            }
            None => return None,
        })
    }
}

/// The `source` of an I/O error skips the error that it wraps.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref().and_then(std::io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}
