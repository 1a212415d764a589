//! Running a kubeconfig's credential plugin.

use std::io::{self, IsTerminal};
use std::process::Stdio;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::error::CredentialError;
use crate::kubeconfig::{self, ClusterEntry, Exec, InteractiveMode, data_or_file, drop_empty_fields};
use crate::{files, kuberc};

/// The `status` of an `ExecCredential`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) token: Option<String>,
    pub(crate) client_certificate_data: Option<String>,
    pub(crate) client_key_data: Option<String>,
    pub(crate) expiration_timestamp: Option<Timestamp>,
}

pub(crate) async fn run(plugin: &Exec, cluster_info: Option<&Value>) -> Result<Status, CredentialError> {
    let name = plugin.command.display();
    let fault = |what: &str| CredentialError(format!("the kubeconfig's credential plugin {name} {what}"));
    kuberc::check(&plugin.command).map_err(|refusal| fault(&refusal))?;
    let is_interactive = match (plugin.interactive_mode, io::stdin().is_terminal()) {
        (InteractiveMode::Always, false) => return Err(fault("needs a terminal; run this from one")),
        (InteractiveMode::Never, _) => false,
        (_, has_terminal) => has_terminal,
    };
    let mut request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
    if let Some(cluster) = cluster_info {
        request["spec"]["cluster"] = cluster.clone();
    }
    let child = Command::new(&plugin.command)
        .args(&plugin.args)
        .envs(plugin.env.iter().map(|variable| (&variable.name, &variable.value)))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        // It stays with the user, since that is where a plugin says which page to open.
        .stderr(Stdio::inherit())
        .spawn();
    let advice = plugin.install_hint.as_ref().map_or_else(
        || "install it, or correct the kubeconfig".to_owned(),
        |hint| hint.split_whitespace().collect::<Vec<_>>().join(" "),
    );
    let child = child.map_err(|error| fault(&format!("cannot be started ({error}); {advice}")))?;
    let output = child.wait_with_output().await.map_err(|error| fault(&format!("failed ({error})")))?;
    if !output.status.success() {
        return Err(fault(&format!("failed ({}); log in again, until kubectl works", output.status)));
    }
    parse(&output.stdout).ok_or_else(|| fault("printed no credentials; log in again, until kubectl works"))
}

fn parse(output: &[u8]) -> Option<Status> {
    let [mut answer] = kubeconfig::parse(&files::read_text(output).ok()?)?.try_into().ok()?;
    drop_empty_fields(&mut answer);
    let status = Status::deserialize(&answer["status"]).ok()?;
    (status.token.is_some() || status.client_certificate_data.is_some()).then_some(status)
}

/// What `provideClusterInfo` asks for.
pub(crate) fn cluster_info(cluster: &ClusterEntry) -> Value {
    let authority =
        data_or_file(cluster.certificate_authority_data.as_ref(), cluster.certificate_authority.as_ref());
    let mut info = json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify.then_some(true),
        "certificate-authority-data": authority.ok().flatten().map(|pem| STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression.then_some(true),
    });
    drop_empty_fields(&mut info);
    let own = cluster.extensions.iter().find(|named| named["name"] == "client.authentication.k8s.io/exec");
    info["config"] = own.map_or(Value::Null, |named| named["extension"].clone());
    info
}
