//! The arguments that several commands share. Each group can give itself back as arguments, for suggested commands.

mod connection;
mod duration;
mod locks;
mod output;
mod rules;
mod scope;
mod store;
pub(crate) mod target;

pub(crate) use connection::ConnectionFlags;
pub use connection::connection_flags;
pub(crate) use duration::parse_duration;
pub(crate) use locks::locks_named;
pub(crate) use output::OutputFlags;
pub(crate) use rules::{ConfigFlags, FailOn, RuleFlags, Threshold, parse_config};
pub(crate) use scope::{FindingScopeFlags, NamespaceFlags, ScopeFlags};
pub(crate) use store::StoreFlags;
