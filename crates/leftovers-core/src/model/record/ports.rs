//! Ports: those that a Service sends to, and those that a Pod has.

use std::hash::BuildHasher;

use compact_str::CompactString;
use foldhash::quality::FixedState;
use serde_json::Value;

use crate::model::json::Json;

/// Each port of a Service, with the port of its Pods that it leads to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TargetPorts(Vec<(i64, TargetPort)>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TargetPort {
    Named(CompactString),
    /// A Pod can listen on it without declaring it.
    Numbered(i64),
}

impl TargetPorts {
    /// `None` if the Service does not limit the ports on which it can be called.
    pub(super) fn read(spec: &Value) -> Option<Box<Self>> {
        let read = |port: &Value| {
            let (number, target) = (port["port"].as_i64()?, &port["targetPort"]);
            let numbered = || TargetPort::Numbered(target.as_i64().unwrap_or(number));
            Some((number, target.as_str().map_or_else(numbered, |name| TargetPort::Named(name.into()))))
        };
        let ports: Vec<_> = spec["ports"].items().iter().filter_map(read).collect();
        (!ports.is_empty() && spec["type"] != "ExternalName").then(|| Box::new(Self(ports)))
    }

    pub(crate) fn of(&self, port: i64) -> Option<&TargetPort> {
        self.0.iter().find(|(number, _)| *number == port).map(|(_, target)| target)
    }
}

pub(super) fn declared_ports(pod_spec: &Value) -> impl Iterator<Item = &Value> {
    let containers = pod_spec["containers"].items().iter().chain(pod_spec["initContainers"].items());
    containers.flat_map(|container| container["ports"].items())
}

/// A Bloom filter, since every Pod has one. A collision can only invent a port, which spares an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PortNames(u64);

impl PortNames {
    pub(super) fn read(pod_spec: &Value) -> Self {
        let ports = declared_ports(pod_spec);
        Self(ports.filter_map(|port| port["name"].as_str()).fold(0, |all, name| all | bits_of(name)))
    }

    pub(crate) fn may_have(self, name: &str) -> bool {
        self.0 & bits_of(name) == bits_of(name)
    }
}

fn bits_of(name: &str) -> u64 {
    FixedState::default()
        .hash_one(name)
        .to_le_bytes()
        .iter()
        .take(4)
        .fold(0, |bits, byte| bits | 1 << (byte % 64))
}
