use std::io;

use anyhow::Result;
use clap::{Args, ValueEnum};
use clap_complete::Shell;

use crate::exit::Exit;
use crate::terminal;

/// kubectl looks for this on the PATH, as `kubectl_complete-leftovers`.
const ADAPTER: &str = "#!/bin/sh\nexec kubectl-leftovers __complete \"$@\"\n";

#[derive(Args)]
pub(crate) struct Completion {
    /// A shell completes kubectl-leftovers. For `kubectl leftovers`, save the script for kubectl on the PATH as the
    /// executable kubectl_complete-leftovers
    #[arg(value_enum)]
    shell: Consumer,
}

#[derive(Clone, Copy, ValueEnum)]
enum Consumer {
    Bash,
    Elvish,
    Fish,
    Powershell,
    Zsh,
    Kubectl,
}

impl Completion {
    pub(super) fn run(self, mut definition: clap::Command) -> Result<Exit> {
        let shell = match self.shell {
            Consumer::Bash => Shell::Bash,
            Consumer::Elvish => Shell::Elvish,
            Consumer::Fish => Shell::Fish,
            Consumer::Powershell => Shell::PowerShell,
            Consumer::Zsh => Shell::Zsh,
            Consumer::Kubectl => return Ok(terminal::print_document(ADAPTER).map(|()| Exit::Done)?),
        };
        // Into memory first, since clap_complete panics on a closed pipe.
        let mut script = Vec::new();
        if shell == Shell::Bash {
            // Its script for bash completes no subcommand of a program with a dash in its name.
            clap_complete::generate(shell, &mut definition, "kubectl_leftovers", &mut script);
            script.extend(b"complete -F _kubectl_leftovers -o bashdefault -o default kubectl-leftovers\n");
        } else {
            clap_complete::generate(shell, &mut definition, "kubectl-leftovers", &mut script);
        }
        io::copy(&mut script.as_slice(), &mut io::stdout())?;
        Ok(Exit::Done)
    }
}
