//! When the members of each installation were made, and by which field manager.

use foldhash::HashMap;

use super::installation::InstallationId;
use super::members::Claimants;
use super::small_set::SmallSet;
use crate::model::Record;
use crate::model::kinds::CRD;
use crate::model::record::managers::Manager;
use crate::model::record::seconds::Seconds;

/// How many seconds before its first member, or after its last, an install may still make an object.
pub(crate) const MARGIN: u64 = 5;

/// How long an install may pause, as it does while its CRDs are established.
pub(super) const LONGEST_PAUSE: u64 = 60;

#[derive(Default)]
pub(super) struct Times {
    /// By installation.
    made: Vec<SmallSet<(u64, Option<Manager>)>>,
    /// Whose members were made in each second.
    by_second: HashMap<u64, Claimants>,
}

/// The seconds between an object and the nearest members that its own creator made.
struct Gaps {
    since_previous: Option<u64>,
    until_next: Option<u64>,
}

impl Times {
    pub(super) fn note(&mut self, id: InstallationId, record: &Record) {
        let Some(second) = record.created.map(Seconds::count) else { return };
        if self.made.len() <= id.index() {
            self.made.resize_with(id.index() + 1, SmallSet::default);
        }
        self.made[id.index()].insert((second, record.creator));
        self.by_second.entry(second).or_default().add(id);
    }

    /// A second copy of an operator also declares the CRDs that came with the first. Those say nothing of its own install.
    pub(super) fn note_member(&mut self, id: InstallationId, record: &Record) {
        let creators = || {
            self.made
                .get(id.index())
                .into_iter()
                .flat_map(|made| made.iter())
                .filter_map(|(_, creator)| *creator)
        };
        let has_another_creator = || {
            creators().next().is_some()
                && record.creator.is_some_and(|own| creators().all(|other| other != own))
        };
        if !record.is(&CRD) || !(self.was_made_with_another(id, record) || has_another_creator()) {
            self.note(id, record);
        }
    }

    fn gaps_around(&self, id: InstallationId, record: &Record) -> Gaps {
        let Some((second, made)) = record.created.map(Seconds::count).zip(self.made.get(id.index())) else {
            return Gaps { since_previous: None, until_next: None };
        };
        // An object with nothing but a name has no field manager.
        let has_its_creator =
            |creator: Option<Manager>| creator.zip(record.creator).is_none_or(|(one, other)| one == other);
        let between = |from: u64, to: u64| {
            let all = made.between(&(from, None), &(to + 1, None)).iter();
            all.filter(|(_, creator)| has_its_creator(*creator)).map(|(time, _)| time.abs_diff(second))
        };
        Gaps {
            since_previous: between(second.saturating_sub(LONGEST_PAUSE), second).next_back(),
            until_next: between(second, second + LONGEST_PAUSE).next(),
        }
    }

    /// Whether the same field manager made the object next to a member, or between two.
    pub(super) fn was_made_with(&self, id: InstallationId, record: &Record) -> bool {
        let Gaps { since_previous, until_next } = self.gaps_around(id, record);
        [since_previous, until_next].into_iter().flatten().any(|gap| gap <= MARGIN)
            || since_previous.zip(until_next).is_some_and(|(before, after)| before + after <= LONGEST_PAUSE)
    }

    /// Whether it was made with the members or shortly before them, as CRDs and Namespaces are. That spans the previous
    /// install too, so it needs a close tie.
    pub(super) fn was_made_ahead_of(&self, id: InstallationId, record: &Record) -> bool {
        self.was_made_with(id, record) || self.gaps_around(id, record).until_next.is_some()
    }

    /// Whether it was made with the members, and at no other install's time.
    pub(super) fn was_made_only_with(&self, id: InstallationId, record: &Record) -> bool {
        self.was_made_with(id, record) && self.near(record.created).all(|made| made.only() == Some(id))
    }

    /// Whether it was made with another installation, and not with this one.
    pub(super) fn was_made_with_another(&self, id: InstallationId, record: &Record) -> bool {
        let mut others = self.near(record.created).flat_map(Claimants::all);
        !self.was_made_with(id, record) && others.any(|other| self.was_made_with(*other, record))
    }

    /// Whose members were made in each of the seconds around `time`.
    pub(super) fn near(&self, time: Option<Seconds>) -> impl Iterator<Item = &Claimants> {
        let seconds =
            time.into_iter().flat_map(|time| time.count().saturating_sub(MARGIN)..=time.count() + MARGIN);
        seconds.filter_map(|second| self.by_second.get(&second))
    }
}
