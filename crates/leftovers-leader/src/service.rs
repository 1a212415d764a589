//! Pointing a Service with no selector at the leader.

use std::net::IpAddr;

use k8s_openapi::api::core::v1::Endpoints;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::{ApiResource, DynamicObject};
use serde_json::{Value, json};

use crate::error::Error;
use crate::leadership::Leadership;

/// Where this Pod serves a Service of the election's namespace.
#[derive(Clone, Debug)]
#[must_use]
pub struct Address {
    service: String,
    ip: IpAddr,
    ports: Vec<Value>,
}

impl Address {
    /// `ip` is the Pod's own, from `status.podIP`.
    pub fn new(service: &str, ip: IpAddr) -> Self {
        Self { service: service.to_owned(), ip, ports: Vec::new() }
    }

    /// Adds a TCP port. `name` is that of the Service's port, and empty if it has none.
    pub fn port(mut self, name: &str, port: u16) -> Self {
        self.ports.push(json!({"name": name, "port": port, "protocol": "TCP"}));
        self
    }
}

impl Leadership {
    /// Publishes the Endpoints and the EndpointSlice that send the Service's traffic to this Pod.
    pub async fn serve(&self, address: &Address) -> Result<(), Error> {
        let (resource, mut endpoints) = self.endpoints(address);
        // Otherwise Kubernetes would mirror it into a second slice.
        endpoints.metadata.labels =
            Some([("endpointslice.kubernetes.io/skip-mirror".to_owned(), "true".to_owned())].into());
        self.publish_dynamic(&resource, endpoints).await?;

        let resource = ApiResource::erase::<EndpointSlice>(&());
        let mut slice = DynamicObject::new(&format!("{}-leader", address.service), &resource).within(&self.publisher.namespace).data(json!({
            "addressType": if address.ip.is_ipv4() { "IPv4" } else { "IPv6" },
            "endpoints": [{"addresses": [address.ip], "conditions": {"ready": true}, "targetRef": self.pod()}],
            "ports": address.ports,
        }));
        let labels = [
            ("kubernetes.io/service-name", address.service.as_str()),
            ("endpointslice.kubernetes.io/managed-by", "leftovers-leader"),
        ];
        slice.metadata.labels = Some(labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
        self.publish_dynamic(&resource, slice).await
    }

    /// Fills in Endpoints that the installer declared empty, and owns. Withdrawal empties them again rather than
    /// deleting them. Kubernetes mirrors them into an EndpointSlice.
    pub async fn serve_declared(&self, address: &Address) -> Result<(), Error> {
        let (resource, endpoints) = self.endpoints(address);
        self.fill(&resource, &endpoints).await
    }

    fn endpoints(&self, address: &Address) -> (ApiResource, DynamicObject) {
        let resource = ApiResource::erase::<Endpoints>(&());
        let subsets = json!({"subsets": [{"addresses": [{"ip": address.ip, "targetRef": self.pod()}], "ports": address.ports}]});
        let endpoints =
            DynamicObject::new(&address.service, &resource).within(&self.publisher.namespace).data(subsets);
        (resource, endpoints)
    }

    fn pod(&self) -> Value {
        json!({"kind": "Pod", "namespace": self.publisher.namespace, "name": self.publisher.pod})
    }
}
