use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use futures_util::future::join_all;
use leftovers_cluster::{Cluster, ReleaseTerms, Status};
use leftovers_core::model::ObjectKey;
use leftovers_core::model::kinds::{ENDPOINTS, SERVICE, known_resources};
use leftovers_core::report::did_you_mean;

use crate::args::target::with_slashes;
use crate::args::{ConnectionFlags, locks_named, parse_duration};
use crate::exit::Exit;
use crate::terminal::{self, OutcomeCounts};

#[derive(Args)]
pub(crate) struct ReleaseCommand {
    /// Leases, other leader locks, or the Endpoints, slices and Services by which a leader publishes itself; a name that ends in * is a prefix
    #[arg(value_name = "KIND/[NAMESPACE/]NAME", required = true)]
    targets: Vec<String>,
    /// The namespace of those that name none [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Release only what this Pod holds, or a Pod of this workload, such as deploy/operator [default: wait for proof
    /// that the holder is gone]
    #[arg(long, value_name = "POD|KIND/NAME", value_parser = NonEmptyStringValueParser::new())]
    holder: Option<String>,
    /// Look for the holder's Pod only in this namespace [default: in all]
    #[arg(long, value_name = "NAMESPACE", conflicts_with = "holder", value_parser = NonEmptyStringValueParser::new())]
    holder_namespace: Option<String>,
    /// Of the names with a prefix, only those with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// How long to keep trying
    #[arg(long, default_value = "10s", value_name = "DURATION", value_parser = parse_duration)]
    timeout: Duration,
}

impl ReleaseCommand {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let keys_in =
            |namespace: &str| locks_named(&with_slashes(&self.targets), namespace, self.selector.as_deref());
        // A mistake is reported even where there is no cluster.
        keys_in("")?;
        let cluster = connection.open().await?;
        let (given, selector) = keys_in(self.namespace.as_deref().unwrap_or(cluster.default_namespace()))?;
        let mut keys = BTreeSet::new();
        for key in given {
            let Some(resource) =
                known_resources().into_iter().find(|known| known.kind == key.kind && key.prefix().is_some())
            else {
                keys.insert(key);
                continue;
            };
            let found = cluster
                .expand(&resource, &key, &selector)
                .await
                .with_context(|| format!("cannot look for {key}"))?;
            if found.is_empty() {
                terminal::warn(&format!("nothing matches {key}"));
            }
            keys.extend(found);
        }
        // A Service takes its Endpoints along, and two releases of them would race.
        let services: Vec<_> = keys.iter().filter(|key| key.kind == SERVICE).cloned().collect();
        for service in services {
            keys.remove(&ObjectKey { kind: ENDPOINTS.clone(), ..service });
        }

        // Side by side, so that all share one timeout, and one that fails keeps no other.
        let mut exit = Exit::Done;
        for released in join_all(keys.iter().map(|key| self.release(&cluster, key))).await {
            match released {
                Ok(false) if matches!(exit, Exit::Done) => exit = Exit::Incomplete,
                Ok(_) => {}
                Err(error) => {
                    terminal::error(&error);
                    exit = Exit::Error;
                }
            }
        }
        Ok(exit)
    }

    /// Returns whether nothing is left to do.
    async fn release(&self, cluster: &Cluster, key: &ObjectKey) -> Result<bool> {
        let failure = || format!("cannot release {key} at {}", cluster.server());
        let resource =
            known_resources().into_iter().find(|known| known.kind == key.kind).with_context(failure)?;
        let outcome = cluster
            .release(
                &resource,
                key.clone(),
                ReleaseTerms {
                    holder: self.holder.as_deref(),
                    holder_namespace: self.holder_namespace.as_deref(),
                    timeout: self.timeout,
                },
            )
            .await
            .with_context(failure)?;
        OutcomeCounts::default().add(&outcome);
        if outcome.status == Status::Absent {
            let others = cluster.locks_near(&resource, &key.namespace).await;
            terminal::warn(&format!("there is no {key}{}", nearest(key, &others)));
        }
        Ok(outcome.status.is_done())
    }
}

/// One of the same name comes first, since the kind and the namespace are what people guess.
fn nearest(wanted: &ObjectKey, others: &[ObjectKey]) -> String {
    const SHOWN: usize = 3;
    let is_near = |other: &&ObjectKey| {
        other.name.contains(wanted.name.as_str()) || !did_you_mean(&wanted.name, [&other.name]).is_empty()
    };
    let mut near: Vec<_> = others.iter().filter(is_near).collect();
    near.sort_by_key(|other| (other.name != wanted.name, other.namespace != wanted.namespace));
    let shown: Vec<_> = near.iter().take(SHOWN).map(|other| other.lock_path()).collect();
    if shown.is_empty() { String::new() } else { format!("; did you mean {}?", shown.join(" or ")) }
}
