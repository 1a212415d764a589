//! Finding the workload that should own a Pod's leadership.

use k8s_openapi::api::apps::v1::ReplicaSet;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::{Api, Client};

use crate::error::Error;

/// The Deployment, StatefulSet or other controller that a Pod belongs to, for
/// [`Election::owned_by`](crate::Election::owned_by).
pub async fn workload_of(client: &Client, namespace: &str, pod: &str) -> Result<OwnerReference, Error> {
    let mut owner =
        controller(Api::<Pod>::namespaced(client.clone(), namespace).get_metadata(pod).await?.metadata)?;
    if owner.kind == "ReplicaSet" {
        owner = controller(
            Api::<ReplicaSet>::namespaced(client.clone(), namespace)
                .get_metadata(&owner.name)
                .await?
                .metadata,
        )?;
    }
    // These flags would take rights on the workload's finalizers, and serve nothing here.
    Ok(OwnerReference { controller: None, block_owner_deletion: None, ..owner })
}

fn controller(metadata: ObjectMeta) -> Result<OwnerReference, Error> {
    let mut owners = metadata.owner_references.into_iter().flatten();
    owners
        .find(|owner| owner.controller == Some(true))
        .ok_or(Error::Invalid("the Pod belongs to no workload"))
}
