//! From kubectl's flags, files and environment to a client that connects where and as kubectl would.
//!
//! `kube` reads a kubeconfig differently from kubectl in many small ways, so it is given only what we have resolved.

mod credentials;
mod error;
mod exec;
mod flags;
mod identity;
mod kubeconfig;
mod oidc;
mod proxy;
mod route;
mod target;
mod transport;

use std::time::Duration;

use leftovers_core::ClusterIdentity;

pub use error::ConnectError;
pub use flags::Connection;

use super::cluster::Cluster;
use kubeconfig::Kubeconfig;
use route::Route;
use target::Target;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);

impl Connection {
    /// The names of the kubeconfig's contexts.
    pub fn contexts(&self) -> Result<Vec<String>, ConnectError> {
        Ok(Kubeconfig::load(self.kubeconfig.as_deref())?.context_names())
    }

    pub async fn open(&self) -> Result<Cluster, ConnectError> {
        let (target, in_cluster) = (Target::choose(self)?, self.is_in_cluster());
        let route = Route::to(&target.cluster)?;
        let route = if in_cluster { route.within_cluster(&target.cluster) } else { route };
        Ok(Cluster {
            client: transport::client(&target, &route, self.log_request).await?,
            endpoint: ClusterIdentity {
                context: target.name,
                server: route.server(),
                uid: None,
                ca: route.authority_hash(),
            },
            fallback_namespace: target.namespace,
            timeout: match self.request_timeout {
                Some(Duration::ZERO) => Duration::MAX,
                timeout => timeout.unwrap_or(DEFAULT_TIMEOUT),
            },
        })
    }
}
