//! The pages of `docs/` that come from the code.

use anyhow::Result;
use clap::Command;
use leftovers_core::reasons::{DoubtCode, EvidenceCode};
use schemars::schema_for;

use crate::repository::in_repository;

const FLAGS_INTRODUCTION: &str = "# Flags\n\n<!-- Made by `cargo xtask docs`. -->\n\n\
    This page lists the flags of each command, as `--help` does. The connection flags are shown once, in the first section.\n";

const CONSENTS_INTRODUCTION: &str = "# Consents\n\n<!-- Made by `cargo xtask docs`. -->\n\n\
    Every deletion must pass [the gate](safety.md#the-gate). What you ask for waives some of its checks, and no others. \
    Every row that fits an object applies to it.\n\n";

fn pages() -> Result<[(&'static str, String); 7]> {
    let text = |schema| serde_json::to_string_pretty(&schema).map(|text| text + "\n");
    Ok([
        ("docs/reference/flags.md", flags_page()),
        ("docs/reference/rules.md", leftovers_core::report::rules_page()),
        ("docs/reference/codes.md", codes_page()),
        (
            "docs/reference/consents.md",
            CONSENTS_INTRODUCTION.to_owned() + &leftovers_core::plan::consents_table(),
        ),
        ("docs/config.schema.json", text(schema_for!(leftovers_core::analysis::Config))?),
        ("docs/baseline.schema.json", text(schema_for!(leftovers_core::analysis::Baseline))?),
        ("docs/plan.schema.json", text(schema_for!(leftovers_core::formats::SavedPlan))?),
    ])
}

fn codes_page() -> String {
    fn table(rows: impl Iterator<Item = (&'static str, &'static str)>) -> String {
        let rows = rows.map(|(code, sentence)| format!("| `{code}` | {sentence} |\n"));
        ["| code | message |\n|---|---|\n".to_owned()].into_iter().chain(rows).collect()
    }
    format!(
        "# Codes\n\n<!-- Made by `cargo xtask docs`. -->\n\n\
         In JSON, each doubt, refusal and line of evidence has a `code` beside its `message`. A code keeps its meaning in later \
         releases, and a message may be reworded. Below, `{{subject}}` stands for the `subject` field.\n\n\
         ## Doubts\n\nA doubt says why a finding is not certain.\n\n{}\n\
         ## Evidence\n\nEvidence says why an object is a finding.\n\n{}\n\
         ## Refusals\n\nA refusal says why a command leaves an object alone.\n\n{}",
        table(DoubtCode::ALL.iter().map(|code| (code.name(), code.sentence()))),
        table(EvidenceCode::ALL.iter().map(|code| (code.name(), code.sentence()))),
        leftovers_core::plan::refusal_codes_table(),
    )
}

/// The help of each command. The connection flags, which every command repeats, are shown once.
fn flags_page() -> String {
    let section = |command: &mut Command| {
        let help = command.render_help().to_string();
        let name = command.get_bin_name().unwrap_or_default();
        let is_repeated = |block: &&str| {
            block.starts_with("Connection:") || block.starts_with("`kubectl leftovers options`")
        };
        let blocks: Vec<_> = help.trim_end().split("\n\n").filter(|block| !is_repeated(block)).collect();
        format!("\n## {name}\n\n```text\n{}\n```\n", blocks.join("\n\n"))
    };
    // `-h` leaves out the rarer connection flags, and the page must have them all.
    let mut root = kubectl_leftovers::command()
        .mut_args(|flag| flag.hide_short_help(false))
        .term_width(110)
        .disable_help_subcommand(true);
    root.build();
    let connection = kubectl_leftovers::connection_flags(root.clone());
    let connection = connection.trim_end();
    let mut page = format!("{FLAGS_INTRODUCTION}{}\n```text\n{connection}\n```\n", section(&mut root));
    page.extend(root.get_subcommands_mut().filter(|command| !command.is_hide_set()).map(section));
    page
}

pub(crate) fn write() -> Result<()> {
    pages()?.into_iter().try_for_each(|(path, content)| Ok(std::fs::write(in_repository(path), content)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generated_pages_are_current() {
        for (path, content) in pages().unwrap() {
            let committed = std::fs::read_to_string(in_repository(path)).unwrap();
            assert!(committed == content, "{path} is out of date; run `cargo xtask docs`");
        }
    }
}
