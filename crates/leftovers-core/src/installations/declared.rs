//! Declared evidence: the marks of deploy tools, their own records, and their inventories.

use foldhash::HashMap;

use super::evidence::Evidence;
use super::installation::{Installation, InstallationId, Release, ReleaseOwner};
use super::members::Claimants;
use super::search::Search;
use crate::graph::owners::table::{
    ARGO_APPLICATION, ARGO_CD, FLUX, FLUX_HELM_RELEASE, FLUX_KUSTOMIZATION, HELM, OLM, OLM_PACKAGE,
};
use crate::graph::owners::{Owner, helm};
use crate::inventory::Lookup;
use crate::model::kinds::{CRD, GroupKind, NAMESPACE};
use crate::model::record::facts::Facts;
use crate::model::record::olm;
use crate::model::{ObjectKey, Record};

/// The method, namespace and name of a release.
type ReleaseKey = (&'static str, String, String);

#[derive(Default)]
pub(super) struct Releases {
    ids: HashMap<ReleaseKey, InstallationId>,
}

impl<'a> Search<'_, 'a> {
    pub(super) fn add_declared(&mut self) -> Releases {
        let (inventory, mut releases) = (self.graph.inventory, Releases::default());
        let mut waiting = Vec::new();
        for record in inventory.of_kinds(&olm::installers().each_ref()) {
            if let Some(key) = olm_key(record).filter(|_| self.is_candidate(record)) {
                let id = self.release(&mut releases, key, || ReleaseOwner::Present);
                self.place(record, &[id], Evidence::Describes);
            }
        }
        for record in inventory.records() {
            if self.is_open(record) && !record.is_helm_record() {
                let owners = self.graph.owners(record);
                self.with_other_owners
                    .extend(owners.iter().any(|owner| owner.method.is_none()).then_some(record));
                let owners = deploy_tools(record, owners);
                // Flux labels the CRDs that Helm leaves unmarked, and OLM names no namespace on a bundle's roles. These
                // wait until the other marks have shown which release that is.
                if owners.first().is_some_and(|owner| {
                    is_flux_helm_release(owner) || (owner.method == Some(OLM) && owner.namespace.is_empty())
                }) {
                    waiting.push((record, owners));
                } else {
                    self.place_by_marks(&mut releases, record, &owners);
                }
            }
        }
        let mut packages = HashMap::<_, Claimants>::default();
        for ((.., name), id) in releases.ids.iter().filter(|((method, ..), _)| *method == OLM) {
            packages.entry((OLM, String::new(), name.clone())).or_default().add(*id);
        }
        releases.ids.extend(packages.into_iter().filter_map(|(key, ids)| Some((key, ids.only()?))));
        for (record, owners) in waiting {
            self.place_by_marks(&mut releases, record, &owners);
        }
        self.add_helm_records(&mut releases);
        self.add_inventories(&mut releases);
        releases
    }

    /// For an object that is gone, and so cannot be placed.
    pub(super) fn release_of_remembered(
        &mut self,
        releases: &mut Releases,
        record: &Record,
    ) -> Option<InstallationId> {
        let owners = deploy_tools(record, self.graph.owners(record));
        let owner = owners.first()?;
        Some(self.release(releases, key_of(owner), || state_of(owner)))
    }

    fn place_by_marks(&mut self, releases: &mut Releases, record: &'a Record, owners: &[Owner<'a>]) {
        let Some(first) = owners.first() else { return };
        let mut claimants = Claimants::default();
        for owner in owners.iter().filter(|owner| owner.convention == first.convention) {
            let id = self.release(releases, key_of(owner), || state_of(owner));
            claimants.add(id);
            match owner.record() {
                // The record may be in another namespace, and is then known by this key too.
                Some(stored) if stored.is_helm_record() => {
                    releases
                        .ids
                        .entry((HELM, stored.key.namespace.to_string(), owner.name.clone()))
                        .or_insert(id);
                }
                // A kapp app's ConfigMap, the parent of an ApplySet, or a charm's workload.
                Some(own) if !own.key.kind.is_custom() && !own.is(&NAMESPACE) && self.is_open(own) => {
                    self.place(own, &[id], Evidence::Describes);
                }
                _ => {}
            }
            if let Some(outer) = owners.iter().find(|owner| is_flux_helm_release(owner)) {
                releases.ids.entry(key_of(outer)).or_insert(id);
            }
        }
        self.place(record, claimants.all(), Evidence::Marked);
    }

    fn release(
        &mut self,
        releases: &mut Releases,
        key: ReleaseKey,
        owner: impl FnOnce() -> ReleaseOwner,
    ) -> InstallationId {
        *releases.ids.entry(key).or_insert_with_key(|(method, namespace, name)| {
            let release = Release {
                method,
                namespace: namespace.clone(),
                name: name.clone(),
                owner: owner(),
                kept_history: Vec::new(),
            };
            self.add(Installation::of_release(release))
        })
    }

    fn add_helm_records(&mut self, releases: &mut Releases) {
        let mut records: Vec<_> =
            helm::records(self.graph.inventory).filter(|(_, record)| self.is_candidate(record)).collect();
        records.sort_by_key(|(name, record)| (&record.key.namespace, *name, helm::revision(record)));
        for revisions in records.chunk_by(|a, b| (a.0, &a.1.key.namespace) == (b.0, &b.1.key.namespace)) {
            let Some(&(name, newest)) = revisions.last() else { continue };
            let key = (HELM, newest.key.namespace.to_string(), name.to_owned());
            let revisions = revisions.iter().map(|(_, record)| *record);
            if helm::is_installed(newest, self.graph.inventory.now()) {
                let id = self.release(releases, key, || ReleaseOwner::Present);
                revisions.for_each(|record| self.place(record, &[id], Evidence::Describes));
            } else {
                let id = self.release(releases, key, || {
                    ReleaseOwner::Gone(format!("{} says that it is {}", newest.key, helm::status(newest)))
                });
                self.get_mut(id)
                    .release
                    .iter_mut()
                    .for_each(|release| release.kept_history.extend(revisions.clone()));
            }
        }
    }

    /// After the marks, since an inventory may be out of date. OLM's come first, as its marks do.
    fn add_inventories(&mut self, releases: &mut Releases) {
        let inventory = self.graph.inventory;
        let mut listings = Vec::new();
        let kinds =
            [&olm::installers()[..], &[ARGO_APPLICATION, FLUX_KUSTOMIZATION].map(GroupKind::parse)].concat();
        for lister in
            kinds.iter().flat_map(|kind| inventory.of_kind(kind)).filter(|record| self.is_candidate(record))
        {
            let own_key = |method| (method, lister.key.namespace.to_string(), lister.key.name.to_string());
            match &lister.facts {
                Facts::Installer(installer) if !installer.is_copy => {
                    let crds = installer
                        .owned_crds
                        .iter()
                        .filter_map(|name| inventory.get(&ObjectKey::new(&CRD, "", name)));
                    listings.extend(crds.filter_map(|crd| Some((olm_key(lister)?, crd, lister))));
                }
                Facts::Applied(applied) => {
                    for entry in applied {
                        let key = match &*lister.key.kind.group {
                            olm::GROUP => {
                                (OLM, lister.key.namespace.to_string(), olm::package(&entry.csv).to_owned())
                            }
                            "argoproj.io" => own_key(ARGO_CD),
                            _ => own_key(FLUX),
                        };
                        // An InstallPlan outlives its operator, and then lists what a later install has made.
                        let is_current = key.0 != OLM || releases.ids.contains_key(&key);
                        listings.extend(
                            self.find_listed(&entry.key, lister)
                                .filter(|_| is_current)
                                .map(|record| (key, record, lister)),
                        );
                    }
                }
                _ => {}
            }
        }
        listings.retain(|(_, record, _)| self.is_open(record));
        listings.sort_by_key(|(key, record, _)| (record.position, key.0 != OLM));
        for claims in listings.chunk_by(|a, b| a.1.position == b.1.position) {
            let Some(&((method, ..), record, lister)) = claims.first() else { continue };
            let claimants: Claimants = (claims.iter().filter(|(key, ..)| key.0 == method))
                .map(|(key, ..)| self.release(releases, key.clone(), || ReleaseOwner::Present))
                .collect();
            self.place(record, claimants.all(), Evidence::ListedBy(lister.position));
        }
    }

    fn find_listed(&self, key: &ObjectKey, lister: &Record) -> Option<&'a Record> {
        let inventory = self.graph.inventory;
        let namespace = match (inventory.catalog().resource(&key.kind)?.namespaced, key.namespace.as_str()) {
            (false, _) => "",
            (true, "") => &lister.key.namespace,
            (true, given) => given,
        };
        inventory.get(&ObjectKey::new(&key.kind, namespace, &key.name))
    }
}

/// The innermost first, since Argo CD may deploy a chart, and a chart a Subscription.
fn deploy_tools<'a>(record: &Record, mut owners: Vec<Owner<'a>>) -> Vec<Owner<'a>> {
    let is_operator_group = record.labels.get("olm.owner.kind").is_some_and(|kind| kind != olm::CSV);
    owners.retain(|owner| owner.method.is_some_and(|method| method != OLM || !is_operator_group));
    owners.sort_by_key(|owner| matches!(owner.method, Some(ARGO_CD | FLUX)) && !is_flux_helm_release(owner));
    owners
}

fn is_flux_helm_release(owner: &Owner) -> bool {
    owner.convention.as_deref() == Some(FLUX_HELM_RELEASE)
}

/// For a ClusterServiceVersion, a copy of one, a Subscription or an unfinished InstallPlan.
fn olm_key(record: &Record) -> Option<ReleaseKey> {
    let Facts::Installer(installer) = &record.facts else { return None };
    let original =
        record.labels.get("olm.copiedFrom").or_else(|| record.annotations.get("olm.operatorNamespace"));
    let package = installer.stands_for.first().or(installer.packages.first()).map(|csv| olm::package(csv))?;
    Some((OLM, original.unwrap_or(&record.key.namespace).to_owned(), package.to_owned()))
}

fn key_of(owner: &Owner) -> ReleaseKey {
    let method = owner.method.unwrap_or_default();
    match owner.record() {
        Some(record) if let Some(key) = olm_key(record) => key,
        Some(record) if method != HELM => {
            (method, record.key.namespace.to_string(), record.key.name.to_string())
        }
        // The label of a package is `PACKAGE.NAMESPACE`.
        _ if owner.convention.as_deref() == Some(OLM_PACKAGE) => {
            (method, owner.name.rsplit('.').next().unwrap_or_default().to_owned(), owner.operator.clone())
        }
        _ => (method, owner.namespace.clone(), owner.operator.clone()),
    }
}

fn state_of(owner: &Owner) -> ReleaseOwner {
    match &owner.lookup {
        Lookup::Present(_) => ReleaseOwner::Present,
        Lookup::Absent(_) if owner.remote => ReleaseOwner::Elsewhere,
        Lookup::Absent(proof) => ReleaseOwner::Gone(proof.clone()),
        Lookup::Unknown(_) => ReleaseOwner::Unknown,
    }
}
