//! What the writing commands share: show or save the plan, ask, execute, and report.

mod flags;
mod progress;
mod writer;

pub(crate) use flags::{RunFlags, WriteFlags};
pub(crate) use writer::Writer;
