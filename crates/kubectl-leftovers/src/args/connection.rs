//! kubectl's connection flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use leftovers_cluster::{Cluster, Connection};

use super::duration::parse_duration;
use crate::render::flag_args;

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub(crate) struct ConnectionFlags {
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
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

impl ConnectionFlags {
    pub(crate) async fn open(&self) -> Result<Cluster> {
        Ok(self.connection().open().await?)
    }

    pub(crate) fn in_context(&self, context: &str) -> Self {
        Self { context: Some(context.to_owned()), ..self.clone() }
    }

    pub(crate) fn connection(&self) -> Connection {
        Connection {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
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
