use serde_json::json;

use super::mocks::Mock;
use super::{OURS, Setup, THEIRS};
use crate::support::Cluster;

#[test]
fn a_proxy_is_used_exactly_when_kubectl_uses_it() {
    let setup = Setup::on(Cluster::start());
    let proxy = Mock::proxy(setup.server.replace("https://", ""));
    let (address, user) = (proxy.address.as_str(), json!({"token": setup.token}));
    let url = format!("http://{address}");
    let passes_proxy = |environment: &[(&str, &str)]| {
        setup.theirs("", environment).exits(0);
        let theirs = !proxy.take_seen().is_empty();
        setup.ours(OURS, environment).exits(0);
        let ours = proxy.take_seen();
        assert_eq!(!ours.is_empty(), theirs, "{THEIRS} with {environment:?}");
        ours.first().cloned()
    };
    setup.configure(&json!({}), &user);
    assert!(passes_proxy(&[("HTTPS_PROXY", &url)]).is_none());
    setup.configure(&json!({"proxy-url": url}), &user);
    assert!(passes_proxy(&[("NO_PROXY", "127.0.0.1")]).is_some());

    // This address leads to the same server, and does not count as loopback.
    let server = setup.server.replace("127.0.0.1", "0.0.0.0");
    setup.configure(&json!({"server": server, "tls-server-name": "127.0.0.1"}), &user);
    assert!(passes_proxy(&[("HTTPS_PROXY", address), ("NO_PROXY", "<local>, .example.com,")]).is_some());
    assert!(passes_proxy(&[("https_proxy", &url), ("no_proxy", "<local>, 0.0.0.0 ,")]).is_none());
    let request = passes_proxy(&[("HTTPS_PROXY", &format!("user:p%40ss@{address}"))]).unwrap();
    assert!(request.contains("Basic dXNlcjpwQHNz"), "{request}");
    assert_eq!(
        passes_proxy(&[("HTTPS_PROXY", &format!("socks5://user:p%40ss@{address}"))]).unwrap(),
        "socks"
    );

    let refused = setup.ours(OURS, &[("HTTPS_PROXY", &format!("socks5://user:hunter2@{address}"))]);
    let refused = refused.fails_with(&[&format!("the proxy socks5://{address} of HTTPS_PROXY"), "password"]);
    assert!(!refused.stderr.contains("hunter2"));
    setup.ours(OURS, &[("HTTPS_PROXY", &format!("ftp://{address}"))]).fails_with(&["HTTPS_PROXY", "socks5"]);
}
