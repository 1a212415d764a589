use anyhow::{Context, Result, anyhow};
use clap::Args;
use leftovers_core::{Analysis, Confidence, Explanation, ObjectKey};

use super::Exit;
use crate::args::target::{self, Target};
use crate::args::{ConnectionFlags, NamespaceFlags, RuleFlags};
use crate::input::SourceFlags;
use crate::render::{Line, suggest};
use crate::terminal::{self, BOLD};

#[derive(Args)]
pub(crate) struct Explain {
    /// The object, such as cm/settings or Widget.example.com/main
    #[arg(value_name = "KIND/NAME", required_unless_present = "filename")]
    target: Option<Target>,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    source: SourceFlags,
}

impl Explain {
    pub(super) async fn run(mut self, connection: &ConnectionFlags) -> Result<Exit> {
        let target = self.take_target()?;
        let settings = self.rules.settings()?;
        let reading = self.source.read(connection, &self.namespace, &settings).await?;
        let inventory = &reading.inventory;
        // Nothing is changed, so a name that only one namespace has needs no -n.
        let anywhere = NamespaceFlags { namespace: None, all_namespaces: true };
        let record = match target.find(inventory, &self.namespace, &reading.default_namespace) {
            Err(_) if self.namespace.namespace.is_none() => target.find(inventory, &anywhere, ""),
            found => found,
        }?;

        terminal::warn_of_blind_spots(inventory.blind_spots());
        let flags = [self.rules.choice_args(), self.rules.guard_args(), connection.to_args()].concat();
        let clean = |key: &ObjectKey| suggest("clean", &[target::target_args(key), flags.clone()]);
        terminal::print(render(
            &Analysis::new(inventory, &settings).explain(record),
            clean,
            self.source.is_live(),
        ))?;
        Ok(Exit::Done)
    }

    fn take_target(&mut self) -> Result<Target> {
        if let Some(target) = self.target.take() {
            return Ok(target);
        }
        let last = self.source.take_last_path().context("name the object to explain, as KIND/NAME")?;
        last.to_string_lossy().parse().map_err(|advice| anyhow!("{}: {advice}", last.display()))
    }
}

fn render(explanation: &Explanation, clean: impl Fn(&ObjectKey) -> String, live: bool) -> Vec<Line> {
    let Explanation { object, finding, cleared_by, owners, users, blockers } = explanation;
    let mut lines = Vec::new();
    let verdict = match finding {
        Some(f) if f.confidence == Confidence::Hint => {
            format!(" is no leftover, but looks unused: {}", f.summary)
        }
        Some(f) => format!(" is a {} leftover of {} ({}): {}", f.confidence, f.owner, f.rule, f.summary),
        None => " is not a leftover".to_owned(),
    };
    lines.push(Line::styled(BOLD, &object.to_string()).then(&verdict));
    let mut section = |title: &str, entries: Vec<String>, if_empty: Option<&str>| {
        let entries =
            if entries.is_empty() { if_empty.map(str::to_owned).into_iter().collect() } else { entries };
        if !entries.is_empty() {
            lines.extend([Line::default(), Line::styled(BOLD, title)]);
            lines.extend(entries.iter().map(|entry| Line::plain(entry).indented()));
        }
    };

    if let Some(finding) = finding {
        section("Evidence", finding.evidence.iter().map(|evidence| evidence.message.clone()).collect(), None);
        let doubts = finding.doubts.iter().map(|doubt| doubt.message.clone());
        section("Guards", doubts.collect(), Some("none holds it back"));
        section("Takes along", finding.cascade.iter().map(ToString::to_string).collect(), None);
    } else {
        section(
            "Because",
            cleared_by.clone(),
            Some("nothing that it depends on is gone, and unused is no evidence"),
        );
    }
    section("Owners", owners.clone(), Some("none"));
    section("Users", users.clone(), Some("none"));
    section("Blocked by", blockers.iter().map(|blocker| blocker.why.clone()).collect(), None);
    section(
        "To free it",
        blockers.iter().filter_map(|blocker| blocker.removable.as_ref()).map(&clean).collect(),
        None,
    );
    section("To remove it", finding.iter().filter(|_| live).map(|_| clean(object)).collect(), None);
    lines
}
