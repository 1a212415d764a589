use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use leftovers_core::Rule;

use crate::exit::Exit;
use crate::render::{BOLD, Line, align};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Rules {
    /// Show this rule's meaning, evidence and limits
    #[arg(value_parser = PossibleValuesParser::new(Rule::ALL.iter().map(|rule| rule.name())).try_map(|name| name.parse::<Rule>()))]
    rule: Option<Rule>,
}

impl Rules {
    pub(super) fn run(self) -> Result<Exit> {
        let name = |rule: Rule| Line::styled(BOLD, rule.name());
        terminal::print(match self.rule {
            Some(rule) => [name(rule)]
                .into_iter()
                .chain(rule.doc().replace("**", "").lines().map(Line::plain))
                .collect(),
            None => align(Rule::ALL.iter().map(|&rule| vec![name(rule), Line::plain(rule.summary())]))?,
        })?;
        Ok(Exit::Done)
    }
}
