//! Kinds of object, and how the server offers them.

pub(crate) mod classes;
mod group_kind;
mod groups;
mod pattern;
mod resource;

pub use group_kind::*;
pub use groups::{api_version, split_api_version};
pub(crate) use groups::{qualified, stores_nothing};
pub(crate) use pattern::KindPattern;
pub use resource::{Resource, known_resources};
