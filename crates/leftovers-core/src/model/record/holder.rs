//! What the identity of a lock's holder tells about its Pod and its workload.

use crate::model::kinds::{GroupKind, POD, STATEFUL_SET, known_resources};

/// Of a generated name, less its random end.
const LONGEST_STEM: usize = 58;

/// Libraries put a Pod's name first and add what they like: `POD_UUID`, `POD-external-x`, `ns/POD`.
pub(crate) fn possible_pod_names(holder: &str) -> impl Iterator<Item = &str> {
    holder
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.')
        .flat_map(|part| part.match_indices(['-', '.']).map(move |(end, _)| &part[..end]).chain([part]))
}

/// Each `NAME` under which `holder` reads as `NAME-HASH-xxxxx`, less any suffix.
pub(crate) fn deployments_of(holder: &str) -> Vec<&str> {
    let host = host_of(holder).rsplit(['/', ':', '@']).next().unwrap_or_default();
    let starts_pod_suffix = |rest: &str| {
        let mut parts = rest.split(['-', '.']);
        parts.next().is_some_and(|hash| (6..=10).contains(&hash.len()) && is_generated(hash))
            && parts.next().is_some_and(|tail| tail.len() == 5 && is_generated(tail))
    };
    let dashes = host.match_indices('-').map(|(at, _)| at);
    dashes.filter(|&at| at > 0 && starts_pod_suffix(&host[at + 1..])).map(|at| &host[..at]).collect()
}

/// Whether `holder` is named as a StatefulSet or DaemonSet called `workload` names its Pods.
pub(crate) fn is_pod_of(holder: &str, workload: &str) -> bool {
    let host = host_of(holder);
    let rest = host.strip_prefix(workload).and_then(|rest| rest.strip_prefix('-')?.split(['-', '.']).next());
    rest.is_some_and(|tail| tail.parse::<u32>().is_ok() || (tail.len() == 5 && is_generated(tail)))
}

/// Whether `holder` is named as any kind of workload names its Pods.
pub(crate) fn is_named_like_a_pod(holder: &str) -> bool {
    let workload = host_of(holder).rsplit_once('-').map(|(workload, _)| workload);
    !deployments_of(holder).is_empty() || workload.is_some_and(|workload| is_pod_of(holder, workload))
}

/// Whether `holder` is surely this very Pod. `manager-1` is neither `manager-10` nor `manager-1-0`.
pub(crate) fn is_identity_of(holder: &str, pod: &str) -> bool {
    let ends_like_a_deployments = deployments_of(pod)
        .iter()
        .any(|name| pod.strip_prefix(name).is_some_and(|rest| rest.matches('-').count() == 2));
    holder.strip_prefix(pod).is_some_and(|suffix| {
        suffix.is_empty()
            || suffix.starts_with('_')
            || suffix.starts_with("-external-")
            || (ends_like_a_deployments && suffix.starts_with(['-', '.']))
    })
}

/// Whether `holder` is surely a Pod that `claimed` names: itself, or its workload as `KIND/NAME`. A Deployment needs no
/// kind, since nothing else names its Pods that way.
pub(crate) fn is_claimed_by(holder: &str, claimed: &str) -> bool {
    let (kind, name) = claimed.split_once('/').unwrap_or(("deployment", claimed));
    let resource = known_resources().into_iter().find(|resource| resource.answers_to(kind));
    let is_its_pod =
        |pod: &str| resource.as_ref().is_some_and(|resource| is_named_by(pod, &resource.kind, name));
    is_identity_of(holder, claimed)
        || possible_pod_names(holder).any(|pod| is_identity_of(holder, pod) && is_its_pod(pod))
}

fn is_named_by(pod: &str, kind: &GroupKind, name: &str) -> bool {
    if *kind == POD {
        return pod == name;
    }
    if *kind == STATEFUL_SET {
        return pod
            .rsplit_once('-')
            .is_some_and(|(own, ordinal)| own == name && ordinal.parse::<u32>().is_ok());
    }
    let Some((stem, random)) = pod.len().checked_sub(5).and_then(|at| pod.split_at_checked(at)) else {
        return false;
    };
    // Kubernetes cuts a long stem short, to make room for the five random characters.
    let is_cut = stem.len() == LONGEST_STEM;
    let rest = stem.strip_prefix(&format!("{name}-")).or((is_cut && name.starts_with(stem)).then_some(""));
    let is_hash = |text: &str| match text.strip_suffix('-') {
        Some(hash) => (6..=10).contains(&hash.len()) && is_generated(hash),
        None => is_cut && text.len() <= 10 && is_generated(text),
    };
    match &*kind.kind {
        "Deployment" => is_generated(random) && rest.is_some_and(is_hash),
        "DaemonSet" | "Job" | "ReplicaSet" => is_generated(random) && rest == Some(""),
        _ => false,
    }
}

fn host_of(holder: &str) -> &str {
    holder.split('_').next().unwrap_or_default()
}

/// Kubernetes makes up names without vowels and look-alike digits.
fn is_generated(text: &str) -> bool {
    text.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const GENERATED: &str = "[bcdfghjklmnpqrstvwxz2456789]";

    proptest! {
        /// The safe direction: whatever a library adds, a living Pod is recognised.
        #[test]
        fn a_pod_is_found_under_any_prefix_and_suffix(
            name in "[a-z]([a-z0-9.-]{0,30}[a-z0-9])?",
            generated in prop::string::string_regex(&format!("{GENERATED}{{6,10}}-{GENERATED}{{5}}")).unwrap(),
            prefix in "([a-z]{1,9}[/:@])?",
            suffix in "(_.{0,40}|[.-][a-z0-9.-]{0,20})?",
        ) {
            let (pod, holder) = (format!("{name}-{generated}"), format!("{prefix}{name}-{generated}{suffix}"));
            prop_assert!(possible_pod_names(&holder).any(|found| found == pod));
            prop_assert!(deployments_of(&holder).contains(&name.as_str()));
        }

        #[test]
        fn any_text_gives_only_parts_of_itself(holder in "(.|-|_|bcdfgh|2456z){0,20}") {
            for name in possible_pod_names(&holder).chain(deployments_of(&holder)) {
                prop_assert!(holder.contains(name));
                prop_assert!(!is_identity_of(&holder, name) || holder.starts_with(name));
                prop_assert!(!is_pod_of(&holder, name) || holder.starts_with(name));
            }
        }
    }

    #[test]
    fn a_deployment_is_read_from_its_pods_name() {
        assert_eq!(deployments_of("db-operator-5c9d8879fd-7xk2p"), ["db-operator"]);
        assert_eq!(deployments_of("certs-5c9d8879fd-7xk2p-external-certs-controller"), ["certs"]);
    }

    #[test]
    fn a_holder_is_a_pod_only_up_to_a_suffix_that_no_other_pod_could_have() {
        assert!(is_identity_of("manager-1_7f3a", "manager-1"));
        assert!(is_identity_of("web-5c9d8879fd-7xk2p-leader", "web-5c9d8879fd-7xk2p"));
        assert!(!is_identity_of("manager-10", "manager-1") && !is_identity_of("manager-1-0", "manager-1"));
    }

    #[test]
    fn a_workload_claims_its_own_pods_and_no_others() {
        let long = "data-science-pipelines-operator-controller-manager";
        for (holder, claimed) in [
            ("web-5c9d8879fd-7xk2p_1f", "deploy/web"),
            ("web-5c9d8879fd-7xk2p-external-web", "web"),
            (&format!("{long}-5c9d8877xk2p_1f"), &format!("deployment.apps/{long}")),
            ("db-10_1f", "sts/db"),
            ("agent-7xk2p", "ds/agent"),
            ("db-1", "pod/db-1"),
        ] {
            assert!(is_claimed_by(holder, claimed), "{claimed}");
        }
        for (holder, claimed) in [
            ("web-api-5c9d8879fd-7xk2p_1f", "deploy/web"),
            ("web-5c9d8879fd-7xk2p", "sts/web"),
            ("web-5c9d8879fd-7xk2p", "deplyo/web"),
            ("db-1-0", "sts/db"),
            ("db-1", "db"),
            ("db-1", "deploy/db"),
        ] {
            assert!(!is_claimed_by(holder, claimed), "{claimed}");
        }
    }

    #[test]
    fn a_machine_is_not_taken_for_a_pod() {
        for host in
            ["ip-10-0-12-7.internal", "build-server-alpha", "8b4f9c5d-7b55-4f6d-9d55-2f9b4c5b7d44", "-"]
        {
            assert_eq!(deployments_of(host), [""; 0], "{host}");
        }
    }
}
