//! What can go wrong, and which failures are worth another attempt.

use std::time::Duration;

/// What can go wrong around leadership. The application's own errors come back in
/// [`Ending::Finished`](crate::Ending::Finished).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The election, or an object to publish, is not set up soundly.
    #[error("{0}")]
    Invalid(&'static str),
    /// The term is over, so nothing was published.
    #[error("this replica no longer leads")]
    NotLeading,
    /// The API server refused a request, or could not be reached.
    #[error("a request to the API server failed")]
    Request(#[source] Box<kube::Error>),
    /// Leadership has ended, but these objects may still be there.
    #[error("could not withdraw {} within {timeout:?}: {cause}", left.join(", "))]
    #[non_exhaustive]
    Withdrawal { left: Vec<String>, timeout: Duration, cause: String },
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        Self::Request(Box::new(error))
    }
}

pub(crate) fn code(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

/// Whether trying again cannot help.
pub(crate) fn is_final(error: &kube::Error) -> bool {
    matches!(code(error), Some(400 | 403 | 422))
}
