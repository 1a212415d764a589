//! What the command line says about the cluster to reach.

use std::path::PathBuf;
use std::time::Duration;

/// How to reach a cluster. Each field is the flag of kubectl's that has its name.
// Not `Debug`, since it may hold a token.
#[derive(Clone, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub server: Option<String>,
    pub certificate_authority: Option<PathBuf>,
    pub insecure_skip_tls_verify: bool,
    pub tls_server_name: Option<String>,
    pub token: Option<String>,
    pub client_certificate: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub impersonate: Option<String>,
    pub impersonate_uid: Option<String>,
    pub impersonate_groups: Vec<String>,
    /// For each request. As in kubectl, zero means none.
    pub request_timeout: Option<Duration>,
    /// Is given a line for each request, with no header and no body.
    pub log_request: Option<fn(&str)>,
}

impl Connection {
    /// Whether the Pod's own credentials will be used.
    pub fn is_in_cluster(&self) -> bool {
        self.falls_back_to_pod(
            |name| std::env::var_os(name).is_some_and(|value| !value.is_empty()),
            default_kubeconfig().is_some_and(|file| file.exists()),
        )
    }

    /// Only if nothing names a kubeconfig: one that is broken must not lead to another cluster.
    fn falls_back_to_pod(&self, is_set: impl Fn(&str) -> bool, has_default_file: bool) -> bool {
        let by_flag = self.kubeconfig.is_some()
            || [&self.context, &self.cluster, &self.user, &self.server].iter().any(|flag| flag.is_some());
        is_set("KUBERNETES_SERVICE_HOST") && !by_flag && !is_set("KUBECONFIG") && !has_default_file
    }
}

pub(super) fn default_kubeconfig() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".kube").join("config"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pods_credentials_are_used_only_when_nothing_names_a_kubeconfig() {
        let (plain, in_pod) = (Connection::default(), |name: &str| name == "KUBERNETES_SERVICE_HOST");
        assert!(plain.falls_back_to_pod(in_pod, false));
        assert!(!plain.falls_back_to_pod(in_pod, true));
        assert!(!plain.falls_back_to_pod(|_| true, false));
        assert!(!plain.falls_back_to_pod(|_| false, false));
        let name = Some("staging".to_owned());
        assert!(!Connection { context: name.clone(), ..plain.clone() }.falls_back_to_pod(in_pod, false));
        assert!(!Connection { server: name, ..plain }.falls_back_to_pod(in_pod, false));
    }
}
