//! kubectl's connection flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use leftovers_cluster::{Cluster, Connection};
use leftovers_connect::Overrides;
use leftovers_core::report::did_you_mean;
use wildmatch::WildMatch;

use super::duration::parse_duration;
use crate::render::{Line, flag_args};
use crate::terminal;

/// As in kubectl.
const LOGS_REQUESTS: u8 = 6;

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub(crate) struct ConnectionFlags {
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE", value_parser = path_or_empty())]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use; for scan and installations, repeatable and with * for any text
    #[arg(long, global = true, value_name = "NAME")]
    context: Vec<String>,
    /// The kubeconfig cluster to use
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// The address of the API server
    #[arg(short, long, global = true, value_name = "URL")]
    server: Option<String>,
    /// The certificates to trust the server by
    #[arg(long, global = true, value_name = "FILE", value_parser = path_or_empty(), hide_short_help = true)]
    certificate_authority: Option<PathBuf>,
    /// Do not check the server's certificate
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", hide_possible_values = true, hide_short_help = true)]
    insecure_skip_tls_verify: Option<bool>,
    /// The name to expect in the server's certificate
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    tls_server_name: Option<String>,
    /// A bearer token
    #[arg(long, global = true, hide_short_help = true)]
    token: Option<String>,
    /// A client certificate
    #[arg(long, global = true, value_name = "FILE", value_parser = path_or_empty(), hide_short_help = true)]
    client_certificate: Option<PathBuf>,
    /// The key of the client certificate
    #[arg(long, global = true, value_name = "FILE", value_parser = path_or_empty(), hide_short_help = true)]
    client_key: Option<PathBuf>,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
    /// A group to impersonate; repeatable
    #[arg(long, global = true, value_name = "GROUP", requires = "impersonate")]
    as_group: Vec<String>,
    /// The UID to impersonate
    #[arg(long, global = true, value_name = "UID", requires = "impersonate", hide_short_help = true)]
    as_uid: Option<String>,
    /// Changes nothing, since nothing is cached
    #[arg(long = "cache-dir", global = true, value_name = "DIR", hide_short_help = true)]
    _cache_dir: Option<String>,
    /// Say more: every blind spot, and from level 6 every request
    #[arg(
        short = 'v',
        long = "v",
        global = true,
        value_name = "LEVEL",
        default_value_t = 0,
        hide_default_value = true
    )]
    pub(crate) verbosity: u8,
    /// How long to wait for one request; 0 waits for ever [default: 60s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = parse_duration)]
    request_timeout: Option<Duration>,
}

const ONLY_ONE: &str =
    "this needs one cluster; only scan and installations take several contexts, or a pattern";

fn path_or_empty() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().map(PathBuf::from)
}

/// As in kubectl, a flag with an empty value is not set.
fn given<T: AsRef<std::ffi::OsStr> + Clone>(flag: Option<&T>) -> Option<T> {
    flag.filter(|value| !value.as_ref().is_empty()).cloned()
}

fn is_pattern(context: &str) -> bool {
    context.contains(['*', '?'])
}

impl ConnectionFlags {
    pub(crate) async fn open(&self) -> Result<Cluster> {
        ensure!(self.context.len() <= 1, ONLY_ONE);
        match self.connection().open().await {
            Err(error) if self.context.iter().any(|name| is_pattern(name)) => Err(error).context(ONLY_ONE),
            cluster => Ok(cluster?),
        }
    }

    /// The contexts to read side by side, or `None` if one cluster is meant. `all` is `--all-contexts`.
    pub(crate) fn fleet(&self, all: bool) -> Result<Option<Vec<String>>> {
        if !all && self.context.len() <= 1 && !self.context.iter().any(|name| is_pattern(name)) {
            return Ok(None);
        }
        let Connection { kubeconfig, overrides: flags, .. } = self.connection();
        ensure!(
            flags.cluster.is_none() && flags.user.is_none() && (!all || flags.context.is_none()),
            if all {
                "--all-contexts goes with neither --context, --cluster nor --user"
            } else {
                "several contexts go with neither --cluster nor --user"
            }
        );
        // One cluster's token must not be sent to the others.
        ensure!(
            flags.server.is_none() && flags.token.is_none(),
            "several contexts go with neither --server nor --token"
        );
        let mut known = leftovers_connect::contexts(kubeconfig.as_deref())?;
        if matches!(&self.context[..], [only] if known.contains(only)) {
            return Ok(None);
        }
        let matches = |pattern: &str, name: &str| WildMatch::new(pattern).matches(name);
        // A typo must not pass for a smaller fleet.
        for pattern in self.context.iter().filter(|_| !all) {
            let is_matched = known.iter().any(|name| matches(pattern, name));
            ensure!(is_matched, "no context matches {pattern}{}", did_you_mean(pattern, &known));
        }
        known.retain(|name| all || self.context.iter().any(|pattern| matches(pattern, name)));
        Ok(Some(known))
    }

    pub(crate) fn in_context(&self, context: &str) -> Self {
        Self { context: vec![context.to_owned()], ..self.clone() }
    }

    pub(crate) fn connection(&self) -> Connection {
        let log: fn(&str) = |request| terminal::print_to_stderr(&Line::plain(request));
        Connection {
            kubeconfig: given(self.kubeconfig.as_ref()),
            overrides: Overrides {
                context: given(self.context.first()),
                cluster: given(self.cluster.as_ref()),
                user: given(self.user.as_ref()),
                server: given(self.server.as_ref()),
                certificate_authority: given(self.certificate_authority.as_ref()),
                insecure_skip_tls_verify: self.insecure_skip_tls_verify == Some(true),
                tls_server_name: given(self.tls_server_name.as_ref()),
                token: given(self.token.as_ref()),
                client_certificate: given(self.client_certificate.as_ref()),
                client_key: given(self.client_key.as_ref()),
                impersonate: given(self.impersonate.as_ref()),
                impersonate_uid: given(self.as_uid.as_ref()),
                impersonate_groups: self.as_group.clone(),
            },
            request_timeout: self.request_timeout,
            log_request: (self.verbosity >= LOGS_REQUESTS).then_some(log),
        }
    }

    /// A suggested command without these would reach another cluster, or act as somebody else.
    pub(crate) fn to_args(&self) -> Vec<String> {
        let Connection { kubeconfig, overrides: flags, .. } = self.connection();
        let file = |flag, path: &Option<PathBuf>| flag_args(flag, path.as_deref().map(Path::display));
        [
            file("--kubeconfig", &kubeconfig),
            flag_args("--context", self.context.iter().filter(|name| !name.is_empty())),
            flag_args("--cluster", &flags.cluster),
            flag_args("--user", &flags.user),
            flag_args("--server", &flags.server),
            file("--certificate-authority", &flags.certificate_authority),
            flags
                .insecure_skip_tls_verify
                .then(|| "--insecure-skip-tls-verify".to_owned())
                .into_iter()
                .collect(),
            flag_args("--tls-server-name", &flags.tls_server_name),
            // Its value is never printed.
            flag_args("--token", flags.token.as_ref().map(|_| "TOKEN")),
            file("--client-certificate", &flags.client_certificate),
            file("--client-key", &flags.client_key),
            flag_args("--as", &flags.impersonate),
            flag_args("--as-uid", &flags.impersonate_uid),
            flag_args("--as-group", &self.as_group),
        ]
        .concat()
    }
}

/// The help of all connection flags, with the rarer ones that `-h` leaves out.
pub fn connection_flags(root: clap::Command) -> String {
    let all = root
        .mut_args(|flag| flag.hide_short_help(false))
        .help_template("{all-args}")
        .render_help()
        .to_string();
    all.find("Connection:").and_then(|at| all.get(at..)).unwrap_or_default().to_owned()
}
