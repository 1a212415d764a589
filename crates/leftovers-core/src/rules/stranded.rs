use std::collections::HashMap;

use super::Rule;
use crate::graph::Graph;
use crate::record::{Id, Record};
use crate::verdict::{Origin, Verdict, Verdicts};

/// Gives a verdict to each eligible object that only certain or stranded findings use.
pub(crate) fn spread(graph: &Graph, verdicts: &mut Verdicts, eligible: impl Fn(&Record) -> bool) {
    let mut used_by = HashMap::<Id, Vec<&Record>>::new();
    let mut users_left = HashMap::new();
    for used in graph.inventory.records().iter().filter(|used| !verdicts.contains_key(&used.id)) {
        for user in graph.users(used) {
            used_by.entry(user.record.id).or_default().push(used);
            *users_left.entry(used.id).or_insert(0_usize) += 1;
        }
    }
    let mut dead: Vec<Id> =
        verdicts.iter().filter(|(_, verdict)| verdict.is_certain()).map(|(id, _)| *id).collect();
    while let Some(user) = dead.pop() {
        for used in used_by.remove(&user).unwrap_or_default() {
            let left = users_left.entry(used.id).and_modify(|left| *left -= 1).or_default();
            if *left == 0 && eligible(used) {
                verdicts.insert(used.id, verdict(graph, used, user));
                dead.push(used.id);
            }
        }
    }
}

fn verdict(graph: &Graph, record: &Record, cause: Id) -> Verdict {
    let users =
        graph.users(record).map(|user| format!("{}, a leftover, {} it", user.record.key, user.via.verb()));
    Verdict::new(Rule::Stranded, "only leftovers use it", Origin::SameAs(cause))
        .because(users)
        .but(["it may be meant for a user that is yet to come"])
}
