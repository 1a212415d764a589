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

pub(super) const SEPARATORS: [char; 5] = ['-', '.', ':', '_', '/'];
/// A shorter word occurs in too many others by chance.
pub(super) const SHORTEST_STEM: usize = 4;

pub(super) fn is_telling(word: &str) -> bool {
    word.len() >= 2 && !GENERIC.contains(&word)
}

/// The first word of a name that says more than what it is.
pub(super) fn first_word(name: &str) -> Option<&str> {
    name.split(SEPARATORS).find(|word| is_telling(word))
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
    name.split(SEPARATORS).filter(|word| is_telling(word) && !ROLES.contains(word))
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

/// Whether a word is the same as another, or is built from it, as `argoproj` is from `argo`. A short word occurs in too
/// many others by chance, so it only counts after `kube`, as in `kuberay`.
fn is_built_from(word: &str, stem: &str) -> bool {
    word == stem
        || word.strip_prefix("kube") == Some(stem)
        || (stem.len() >= SHORTEST_STEM && (word.starts_with(stem) || word.ends_with(stem)))
}

/// All that a word is built from.
pub(super) fn stems(word: &str) -> impl Iterator<Item = &str> {
    let parts = word.char_indices().flat_map(|(at, _)| <[_; 2]>::from(word.split_at(at)));
    parts.filter(move |stem| is_built_from(word, stem))
}

fn has_word(text: &str, stem: &str) -> bool {
    text.split(SEPARATORS).any(|word| is_built_from(word, stem))
}

/// As `projectcontour` is after `contour-certgen`.
pub(super) fn is_named_after(text: &str, name: &str) -> bool {
    text == name || first_word(name).is_some_and(|word| has_word(text, word))
}

/// The part of a domain that names its project: `keda` of `eventing.keda.sh`, `kueue` of `kueue.x-k8s.io`, and `acme`
/// of `acme.co.uk`.
pub(super) fn project_of(domain: &str) -> &str {
    const SHARED: [&str; 14] = [
        "ac", "co", "com", "csi", "edu", "github", "gitlab", "gov", "k8s", "ne", "net", "org", "sigs",
        "x-k8s",
    ];
    domain.rsplit('.').skip(1).find(|part| !SHARED.contains(part)).unwrap_or(domain)
}

/// Whether a domain is that of the project which `name` is from.
pub(super) fn is_domain_of(domain: &str, name: &str) -> bool {
    let project = project_of(domain);
    (is_telling(project) && has_word(name, project)) || is_named_after(project, name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_is_known_by_its_project() {
        for (domain, name) in [
            ("eventing.keda.sh", "keda-operator"),
            ("ray.io", "kuberay"),
            ("argoproj.io", "argo"),
            ("db.acme.co.uk", "acme-operator"),
        ] {
            assert!(is_domain_of(domain, name), "{domain}");
        }
        for (domain, name) in [
            ("shop.example.com", "shop"),
            ("app.k8s.io", "mapper"),
            ("x-k8s.io", "kube-controller"),
            ("acme.co.uk", "coredns"),
            ("acme.co.uk", "co-pilot"),
            ("cat.io", "catalog"),
        ] {
            assert!(!is_domain_of(domain, name), "{domain}");
        }
    }

    #[test]
    fn names_that_only_say_what_they_are_have_nothing_in_common() {
        assert!(start_alike("system:argocd-server", "argocd-redis"));
        assert!(!start_alike("controller-manager", "controller-manager"));
    }
}
