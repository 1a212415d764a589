//! What to run next.

use std::collections::BTreeMap;

use leftovers_core::analysis::{Basis, Confidence};
use leftovers_core::model::ObjectRef;
use leftovers_core::plan::{LeftOut, Refusal, RefusalCode, Refused, WriteCommand};
use leftovers_core::reasons::Reason;
use leftovers_core::report::{Duplicate, Finding};

use super::names::{flag_args, short_name, target_args};
use super::table;
use super::text::{Line, count, suggest};

/// The command's own flags, which a suggestion must repeat to mean the same.
#[derive(Default)]
pub(crate) struct Invocation {
    /// `-f` or `--demo`; empty for a live cluster.
    pub(crate) source: Vec<String>,
    /// `None` if no flags would choose just these findings, so that `clean` must name them.
    pub(crate) scope: Option<Vec<String>>,
    /// `scope`, less `--owner`.
    pub(crate) scope_alone: Vec<String>,
    /// No flag has left a finding of an installation out.
    pub(crate) is_whole: bool,
    pub(crate) rule_choices: Vec<String>,
    pub(crate) connection_and_guards: Vec<String>,
    pub(crate) only_for_clean: Vec<String>,
    pub(crate) only_for_explain: Vec<String>,
}

impl Invocation {
    /// What removes the findings on `objects`, given the flags that choose among the rules.
    pub(crate) fn clean(&self, objects: &[&ObjectRef], choices: &[String]) -> String {
        let command = |objects: Vec<String>| {
            let common = [self.only_for_clean.clone(), self.connection_and_guards.clone()].concat();
            suggest("clean", &[choices.to_vec(), objects, common])
        };
        if let Some(scope) = &self.scope {
            return command(scope.clone());
        }
        // One command takes one namespace, and any cluster-scoped objects with it.
        let first = objects.iter().map(|object| &object.namespace).find(|name| !name.is_empty());
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for object in objects {
            let namespace = Some(&object.namespace).filter(|name| !name.is_empty()).or(first);
            by_namespace.entry(namespace).or_default().push(short_name(&object.key()));
        }
        let commands = by_namespace
            .into_iter()
            .map(|(namespace, names)| command([names, flag_args("-n", namespace)].concat()));
        commands.collect::<Vec<_>>().join(" && ")
    }

    fn to_remove(&self) -> &'static str {
        if self.source.is_empty() { "To remove" } else { "On a live cluster, to remove" }
    }

    /// Naming a finding removes it however sure it is, so this says what the caller then vouches for.
    pub(crate) fn remove_earlier(&self, duplicated: &[Duplicate]) -> Option<String> {
        let found = duplicated.iter().filter(|twin| twin.confidence.is_some());
        let mut objects: Vec<_> = found.clone().map(|twin| &twin.of).collect();
        objects.sort_by_key(|object| object.key());
        objects.dedup();
        let is_sure = found.clone().all(|twin| twin.confidence == Some(Confidence::Certain));
        let condition = if is_sure { "" } else { ", if no build and no rollback needs that" };
        let (what, command) =
            (count(objects.len(), "earlier generation"), self.clean(&objects, &self.rule_choices));
        (!objects.is_empty()).then(|| format!("{} {what}{condition}: {command}", self.to_remove()))
    }
}

/// The sentence for a refusal, with the flag of `command` that would overcome its root cause.
pub(crate) fn explain(refusal: &Refusal, command: &WriteCommand) -> String {
    use RefusalCode::{Data, Finalizer, FinalizerHasController, UnseenChildren};
    let remedy = match (refusal.root_code(), command) {
        (UnseenChildren, WriteCommand::Adopt { adoption, .. }) if adoption.child_kinds.is_empty() => {
            "; --child-kind says which kinds it can own"
        }
        (Data | Finalizer | UnseenChildren, _) => match command {
            WriteCommand::Clean(selection) if selection.unattended => "; set deleteData",
            WriteCommand::Clean(_) => "; name it, or pass --delete-data",
            WriteCommand::Prune(_) | WriteCommand::Uninstall { .. } | WriteCommand::Unstick { .. } => {
                "; pass --delete-data"
            }
            WriteCommand::Adopt { .. } => "",
        },
        (FinalizerHasController, _) => "; --drop-finalizers lifts it",
        _ => "",
    };
    format!("{refusal}{remedy}")
}

pub(crate) fn worded(refused: &[Refused], command: &WriteCommand) -> Vec<LeftOut> {
    let word = |Refused { object, reason }: &Refused| LeftOut {
        object: object.clone(),
        reason: explain(reason, command),
    };
    refused.iter().map(word).collect()
}

fn held_only_by<'a>(found: &'a [Finding], reasons: &'a [Reason]) -> impl Iterator<Item = &'a Finding> {
    found
        .iter()
        .filter(|f| !f.doubts.is_empty() && f.doubts.iter().all(|doubt| reasons.contains(&doubt.reason)))
}

fn too_young(found: &[Finding]) -> Option<String> {
    let young = held_only_by(found, &[Reason::RecentlyWritten]).count();
    (young > 0).then(|| {
        format!("{} will be certain once older than --min-age (10m by default).", count(young, "finding"))
    })
}

/// For a `clean` that takes only what is certain.
pub(crate) fn what_stays(found: &[Finding]) -> Vec<Line> {
    let likely = found.iter().filter(|finding| finding.confidence == Confidence::Likely).count();
    let lines = [
        (likely > 0).then(|| {
            format!(
                "Not in the plan: {}; --include likely adds those that nothing else needs.",
                count(likely, "likely finding")
            )
        }),
        too_young(found),
    ];
    lines.iter().flatten().map(|line| Line::plain(line)).collect()
}

/// The end of a sentence, unless there are none.
pub(super) fn with_blind_spots(number: usize) -> String {
    if number == 0 { String::new() } else { format!(", with {}", count(number, "blind spot")) }
}

pub(crate) fn closing_lines(
    found: &[Finding],
    blind_spots: usize,
    sought: &str,
    invocation: &Invocation,
) -> Vec<Line> {
    let Invocation { source, rule_choices, connection_and_guards, only_for_explain, .. } = invocation;
    let incomplete = with_blind_spots(blind_spots);
    let Some(first) = found.iter().min_by_key(|finding| std::cmp::Reverse(finding.confidence)) else {
        return vec![Line::plain(&format!("No {sought} found{incomplete}."))];
    };
    let mut lines = Vec::new();
    let to_remove = invocation.to_remove();

    lines.extend(too_young(found));
    let next = if source.is_empty() && first.confidence == Confidence::Certain {
        let certain = found.iter().filter(|finding| finding.confidence == Confidence::Certain);
        let certain: Vec<_> = certain.map(|finding| &finding.object).collect();
        format!("To remove what is certain: {}", invocation.clean(&certain, rule_choices))
    } else {
        let object = target_args(&first.object.key());
        let flags = [source, rule_choices, only_for_explain, connection_and_guards].map(Vec::clone).concat();
        format!("To see why: {}", suggest("explain", &[object, flags]))
    };
    lines.push(format!("{}{incomplete}. {next}", table::totals(found.iter())));

    let for_rollback: Vec<_> = held_only_by(found, &[Reason::RollbackHistory, Reason::RecentlyWritten])
        .filter(|finding| finding.rule.basis() == Basis::Replacement)
        .filter(|finding| finding.doubts.iter().any(|doubt| doubt.reason == Reason::RollbackHistory))
        .collect();
    if let Some(Finding { rule, .. }) = for_rollback.first() {
        lines.push(format!(
            "{to_remove} {} kept for rollback, at the cost of `kubectl rollout undo` to those revisions: {}",
            count(for_rollback.len(), "old generation"),
            invocation.clean(
                &for_rollback.iter().map(|finding| &finding.object).collect::<Vec<_>>(),
                &[flag_args("--rule", [rule]), flag_args("--keep-revisions", [0])].concat()
            ),
        ));
    }
    lines.iter().map(|line| Line::plain(line)).collect()
}

#[cfg(test)]
mod tests {
    use leftovers_core::analysis::Scope;
    use leftovers_core::plan::{Adoption, RefusalCause, Selection, Unstick};

    use super::*;

    #[test]
    fn each_command_advises_its_own_way_past_the_root_cause() {
        let json = serde_json::json!({"apiVersion": "v1", "kind": "Secret", "name": "old", "uid": "1"});
        let object: ObjectRef = serde_json::from_value(json).unwrap();
        let clean = |unattended| {
            let (scope, at_least) = (Scope::default(), Confidence::Certain);
            WriteCommand::Clean(Selection {
                scope,
                named: Vec::new(),
                at_least,
                delete_data: false,
                unattended,
            })
        };
        let unstick = Unstick { objects: vec![object.clone()], drop_finalizers: false, delete_data: false };
        let unstick = WriteCommand::Unstick { unstick, timeout: std::time::Duration::ZERO };
        let (from, child_kinds, dry_run_errors) = Default::default();
        let adoption = Adoption { from, to: object.clone(), controller: false, child_kinds, dry_run_errors };
        let adopt = WriteCommand::Adopt { adoption, retire: true };

        for (code, command, advice) in [
            (RefusalCode::Data, &clean(false), "; name it, or pass --delete-data"),
            (RefusalCode::Finalizer, &clean(true), "; set deleteData"),
            (RefusalCode::Data, &unstick, "; pass --delete-data"),
            (RefusalCode::FinalizerHasController, &unstick, "; --drop-finalizers lifts it"),
            (RefusalCode::UnseenChildren, &adopt, "; --child-kind says which kinds it can own"),
            (RefusalCode::Data, &adopt, ""),
            (RefusalCode::KeepMark, &clean(false), ""),
        ] {
            let mut refusal = RefusalCode::OwnerStays.saying("its owner stays");
            refusal.causes.push(RefusalCause { object: object.key(), code, message: "of this".to_owned() });
            assert_eq!(
                explain(&refusal, command),
                format!("its owner stays; Secret old stays because of this{advice}")
            );
        }
    }
}
