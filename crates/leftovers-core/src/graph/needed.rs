//! A write that a deletion or an install waits for.

use crate::model::Record;
use crate::model::kinds::ADMISSION;
use crate::model::record::matcher::Write;

/// It has to pass admission.
#[derive(Clone, Copy)]
pub(crate) struct Needed<'a> {
    /// For people, such as `deleting`.
    verb: &'static str,
    object: &'a Record,
    pub(crate) write: Write<'a>,
}

impl<'a> Needed<'a> {
    /// `None` for admission policies and their bindings, which are exempt from admission.
    pub(crate) fn new(verb: &'static str, object: &'a Record, write: Write<'a>) -> Option<Self> {
        let kind = &write.resource.kind;
        (kind.group != ADMISSION || kind.kind.ends_with("WebhookConfiguration")).then_some(Self {
            verb,
            object,
            write,
        })
    }
}

impl std::fmt::Display for Needed<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.verb, self.object.key)
    }
}
