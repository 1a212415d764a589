//! One installation, apart from the list of its members.

use std::collections::BTreeSet;

use serde::Serialize;

use super::anchor::{Anchor, Sign};
use super::history::Earlier;
use super::name_index::NameIndex;
use super::small_set::SmallSet;
use crate::model::Record;
use crate::model::record::managers::Manager;
use crate::model::record::seconds::Seconds;
use crate::tools::{Tool, olm};

/// Its place among the installations of one reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct InstallationId(u32);

impl InstallationId {
    pub(super) fn at(index: usize) -> Self {
        Self(index.try_into().unwrap_or(u32::MAX))
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// A workload of it wants a replica, healthy or not.
    Running,
    /// Its workloads are all scaled to zero, or suspended.
    Stopped,
    /// No workload is left, and something proves that there was one.
    Removed,
    /// A blind spot hides the answer, or nothing shows that it ever had a workload.
    #[default]
    Unknown,
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::Removed => "removed",
            Self::Unknown => "unknown",
        })
    }
}

#[derive(Default)]
pub(crate) struct Installation<'a> {
    pub(crate) name: String,
    pub(crate) state: State,
    /// Why it has that state, unless its workloads say so.
    pub(crate) reason: Option<String>,
    pub(crate) release: Option<Box<ToolRelease<'a>>>,
    /// The label or API group by which one with no anchor is known.
    pub(super) known_as: Option<&'a str>,
    /// A lock that something outside the cluster renews for it.
    pub(crate) outside_lock: Option<&'a Record>,
    /// Whether that release installed it, rather than only running beside it.
    pub(crate) is_declared: bool,
    pub(crate) anchors: Vec<Anchor<'a>>,
    /// Whether anything runs for it, or could be scaled up.
    is_living: bool,
    /// The namespaces of its anchors, other than locks.
    homes: SmallSet<&'a str>,
    only_seen_in: Option<&'a Earlier>,
    /// For the workloads that an instance or a Node owns. They keep others from claiming what they use, and are
    /// listed nowhere.
    pub(super) is_dependent: bool,
    /// The labels that identify it.
    pub(super) labels: SmallSet<(&'a str, &'a str)>,
    /// Of its workloads and accounts, and of the Services that are gone.
    pub(super) names: SmallSet<&'a str>,
    /// Those names, and the values of its labels.
    pub(super) known_by: NameIndex<'a>,
    pub(super) anchor_names: NameIndex<'a>,
    /// When the first of its workloads, or of what it declares, was made.
    pub(super) began: Option<Seconds>,
    /// The field managers that made those.
    pub(super) installers: SmallSet<Manager>,
}

/// The tool, namespace and name of a release.
pub(super) type ReleaseKey = (Tool, String, String);

/// An installation as a deploy tool knows it.
pub(crate) struct ToolRelease<'a> {
    pub(crate) tool: Tool,
    /// Empty if the tool has none for it.
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) owner: ReleaseOwner,
    /// The records that `helm uninstall --keep-history` has left on purpose. They are no members.
    pub(crate) kept_history: Vec<&'a Record>,
}

pub(crate) enum ReleaseOwner {
    Present,
    /// With the proof.
    Gone(String),
    /// It is not here, but may be in another cluster.
    Elsewhere,
    Unknown,
}

impl<'a> Installation<'a> {
    pub(super) fn of_release(release: ToolRelease<'a>) -> Self {
        Self { release: Some(Box::new(release)), ..Self::default() }
    }

    pub(super) fn dependent() -> Self {
        Self { is_dependent: true, ..Self::default() }
    }

    /// For one with no anchor to be named after.
    pub(super) fn named(name: &'a str) -> Self {
        Self { known_as: Some(name), ..Self::default() }
    }

    pub(crate) fn workloads(&self) -> impl Iterator<Item = &'a Record> {
        self.anchors.iter().filter(|anchor| anchor.is_workload()).map(|anchor| anchor.record)
    }

    pub(super) fn add_anchor(&mut self, anchor: Anchor<'a>) {
        self.is_living |= anchor.is_living();
        self.only_seen_in = match self.only_seen_in.zip(anchor.seen_in) {
            Some((known, earlier)) => Some(std::cmp::max_by_key(known, earlier, |earlier| earlier.time)),
            None => anchor.seen_in.filter(|_| self.anchors.is_empty()),
        };
        if anchor.sign != Sign::DeadLock {
            self.homes.insert(anchor.namespace);
        }
        // An operator writes its own locks and webhooks, under another field manager than its installer's.
        if !matches!(anchor.sign, Sign::DeadLock | Sign::DeadBackend | Sign::IdleBackend) {
            self.note_installed(anchor.record);
        }
        self.add_name(anchor.name);
        self.anchor_names.insert(anchor.name);
        if self.anchors.is_empty() {
            self.anchors.reserve_exact(1);
        }
        self.anchors.push(anchor);
    }

    pub(super) fn add_name(&mut self, name: &'a str) {
        self.names.insert(name);
        self.known_by.insert(name);
    }

    pub(super) fn add_label(&mut self, (key, value): (&'a str, &'a str)) {
        self.labels.insert((key, value));
        self.known_by.insert(value);
    }

    pub(crate) fn is_living(&self) -> bool {
        self.is_living
    }

    /// Whether it is Operator Lifecycle Manager itself.
    pub(crate) fn is_olm(&self) -> bool {
        self.release
            .as_ref()
            .is_some_and(|release| release.tool == Tool::Olm && release.name == olm::OWN_PACKAGE)
            || self.anchors.iter().any(|anchor| olm::is_main_part(anchor.name))
    }

    /// Whether it has a workload here, or shows signs of running outside the cluster.
    pub(crate) fn may_run(&self) -> bool {
        self.is_living || self.outside_lock.is_some()
    }

    /// Whether its marks name a release that is no longer here, and no workload has them.
    pub(super) fn has_stale_marks(&self) -> bool {
        !self.is_living && self.has_lost_its_release()
    }

    pub(crate) fn has_lost_its_release(&self) -> bool {
        let owner = self.release.as_ref().map(|release| &release.owner);
        matches!(owner, Some(ReleaseOwner::Gone(_) | ReleaseOwner::Elsewhere))
    }

    /// For an object that the install itself has made.
    pub(super) fn note_installed(&mut self, record: &Record) {
        self.began = self.began.into_iter().chain(record.created).min();
        record.creator.into_iter().for_each(|creator| self.installers.insert(creator));
    }

    /// The field managers that its programs would have.
    pub(super) fn programs(&self) -> impl Iterator<Item = Manager> {
        self.anchors.iter().flat_map(Anchor::managers)
    }

    /// Whether it runs in the namespace, ran there, or was released into it.
    pub(super) fn is_at_home_in(&self, namespace: &str) -> bool {
        self.homes.contains(&namespace)
            || self.release.as_ref().is_some_and(|release| release.namespace == namespace)
    }

    /// Where it runs, or ran.
    pub(crate) fn namespaces(&self) -> BTreeSet<&str> {
        let mut namespaces: BTreeSet<_> = self.homes.iter().copied().collect();
        if namespaces.is_empty() {
            namespaces.extend(self.anchors.iter().map(|anchor| anchor.namespace));
        }
        if namespaces.is_empty() {
            let release =
                self.release.as_ref().filter(|release| release.tool.installs_into_release_namespace());
            namespaces
                .extend(release.map(|release| release.namespace.as_str()).filter(|name| !name.is_empty()));
        }
        namespaces
    }

    pub(crate) fn main_part(&self) -> Option<&Anchor<'a>> {
        self.anchors.iter().min_by_key(|anchor| anchor.prominence())
    }

    /// The namespace that tells it from a namesake.
    pub(crate) fn home(&self) -> Option<&str> {
        let declared = self.release.as_ref().map(|release| release.namespace.as_str());
        declared.filter(|namespace| !namespace.is_empty()).or_else(|| self.namespaces().pop_first())
    }

    /// The newest backup or snapshot that shows it, if only such show it.
    pub(crate) fn only_seen_in(&self) -> Option<&'a Earlier> {
        self.only_seen_in
    }
}
