//! The webhooks and policies that would refuse an install's writes.

use super::install::Install;
use super::problem::{Cure, Problem};
use crate::analysis::stuck::Cause;
use crate::graph::Needed;
use crate::model::kinds::{NAMESPACE, POD, SECRET, WORKLOADS};
use crate::model::record::matcher::Write;
use crate::model::{Labels, ObjectKey, Record};
use crate::tools::helm::{self, MANAGED_BY_HELM};

/// An object as admission would see it.
struct Written {
    record: Record,
    verb: &'static str,
    operation: &'static str,
    /// Those of the object itself, or of the Pods that it makes.
    labels: Labels,
    namespace_labels: Option<Labels>,
    is_for_pods: bool,
}

pub(super) fn problems(install: &Install) -> Vec<Problem> {
    let written = written(install);
    let writes: Vec<_> = written.iter().filter_map(|written| written.needed(install)).collect();
    let problem = |Cause { record, why, remedy }: Cause| {
        let cure = if remedy.is_proven() {
            install.analysis.clean_or_explain(record)
        } else {
            Cure::Explain(record.key.clone())
        };
        Problem::new(record, why, cure)
    };
    install.analysis.refusing_admission(&writes).into_iter().map(problem).collect()
}

fn written(install: &Install) -> Vec<Written> {
    let (mut all, mut pods) = (Vec::new(), Vec::new());
    for manifest in install.written() {
        let mut written = Written::new(manifest.record.clone(), install);
        if install.release.is_some() && manifest.hook_events().next().is_none() {
            written.labels = [MANAGED_BY_HELM].into_iter().chain(written.labels.iter()).collect();
        }
        // The install itself would pass, and nothing of it would ever run.
        if manifest.record.is_any(&WORKLOADS) && !manifest.record.is(&POD) {
            pods.push(Written {
                verb: "creating the Pods of",
                operation: "CREATE",
                labels: manifest.record.pod_labels().clone(),
                is_for_pods: true,
                ..Written::new(manifest.record.clone(), install)
            });
        }
        all.push(written);
    }
    if let Some(release) = install.release {
        let stored = helm::new_record(install.namespace(), release);
        let record = || Written::new(Record::new(&SECRET, "v1", &stored), install);
        all.push(Written { verb: "creating Helm's record", ..record() });
        all.push(Written { verb: "updating Helm's record", operation: "UPDATE", ..record() });
    }
    all.extend(pods);
    all
}

impl Written {
    fn new(record: Record, install: &Install) -> Self {
        let exists = install.inventory().get(&record.key).is_some();
        let (verb, operation) = if exists { ("updating", "UPDATE") } else { ("creating", "CREATE") };
        let namespace = if record.is(&NAMESPACE) { &record.key.name } else { &record.key.namespace };
        let namespace_labels = (!namespace.is_empty()).then(|| labels_of_namespace(namespace, install));
        Self { labels: record.labels.clone(), namespace_labels, record, verb, operation, is_for_pods: false }
    }

    fn needed<'w>(&'w self, install: &'w Install) -> Option<Needed<'w>> {
        let write = Write {
            operation: self.operation,
            resource: install.resource(if self.is_for_pods { &POD } else { &self.record.key.kind })?,
            subresource: "",
            name: &self.record.key.name,
            labels: &self.labels,
            namespace_labels: self.namespace_labels.as_ref(),
        };
        Needed::new(self.verb, &self.record, write)
    }
}

/// As they will be once the manifests' own Namespace is applied.
fn labels_of_namespace(name: &str, install: &Install) -> Labels {
    let shipped = install.manifests.get(&ObjectKey::new(&NAMESPACE, "", name)).map(|shipped| &shipped.record);
    let labels =
        shipped.into_iter().chain(install.inventory().namespace(name)).flat_map(|one| one.labels.iter());
    labels.chain([("kubernetes.io/metadata.name", name)]).collect()
}
