//! Every command that changes a cluster, and the objects that its plan would touch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use fastrand::Rng;
use jiff::SignedDuration;
use leftovers_core::analysis::{Analysis, Confidence, Scope, Settings};
use leftovers_core::formats::SavedPlan;
use leftovers_core::plan::{
    Adoption, CleanupPolicy, CleanupScheduler, NextStep, Plan, Selection, Subject, Uninstall, Unstick,
    WriteCommand, plan_clean, plan_prune, plan_uninstall, plan_unstick,
};

use crate::tools::{FOLDER, Tool};
use crate::world::{CLOSING, World, now, uid};

pub(crate) const VERBS: [&str; 7] =
    ["clean", "controller", "unstick", "adopt", "uninstall NAME", "uninstall KIND/NAME", "apply"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flags {
    Default,
    IncludeLikely,
    /// `--include likely`, `--delete-data` and `--drop-finalizers`.
    All,
}

/// What a user asks for. An index is that of the party which they mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Clean,
    Controller,
    Unstick,
    /// The party's workload takes over the children of its ConfigMap, which is then retired.
    Adopt(usize),
    UninstallByName(usize),
    UninstallWorkload(usize),
}

/// By UID, whether a plan could remove the object. Otherwise it only patches it.
pub(crate) type Touched = BTreeMap<String, bool>;

impl Request {
    /// Each command with default flags and with others. A party is uninstalled in one of the two ways.
    pub(crate) fn draw(world: &World, rng: &mut Rng) -> Vec<(Self, Flags)> {
        let mut requests = vec![Self::Clean, Self::Controller, Self::Unstick];
        for (index, party) in world.parties.iter().enumerate() {
            let by_name = !party.has_workloads() || rng.bool();
            requests.push(if by_name {
                Self::UninstallByName(index)
            } else {
                Self::UninstallWorkload(index)
            });
        }
        let mut with_flags = |request| {
            [
                (request, Flags::Default),
                (request, if rng.u8(..3) == 0 { Flags::IncludeLikely } else { Flags::All }),
            ]
        };
        let mut drawn: Vec<_> = requests.into_iter().flat_map(&mut with_flags).collect();
        drawn.push((Self::Adopt(rng.usize(..world.parties.len())), Flags::Default));
        drawn
    }

    pub(crate) fn verb(self) -> &'static str {
        VERBS[match self {
            Self::Clean => 0,
            Self::Controller => 1,
            Self::Unstick => 2,
            Self::Adopt(_) => 3,
            Self::UninstallByName(_) => 4,
            Self::UninstallWorkload(_) => 5,
        }]
    }

    pub(crate) fn party(self) -> Option<usize> {
        match self {
            Self::Adopt(index) | Self::UninstallByName(index) | Self::UninstallWorkload(index) => Some(index),
            Self::Clean | Self::Controller | Self::Unstick => None,
        }
    }
}

pub(crate) fn settings() -> Settings {
    Settings { min_age: SignedDuration::from_mins(10), ..Settings::default() }
}

/// One reading of a world.
pub(crate) struct Reading<'a> {
    pub(crate) world: &'a World,
    analysis: Analysis<'a>,
    /// By UID, the names of the installations that have an object for certain, each with whether it has a workload.
    holders: HashMap<String, Vec<(String, bool)>>,
}

impl<'a> Reading<'a> {
    pub(crate) fn new(world: &'a World, analysis: Analysis<'a>) -> Self {
        let mut holders = HashMap::<_, Vec<_>>::new();
        for entry in analysis.installation_list(|_| true).installations {
            let has_workload = matches!(entry.summary.state.to_string().as_str(), "running" | "stopped");
            for member in entry.objects.into_iter().filter(|member| member.confidence == Confidence::Certain)
            {
                holders
                    .entry(member.object.uid)
                    .or_default()
                    .push((entry.summary.name.clone(), has_workload));
            }
        }
        Self { world, analysis, holders }
    }

    /// The name under which a user finds a party in the list of installations.
    fn name_of(&self, index: usize) -> Option<String> {
        let party = &self.world.parties[index];
        let (kind, namespace, name) = if party.has_workloads() {
            (party.kind, party.namespace.as_str(), party.name.to_owned())
        } else {
            ("ClusterRoleBinding", "", party.full_name())
        };
        let [(name, has_workload)] = &self.holders.get(&uid(kind, namespace, &name))?[..] else {
            return None;
        };
        // Whoever names a folder asks for all that it holds.
        let is_a_folder = party.tool == Tool::FluxFolder && name.contains(FOLDER);
        (*has_workload == party.has_workloads() && !is_a_folder).then(|| name.clone())
    }

    /// `None` if the request makes no sense in this world.
    pub(crate) fn command(&self, request: Request, flags: Flags) -> Option<WriteCommand> {
        let (include_likely, all) = (flags != Flags::Default, flags == Flags::All);
        let at_home = |index: usize, kind: &str, suffix: &str| {
            let party = &self.world.parties[index];
            self.analysis.inventory().get(&self.world.key(&uid(
                kind,
                &party.namespace,
                &format!("{}{suffix}", party.name),
            ))?)
        };
        let workload = |index: usize| at_home(index, self.world.parties[index].kind, "");
        let uninstall = |subject| WriteCommand::Uninstall {
            uninstall: Uninstall {
                subject,
                unfinished: HashSet::new(),
                include_likely,
                delete_data: all,
                drop_finalizers: all,
            },
            name: String::new(),
        };
        Some(match request {
            Request::Clean | Request::Controller => WriteCommand::Clean(Selection {
                scope: Scope::default(),
                named: Vec::new(),
                at_least: if include_likely { Confidence::Likely } else { Confidence::Certain },
                delete_data: all,
                unattended: request == Request::Controller,
            }),
            Request::Unstick => {
                let object =
                    self.analysis.inventory().get(&self.world.key(&uid("Namespace", "", CLOSING))?)?.into();
                WriteCommand::Unstick {
                    unstick: Unstick { objects: vec![object], drop_finalizers: all, delete_data: all },
                    timeout: Duration::ZERO,
                }
            }
            Request::Adopt(index) => {
                let (from, to) =
                    (vec![at_home(index, "ConfigMap", "-settings")?.into()], workload(index)?.into());
                let adoption = Adoption {
                    from,
                    to,
                    controller: false,
                    child_kinds: Vec::new(),
                    dry_run_errors: HashMap::new(),
                };
                WriteCommand::Adopt { adoption, retire: true }
            }
            Request::UninstallByName(index) => uninstall(Subject::Installations(vec![self.name_of(index)?])),
            Request::UninstallWorkload(index) => {
                uninstall(Subject::Objects(vec![workload(index)?.key.clone()]))
            }
        })
    }

    pub(crate) fn plan(&self, command: &WriteCommand) -> Touched {
        plan(&self.analysis, command)
    }

    pub(crate) fn save(&self, command: &WriteCommand) -> SavedPlan {
        SavedPlan::new(&self.analysis, command, Vec::new(), &[], ToString::to_string)
    }

    pub(crate) fn apply(&self, saved: &SavedPlan) -> Touched {
        let (inventory, command, mut settings) = (self.analysis.inventory(), saved.command(), settings());
        if command.narrow_to(&saved.actions, inventory, &mut settings).holding == 0 {
            return Touched::new();
        }
        plan(&Analysis::new(inventory, &settings), &command)
    }
}

fn plan(analysis: &Analysis, command: &WriteCommand) -> Touched {
    let plan = match command {
        WriteCommand::Clean(selection) if selection.unattended => unattended(analysis, selection),
        WriteCommand::Clean(selection) => plan_clean(analysis, selection),
        WriteCommand::Prune(prune) => plan_prune(analysis, prune).unwrap_or_default(),
        WriteCommand::Unstick { unstick, .. } => plan_unstick(analysis, unstick).plan,
        WriteCommand::Adopt { adoption, retire } => adoption.plan(analysis, *retire),
        WriteCommand::Uninstall { uninstall, .. } => {
            plan_uninstall(analysis, uninstall).map(|footprint| footprint.schedule.plan()).unwrap_or_default()
        }
    };
    let mut touched = Touched::new();
    for action in &plan.actions {
        for object in action.objects().chain(&action.may_cascade) {
            *touched.entry(object.uid.clone()).or_default() |= action.change.removes();
        }
    }
    touched
}

/// The first removal of a controller whose grace period is over.
fn unattended(analysis: &Analysis, selection: &Selection) -> Plan {
    let mut scheduler = CleanupScheduler::new(CleanupPolicy {
        selection: selection.clone(),
        grace: SignedDuration::ZERO,
        retention: SignedDuration::from_hours(24),
        max_deletions: None,
        remove_gates: selection.delete_data,
        homes: Vec::new(),
    });
    scheduler.review(analysis);
    loop {
        match scheduler.next(now()) {
            NextStep::Remove(plan) => return plan,
            NextStep::Wait(_) => return Plan::default(),
            _ => {}
        }
    }
}
