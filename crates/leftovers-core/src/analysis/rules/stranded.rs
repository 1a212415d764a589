use std::collections::HashMap;

use super::list::Rule;
use crate::analysis::verdict::{Origin, Verdict, Verdicts};
use crate::graph::{Edges, Graph, Via};
use crate::model::{Position, Record};

/// Gives a verdict to each eligible object that only certain or stranded findings use.
pub(crate) fn spread(graph: &Graph, verdicts: &mut Verdicts, eligible: impl Fn(&Record) -> bool) {
    let records = graph.inventory.records();
    let unjudged = records.iter().filter(|used| !verdicts.contains_key(&used.position));
    let uses: Vec<_> = unjudged
        .flat_map(|used| graph.users(used).map(|user| (user.record.position, used.position)))
        .collect();
    let used_by = Edges::new(records.len(), &uses);
    drop(uses);

    let mut users_left = HashMap::new();
    let mut dead: Vec<Position> =
        verdicts.iter().filter(|(_, verdict)| verdict.is_certain()).map(|(position, _)| *position).collect();
    while let Some(user) = dead.pop() {
        for used in used_by.of(user).iter().map(|position| graph.inventory.record(*position)) {
            let left = users_left.entry(used.position).or_insert_with(|| graph.users(used).count());
            *left -= 1;
            // A mention may be a coincidence, so it cannot be the evidence.
            if *left == 0 && graph.users(used).any(|user| user.via != Via::Mention) && eligible(used) {
                verdicts.insert(used.position, verdict(graph, used, user));
                dead.push(used.position);
            }
        }
    }
}

fn verdict(graph: &Graph, record: &Record, cause: Position) -> Verdict {
    let users =
        graph.users(record).map(|user| format!("{}, a leftover, {} it", user.record.key, user.via.verb()));
    Verdict::new(Rule::Stranded, "only leftovers use it", Origin::SameAs(cause))
        .with_evidence(users)
        .with_doubts(["it may be meant for a user that is yet to come"])
}
