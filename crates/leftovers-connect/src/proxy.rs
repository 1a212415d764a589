//! Choosing a proxy by Go's rules, and connecting through it.

use std::error::Error;
use std::net::IpAddr;

use http::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use ipnet::IpNet;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use crate::error::{ConnectError, ProxyError};

/// Opens a stream to a server, with or without a proxy.
pub(crate) type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

#[derive(Clone)]
pub(crate) struct Proxy {
    /// Where to dial. It has no credentials.
    address: Uri,
    settings: Intercept,
    /// The field or variable that names it.
    source: &'static str,
}

impl Proxy {
    /// `proxy_url` is the kubeconfig's, to which `NO_PROXY` does not apply.
    pub(crate) fn choose(server: &Uri, proxy_url: Option<&str>) -> Result<Option<Self>, ConnectError> {
        if let Some(url) = proxy_url {
            return Self::parse(url.trim(), server, "proxy-url")
                .map(Some)
                .ok_or_else(|| unusable("proxy-url"));
        }
        Self::from_environment(
            server,
            if server.scheme_str() == Some("http") { &["HTTP_PROXY"] } else { &["HTTPS_PROXY"] },
        )
    }

    /// The proxy in the first of these variables that is set, unless `server` is exempt.
    pub(crate) fn from_environment(
        server: &Uri,
        names: &[&'static str],
    ) -> Result<Option<Self>, ConnectError> {
        if is_loopback(server) || is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) {
            return Ok(None);
        }
        let found = names.iter().find_map(|name| Some((*name, variable(name)?)));
        found
            .map(|(name, url)| Self::parse(url.trim(), server, name).ok_or_else(|| unusable(name)))
            .transpose()
    }

    fn parse(url: &str, server: &Uri, source: &'static str) -> Option<Self> {
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let settings = Matcher::builder().all(url).build().intercept(server)?;
        let uri = settings.uri();
        let address = match uri.scheme_str()? {
            "http" | "https" => uri.clone(),
            "socks5" | "socks5h" => {
                format!("http://{}:{}", uri.host()?, uri.port_u16().unwrap_or(1080)).parse().ok()?
            }
            _ => return None,
        };
        Some(Self { address, settings, source })
    }

    pub(crate) fn dialer(&self, to_proxy: HttpsConnector<HttpConnector>) -> Dialer {
        let name = format!("{} of {}", self.settings.uri().to_string().trim_end_matches('/'), self.source);
        let blame = move |error: &(dyn Error + 'static)| {
            let root = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
            BoxError::from(ProxyError(name.clone(), root.to_string()))
        };
        if self.address == *self.settings.uri() {
            let mut tunnel = Tunnel::new(self.address.clone(), to_proxy);
            if let Some(credentials) = self.settings.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            Dialer::new(tunnel.map_err(move |error| blame(&error)))
        } else {
            let mut socks = SocksV5::new(self.address.clone(), to_proxy);
            if let Some((user, password)) = self.settings.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            Dialer::new(socks.map_err(move |error| blame(&error)))
        }
    }
}

/// An environment variable, by its name in upper case or else in lower case.
fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn unusable(source: &'static str) -> ConnectError {
    ConnectError::unusable(source)("it is no http, https or socks5 URL")
}

fn host(url: &Uri) -> String {
    url.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase()
}

pub(crate) fn is_loopback(url: &Uri) -> bool {
    let host = host(url);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

/// An entry that makes no sense, such as Windows' `<local>`, matches nothing.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let port = server.port_u16().unwrap_or(if server.scheme_str() == Some("http") { 80 } else { 443 });
    let (host, own_port) = (host(server), format!(":{port}"));
    let ip = host.parse::<IpAddr>().ok();
    no_proxy.to_lowercase().split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(|entry| {
        let name = entry.strip_suffix(&own_port).unwrap_or(entry).trim_matches(['[', ']']);
        let is_named = match (ip, name.strip_prefix("*.").or(name.strip_prefix('.'))) {
            (Some(ip), _) => {
                name.parse() == Ok(ip) || entry.parse().is_ok_and(|net: IpNet| net.contains(&ip))
            }
            (None, Some(domain)) => host.ends_with(&format!(".{domain}")),
            (None, None) => host == name || host.ends_with(&format!(".{name}")),
        };
        entry == "*" || is_named
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        let cases: [(&str, &[&str], &[&str]); 3] = [
            (
                "https://api.corp.example:6443",
                &["*", "corp.example", ".example", "*.corp.example", "<local>, API.corp.example:6443 ,"],
                &["", ",", "orp.example", ".api.corp.example", "api.corp.example:443", "<local>"],
            ),
            (
                "https://10.1.2.3",
                &["10.0.0.0/8", "10.1.2.3", "10.1.2.3:443"],
                &["10.2.0.0/16", "2.3", "10.1.2.3:1"],
            ),
            (
                "https://[fd00::1]:6443",
                &["fd00::/8", "fd00::1", "[fd00::1]:6443"],
                &["fd00::2", "[fd00::1]:1"],
            ),
        ];
        for (server, exempting, others) in cases {
            let server = server.parse().unwrap();
            assert_eq!(exempting.iter().find(|list| !is_exempt(&server, list)), None);
            assert_eq!(others.iter().find(|list| is_exempt(&server, list)), None);
        }
    }
}
