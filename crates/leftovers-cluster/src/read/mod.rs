//! Reading a cluster: once, or continuously.

pub(crate) mod collect;
pub(crate) mod discovery;
pub(crate) mod list;
pub(crate) mod watch;
