//! The way to one server: its address, whom to trust there, and the proxy in between.

use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::{Body, ConfigExt};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::sign::SingleCertAndKey;
use sha2::{Digest, Sha256};
use tower::ServiceExt;

use crate::error::ConnectError;
use crate::identity::Identity;
use crate::kubeconfig::{ClusterEntry, data_or_file};
use crate::proxy::{Dialer, Proxy, is_loopback};

/// Go's, for connecting and for probing a connection that is idle.
const TCP_PATIENCE: Duration = Duration::from_secs(30);

/// A connection keeps its buffer, and the controller has a connection for each kind.
const READ_BUFFER: usize = 64 << 10;

pub(crate) type HttpClient = Client<HttpsConnector<Dialer>, Body>;

#[derive(Clone)]
pub(crate) struct Route {
    /// It holds no credentials.
    pub(crate) config: Config,
    proxy: Option<Proxy>,
}

impl Route {
    pub(crate) fn to(cluster: &ClusterEntry) -> Result<Self, ConnectError> {
        let mut config = Config::new(parse_server(cluster.server.as_ref().ok_or(ConnectError::NoServer)?)?);
        let authority = "the certificate authority";
        let pem =
            data_or_file(cluster.certificate_authority_data.as_ref(), cluster.certificate_authority.as_ref());
        if let Some(pem) = pem.map_err(ConnectError::unusable(authority))? {
            let found: Vec<_> =
                CertificateDer::pem_slice_iter(&pem).flatten().map(|der| der.to_vec()).collect();
            if found.is_empty() {
                return Err(ConnectError::unusable(authority)("it holds no certificate in PEM"));
            }
            config.root_cert = Some(found);
        }
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify;
        config.tls_server_name.clone_from(&cluster.tls_server_name);
        let proxy = Proxy::choose(&config.cluster_url, cluster.proxy_url.as_deref())?;
        // Compressing costs the server more than sending, unless the client is far away.
        config.disable_compression =
            cluster.disable_compression || (proxy.is_none() && is_loopback(&config.cluster_url));
        Ok(Self { config, proxy })
    }

    /// To a server that is no cluster. The system's certificate authorities are trusted.
    pub(crate) fn to_webhook(url: &Uri) -> Result<Self, ConnectError> {
        let proxy = Proxy::from_environment(url, &["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"])?;
        let mut config = Config::new(url.clone());
        // Plain HTTP must work on a system that has no certificate authorities to load.
        if url.scheme_str() == Some("http") && proxy.is_none() {
            config.root_cert = Some(Vec::new());
        }
        Ok(Self { config, proxy })
    }

    /// A Pod's proxy is for the world outside, and the kubelet replaces its certificate authority in place.
    pub(crate) fn within_cluster(mut self, cluster: &ClusterEntry) -> Self {
        self.config.root_cert_file.clone_from(&cluster.certificate_authority);
        self.config.disable_compression = true;
        Self { proxy: None, ..self }
    }

    pub(crate) fn server(&self) -> String {
        self.config.cluster_url.to_string().trim_end_matches('/').to_owned()
    }

    pub(crate) fn authority_hash(&self) -> Option<String> {
        self.config.root_cert.as_ref().map(|certificates| hex::encode(Sha256::digest(certificates.concat())))
    }

    /// Whether nobody on the network can read what is sent.
    pub(crate) fn is_private(&self) -> bool {
        self.config.cluster_url.scheme_str() == Some("https") || is_loopback(&self.config.cluster_url)
    }

    /// Its connections all present `identity`.
    pub(crate) fn http_client(&self, identity: Option<&Identity>) -> Result<HttpClient, ConnectError> {
        let mut tls = self.config.rustls_client_config().map_err(ConnectError::unusable("TLS"))?;
        if let Some(identity) = identity {
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity.certified_key()));
        }
        let secured = || HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(TCP_PATIENCE));
        tcp.set_keepalive(Some(TCP_PATIENCE));
        let dialer = match &self.proxy {
            Some(proxy) => proxy.dialer(secured().enable_http1().wrap_connector(tcp)),
            None => Dialer::new(tcp.map_response(MaybeHttpsStream::Http).map_err(Into::into)),
        };

        let mut to_server = secured();
        if let Some(name) = self.config.tls_server_name.clone() {
            let name = ServerName::try_from(name).map_err(ConnectError::unusable("the TLS server name"))?;
            to_server = to_server.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        let connector = to_server.enable_http1().wrap_connector(dialer);
        Ok(Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .http1_max_buf_size(READ_BUFFER)
            .build(connector))
    }
}

fn parse_server(server: &str) -> Result<Uri, ConnectError> {
    let (scheme, rest) = server.trim().split_once("://").unwrap_or(("http", server.trim()));
    let url = format!("{}://{rest}", scheme.to_lowercase()).parse::<Uri>().ok();
    // The address is printed, and stored in backups.
    let is_plain = |url: &Uri| url.authority().is_some_and(|authority| !authority.as_str().contains('@'));
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")) && is_plain(url)).ok_or_else(|| {
        ConnectError::unusable("the server's address")(
            "it must be like https://HOST:PORT, with no user in it",
        )
    })
}
