//! Named ports: those that a Service sends to, and those that a Pod has.

use std::hash::BuildHasher;

use compact_str::CompactString;
use foldhash::quality::FixedState;
use serde_json::Value;

use crate::model::json::Json;

/// The ports of a Service whose `targetPort` is a name. A numbered one needs no declaring, and so proves nothing.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TargetPorts(Vec<(i64, CompactString)>);

impl TargetPorts {
    pub(super) fn read(spec: &Value) -> Option<Box<Self>> {
        let named = |port: &Value| Some((port["port"].as_i64()?, port["targetPort"].as_str()?.into()));
        let ports: Vec<_> = spec["ports"].items().iter().filter_map(named).collect();
        (!ports.is_empty()).then(|| Box::new(Self(ports)))
    }

    pub(crate) fn name_of(&self, port: i64) -> Option<&str> {
        self.0.iter().find(|(number, _)| *number == port).map(|(_, name)| name.as_str())
    }
}

/// A Bloom filter, since every Pod has one. A collision can only invent a port, which spares an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PortNames(u64);

impl PortNames {
    pub(super) fn read(pod_spec: &Value) -> Self {
        let containers = pod_spec["containers"].items().iter().chain(pod_spec["initContainers"].items());
        let ports = containers.flat_map(|container| container["ports"].items());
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
