//! The exit codes.

#[derive(Clone, Copy)]
pub(crate) enum Exit {
    Done = 0,
    /// `--fail-on` matched, or `check` found a problem. It outranks `Incomplete`.
    Findings = 1,
    Error = 2,
    /// A scan had a blind spot, or a planned action was not carried out.
    Incomplete = 3,
}

impl Exit {
    pub(crate) fn done_if(complete: bool) -> Self {
        if complete { Self::Done } else { Self::Incomplete }
    }
}
