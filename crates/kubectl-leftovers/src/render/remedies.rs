//! The command that cures a problem.

use leftovers_core::analysis::Rule;
use leftovers_core::manifests::Cure;
use leftovers_core::model::ObjectKey;
use leftovers_core::report::Outage;

use super::names::{flag_args, target_args};
use super::text::{command_line, suggest};

pub(crate) fn add_remedies<'o>(
    outages: impl IntoIterator<Item = &'o mut Outage>,
    connection: &[String],
    configuration: &[String],
) {
    for outage in outages {
        outage.remedy = remedy(&outage.cure, &outage.object.key(), connection, configuration);
    }
}

/// `connection` is as kubectl takes it, and `configuration` is for our own commands alone.
pub(crate) fn remedy(
    cure: &Cure,
    object: &ObjectKey,
    connection: &[String],
    configuration: &[String],
) -> String {
    let ours =
        |command, key| suggest(command, &[target_args(key), configuration.to_vec(), connection.to_vec()]);
    let kubectl = |words: &[&str], more: Vec<String>| {
        command_line("kubectl", &[words.iter().map(ToString::to_string).collect(), more, connection.to_vec()])
    };

    match cure {
        Cure::Clean => ours("clean", object),
        Cure::Unstick => ours("unstick", object),
        Cure::Explain(key) => ours("explain", key),
        Cure::HandOver(marks) => kubectl(
            &["patch"],
            [target_args(object), flag_args("--type", ["merge"]), flag_args("-p", [marks])].concat(),
        ),
        Cure::Helm { verb, release } => {
            let namespace = flag_args("-n", [&object.namespace]);
            command_line(&format!("helm {verb}"), &[vec![release.clone()], namespace, for_helm(connection)])
        }
        Cure::TakeOwnership { release, namespace } => {
            let flags = ["CHART", "--take-ownership", "--force-conflicts"].map(str::to_owned).to_vec();
            command_line(
                "helm upgrade --install",
                &[vec![release.clone()], flags, flag_args("-n", [namespace]), for_helm(connection)],
            )
        }
        Cure::RetireVersion => {
            let rule = flag_args("--rule", [Rule::RETIRED_VERSION]);
            suggest("clean", &[target_args(object), rule, configuration.to_vec(), connection.to_vec()])
        }
        Cure::ScaleUp(key) => kubectl(&["scale"], [target_args(key), flag_args("--replicas", [1])].concat()),
        Cure::Describe(key) => kubectl(&["describe"], target_args(key)),
        Cure::CreateNamespace => kubectl(&["create", "namespace", &object.name], Vec::new()),
        Cure::ListKinds => kubectl(&["api-resources", "--api-group", &object.kind.group], Vec::new()),
    }
}

/// Helm refuses `--cluster` and `--user`, which is better than reaching another cluster without them.
fn for_helm(connection: &[String]) -> Vec<String> {
    let rename = |word: &String| match word.as_str() {
        "--context" => "--kube-context".to_owned(),
        "--as" => "--kube-as-user".to_owned(),
        "--as-group" => "--kube-as-group".to_owned(),
        _ => word.clone(),
    };
    connection.iter().map(rename).collect()
}
