//! The first screen: what is hurting, a row for each installation, and what else deserves a look.

use leftovers_core::analysis::{Basis, Confidence, Rule};
use leftovers_core::installations::State;
use leftovers_core::report::{Finding, Outage, Overview, Report};

use super::advice::{Invocation, with_blind_spots};
use super::columns::{align_whole, room};
use super::names::{flag_args, short_name, target_args};
use super::style::{BOLD, DIM, GREEN, RED};
use super::table::{self, are_grouped, describe_uncontrolled, group_totals, sort_by_harm};
use super::text::{Line, suggest};

pub(super) const OUTAGES: &str = "Hurting now";
pub(super) const WITH_FINDINGS: &str = "Installations with findings";
pub(super) const REMARKS: &str = "Worth a look, though no finding";

const LINES: usize = 40;
const COLUMNS: usize = 80;
/// The lines that each part may take if all want more. The rows get the rest.
const LINES_FOR_OUTAGES: usize = 14;
const LINES_FOR_REMARKS: usize = 5;

pub(crate) struct Summary {
    pub(super) cluster: String,
    pub(super) time: String,
    pub(super) outages: Vec<Outage>,
    pub(super) rows: Vec<SummaryRow>,
    pub(super) remarks: Vec<String>,
    totals: String,
}

pub(super) struct SummaryRow {
    pub(super) name: String,
    pub(super) state: String,
    /// The counts, and what is blocked.
    pub(super) totals: String,
    pub(super) command: String,
}

impl Summary {
    pub(crate) fn new(
        report: &Report,
        overview: &Overview,
        remarks: Vec<String>,
        invocation: &Invocation,
    ) -> Self {
        let mut findings: Vec<_> = report.findings.iter().collect();
        sort_by_harm(&mut findings, |finding| finding);
        let row = |group: &[&Finding]| {
            let name = group.first()?.owner.clone();
            let known = overview.installations.binary_search_by(|one| one.name.cmp(&name)).ok();
            let state = known.and_then(|at| overview.installations.get(at)).map(|one| one.state);
            let command = next_command(&name, state, group, invocation);
            Some(SummaryRow {
                name,
                state: state.map_or_else(|| "-".to_owned(), |state| state.to_string()),
                totals: group_totals(group.iter().copied()),
                command,
            })
        };
        let found = if findings.is_empty() {
            "No findings".to_owned()
        } else {
            table::totals(findings.iter().copied())
        };
        let set_aside =
            table::set_aside(&report.set_aside).map(|counts| format!("; {counts}")).unwrap_or_default();
        Self {
            cluster: if overview.cluster.server.is_empty() {
                "files that name no cluster".to_owned()
            } else {
                overview.cluster.to_string()
            },
            time: format!("{:.0}", overview.time),
            outages: report.outages.clone(),
            rows: findings.chunk_by(|a, b| are_grouped(a, b)).filter_map(row).collect(),
            remarks: remarks
                .into_iter()
                .chain(report.uncontrolled_apis.iter().map(describe_uncontrolled))
                .collect(),
            totals: format!("{found}{set_aside}{}.", with_blind_spots(report.blind_spots.len())),
        }
    }

    /// Only the remarks, the totals and the commands, to follow a table.
    pub(crate) fn next_steps(&self) -> Vec<Line> {
        let remarks = self.remarks.iter().map(|remark| Line::plain(&format!("Note that {remark}.")));
        let commands = self.rows.iter().map(|row| Line::plain(&format!("To go on: {}", row.command)));
        remarks.chain([Line::plain(&self.totals)]).chain(commands).collect()
    }

    /// At most 40 lines. Only a command can be wider than 80 columns, since it is never wrapped.
    pub(crate) fn lines(&self) -> Vec<Line> {
        let width = room(0).min(COLUMNS);
        let mut head =
            Line::styled(BOLD, &self.cluster).then(&format!(" at {}", self.time)).clipped(width, 2);
        let everything = if self.rows.is_empty() { "" } else { " To list them all, pass -o table." };
        let mut foot = vec![Line::default()];
        foot.extend(Line::plain(&format!("{}{everything}", self.totals)).clipped(width, 2));

        let remarks: Vec<_> =
            self.remarks.iter().map(|remark| hanging(Line::plain(remark), width, 1)).collect();
        let cells = |row: &SummaryRow| {
            vec![Line::styled(BOLD, &row.name), Line::plain(&row.state), Line::plain(&row.totals)]
        };
        let rows = align_whole(self.rows.iter().map(cells)).into_iter().zip(&self.rows);
        let rows: Vec<_> =
            rows.map(|(line, row)| [hanging(line, width, 2), vec![command(&row.command)]].concat()).collect();
        let outages: Vec<_> = self.outages.iter().map(|outage| outage_lines(outage, width, 3)).collect();

        let free = LINES - head.len() - foot.len();
        let wanted = |entries: &[Vec<Line>]| section("", entries, usize::MAX).len();
        let remarks = section(
            REMARKS,
            &remarks,
            LINES_FOR_REMARKS.max(free.saturating_sub(wanted(&outages) + wanted(&rows))),
        );
        let outages = section(
            OUTAGES,
            &outages,
            LINES_FOR_OUTAGES.max((free - remarks.len()).saturating_sub(wanted(&rows))),
        );
        let rows = section(WITH_FINDINGS, &rows, free - remarks.len() - outages.len());
        head.extend([outages, rows, remarks, foot].concat());
        head
    }
}

/// Every outage, to stand above a table.
pub(crate) fn outages(outages: &[Outage]) -> Vec<Line> {
    let entries: Vec<_> = outages.iter().map(|outage| outage_lines(outage, room(0), usize::MAX)).collect();
    let mut lines = section(OUTAGES, &entries, usize::MAX);
    lines.rotate_left(usize::from(!entries.is_empty()));
    lines
}

fn outage_lines(outage: &Outage, width: usize, most: usize) -> Vec<Line> {
    let line = Line::styled(RED, &short_name(&outage.object.key())).then(&format!(": {}", outage.message));
    [hanging(line, width, most), vec![command(&outage.remedy)]].concat()
}

fn command(text: &str) -> Line {
    Line::styled(GREEN, text).indented().indented()
}

fn hanging(line: Line, width: usize, most: usize) -> Vec<Line> {
    line.clipped(width - 2, most).into_iter().map(Line::indented).collect()
}

/// A gap, a heading, and as many whole entries as fit in `most` lines.
fn section(title: &str, entries: &[Vec<Line>], most: usize) -> Vec<Line> {
    let mut lines =
        if entries.is_empty() { Vec::new() } else { vec![Line::default(), Line::styled(BOLD, title)] };
    for (shown, entry) in entries.iter().enumerate() {
        let for_the_rest = usize::from(shown + 1 < entries.len());
        if lines.len() + entry.len() + for_the_rest > most {
            lines.push(Line::styled(DIM, &format!("and {} more", entries.len() - shown)).indented());
            break;
        }
        lines.extend_from_slice(entry);
    }
    lines
}

/// `uninstall` and `prune` take neither a scope nor a choice of rules, so they are suggested only for a whole report.
fn next_command(name: &str, state: Option<State>, findings: &[&Finding], invocation: &Invocation) -> String {
    let ours =
        |command, target: Vec<String>| suggest(command, &[target, invocation.connection_and_guards.clone()]);
    let surest = findings.iter().map(|finding| finding.confidence).max();
    let first = findings.first().map(|finding| finding.object.key());
    match first {
        _ if findings
            .iter()
            .any(|finding| finding.rule == Rule::LOST_NAMESPACE && finding.object.namespace == name) =>
        {
            ours("unstick", vec![format!("ns/{name}")])
        }
        Some(first)
            if findings.iter().all(|finding| finding.fix == "remove-finalizer" && !finding.keeps_object) =>
        {
            ours("unstick", target_args(&first))
        }
        _ if invocation.is_whole && state == Some(State::Removed) => ours("uninstall", vec![name.to_owned()]),
        _ if invocation.is_whole && findings.iter().any(|finding| finding.rule.basis() == Basis::Upgrade) => {
            ours("prune", vec![name.to_owned()])
        }
        _ => {
            let scope = [
                invocation.scope_alone.clone(),
                flag_args("--owner", [name]),
                invocation.rule_choices.clone(),
            ]
            .concat();
            match surest {
                Some(Confidence::Hint) => ours("scan -o wide", scope),
                Some(Confidence::Likely) => {
                    ours("clean --include likely", [scope, invocation.only_for_clean.clone()].concat())
                }
                _ => ours("clean", [scope, invocation.only_for_clean.clone()].concat()),
            }
        }
    }
}
