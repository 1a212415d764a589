//! Asking the person at the terminal.

use std::io::{self, IsTerminal};

pub(crate) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// No, unless they answer yes.
pub(crate) fn confirm(question: &str) -> dialoguer::Result<bool> {
    dialoguer::Confirm::new().with_prompt(question).default(false).wait_for_newline(true).interact()
}
