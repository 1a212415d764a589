//! Objects, as the other layers see them: kinds, keys, labels, and the compact record of each object.

mod identity;
mod json;
pub(crate) mod keep;
mod key;
pub mod kinds;
mod labels;
pub(crate) mod record;

pub use identity::{ClusterIdentity, ClusterMatch};
pub use json::Json;
pub use key::ObjectKey;
pub(crate) use labels::Labels;
pub use labels::Selector;
pub(crate) use record::Position;
pub use record::{Contents, OwnerReference, Record};
