//! The help: the commands grouped by job, and two examples at the top of each.

use clap::Command;

/// A command, and the words after it in each of its examples.
type Entry = (&'static str, [&'static str; 2]);

const GROUPS: [(&str, &[Entry]); 5] = [
    (
        "Look",
        &[
            ("scan", ["", "-n shop -o wide"]),
            ("explain", ["lease/my-lock -n apps", "'failed calling webhook \"check.example.com\"'"]),
            ("installations", ["", "cert-manager"]),
            ("snapshot", ["before.gz", "- > before.gz"]),
            ("diff", ["before.gz", "before.gz after.gz --fail-on likely"]),
            ("rules", ["", "dead-backend"]),
        ],
    ),
    (
        "Fix",
        &[
            ("clean", ["", "--owner keda --include likely --dry-run"]),
            ("uninstall", ["keda kyverno", "helm/my-release -n apps --delete-data"]),
            ("prune", ["cert-manager", "-f install.yaml --dry-run"]),
            ("unstick", ["ns/staging", "--all"]),
            (
                "adopt",
                [
                    "--from FeatureTracker --to Kserve/main -n apps",
                    "--from cm/old --to deploy/new -n apps --retire",
                ],
            ),
            ("apply", ["plan.yaml", "plan.yaml --dry-run=server"]),
            ("baseline", ["baseline.yaml --reason 'kept for audit'", "baseline.yaml --prune"]),
            ("controller", ["", "--mode clean --max-deletions 100"]),
        ],
    ),
    (
        "Undo",
        &[
            ("backups", ["", "--backup-namespace leftovers"]),
            ("restore", ["latest", "latest cm/settings -n apps"]),
        ],
    ),
    (
        "For operator authors",
        &[
            ("lint", ["-f install.yaml", "-f new.yaml --from old.yaml"]),
            (
                "rehearse",
                [
                    "--install 'kubectl apply -f op.yaml' --uninstall 'kubectl delete -f op.yaml'",
                    "--from ./old.sh --install ./new.sh --uninstall ./remove.sh --yes",
                ],
            ),
            ("check", ["-f install.yaml", "-f - --release my-operator -n apps"]),
            (
                "hook",
                [
                    "-f install.yaml -n apps --image IMAGE",
                    "lease/kube-system/my-operator -n apps --image IMAGE",
                ],
            ),
            ("release", ["lease/my-operator -n kube-system", "lease/my-operator -n apps --holder $POD_NAME"]),
        ],
    ),
    (
        "Other",
        &[
            ("options", ["", "| grep token"]),
            ("completion", ["bash", "kubectl"]),
            ("version", ["", "-o json"]),
        ],
    ),
];

const FOR_THE_REST: &str = "`kubectl leftovers options` lists the connection flags, such as --context.";

pub(crate) fn arranged(mut root: Command) -> Command {
    let mut listing = Vec::new();
    for (group, entries) in GROUPS {
        listing.push(format!("\n{group}:"));
        for (name, examples) in entries {
            let about = root.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string);
            listing.push(format!("  {name:<15}{}", about.unwrap_or_default()));
            let examples = examples
                .map(|words| format!("  kubectl leftovers {name} {words}").trim_end().to_owned())
                .join("\n");
            let template = format!(
                "{{about}}\n\nExamples:\n{examples}\n\n{{usage-heading}} {{usage}}\n\n{{all-args}}{{after-help}}"
            );
            root =
                root.mut_subcommand(name, |command| command.help_template(template).after_help(FOR_THE_REST));
        }
    }
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{}\n\n{FOR_THE_REST}{{after-help}}",
        listing.join("\n")
    ))
}

/// The connection flags still work, and only `options` shows them.
pub(crate) fn without_connection_flags(root: Command) -> Command {
    root.mut_args(|flag| if flag.is_global_set() { flag.hide(true) } else { flag })
}

#[cfg(test)]
mod tests {
    use super::GROUPS;

    #[test]
    fn every_command_is_in_a_group_and_every_example_parses() {
        let (root, entries) = (crate::command(), GROUPS.iter().flat_map(|(_, entries)| *entries));
        assert_eq!(
            root.get_subcommands().filter(|command| !command.is_hide_set()).count(),
            entries.clone().count()
        );
        for (name, example) in entries.flat_map(|(name, examples)| examples.map(|example| (name, example))) {
            let line = format!("leftovers {name} {}", example.split(['|', '>']).next().unwrap());
            root.clone()
                .try_get_matches_from(shlex::split(&line).unwrap())
                .unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }
}
