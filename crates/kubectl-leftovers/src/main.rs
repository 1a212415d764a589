//! `kubectl leftovers`: find what Kubernetes operators leave behind, prove it, remove it, and put it back.

mod commands;
mod controller;
mod flags;
mod interrupt;
mod output;
mod reports;
mod source;
mod target;
mod writing;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use commands::{Command, Exit};
use flags::ConnectionFlags;

/// Find what Kubernetes operators leave behind, prove it, remove it, and put it back.
#[derive(Parser)]
#[command(version, bin_name = "kubectl leftovers", after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: ConnectionFlags,
}

const EXIT_CODES: &str = "Exit codes: 0 done; 1 --fail-on matched; 2 error or refusal; 3 incomplete.";

fn main() -> ExitCode {
    let Cli { command, connection } = Cli::parse();
    // One thread reads an answer where it arrives. The controller must also renew its Lease while it judges.
    let mut runtime =
        if command.is_controller() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let ending = runtime.worker_threads(1).enable_all().build().map_err(Into::into);
    let exit =
        ending.and_then(|runtime| runtime.block_on(command.run(&connection))).unwrap_or_else(|error| {
            // The reader went away, as `head` does; nobody is left to tell.
            if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe)
            {
                output::error(&error);
            }
            Exit::Error
        });
    ExitCode::from(exit as u8)
}
