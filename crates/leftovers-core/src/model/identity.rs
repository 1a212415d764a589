//! Telling one cluster from another.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterIdentity {
    /// What the kubeconfig calls it. That is for people, and proves nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    pub server: String,
    /// Of the namespace `kube-system`, if the caller may read it. It outlives a change of address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    /// The SHA-256 of the certificates that the client trusts for this server, if it was given any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterMatch {
    Same,
    Different,
    /// They share an address that many clusters have, and nothing else is known of both.
    Unknown,
}

/// `prod (https://…)`, or else the address alone.
impl std::fmt::Display for ClusterIdentity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.context {
            Some(context) => write!(f, "{context} ({})", self.server),
            None => f.write_str(&self.server),
        }
    }
}

impl ClusterIdentity {
    pub fn compare(&self, other: &Self) -> ClusterMatch {
        let same_if = |equal| if equal { ClusterMatch::Same } else { ClusterMatch::Different };
        if let (Some(mine), Some(theirs)) = (&self.uid, &other.uid) {
            same_if(mine == theirs)
        } else if self.server.is_empty() || other.server.is_empty() {
            ClusterMatch::Unknown
        } else if self.server != other.server {
            ClusterMatch::Different
        } else if let (Some(mine), Some(theirs)) = (&self.ca, &other.ca) {
            same_if(mine == theirs)
        } else if has_a_name_of_its_own(&self.server) {
            ClusterMatch::Same
        } else {
            ClusterMatch::Unknown
        }
    }

    pub fn is_same_cluster(&self, other: &Self) -> bool {
        self.compare(other) == ClusterMatch::Same
    }
}

/// From inside, every cluster is at the same few addresses and names. The same holds through a tunnel.
fn has_a_name_of_its_own(server: &str) -> bool {
    let authority = server.split_once("://").map_or(server, |(_, rest)| rest);
    let host = authority.split([':', '/']).next().unwrap_or_default();
    let is_local = [".local", ".internal", ".localhost"].iter().any(|domain| host.ends_with(domain));
    host.contains('.')
        && host.parse::<IpAddr>().is_err()
        && !host.starts_with("kubernetes.default")
        && !is_local
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(server: &str, uid: Option<&str>, ca: Option<&str>) -> ClusterIdentity {
        ClusterIdentity {
            context: None,
            server: server.to_owned(),
            uid: uid.map(Into::into),
            ca: ca.map(Into::into),
        }
    }

    #[test]
    fn the_uid_decides_whatever_the_address() {
        let one = identity("https://10.96.0.1", Some("a"), Some("ca"));
        assert_eq!(one.compare(&identity("https://example.com", Some("a"), None)), ClusterMatch::Same);
        assert_eq!(
            one.compare(&identity("https://10.96.0.1", Some("b"), Some("ca"))),
            ClusterMatch::Different
        );
    }

    #[test]
    fn without_a_uid_the_certificates_decide() {
        let one = identity("https://10.96.0.1", None, Some("a"));
        assert_eq!(one.compare(&identity("https://10.96.0.1", Some("uid"), Some("a"))), ClusterMatch::Same);
        assert_eq!(one.compare(&identity("https://10.96.0.1", None, Some("b"))), ClusterMatch::Different);
    }

    #[test]
    fn an_address_decides_only_if_it_is_a_name_that_no_other_cluster_has() {
        let with_itself = |server| identity(server, None, None).compare(&identity(server, None, None));
        assert_eq!(with_itself("https://api.prod.example.com:6443"), ClusterMatch::Same);
        for shared in [
            "https://10.96.0.1:443",
            "https://[fd00::1]",
            "https://kubernetes.default.svc",
            "http://localhost:8001",
            "",
        ] {
            assert_eq!(with_itself(shared), ClusterMatch::Unknown, "{shared}");
        }
    }
}
