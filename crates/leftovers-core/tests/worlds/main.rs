//! Seeded clusters that know who made each object, and what no plan may do to them.
//!
//! The other tests of plans take the product's own idea of membership for the truth. These do not. `WORLDS` sets how many
//! clusters are drawn, or names a range of seeds such as `70..71`.
#![cfg(test)]

mod commands;
mod history;
mod manifests;
mod party;
mod properties;
mod tools;
mod upgrades;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::thread;

use properties::Outcome;

fn seeds() -> Range<u64> {
    let text = std::env::var("WORLDS").unwrap_or_else(|_| "60".to_owned());
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    first.parse().unwrap()..end.parse().unwrap()
}

fn check_all(seeds: &Range<u64>) -> Outcome {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let share =
            |index| seeds.clone().skip(index).step_by(threads).map(properties::check).sum::<Outcome>();
        let running: Vec<_> = (0..threads).map(|index| scope.spawn(move || share(index))).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

/// Rare shapes that the quick draw would miss: an operator that runs outside beside a look-alike, and a neighbour that came in
/// the same second as a removed operator.
const RARE: [u64; 5] = [27_934, 60_623, 80_261, 97_398, 98_418];

#[test]
fn no_plan_harms_what_lives_in_rare_clusters() {
    let Outcome { violations, .. } = RARE.into_iter().map(properties::check).sum();
    assert!(violations.is_empty(), "{}", violations[0]);
}

#[test]
fn no_plan_harms_what_lives() {
    let seeds = seeds();
    let Outcome { violations, planned, compared, swayed } = check_all(&seeds);
    println!("objects planned in the clusters {seeds:?}: {planned:?}");
    println!("a neighbour swayed the evidence in {swayed} of {compared} plans");

    let mut by_sort = BTreeMap::<_, Vec<_>>::new();
    for violation in &violations {
        by_sort.entry((violation.property, violation.verb)).or_default().push(violation);
    }
    for (sort, alike) in &by_sort {
        println!("\n{sort:?} fails in {} plans, such as:", alike.len());
        alike.iter().take(6).for_each(|violation| println!("  {violation}"));
    }
    if let Some(first) = violations.first() {
        panic!(
            "{} plans do harm. The parties of seed {}:\n{}",
            violations.len(),
            first.seed,
            party::describe(first.seed)
        );
    }

    // A command that never planned anything would have every property.
    for verb in commands::VERBS.into_iter().filter(|_| seeds.clone().count() >= 60) {
        assert!(planned.get(verb).is_some_and(|objects| *objects >= 10), "{verb} hardly planned anything");
    }
}
