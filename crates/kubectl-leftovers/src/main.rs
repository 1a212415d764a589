//! `kubectl leftovers`: find what Kubernetes operators leave behind, prove it, remove it, and put it back.

mod commands;
mod controller;
mod flags;
mod fleet;
mod interrupt;
mod output;
mod reports;
mod source;
mod target;
mod writing;

use std::io;
use std::process::ExitCode;

use clap::Parser;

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

// On one thread an answer is read where it arrives. Handing each chunk to another costs more than it gains.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Cli { command, connection } = Cli::parse();
    let exit = command.run(&connection).await.unwrap_or_else(|error| {
        // The reader went away, as `head` does; nobody is left to tell.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            output::error(&error);
        }
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
