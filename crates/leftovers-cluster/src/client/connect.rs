//! From kubectl's connection flags to a client.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use kube::config::{InClusterError, KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use leftovers_core::ClusterIdentity;
use sha2::{Digest, Sha256};

use super::cluster::Cluster;
use super::error::plugin_failure;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);

/// How to reach a cluster.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub impersonate: Option<String>,
    pub impersonate_groups: Vec<String>,
    /// For each request. As in kubectl, zero means none.
    pub request_timeout: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    // The parser's own message quotes the file, and so could print a credential.
    #[error("the kubeconfig is not valid; `kubectl config view` says where")]
    Malformed,
    #[error("cannot load the kubeconfig; pass --kubeconfig or set KUBECONFIG")]
    Kubeconfig(#[source] KubeconfigError),
    #[error("cannot use the Pod's credentials")]
    InCluster(#[from] InClusterError),
    #[error("{0}")]
    Credentials(String),
    #[error("cannot set up a client")]
    Client(#[source] Box<kube::Error>),
}

impl From<KubeconfigError> for ConnectError {
    fn from(error: KubeconfigError) -> Self {
        match error {
            KubeconfigError::Parse(_) => Self::Malformed,
            other => Self::Kubeconfig(other),
        }
    }
}

impl Connection {
    /// Whether the Pod's own credentials will be used.
    pub fn is_in_cluster(&self) -> bool {
        let default_file = std::env::home_dir()
            .is_some_and(|fallback_namespace| fallback_namespace.join(".kube").join("config").exists());
        self.falls_back_to_pod(
            |name| std::env::var_os(name).is_some_and(|value| !value.is_empty()),
            default_file,
        )
    }

    /// Only if nothing names a kubeconfig: one that is broken must not lead to another cluster.
    fn falls_back_to_pod(&self, is_set: impl Fn(&str) -> bool, has_default_file: bool) -> bool {
        let by_flag = self.kubeconfig.is_some()
            || [&self.context, &self.cluster, &self.user].iter().any(|flag| flag.is_some());
        is_set("KUBERNETES_SERVICE_HOST") && !by_flag && !is_set("KUBECONFIG") && !has_default_file
    }

    /// The names of the kubeconfig's contexts.
    pub fn contexts(&self) -> Result<Vec<String>, ConnectError> {
        Ok(self.read_kubeconfig()?.contexts.into_iter().map(|context| context.name).collect())
    }

    fn read_kubeconfig(&self) -> Result<Kubeconfig, KubeconfigError> {
        self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)
    }

    /// With the name of the context.
    async fn load(&self) -> Result<(Config, Option<String>), ConnectError> {
        if self.is_in_cluster() {
            return Ok((Config::incluster()?, None));
        }
        let kubeconfig = self.read_kubeconfig()?;
        let options = KubeConfigOptions {
            context: self.context.clone(),
            cluster: self.cluster.clone(),
            user: self.user.clone(),
        };
        let context = self.context.clone().or(kubeconfig.current_context.clone());
        // The context alone would then name the wrong cluster.
        let name = self.cluster.as_ref().map(|cluster| format!("cluster {cluster}")).or(context);
        Ok((Config::from_custom_kubeconfig(kubeconfig, &options).await?, name))
    }

    pub async fn open(&self) -> Result<Cluster, ConnectError> {
        let (mut config, context) = self.load().await?;
        if self.impersonate.is_some() {
            config.auth_info.impersonate.clone_from(&self.impersonate);
            config.auth_info.impersonate_groups = Some(self.impersonate_groups.clone());
        }
        // Retries and deadlines are ours: the client's would stall a scan on one unavailable API.
        config.default_retry = false;
        // Compressing costs the server more than sending, unless the client is far away.
        config.disable_compression |= self.is_in_cluster() || is_on_this_machine(&config);
        Ok(Cluster {
            endpoint: ClusterIdentity {
                context,
                server: config.cluster_url.to_string().trim_end_matches('/').to_owned(),
                uid: None,
                ca: config
                    .root_cert
                    .as_ref()
                    .map(|certificates| hex::encode(Sha256::digest(certificates.concat()))),
            },
            fallback_namespace: config.default_namespace.clone(),
            timeout: match self.request_timeout {
                Some(Duration::ZERO) => Duration::MAX,
                timeout => timeout.unwrap_or(DEFAULT_TIMEOUT),
            },
            client: Client::try_from(config).map_err(|error| {
                plugin_failure(&error)
                    .map_or_else(|| ConnectError::Client(Box::new(error)), ConnectError::Credentials)
            })?,
        })
    }
}

fn is_on_this_machine(config: &Config) -> bool {
    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    is_loopback && config.proxy_url.is_none()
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
        assert!(
            !Connection { context: Some("staging".to_owned()), ..plain }.falls_back_to_pod(in_pod, false)
        );
    }
}
