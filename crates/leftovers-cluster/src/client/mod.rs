//! Talking to an API server: connecting, requests, their errors, and the encodings of a list.

mod connect;
mod request;
pub(crate) mod wire;

pub use connect::{Cluster, ConnectError, Connection};
pub use request::ApiError;
pub(crate) use request::{Call, Collection, escape, parse, path_to, with_retries};
