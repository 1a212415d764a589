//! kubectl's connection flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use leftovers_cluster::{Cluster, Connection};
use leftovers_core::did_you_mean;
use wildmatch::WildMatch;

use super::duration::parse_duration;
use crate::render::flag_args;

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub(crate) struct ConnectionFlags {
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE")]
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
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
    /// A group to impersonate; repeatable
    #[arg(long, global = true, value_name = "GROUP", requires = "impersonate")]
    as_group: Vec<String>,
    /// How long to wait for one request; 0 waits for ever [default: 60s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = parse_duration)]
    request_timeout: Option<Duration>,
}

const ONLY_ONE: &str =
    "this needs one cluster; only scan and installations take several contexts, or a pattern";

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
        ensure!(
            self.cluster.is_none() && self.user.is_none() && (!all || self.context.is_empty()),
            if all {
                "--all-contexts goes with neither --context, --cluster nor --user"
            } else {
                "several contexts go with neither --cluster nor --user"
            }
        );
        let mut known = self.connection().contexts()?;
        if matches!(&self.context[..], [only] if known.contains(only)) {
            return Ok(None);
        }
        let matches = |pattern: &str, name: &str| WildMatch::new(pattern).matches(name);
        // A typo must not pass for a smaller fleet.
        for pattern in &self.context {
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
        Connection {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.first().cloned(),
            cluster: self.cluster.clone(),
            user: self.user.clone(),
            impersonate: self.impersonate.clone(),
            impersonate_groups: self.as_group.clone(),
            request_timeout: self.request_timeout,
        }
    }

    /// A suggested command without these would reach another cluster.
    pub(crate) fn to_args(&self) -> Vec<String> {
        [
            flag_args("--kubeconfig", self.kubeconfig.as_deref().map(Path::display)),
            flag_args("--context", &self.context),
            flag_args("--cluster", &self.cluster),
            flag_args("--user", &self.user),
            flag_args("--as", &self.impersonate),
            flag_args("--as-group", &self.as_group),
        ]
        .concat()
    }
}
