//! What names have in common. A name only ever supports other evidence.

/// Words that say what a thing is, and so identify nothing.
const GENERIC: [&str; 36] = [
    "admin",
    "admission",
    "agent",
    "api",
    "app",
    "apps",
    "backend",
    "cluster",
    "controller",
    "default",
    "deployment",
    "frontend",
    "k8s",
    "kube",
    "kubernetes",
    "main",
    "manager",
    "metrics",
    "name",
    "node",
    "operator",
    "operators",
    "proxy",
    "rbac",
    "release",
    "role",
    "server",
    "service",
    "system",
    "true",
    "web",
    "webhook",
    "webhooks",
    "worker",
    "instance",
    "chart",
];

fn is_telling(word: &str) -> bool {
    word.len() >= 2 && !GENERIC.contains(&word)
}

/// The first word of a name that says more than what it is.
pub(super) fn first_word(name: &str) -> Option<&str> {
    name.split(['-', '.', ':', '_', '/']).find(|word| is_telling(word))
}

/// The words by which a name could be told in the name of a controller, such as `ebs.csi.aws.com`.
pub(super) fn distinctive_words(name: &str) -> impl Iterator<Item = &str> {
    const ROLES: [&str; 11] = [
        "com",
        "csi",
        "driver",
        "finalizer",
        "gateway",
        "ingress",
        "io",
        "org",
        "plugin",
        "provisioner",
        "storage",
    ];
    name.split(['-', '.', ':', '_', '/']).filter(|word| is_telling(word) && !ROLES.contains(word))
}

/// Whether a name is only words such as `controller-manager`. `metrics-server` is, so use it to rank, not to refuse.
pub(super) fn is_generic(name: &str) -> bool {
    first_word(name).is_none()
}

/// Whether scaffolding gives this value to the labels of unrelated projects.
pub(super) fn is_placeholder(value: &str) -> bool {
    !is_telling(value) || matches!(value, "controller-manager" | "release-name")
}

pub(super) fn start_alike(one: &str, other: &str) -> bool {
    first_word(one).is_some_and(|word| first_word(other) == Some(word))
}

/// As `projectcontour` is after `contour-certgen`.
pub(super) fn is_named_after(text: &str, name: &str) -> bool {
    text == name || first_word(name).is_some_and(|word| word.len() >= 3 && text.contains(word))
}

/// The part of a domain that names its project: `keda` of `eventing.keda.sh`, and `kueue` of `kueue.x-k8s.io`.
pub(super) fn project_of(domain: &str) -> &str {
    let mut parts = domain.rsplit('.').skip(1).skip_while(|part| matches!(*part, "k8s" | "x-k8s" | "sigs"));
    parts.next().unwrap_or(domain)
}

/// Whether a domain is that of the project which `name` is from.
pub(super) fn is_domain_of(domain: &str, name: &str) -> bool {
    let project = project_of(domain);
    (is_telling(project) && name.contains(project)) || is_named_after(project, name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_is_known_by_its_project() {
        for (domain, name) in
            [("eventing.keda.sh", "keda-operator"), ("ray.io", "kuberay"), ("argoproj.io", "argo")]
        {
            assert!(is_domain_of(domain, name), "{domain}");
        }
        for (domain, name) in
            [("shop.example.com", "shop"), ("app.k8s.io", "mapper"), ("x-k8s.io", "kube-controller")]
        {
            assert!(!is_domain_of(domain, name), "{domain}");
        }
    }

    #[test]
    fn names_that_only_say_what_they_are_have_nothing_in_common() {
        assert!(start_alike("system:argocd-server", "argocd-redis"));
        assert!(!start_alike("controller-manager", "controller-manager"));
    }
}
