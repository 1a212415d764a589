//! Backups as Secrets, for a Job whose disk dies with it.
//!
//! A backup is compressed and split into parts. A run that adds to it writes a new edition before it deletes
//! the old one, so that one edition is whole at every moment.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use leftovers_core::{BACKUP_LABEL, Json, KEEP, ObjectKey};
use serde_json::{Value, json};

use super::Cause;
use crate::client::{ApiError, Call, Cluster, Collection, escape};
use crate::files;
use crate::read::list::METADATA_ONLY;

/// A Secret holds up to 1 MiB.
const PART_SIZE: usize = 1_000_000;
const EDITION: &str = "leftovers/edition";
const PART: &str = "leftovers/part";
const PARTS: &str = "leftovers/parts";

pub(super) struct Secrets {
    pub(super) cluster: Cluster,
    pub(super) namespace: String,
}

fn number(secret: &Value, label: &str) -> usize {
    secret["metadata"]["labels"][label].text().parse().unwrap_or_default()
}

/// The parts of the newest edition that has all of them, in order.
fn whole_edition(secrets: &[Value]) -> Option<Vec<&Value>> {
    let mut editions = BTreeMap::<_, BTreeMap<_, _>>::new();
    for secret in secrets {
        editions.entry(number(secret, EDITION)).or_default().insert(number(secret, PART), secret);
    }
    let is_whole =
        |parts: &BTreeMap<_, &Value>| parts.values().all(|part| number(part, PARTS) == parts.len());
    Some(editions.into_values().rev().find(is_whole)?.into_values().collect())
}

impl Secrets {
    pub(super) async fn ids(&self) -> Result<Vec<String>, Cause> {
        let id = |secret: &Value| secret["metadata"]["labels"][BACKUP_LABEL].text().to_owned();
        Ok(self.list(BACKUP_LABEL).await?.iter().map(id).collect())
    }

    pub(super) async fn read(&self, id: &str) -> Result<Option<String>, Cause> {
        let secrets = self.list(&format!("{BACKUP_LABEL}={id}")).await?;
        if secrets.is_empty() {
            return Ok(None);
        }
        let mut compressed = Vec::new();
        for part in whole_edition(&secrets).ok_or("one of its Secrets is missing")? {
            let secret = self.cluster.object(Call::get(self.path_of(part))).await?;
            STANDARD.decode_vec(secret["data"]["part"].text(), &mut compressed)?;
        }
        Ok(Some(files::decompress(compressed.as_slice())?))
    }

    pub(super) async fn write(&self, id: &str, text: &str) -> Result<(), Cause> {
        let earlier = self.list(&format!("{BACKUP_LABEL}={id}")).await?;
        let edition = earlier.iter().map(|secret| number(secret, EDITION)).max().unwrap_or_default() + 1;
        let compressed = files::compress(text.as_bytes())?;
        let parts = compressed.len().div_ceil(PART_SIZE);
        for (bytes, part) in compressed.chunks(PART_SIZE).zip(1_usize..) {
            let labels = json!({
                KEEP: "true", BACKUP_LABEL: id,
                EDITION: edition.to_string(), PART: part.to_string(), PARTS: parts.to_string(),
            });
            let secret = json!({
                "apiVersion": "v1", "kind": "Secret", "type": "leftovers/backup", "immutable": true,
                "metadata": {"name": format!("leftovers-{id}-{edition}-{part}"), "labels": labels},
                "data": {"part": STANDARD.encode(bytes)},
            });
            self.create(&secret).await?;
        }
        for superseded in &earlier {
            // One that stays takes up room, but is never read.
            let _ = self.delete(superseded).await;
        }
        Ok(())
    }

    pub(super) async fn discard(&self, id: &str) -> Result<(), Cause> {
        for part in self.list(&format!("{BACKUP_LABEL}={id}")).await? {
            self.delete(&part).await?;
        }
        Ok(())
    }

    async fn create(&self, secret: &Value) -> Result<(), ApiError> {
        match self.cluster.send(Call::with_body(Method::POST, self.collection().path(), secret)).await {
            // An attempt whose answer was lost may have made it.
            Err(conflict) if conflict.has_code(409) => {
                let stored = self.cluster.find(Call::get(self.path_of(secret))).await?;
                stored.filter(|stored| stored["data"] == secret["data"]).map(drop).ok_or(conflict)
            }
            answer => answer.map(drop),
        }
    }

    async fn delete(&self, secret: &Value) -> Result<(), ApiError> {
        let metadata = &secret["metadata"];
        let options = json!({"preconditions": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}});
        self.cluster.find(Call::with_body(Method::DELETE, self.path_of(secret), &options)).await.map(drop)
    }

    async fn list(&self, selector: &str) -> Result<Vec<Value>, ApiError> {
        let path = format!("{}?labelSelector={}", self.collection().path(), escape(selector));
        Ok(self.cluster.object(Call::get(path).accepting(METADATA_ONLY)).await?["items"].items().to_vec())
    }

    fn collection(&self) -> Collection {
        Collection::new("v1", "secrets", &self.namespace)
    }

    fn path_of(&self, secret: &Value) -> String {
        self.collection().path_of(&ObjectKey::of(secret))
    }
}
