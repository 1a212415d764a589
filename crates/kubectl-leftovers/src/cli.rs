//! The command line as a whole: parsing it, and running its command.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::args::ConnectionFlags;
use crate::commands::{Command, complete};
use crate::exit::Exit;
use crate::help;
use crate::render::Line;
use crate::terminal::{self, Declined};

/// Find what Kubernetes operators leave behind, prove it, remove it, and put it back.
#[derive(Parser)]
#[command(version, bin_name = "kubectl leftovers", after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: ConnectionFlags,
}

const EXIT_CODES: &str =
    "Exit codes: 0 done; 1 --fail-on matched, or check found a problem; 2 error or refusal; 3 incomplete.";

/// Those of kubectl's flags that take no word after them.
const WITHOUT_VALUE: [&str; 5] =
    ["-A", "--all-namespaces", "--dry-run", "--insecure-skip-tls-verify", "--no-headers"];

/// The definition of the command line.
pub fn command() -> clap::Command {
    help::arranged(Cli::command())
}

pub async fn run() -> ExitCode {
    let exit = dispatch().await.unwrap_or_else(|error| {
        // The reader went away, as `head` does; nobody is left to tell.
        let is_unheard =
            error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe);
        if error.is::<Declined>() {
            terminal::print_to_stderr(&Line::plain(&error.to_string()));
        } else if !is_unheard {
            terminal::error(&error);
        }
        Exit::Error
    });
    ExitCode::from(exit as u8)
}

async fn dispatch() -> anyhow::Result<Exit> {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    if words.next().as_deref() == Some("__complete") {
        return complete::complete(command(), words.collect());
    }
    let matches = help::without_connection_flags(command())
        .try_get_matches_from(command_first(with_levels(std::env::args_os().collect())));
    match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => {
            terminal::set_verbose(cli.connection.verbosity > 0);
            Box::pin(cli.command.run(&cli.connection, command)).await
        }
        Err(help)
            if !help.use_stderr() || help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            help.exit()
        }
        Err(mistake) => Err(anyhow::Error::msg(on_one_line(&mistake))),
    }
}

/// kubectl's `-v` needs a level. Ours may stand alone, and must not then take the next word for one.
fn with_levels(mut words: Vec<OsString>) -> Vec<OsString> {
    for at in 0..words.len() {
        let has_level = words.get(at + 1).is_some_and(|next| next.to_string_lossy().parse::<u8>().is_ok());
        if !has_level && (words[at] == "-v" || words[at] == "--v") {
            words[at].push("=1");
        }
    }
    words
}

/// kubectl takes `-n apps get` as well as `get -n apps`.
fn command_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let mut at = 1;
    while let Some(flag) = words.get(at).and_then(|word| word.to_str()).filter(|word| word.starts_with('-')) {
        let is_whole = flag.contains('=')
            || WITHOUT_VALUE.contains(&flag)
            || (flag.len() > 2 && !flag.starts_with("--"));
        at += if is_whole { 1 } else { 2 };
    }
    if let Some(leading) = words.get_mut(1..=at) {
        leading.rotate_right(1);
    }
    words
}

/// clap's message and tips, less the usage.
fn on_one_line(mistake: &clap::Error) -> String {
    let text = mistake.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let said = paragraphs
        .take_while(|paragraph| !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more"));
    let flatten =
        |paragraph: &str| paragraph.split_whitespace().collect::<Vec<_>>().join(" ").replace("tip: ", "");
    said.map(flatten).chain(["see --help".to_owned()]).collect::<Vec<_>>().join("; ")
}
