//! Who installed what, how and when, and what became of it.

use fastrand::Rng;

use crate::tools::Tool;

/// Names that look alike, each with the API group that it has as an operator.
const NAMES: [(&str, &str); 10] = [
    ("hats", "hats.example.com"),
    ("hats-ui", "ui.hats.example.com"),
    ("hatshop", "hatshop.io"),
    ("acme", "acme.co.uk"),
    ("coach", "travel.example.com"),
    ("shop", "shop.example.com"),
    ("shop-db", "db.example.org"),
    ("wiki", "pages.example.org"),
    ("ferry", "ferry.x-k8s.io"),
    ("ledger", "travel.example.com"),
];

const HOUR: i64 = 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Operator,
    /// A second install of the operator with this index, in another namespace.
    CopyOf(usize),
    /// It may make and change the instances of the operator with this index.
    ClientOf(usize),
    Application,
}

/// What it may do with its custom resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rights {
    Status,
    Finalizers,
    WholeGroup,
    Everything,
    ClusterAdmin,
    Aggregated,
    InOneNamespace,
}

/// How its binding names its account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Account,
    User,
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Labels {
    None,
    App,
    Recommended,
    /// Its own name, and a `part-of` that others have too.
    PartOfThePlatform,
    /// Only a `name` that others have too.
    SameChart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Account {
    Own,
    Default,
    Of(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Running,
    ScaledToZero,
    /// It runs, and its deploy tool's record is gone.
    StaleMarks,
    /// It runs, and its Service is gone.
    LostItsService,
    /// Its deploy tool began an upgrade seconds ago.
    Upgrading,
    /// It was installed again in another namespace. Its CRDs keep the marks of the first install.
    Moved,
    /// Its workload runs in another cluster.
    Outside,
    WorkloadsDeleted,
    NamespaceDeleted,
}

#[derive(Clone, Debug)]
pub(crate) struct Party {
    pub(crate) name: &'static str,
    pub(crate) group: &'static str,
    pub(crate) namespace: String,
    pub(crate) role: Role,
    pub(crate) kind: &'static str,
    pub(crate) tool: Tool,
    /// In seconds.
    pub(crate) age: i64,
    pub(crate) rights: Rights,
    pub(crate) subject: Subject,
    pub(crate) labels: Labels,
    pub(crate) account: Account,
    /// The party whose ConfigMap or class it uses.
    pub(crate) leans_on: Option<usize>,
    pub(crate) fate: Fate,
    /// People have made instances of its CRDs.
    pub(crate) has_users: bool,
    /// Chooses its optional parts.
    pub(crate) seed: u64,
}

impl Party {
    pub(crate) fn is_living(&self) -> bool {
        !matches!(self.fate, Fate::WorkloadsDeleted | Fate::NamespaceDeleted)
    }

    pub(crate) fn has_workloads(&self) -> bool {
        self.is_living() && self.fate != Fate::Outside
    }

    pub(crate) fn is_an_operator(&self) -> bool {
        matches!(self.role, Role::Operator | Role::CopyOf(_))
    }

    /// For what is in no namespace, and so must differ between two copies.
    pub(crate) fn full_name(&self) -> String {
        match self.role {
            Role::CopyOf(_) => format!("{}-{}", self.name, self.namespace),
            _ => self.name.to_owned(),
        }
    }

    /// A deploy tool's list has all of its workloads. It may lack other objects, such as CRDs.
    fn is_listed_apart_from(&self, other: &Self) -> bool {
        self.tool.keeps_a_list() || (other.tool.keeps_a_list() && self.has_workloads())
    }

    /// Whether nothing in a cluster could tell the two from one install: one field manager made them in one go, no deploy
    /// tool lists them apart, and they share a label or a namespace that is named after one of them. Or else one has rights on
    /// the other's API group, and is the only one of them that runs here.
    fn passes_for_one_install_with(&self, other: &Self) -> bool {
        let is_home_of = |party: &Self| party.namespace.contains(&party.name[..4]);
        let share_a_home = self.namespace == other.namespace && (is_home_of(self) || is_home_of(other));
        let share_a_label = self.labels == other.labels
            && matches!(self.labels, Labels::PartOfThePlatform | Labels::SameChart);
        let is_its_heir = self.group == other.group && !(self.has_workloads() && other.has_workloads());
        (self.age - other.age).abs() < HOUR
            && self.tool.field_manager() == other.tool.field_manager()
            && !(self.is_listed_apart_from(other) && other.is_listed_apart_from(self))
            && (share_a_home || share_a_label || is_its_heir)
    }
}

fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_that(rng: &mut Rng, parties: &[Party], holds: impl Fn(&Party) -> bool) -> Option<usize> {
    rng.choice((0..parties.len()).filter(|index| holds(&parties[*index])).collect::<Vec<_>>())
}

/// Two to five parties. The last one is healthy, and nothing depends on it.
pub(crate) fn draw(seed: u64) -> Vec<Party> {
    let (mut rng, mut names, mut parties) = (Rng::with_seed(seed), NAMES, Vec::new());
    rng.shuffle(&mut names);
    let count = rng.usize(2..=5);
    for (index, name) in names.into_iter().take(count).enumerate() {
        let mut party = draw_one(&mut rng, name, &parties, index + 1 == count);
        while parties.iter().any(|other| party.passes_for_one_install_with(other)) {
            party.age -= 2 * HOUR;
        }
        parties.push(party);
    }
    parties
}

pub(crate) fn describe(seed: u64) -> String {
    draw(seed)
        .iter()
        .enumerate()
        .map(|(index, party)| format!("{index}: {party:?}"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn draw_one(rng: &mut Rng, own: (&'static str, &'static str), earlier: &[Party], runs: bool) -> Party {
    let operator = one_that(rng, earlier, |party| party.role == Role::Operator);
    let (role, (name, group)) = match (rng.u8(..10), operator) {
        (0..2, Some(index)) => (Role::CopyOf(index), (earlier[index].name, earlier[index].group)),
        (2..5, Some(index)) => (Role::ClientOf(index), (own.0, earlier[index].group)),
        (..8, _) => (Role::Operator, own),
        _ => (Role::Application, own),
    };
    let beside =
        one_that(rng, earlier, |party| !matches!(party.fate, Fate::NamespaceDeleted | Fate::Outside));
    let namespace = match (role, rng.u8(..8), beside) {
        (Role::CopyOf(_), ..) => format!("test-{}", earlier.len()),
        (_, 0..3, Some(index)) => earlier[index].namespace.clone(),
        (_, 3, _) => one_of(rng, &["operators", "kube-system"]).to_owned(),
        (_, 4 | 5, _) => format!("{name}-system"),
        _ => name.to_owned(),
    };
    let is_alone = !earlier.iter().any(|party| party.namespace == namespace) && namespace != "kube-system";
    let fate = draw_fate(rng, role, is_alone && namespace != "operators", runs);

    // What is made in one go is mostly made by one tool.
    let companion =
        one_that(rng, earlier, |_| true).filter(|_| rng.u8(..3) == 0).map(|index| &earlier[index]);
    let tool =
        companion.filter(|_| rng.u8(..4) > 0).map_or_else(|| one_of(rng, &Tool::ALL), |party| party.tool);
    let is_an_operator = matches!(role, Role::Operator | Role::CopyOf(_));
    let tool =
        if tool == Tool::Olm && (!is_an_operator || fate == Fate::Outside) { Tool::Helm } else { tool };
    // What shares a folder with another is one installation with it, and so no neighbour.
    let tool = if tool == Tool::FluxFolder && runs { Tool::Flux } else { tool };
    let (apart, later) = (rng.i64(100..2000) * 2 * HOUR, rng.i64(0..3));
    let age = companion.map_or(apart, |party| party.age - later);

    let neighbour =
        one_that(rng, earlier, |party| party.namespace == namespace && party.account == Account::Own);
    let labels =
        [Labels::None, Labels::App, Labels::Recommended, Labels::PartOfThePlatform, Labels::SameChart];
    let kinds: &[_] = match (is_an_operator, tool) {
        (true, Tool::Olm) => &["Deployment"],
        (true, _) => &["Deployment", "Deployment", "StatefulSet"],
        (false, _) if tool.keeps_a_list() => &["Deployment", "DaemonSet", "CronJob", "Rollout"],
        (false, _) => &["Deployment", "StatefulSet", "DaemonSet", "CronJob"],
    };
    let account = match (rng.u8(..8), neighbour) {
        (0..3, Some(index)) if !is_an_operator => Account::Of(index),
        (3, _) if fate != Fate::Outside => Account::Default,
        _ => Account::Own,
    };
    // A borrowed account brings its rights along.
    let group = if let Account::Of(lender) = account { earlier[lender].group } else { group };
    Party {
        kind: one_of(rng, kinds),
        rights: one_of(
            rng,
            &[
                Rights::Status,
                Rights::Status,
                Rights::Finalizers,
                Rights::WholeGroup,
                Rights::Everything,
                Rights::ClusterAdmin,
                Rights::Aggregated,
                Rights::InOneNamespace,
            ],
        ),
        subject: one_of(
            rng,
            &[Subject::Account, Subject::Account, Subject::Account, Subject::User, Subject::Group],
        ),
        labels: one_of(rng, &labels[..if is_an_operator { 4 } else { 5 }]),
        account,
        leans_on: one_that(rng, earlier, |_| true).filter(|_| rng.bool()),
        has_users: role == Role::Operator && !runs,
        seed: rng.u64(..),
        name,
        group,
        namespace,
        role,
        tool,
        age,
        fate,
    }
}

fn draw_fate(rng: &mut Rng, role: Role, has_own_namespace: bool, runs: bool) -> Fate {
    match rng.u8(..if runs { 6 } else { 16 }) {
        0 => Fate::StaleMarks,
        1 if !runs => Fate::LostItsService,
        2 => Fate::Upgrading,
        6 => Fate::ScaledToZero,
        7 if role == Role::Operator => Fate::Moved,
        8 if role == Role::Operator && has_own_namespace => Fate::Outside,
        9..13 if has_own_namespace => Fate::NamespaceDeleted,
        9..15 => Fate::WorkloadsDeleted,
        _ => Fate::Running,
    }
}
