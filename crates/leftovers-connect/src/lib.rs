//! From kubectl's flags, files and environment to a client that connects where and as kubectl would.
//!
//! `kube` reads a kubeconfig differently from kubectl in many small ways, so it is given only the resolved settings.
//! This crate has no stable API.

mod credentials;
mod error;
mod exec;
mod files;
mod identity;
mod kubeconfig;
mod kuberc;
mod oidc;
mod overrides;
mod proxy;
mod route;
mod target;
mod transport;
mod webhook;

use std::path::Path;

use futures_util::future::BoxFuture;

pub use error::{ConnectError, CredentialError, ProxyError};
pub use overrides::Overrides;
pub use webhook::WebhookUrl;

use kubeconfig::Kubeconfig;
use route::Route;
use target::Target;

/// A client that is logged in, and what is known of its cluster before any request.
pub struct Connected {
    /// It has no retries and no deadlines.
    pub client: kube::Client,
    /// What people call the cluster, if they call it anything.
    pub context: Option<String>,
    pub server: String,
    /// The SHA-256 of the certificate authority, unless the system's are trusted.
    pub authority_hash: Option<String>,
}

/// The names of the contexts. `kubeconfig` is the file of `--kubeconfig`.
pub fn contexts(kubeconfig: Option<&Path>) -> Result<Vec<String>, ConnectError> {
    Ok(Kubeconfig::load(kubeconfig)?.context_names())
}

/// `log` is given a line for each request, with no header and no body.
// The future is boxed so that the HTTP stack is compiled once, here, and not in each caller's crate.
pub fn connect<'a>(
    kubeconfig: Option<&'a Path>,
    overrides: &'a Overrides,
    log: Option<fn(&str)>,
) -> BoxFuture<'a, Result<Connected, ConnectError>> {
    Box::pin(async move {
        let target = Target::choose(kubeconfig, overrides)?;
        let route = Route::to(&target.cluster)?;
        let route =
            if overrides.is_in_cluster(kubeconfig) { route.within_cluster(&target.cluster) } else { route };
        Ok(Connected {
            client: transport::client(&target, &route, log).await?,
            context: target.name,
            server: route.server(),
            authority_hash: route.authority_hash(),
        })
    })
}
