//! What keeps a verdict at `likely`, whichever rule gave it.

use std::collections::{BTreeMap, HashMap};

use super::exemptions::exemption;
use super::unsafe_to_delete;
use crate::analysis::settings::Settings;
use crate::analysis::verdict::{Doubt, Reason, Verdict, Verdicts};
use crate::graph::{Graph, Propagation, User};
use crate::model::record::second::Seconds;
use crate::model::{Position, Record, keep};

/// A finding names this many of its staying users; `explain` lists them all.
const USERS_NAMED: usize = 3;

/// Adds the guards' doubts to every verdict.
pub(crate) fn downgrade(graph: &Graph, settings: &Settings, verdicts: &mut Verdicts) {
    let guard = Guard { graph, settings };
    let mut users = BTreeMap::new();
    let mut doubts = Vec::new();
    for &position in verdicts.keys() {
        let record = graph.inventory.record(position);
        let cascade =
            graph.cascade(record, Propagation::Background, |other| verdicts.contains_key(&other.position));
        doubts.push([guard.doubts(record), guard.doubts_about_cascade(&cascade)].concat());
        users.insert(position, guard.outside_users(record, &cascade));
    }
    verdicts.values_mut().zip(doubts).for_each(|(verdict, doubts)| verdict.doubts.extend(doubts));
    downgrade_what_stays_in_use(&users, verdicts);
}

/// The doubts that concern an object alone, whoever uses it and whatever it owns.
pub(crate) fn doubts(graph: &Graph, settings: &Settings, record: &Record) -> Vec<Doubt> {
    Guard { graph, settings }.doubts(record)
}

/// What is not certain stays, and so does all that it uses, and all that this uses in turn.
fn downgrade_what_stays_in_use(users: &BTreeMap<Position, Vec<(User, &Record)>>, verdicts: &mut Verdicts) {
    let mut relies_on = HashMap::<Position, Vec<_>>::new();
    for (&position, users) in users {
        for (user, used) in users {
            relies_on.entry(user.record.position).or_default().push((position, *user, *used));
        }
    }
    let stays = |position: &Position| !verdicts.get(position).is_some_and(Verdict::is_certain);
    let mut staying: Vec<Position> = relies_on.keys().copied().filter(stays).collect();
    staying.sort_unstable_by(|a, b| b.cmp(a));

    while let Some(user_id) = staying.pop() {
        for (position, user, used) in relies_on.remove(&user_id).unwrap_or_default() {
            let Some(verdict) = verdicts.get_mut(&position) else { continue };
            if verdict.is_certain() {
                staying.push(position);
            }
            let doubt = use_as_doubt(user, used, position);
            if verdict.doubts.iter().filter(|known| known.reason == doubt.reason).count() < USERS_NAMED {
                verdict.doubts.push(doubt);
            }
        }
    }
}

fn use_as_doubt(user: User, used: &Record, finding: Position) -> Doubt {
    let used = if used.position == finding { "it".to_owned() } else { used.key.to_string() };
    let name = &user.record.key;
    match user.revisions_back {
        Some(_) => Doubt::new(Reason::RollbackHistory, format!("a rollback to {name} would need {used}")),
        None => Doubt::new(Reason::InUse, format!("{name}, which stays, {} {used}", user.via.verb())),
    }
}

struct Guard<'g, 'a> {
    graph: &'g Graph<'a>,
    settings: &'g Settings,
}

impl<'a> Guard<'_, 'a> {
    fn doubts(&self, record: &Record) -> Vec<Doubt> {
        let inventory = self.graph.inventory;
        let min_age = self.settings.min_age;
        let recent = record.last_write.map(Seconds::time).filter(|time| inventory.is_within(min_age, *time));
        let held = record.is_held_lock(inventory.now());
        let holder = self.graph.holder_of(record).filter(|_| !held);
        let hiding = inventory.blind_spots().iter().find(|spot| spot.could_hide_a_user_of(record));
        [
            (Reason::InUse, held.then(|| "it is a lock that is being renewed".to_owned())),
            (Reason::InUse, holder.map(|pod| format!("it is a lock whose holder, {}, lives", pod.key))),
            (
                Reason::NoProof,
                record
                    .labels
                    .has(keep::RESTORED)
                    .then(|| "a Velero restore may not have reached its owner yet".to_owned()),
            ),
            (Reason::UnsafeKind, unsafe_to_delete::why_unsafe_to_delete(self.graph, record)),
            (
                Reason::RecentlyWritten,
                recent.map(|time| format!("it was written at {time}, less than {min_age:#} ago")),
            ),
            (Reason::KeepMark, keep::foreign_mark(record).map(|mark| format!("it is marked {mark}"))),
            (
                Reason::BlindSpot,
                hiding.map(|spot| format!("{} were not read, and may need it", spot.resource)),
            ),
        ]
        .into_iter()
        .filter_map(|(reason, message)| Some(Doubt::new(reason, message?)))
        .collect()
    }

    fn doubts_about_cascade(&self, cascade: &[&Record]) -> Vec<Doubt> {
        let doubt_about = |dependent: &&Record| {
            let user_protection = exemption(self.graph, &self.settings.config.exclude, dependent)
                .filter(|e| e.is_user_protection());
            let doubt = user_protection
                .map(|user_protection| Doubt::new(Reason::KeepMark, user_protection.describe()));
            let Doubt { reason, message } = doubt.or_else(|| self.doubts(dependent).into_iter().next())?;
            Some(Doubt::new(reason, format!("it would take {} along, and {message}", dependent.key)))
        };
        let blind = self.graph.inventory.blind_spots().first().filter(|_| !cascade.is_empty());
        let unseen = blind
            .map(|spot| format!("it owns other objects, and may own {}, which were not read", spot.resource));
        (cascade.iter().find_map(doubt_about).into_iter())
            .chain(unseen.map(|message| Doubt::new(Reason::BlindSpot, message)))
            .collect()
    }

    /// `(user, used)` for the object and its cascade, leaving out users that are sure to go with it.
    fn outside_users(&self, record: &'a Record, cascade: &[&'a Record]) -> Vec<(User<'a>, &'a Record)> {
        let going = self.graph.will_go(&[(record, Propagation::Background)]);
        let all = [record].into_iter().chain(cascade.iter().copied());
        all.flat_map(|used| self.graph.users(used).map(move |user| (user, used)))
            .filter(|(user, _)| self.settings.counts(*user) && !going.contains(&user.record.position))
            .collect()
    }
}
