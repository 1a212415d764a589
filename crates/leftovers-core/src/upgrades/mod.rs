//! What upgrades leave: objects that the present version no longer ships, and records of retired API versions.
//!
//! `unlisted`, `versions`, `successors`, `ports` and `shipped` each give signs that an object was dropped. `suspects` says
//! which objects they may speak of, and `dropped` takes back every sign against an object that is still used.

mod applies;
mod dropped;
mod lists;
mod ports;
pub(crate) mod retired;

mod shipped;
mod successors;
mod suspects;
mod unlisted;
mod versions;

pub(crate) use dropped::Dropped;
pub(crate) use shipped::{Comparison, Shipped};
pub(crate) use suspects::Suspects;
pub(crate) use versions::version_labels;
