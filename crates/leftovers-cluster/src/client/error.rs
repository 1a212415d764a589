//! Why a request failed, with the kinds of 404 kept apart.

use std::error::Error;
use std::time::Duration;

use http::Response;
use http::header::RETRY_AFTER;
use kube::client::AuthError;
use leftovers_core::Json;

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

    pub(crate) fn says(&self, what: ServerMessage) -> bool {
        matches!(self, Self::Refused { message, .. } if what.is_in(message))
    }

    pub(crate) fn is_transient(&self) -> bool {
        let is_transient = matches!(
            self,
            Self::Unreachable(_) | Self::CutShort | Self::Refused { code: 429 | 500..=504, .. }
        );
        is_transient && !self.says(ServerMessage::ConversionFailed)
    }

    /// Whether the server may have acted on the request all the same.
    pub(crate) fn is_inconclusive(&self) -> bool {
        !matches!(self, Self::NoSuchObject(_) | Self::Credentials(_) | Self::Refused { code: ..500, .. })
    }

    pub(super) fn from_response(response: &Response<Vec<u8>>) -> Self {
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

/// In our own words, since kube's quote what the plugin printed, which may be a token.
pub(super) fn plugin_failure(error: &(dyn Error + 'static)) -> Option<String> {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    let cause = match causes.find_map(|cause| cause.downcast_ref())? {
        AuthError::AuthExecStart(error) => format!("cannot be started ({error})"),
        AuthError::AuthExecRun { out, .. } => {
            let complaint =
                String::from_utf8_lossy(&out.stderr).lines().next().map(|line| format!(": {line}"));
            format!("failed ({}{})", out.status, complaint.unwrap_or_default())
        }
        AuthError::AuthExecParse(_) | AuthError::ExecPluginFailed => "printed no credentials".to_owned(),
        _ => return None,
    };
    Some(format!(
        "the kubeconfig's credential plugin {cause}; install it or log in again, until kubectl works"
    ))
}
