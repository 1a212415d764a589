//! A write that a terminating object waits for.

use crate::model::Record;
use crate::model::record::matcher::Write;

/// It has to pass admission.
#[derive(Clone, Copy)]
pub(crate) struct Needed<'a> {
    pub(crate) object: &'a Record,
    pub(crate) write: Write<'a>,
}

impl std::fmt::Display for Needed<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = if self.write.operation == "DELETE" { "deleting" } else { "finalizing" };
        write!(f, "{verb} {}", self.object.key)
    }
}
