//! Asking the person at the terminal.

use std::io::{self, IsTerminal};

use crate::render::visible;

/// It ends the command, and is no fault.
#[derive(Debug)]
pub(crate) struct Declined;

impl std::fmt::Display for Declined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Declined: nothing was changed.")
    }
}

impl std::error::Error for Declined {}

pub(crate) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// No, unless they answer yes.
pub(crate) fn confirm(question: &str) -> dialoguer::Result<bool> {
    dialoguer::Confirm::new().with_prompt(visible(question)).default(false).wait_for_newline(true).interact()
}
