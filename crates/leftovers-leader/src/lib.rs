#![doc = include_str!("../README.md")]

mod campaign;
mod election;
mod leadership;
mod owner;
mod service;
mod term;
mod withdrawal;

use std::time::Duration;

#[cfg(unix)]
pub use election::termination;
pub use election::{Election, Ending};
pub use leadership::Leadership;
pub use owner::workload_of;
pub use service::Address;

/// What can go wrong around leadership. The application's own errors come back in [`Ending::Finished`].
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

fn code(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

/// Whether trying again cannot help.
fn is_final(error: &kube::Error) -> bool {
    matches!(code(error), Some(400 | 403 | 422))
}
