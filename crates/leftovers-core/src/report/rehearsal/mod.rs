//! What an operator leaked in a rehearsal of its life, by readings taken between its author's commands.

mod leak;
mod observation;
mod phases;

pub use leak::Leak;
pub use observation::Observation;
pub use phases::Rehearsal;
