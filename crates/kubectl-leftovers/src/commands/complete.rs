//! Completion for `kubectl leftovers`. It is no subcommand, so that shells and the manual do not offer it.

use anyhow::Result;
use clap::Arg;
use clap::builder::PossibleValue;

use crate::exit::Exit;
use crate::render::Line;
use crate::terminal;

/// Answers kubectl: one candidate a line, and then a directive. The last word is the one being typed.
pub(crate) fn complete(mut root: clap::Command, mut words: Vec<String>) -> Result<Exit> {
    let typed = words.pop().unwrap_or_default();
    root.build();
    let command = words.iter().find_map(|word| root.find_subcommand(word)).unwrap_or(&root);
    let flags = |argument: &Arg| {
        let long = argument.get_long().map(|long| format!("--{long}"));
        long.into_iter().chain(argument.get_short().map(|short| format!("-{short}")))
    };
    // What follows an equals sign is a placeholder.
    let start = |value: PossibleValue| value.get_name().split_inclusive('=').take(1).collect::<String>();
    let values = |argument: &Arg| argument.get_possible_values().into_iter().map(start);
    let arguments = || command.get_arguments().filter(|argument| !argument.is_hide_set());
    let awaiting = arguments()
        .find(|a| a.get_action().takes_values() && flags(a).any(|flag| words.last() == Some(&flag)));

    let mut candidates: Vec<_> = match awaiting {
        Some(argument) => values(argument).collect(),
        None if typed.starts_with('-') => arguments().flat_map(flags).collect(),
        None => {
            let commands = command.get_subcommands().filter(|command| !command.is_hide_set());
            commands
                .map(|command| command.get_name().to_owned())
                .chain(command.get_positionals().flat_map(values))
                .collect()
        }
    };
    // 0 lets the shell offer files, and 4 does not.
    let directive = if candidates.is_empty() { ":0" } else { ":4" };
    candidates.retain(|candidate| candidate.starts_with(&typed));
    terminal::print(candidates.iter().map(String::as_str).chain([directive]).map(Line::plain))?;
    Ok(Exit::Done)
}
