//! What a leader can do: tell whether it still leads, and publish objects for as long as it does.

use std::sync::{Arc, Mutex, PoisonError};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams, PostParams};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, code};
use crate::term::Term;

/// On each published object: the identity of the replica whose it is.
pub(crate) const HOLDER: &str = "leftovers/holder";
/// On an object that its installer owns, so that `kubectl leftovers release` empties it too.
pub(crate) const DECLARED: &str = "leftovers/declared";

/// Proof that this replica won, and its means to publish. Clones share one term.
#[derive(Clone)]
pub struct Leadership {
    pub(crate) term: Term,
    pub(crate) publisher: Publisher,
}

#[derive(Clone)]
pub(crate) struct Publisher {
    client: Client,
    pub(crate) namespace: String,
    pub(crate) pod: String,
    identity: String,
    owner: Option<OwnerReference>,
    published: Arc<Mutex<Vec<Published>>>,
}

#[derive(Clone)]
pub(crate) struct Published {
    pub(crate) api: Api<DynamicObject>,
    pub(crate) name: String,
    pub(crate) description: String,
    /// Its installer owns it, so it is emptied rather than deleted.
    pub(crate) declared: bool,
}

impl Leadership {
    /// Whether this replica may act now. It reads the clock, so a process that was paused past its term gets
    /// `false`. The work given to [`Election::run`](crate::Election::run) is checked at every `await`; a task or
    /// thread that it spawns must ask here before each action.
    pub fn is_leading(&self) -> bool {
        self.term.is_running()
    }

    /// Resolves when leadership has ended, for a spawned task to stop on.
    pub async fn ended(&self) {
        self.term.ended().await;
    }

    /// Creates or replaces an object, to be deleted when leadership ends. A namespaced one must name its
    /// namespace.
    pub async fn publish<K: Resource<DynamicType = ()> + Serialize>(&self, object: &K) -> Result<(), Error> {
        let object = serde_json::to_value(object).and_then(serde_json::from_value);
        self.publish_dynamic(&ApiResource::erase::<K>(&()), object.map_err(kube::Error::SerdeError)?).await
    }

    /// Like [`Self::publish`], for a kind that is known only at run time.
    pub async fn publish_dynamic(
        &self,
        resource: &ApiResource,
        mut object: DynamicObject,
    ) -> Result<(), Error> {
        self.publisher.stamp(&mut object);
        let Published { api, name, .. } = self.publisher.note(resource, &object, false)?;
        loop {
            object.metadata.resource_version =
                api.get_opt(&name).await?.and_then(|current| current.resource_version());
            // Checked after the read: if a successor has written since, the server refuses this version.
            self.ensure_leading()?;
            let written = match object.metadata.resource_version {
                Some(_) => api.replace(&name, &PostParams::default(), &object).await,
                None => api.create(&PostParams::default(), &object).await,
            };
            match written {
                Err(error) if code(&error) == Some(409) => {}
                written => return Ok(written.map(drop)?),
            }
        }
    }

    /// Sets the addresses of Endpoints that must exist already.
    pub(crate) async fn fill(&self, resource: &ApiResource, endpoints: &DynamicObject) -> Result<(), Error> {
        let Published { api, name, .. } = self.publisher.note(resource, endpoints, true)?;
        loop {
            let version = api.get(&name).await?.resource_version();
            self.ensure_leading()?;
            let annotations = json!({HOLDER: self.publisher.identity, DECLARED: "true"});
            let subsets: &Value = &endpoints.data["subsets"];
            let patch = json!({"metadata": {"resourceVersion": version, "annotations": annotations}, "subsets": subsets});
            match api.patch(&name, &PatchParams::default(), &Patch::Merge(patch)).await {
                Err(error) if code(&error) == Some(409) => {}
                written => return Ok(written.map(drop)?),
            }
        }
    }

    fn ensure_leading(&self) -> Result<(), Error> {
        if self.is_leading() { Ok(()) } else { Err(Error::NotLeading) }
    }
}

impl Publisher {
    pub(crate) fn new(
        client: Client,
        namespace: String,
        pod: String,
        identity: String,
        owner: Option<OwnerReference>,
    ) -> Self {
        Self { client, namespace, pod, identity, owner, published: Arc::default() }
    }

    pub(crate) fn published(&self) -> Vec<Published> {
        self.published.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Before the write, so that one which is cut off is withdrawn too.
    fn note(
        &self,
        resource: &ApiResource,
        object: &DynamicObject,
        declared: bool,
    ) -> Result<Published, Error> {
        let name = object.metadata.name.clone().ok_or(Error::Invalid("an object to publish needs a name"))?;
        let client = self.client.clone();
        let (api, place) = match &object.metadata.namespace {
            Some(namespace) => (Api::namespaced_with(client, namespace, resource), format!("{namespace}/")),
            None => (Api::all_with(client, resource), String::new()),
        };
        let entry =
            Published { description: format!("{} {place}{name}", resource.kind), api, name, declared };
        let mut published = self.published.lock().unwrap_or_else(PoisonError::into_inner);
        published.retain(|known| {
            (known.api.resource_url(), &known.name) != (entry.api.resource_url(), &entry.name)
        });
        published.push(entry.clone());
        Ok(entry)
    }

    fn stamp(&self, object: &mut DynamicObject) {
        object.annotations_mut().insert(HOLDER.to_owned(), self.identity.clone());
        let Some(owner) = &self.owner else { return };
        if object.metadata.namespace.as_ref() == Some(&self.namespace) {
            object.owner_references_mut().retain(|other| other.uid != owner.uid);
            object.owner_references_mut().push(owner.clone());
        } else {
            // A reference cannot reach across namespaces, but `kubectl leftovers` follows this mark.
            let group =
                owner.api_version.rsplit_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
            let mark = format!("{}{group}/{}/{}", owner.kind, self.namespace, owner.name);
            object.annotations_mut().insert("leftovers/owner".to_owned(), mark);
        }
    }
}
