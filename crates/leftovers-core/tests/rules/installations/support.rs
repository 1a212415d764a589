use std::collections::HashSet;
use std::fmt::Write;

use leftovers_core::analysis::{Analysis, Confidence, Settings};
use leftovers_core::plan::{Footprint, Refusal, Subject, Uninstall, plan_uninstall};
use leftovers_core::report::InstallationEntry;

use crate::fixture::Fixture;

/// A Deployment with an account of its own, bound to a ClusterRole with these `rules`. `more` is for the Deployment.
pub(super) fn operator(namespace: &str, name: &str, rules: &str, more: &str) -> String {
    format!(
        "
- {{object: Deployment/{namespace}/{name}, spec: {{template: {{metadata: {{labels: {{run: {name}}}}}, spec: {{containers: [], serviceAccountName: {name}}}}}}}, {more}}}
- {{object: ServiceAccount/{namespace}/{name}}}{}",
        rights(namespace, name, rules)
    )
}

/// What stays of [`operator`] once its namespace is deleted.
pub(super) fn rights(namespace: &str, name: &str, rules: &str) -> String {
    format!(
        "
- {{object: ClusterRole//{namespace}-{name}, rules: [{rules}]}}
- {{object: ClusterRoleBinding//{namespace}-{name}, roleRef: {{name: {namespace}-{name}}}, subjects: [{{kind: ServiceAccount, namespace: {namespace}, name: {name}}}]}}"
    )
}

/// A rule for each `GROUP:RESOURCE:VERB`.
pub(super) fn may(rights: &[&str]) -> String {
    rights.iter().fold(String::new(), |mut rules, right| {
        let [group, resource, verb] = right.split(':').collect::<Vec<_>>()[..] else {
            panic!("bad right {right}")
        };
        write!(rules, "{{apiGroups: ['{group}'], resources: ['{resource}'], verbs: ['{verb}']}},").unwrap();
        rules
    })
}

/// `Kind.group`, whose plural is the kind with an `s`.
pub(super) fn crd(kind: &str, more: &str) -> String {
    let (name, group) = kind.split_once('.').unwrap();
    format!(
        "\n- {{object: CustomResourceDefinition//{}s.{group}, spec: {{group: {group}, names: {{kind: {name}}}}}, {more}}}\n- {{serves: {kind}}}",
        name.to_lowercase()
    )
}

pub(super) fn helm(namespace: &str, name: &str) -> String {
    format!(
        "labels: {{app.kubernetes.io/managed-by: Helm}}, annotations: {{meta.helm.sh/release-name: {name}, meta.helm.sh/release-namespace: {namespace}}}"
    )
}

pub(super) fn helm_record(namespace: &str, name: &str) -> String {
    format!(
        "\n- {{object: Secret/{namespace}/sh.helm.release.v1.{name}.v1, labels: {{owner: helm, name: {name}, status: deployed, version: '1'}}}}"
    )
}

pub(super) fn cluster(parts: &[&str]) -> Fixture {
    Fixture::parse(&parts.join("\n"))
}

pub(super) struct Listed(pub(super) Vec<InstallationEntry>);

impl Listed {
    pub(super) fn of(parts: &[&str]) -> Self {
        Self::under(&cluster(parts), &Settings::default())
    }

    pub(super) fn under(fixture: &Fixture, settings: &Settings) -> Self {
        Self(Analysis::new(&fixture.inventory(), settings).installation_list(|_| true).installations)
    }

    /// `NAME STATE` of each.
    pub(super) fn states(&self) -> Vec<String> {
        self.0.iter().map(|entry| format!("{} {}", entry.summary.name, entry.summary.state)).collect()
    }

    /// How sure the one installation that lists the object is of it.
    pub(super) fn confidence(&self, object: &str) -> Option<Confidence> {
        let mut members = self.0.iter().flat_map(|entry| &entry.objects);
        members.find(|member| member.object.uid == object).map(|member| member.confidence)
    }

    /// The names of those that list the object.
    pub(super) fn holders(&self, object: &str) -> Vec<&str> {
        let holds =
            |entry: &&InstallationEntry| entry.objects.iter().any(|member| member.object.uid == object);
        self.0.iter().filter(holds).map(|entry| entry.summary.name.as_str()).collect()
    }
}

pub(super) fn goes(footprint: &Footprint, object: &str) -> bool {
    footprint.tree.iter().any(|branch| branch.object.uid == object)
}

pub(super) fn made_by(manager: &str) -> String {
    format!("writes: [{{manager: {manager}, time: '2026-01-01T00:00:00Z'}}]")
}

/// With `--include likely` and `--delete-data`.
pub(super) fn widest_footprint(fixture: &Fixture, name: &str) -> Footprint {
    let uninstall = Uninstall {
        subject: Subject::Installations(vec![name.to_owned()]),
        unfinished: HashSet::new(),
        include_likely: true,
        delete_data: true,
        drop_finalizers: false,
    };
    plan_uninstall(&Analysis::new(&fixture.inventory(), &Settings::default()), &uninstall).unwrap()
}

pub(super) fn footprint(
    fixture: &Fixture,
    subject: Subject,
    delete_data: bool,
) -> Result<Footprint, Refusal> {
    let uninstall = Uninstall {
        subject,
        unfinished: HashSet::new(),
        include_likely: false,
        delete_data,
        drop_finalizers: false,
    };
    plan_uninstall(&Analysis::new(&fixture.inventory(), &Settings::default()), &uninstall)
}
