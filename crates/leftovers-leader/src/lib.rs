#![doc = include_str!("../README.md")]

mod campaign;
mod election;
mod error;
mod leadership;
mod owner;
mod service;
mod term;
mod withdrawal;

#[cfg(unix)]
pub use election::termination;
pub use election::{Election, Ending};
pub use error::Error;
pub use leadership::Leadership;
pub use owner::workload_of;
pub use service::Address;
