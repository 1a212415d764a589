use std::io::{self, Read};

use anyhow::{Context, Result};
use clap::Args;
use leftovers_cluster::{Purpose, files};
use leftovers_core::analysis::{Analysis, Scope, Settings};
use leftovers_core::inventory::{BlindSpot, Inventory};
use leftovers_core::manifests::Problem;
use leftovers_core::model::{ObjectRef, Record};
use leftovers_core::report::{Diagnosis, Explanation, Outage};
use serde::Serialize;
use serde_json::json;

use crate::args::target::Target;
use crate::args::{ConnectionFlags, NamespaceFlags, OutputFlags, RuleFlags};
use crate::exit::Exit;
use crate::input::{HistoryFlags, Reading, SourceFlags};
use crate::render::advice::Invocation;
use crate::render::summary::{self, Summary};
use crate::render::{self, FormatParser, Line, flag_args, table, target_args};
use crate::terminal;

#[derive(Args)]
#[command(mut_arg("format", OutputFlags::taking(FormatParser::FOR_ONE_OBJECT)))]
pub(crate) struct Explain {
    /// An object such as cm/settings, a webhook, an installation, helm/RELEASE, or an error: in quotes, or - to read it
    #[arg(value_name = "KIND/NAME|NAME|ERROR", required_unless_present = "filename")]
    target: Vec<String>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    source: SourceFlags,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    api_version: &'static str,
    kind: &'static str,
    object: ObjectRef,
    #[serde(flatten)]
    explanation: &'a Explanation,
    blind_spots: &'a [BlindSpot],
}

/// Fields may be added here, but never changed or removed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DiagnosisDocument<'a> {
    api_version: &'static str,
    kind: &'static str,
    summary: &'a str,
    problems: Vec<serde_json::Value>,
    outages: &'a [Outage],
    blind_spots: &'a [BlindSpot],
}

/// What there is to explain.
enum Question {
    Object(Target),
    /// A webhook's, or an installation's.
    Name(String),
    Error(String),
}

/// An error from a log can be long, but not this long.
const LONGEST_ERROR: u64 = 1 << 20;

impl Explain {
    pub(super) async fn run(mut self, connection: &ConnectionFlags) -> Result<Exit> {
        let question = self.take_question()?;
        let mut settings = self.rules.settings()?;
        settings.history = self.history.read(connection).await?;
        let given = self.namespace.namespace.as_deref();
        let namespace = if let Question::Object(target) = &question {
            target.fallback_namespace(&self.namespace)
        } else {
            given
        };
        let reading = self.source.read(Purpose::Everything, connection, namespace, &settings).await?;
        let (inventory, scope) = (&reading.inventory, Scope::in_namespace(given));
        let analysis = Analysis::new(inventory, &settings);
        let show = |heading: &str, problems: &[Problem], outages| {
            self.show_diagnosis(heading, problems, outages, inventory, connection)
        };
        let record = match question {
            Question::Error(error) => {
                let Diagnosis { topic, problems, outages } = analysis.diagnose(&error, &scope);
                let others = if outages.is_empty() {
                    "The cluster has no outage."
                } else {
                    "These are the cluster's outages."
                };
                let heading = match topic {
                    None => format!("This is no error that leftovers knows. {others}"),
                    Some(topic) if problems.is_empty() => format!(
                        "This error is about {topic}, but nothing that it names is a leftover or down now. {others}"
                    ),
                    Some(topic) => format!("This error is about {topic}."),
                };
                return show(&heading, &problems, outages);
            }
            Question::Object(Target { kind, name }) if kind.eq_ignore_ascii_case("helm") => {
                let problems = analysis.diagnose_release(&name, &scope);
                if problems.is_empty() {
                    return self.show_installation(
                        &analysis,
                        analysis.find_helm_release(&name, given)?,
                        connection,
                    );
                }
                return show(&format!("Helm cannot upgrade the release {name}."), &problems, Vec::new());
            }
            Question::Name(name) => match analysis.with_webhook(&name)[..] {
                [] => {
                    return self.show_installation(
                        &analysis,
                        analysis
                            .find_installation(&name, given)
                            .context("to explain an object, write KIND/NAME")?,
                        connection,
                    );
                }
                [only] => only,
                ref all => all
                    .iter()
                    .find(|record| analysis.explain(record).outage.is_some())
                    .or(all.first())
                    .context("no such webhook")?,
            },
            Question::Object(target) => match self.find(&target, &reading) {
                Err(_) if let Ok(name) = analysis.find_installation(&target.to_string(), given) => {
                    return self.show_installation(&analysis, name, connection);
                }
                found => found?,
            },
        };
        self.show_object(&analysis, record, &settings, connection)
    }

    fn find<'a>(&self, target: &Target, reading: &'a Reading) -> Result<&'a Record> {
        let inventory = &reading.inventory;
        // Nothing is changed, so a name that only one namespace has needs no -n.
        let anywhere = NamespaceFlags { namespace: None, all_namespaces: true };
        let record = match target.find(inventory, &self.namespace, &reading.default_namespace) {
            Err(_) if self.namespace.namespace.is_none() => target.find(inventory, &anywhere, ""),
            found => found,
        };
        let namespace = self.namespace.namespace.as_deref();
        record.or_else(|error| target.only_one_read(inventory, namespace).ok_or(error))
    }

    /// The flags of ours that a suggested command must repeat.
    fn guard_args(&self) -> Vec<String> {
        [self.rules.guard_args(), self.history.to_args()].concat()
    }

    fn show_diagnosis(
        &self,
        heading: &str,
        problems: &[Problem],
        mut outages: Vec<Outage>,
        inventory: &Inventory,
        connection: &ConnectionFlags,
    ) -> Result<Exit> {
        let (connection, guards) = (connection.to_args(), self.guard_args());
        terminal::warn_of_blind_spots(inventory.blind_spots());
        render::add_remedies(&mut outages, &connection, &guards);
        let remedies: Vec<_> = problems
            .iter()
            .map(|problem| render::remedy(&problem.cure, &problem.object.key(), &connection, &guards))
            .collect();
        let entry = |(problem, remedy): (&Problem, _)| json!({"object": problem.object, "message": problem.message, "remedy": remedy});
        let document = DiagnosisDocument {
            api_version: "leftovers/v1",
            kind: "Diagnosis",
            summary: heading,
            problems: problems.iter().zip(&remedies).map(entry).collect(),
            outages: &outages,
            blind_spots: inventory.blind_spots(),
        };
        match self.output.serialized(&document)? {
            Some(text) => terminal::print_document(&text)?,
            None => terminal::print(
                [render::diagnosis(heading, problems, &remedies), summary::outages(&outages)].concat(),
            )?,
        }
        Ok(Exit::Done)
    }

    /// Its state, its outages, its findings, and the next command.
    fn show_installation(
        &self,
        analysis: &Analysis,
        name: String,
        connection: &ConnectionFlags,
    ) -> Result<Exit> {
        let (overview, scope) = (analysis.overview(), Scope { owners: vec![name], ..Scope::default() });
        let mut report = analysis.report(&scope);
        terminal::warn_of_blind_spots(&report.blind_spots);
        render::add_remedies(&mut report.outages, &connection.to_args(), &self.guard_args());
        if let Some(text) = self.output.serialized(&report)? {
            terminal::print_document(&text)?;
            return Ok(Exit::Done);
        }
        for one in overview.installations.iter().filter(|one| scope.owners.contains(&one.name)) {
            let reason = one.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            terminal::print([
                Line::plain(&format!("{} is {}{reason}.", one.name, one.state)),
                Line::default(),
            ])?;
        }
        let invocation = Invocation {
            source: self.source.to_args(),
            scope: Some(flag_args("--owner", &scope.owners)),
            is_whole: true,
            connection_and_guards: [self.guard_args(), connection.to_args()].concat(),
            ..Invocation::default()
        };
        terminal::print(summary::outages(&report.outages))?;
        terminal::print(table::report(&report.findings, false))?;
        terminal::print(
            Summary::new(&report, &overview, analysis.remarks(&scope), &invocation).next_steps(),
        )?;
        Ok(Exit::Done)
    }

    fn show_object<'a>(
        &self,
        analysis: &Analysis<'a>,
        record: &'a Record,
        settings: &Settings,
        connection: &ConnectionFlags,
    ) -> Result<Exit> {
        let inventory = analysis.inventory();

        terminal::warn_of_blind_spots(inventory.blind_spots());
        self.history.snapshots.warn_if_unused(&settings.history, inventory);
        let arguments = [
            target_args(&record.key),
            self.rules.choice_args(),
            self.rules.guard_args(),
            self.history.to_args(),
            connection.to_args(),
        ];
        let mut explanation = analysis.explain(record);
        render::add_remedies(&mut explanation.outage, &connection.to_args(), &self.guard_args());
        let document = Document {
            api_version: "leftovers/v1",
            kind: "Explanation",
            object: record.into(),
            explanation: &explanation,
            blind_spots: inventory.blind_spots(),
        };
        match self.output.serialized(&document)? {
            Some(text) => terminal::print_document(&text)?,
            None => terminal::print(render::explanation(&explanation, &arguments, self.source.is_live()))?,
        }
        Ok(Exit::Done)
    }

    fn take_question(&mut self) -> Result<Question> {
        if self.target.is_empty() {
            let last = self.source.take_last_path().context("name the object to explain, as KIND/NAME")?;
            let last = last.to_string_lossy().into_owned();
            let kind = if last.contains('/') { None } else { self.source.take_last_name() };
            self.target = kind.into_iter().chain([last]).collect();
        }
        Ok(match &self.target[..] {
            [dash] if dash == "-" => {
                Question::Error(files::read_text(io::stdin().take(LONGEST_ERROR)).context("standard input")?)
            }
            [error] if error.contains(char::is_whitespace) => Question::Error(error.clone()),
            [name] if !name.contains('/') => Question::Name(name.clone()),
            words => Question::Object(Target::one(words)?),
        })
    }
}
