//! A webhook or an APIService whose Service is missing, though its workload may still run. Such a tie is too faint for
//! membership. It only spares.

use super::labels;
use super::signs::reviews_tokens;
use super::view::is_system_namespace;
use super::words::{is_generic, is_named_after};
use crate::graph::Graph;
use crate::model::kinds::{API_SERVICE, DAEMON_SET, DEPLOYMENT, SERVICE_ACCOUNT, STATEFUL_SET};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};

/// The workload beside `service` that `caller` seems to be meant for.
pub(super) fn workload_meant_by<'a>(
    graph: &Graph<'a>,
    caller: &Record,
    service: &ObjectKey,
) -> Option<&'a Record> {
    let (inventory, namespace) = (graph.inventory, service.namespace.as_str());
    let beside = [&DEPLOYMENT, &STATEFUL_SET, &DAEMON_SET]
        .into_iter()
        .flat_map(|kind| inventory.in_namespace(kind, namespace));
    // What an operator has made for its users is often named after it, and outlives it.
    let mut servers = beside.filter(|workload| {
        !inventory.is_terminating(namespace) && !inventory.parents(workload).any(Record::is_instance)
    });

    let is_labelled = |record| labels::all_identifying(record).next().is_some();
    let is_named_so = |workload: &Record| {
        is_named_after(&service.name, &workload.key.name)
            || is_named_after(&caller.key.name, &workload.key.name)
    };
    let is_at_home = |workload: &Record| {
        let name = workload.key.name.as_str();
        let is_its_own =
            is_named_after(namespace, name) || is_generic(name) || namespace.ends_with("-system");
        is_its_own && !is_system_namespace(namespace) && !is_generic(namespace)
    };
    servers.find(|workload| {
        let says_otherwise = is_labelled(caller) && is_labelled(workload);
        labels::agree(caller, workload)
            || is_named_so(workload)
            || (!says_otherwise
                && (is_at_home(workload) || (caller.is(&API_SERVICE) && serves_an_api(graph, workload))))
    })
}

/// An aggregated API's server has to review the tokens of its clients.
fn serves_an_api(graph: &Graph, workload: &Record) -> bool {
    let accounts = workload.references.typed.iter().filter(|key| key.kind == SERVICE_ACCOUNT);
    let mut users =
        accounts.filter_map(|key| graph.inventory.get(key)).flat_map(|account| graph.users(account));
    users.any(|user| matches!(&user.record.facts, Facts::Binding(binding) if reviews_tokens(binding)))
}
