//! Putting the state of a cluster back, behind the back of its API server. No finalizer or webhook can hold that up.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

/// etcd refuses a larger transaction.
const MOST_OPERATIONS: usize = 128;

pub(crate) struct Etcd {
    agent: ureq::Agent,
    url: String,
}

/// Keys and values in base64, as etcd's JSON API has them.
pub(crate) type Contents = BTreeMap<String, Value>;

impl Etcd {
    pub(crate) fn new(url: String) -> Self {
        Self { agent: ureq::Agent::config_builder().proxy(None).build().new_agent(), url }
    }

    pub(crate) fn has(&self, key: &str) -> Result<bool> {
        Ok(self.call("range", &json!({"key": BASE64_STANDARD.encode(key)}))?["kvs"].is_array())
    }

    pub(crate) fn contents_less(&self, key: &str) -> Result<Contents> {
        let mut contents = self.contents()?;
        contents.remove(&BASE64_STANDARD.encode(key));
        Ok(contents)
    }

    fn contents(&self) -> Result<Contents> {
        let [first, end] = ["/registry/", "/registry0"].map(|key| BASE64_STANDARD.encode(key));
        let answer = self.call("range", &json!({"key": first, "range_end": end}))?;
        let entry = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), pair["value"].clone()));
        Ok(answer["kvs"].as_array().into_iter().flatten().filter_map(entry).collect())
    }

    /// Returns the keys that it removed, as text.
    pub(crate) fn restore(&self, wanted: &Contents) -> Result<Vec<String>> {
        let present = self.contents()?;
        let added: Vec<_> = present.keys().filter(|key| !wanted.contains_key(*key)).collect();
        let changed = wanted.iter().filter(|(key, value)| present.get(*key) != Some(value));
        let deletions = added.iter().map(|key| json!({"request_delete_range": {"key": key}}));
        let puts = changed.map(|(key, value)| json!({"request_put": {"key": key, "value": value}}));
        for operations in deletions.chain(puts).collect::<Vec<_>>().chunks(MOST_OPERATIONS) {
            self.call("txn", &json!({"success": operations}))?;
        }
        added.into_iter().map(|key| Ok(String::from_utf8(BASE64_STANDARD.decode(key)?)?)).collect()
    }

    fn call(&self, method: &str, request: &Value) -> Result<Value> {
        let mut answer = self.agent.post(format!("{}/v3/kv/{method}", self.url)).send(request.to_string())?;
        Ok(serde_json::from_slice(&answer.body_mut().read_to_vec()?)?)
    }
}
