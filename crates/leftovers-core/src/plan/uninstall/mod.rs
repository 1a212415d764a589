//! `uninstall`: find the members of an installation, ask the gate, and put them in order.

mod footprint;
mod instances;
mod left_behind;
mod members;
mod planner;
mod request;
mod schedule;

pub use footprint::{Footprint, Refusal};
pub use request::{Subject, Uninstall};
pub use schedule::Schedule;
pub(super) use schedule::is_short_lived;
