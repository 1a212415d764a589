use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use leftovers_core::ObjectKey;
use leftovers_core::kinds::{CONFIG_MAP, ENDPOINT_SLICE, ENDPOINTS, LEASE, known_resources};

use crate::args::target::Target;
use crate::args::{ConnectionFlags, parse_duration};
use crate::exit::Exit;
use crate::terminal::OutcomeCounts;

#[derive(Args)]
pub(crate) struct ReleaseCommand {
    /// A Lease, a ConfigMap or Endpoints with the leader annotation, or Endpoints or an EndpointSlice that
    /// lead to a Pod
    #[arg(value_name = "KIND/NAME")]
    target: Target,
    /// Its namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Release it only if this Pod holds it [default: wait for proof that its holder is gone]
    #[arg(long, value_name = "POD", value_parser = NonEmptyStringValueParser::new())]
    holder: Option<String>,
    /// How long to keep trying
    #[arg(long, default_value = "10s", value_name = "DURATION", value_parser = parse_duration)]
    timeout: Duration,
}

impl ReleaseCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let Target { kind, name } = &self.target;
        let releasable = [&LEASE, &CONFIG_MAP, &ENDPOINTS, &ENDPOINT_SLICE];
        let resource = known_resources()
            .into_iter()
            .find(|known| releasable.contains(&&known.kind) && known.answers_to(kind));
        let resource = resource
            .with_context(|| format!("{kind} is not a Lease, a ConfigMap, Endpoints or an EndpointSlice"))?;

        let cluster = connection.open().await?;
        let key = ObjectKey::new(
            &resource.kind,
            self.namespace.as_deref().unwrap_or(cluster.default_namespace()),
            name,
        );
        let failure = format!("cannot release {key} at {}", cluster.server());
        let outcome =
            cluster.release(&resource, key, self.holder.as_deref(), self.timeout).await.context(failure)?;
        OutcomeCounts::default().add(&outcome);
        Ok(Exit::done_if(outcome.status.is_done()))
    }
}
