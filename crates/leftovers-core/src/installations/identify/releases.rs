//! The installations that deploy tools declare: by their marks, their own records, and their inventories.

use foldhash::{HashMap, HashSet};

use crate::graph::owners::{Owner, helm};
use crate::installations::claim::{Claim, Evidence};
use crate::installations::installation::{
    Installation, InstallationId, ReleaseKey, ReleaseOwner, ToolRelease,
};
use crate::installations::members::Claimants;
use crate::installations::resolve::place;
use crate::installations::view::View;
use crate::inventory::{Inventory, Lookup};
use crate::model::kinds::{CRD, GroupKind, NAMESPACE, ROLE, ROLE_BINDING};
use crate::model::record::facts::Facts;
use crate::model::{ObjectKey, Record};
use crate::reasons::EvidenceCode;
use crate::tools::{Tool, argo, flux, olm, registry};

pub(super) struct Releases<'i> {
    ids: HashMap<ReleaseKey, InstallationId>,
    ignored: &'i HashSet<ReleaseKey>,
    claims: Vec<Claim>,
}

/// Adds every release that is not `ignored`, and places what each declares.
pub(super) fn add<'i>(view: &mut View, ignored: &'i HashSet<ReleaseKey>) -> Releases<'i> {
    let mut releases = Releases { ids: HashMap::default(), ignored, claims: Vec::new() };
    releases.read_installers(view);
    releases.read_marks(view);
    releases.read_operator_objects(view);
    releases.read_helm_records(view);
    releases.read_inventories(view);
    place(view, &mut std::mem::take(&mut releases.claims));
    releases
}

impl Releases<'_> {
    /// The release of an object that is gone, and so cannot be placed.
    pub(super) fn of_remembered(&mut self, view: &mut View, record: &Record) -> Option<InstallationId> {
        let owners = self.deploy_tools(record, view.graph.owners(record));
        let owner = owners.first()?;
        Some(self.id(view, key_of(owner)?, || state_of(owner)))
    }

    fn id(
        &mut self,
        view: &mut View,
        key: ReleaseKey,
        owner: impl FnOnce() -> ReleaseOwner,
    ) -> InstallationId {
        *self.ids.entry(key).or_insert_with_key(|(tool, namespace, name)| {
            let (namespace, name) = (namespace.clone(), name.clone());
            view.add(Installation::of_release(ToolRelease {
                tool: *tool,
                namespace,
                name,
                owner: owner(),
                kept_history: Vec::new(),
            }))
        })
    }

    /// The innermost tool comes first, since Argo CD may deploy a chart, and a chart a Subscription. A tool whose release
    /// is gone comes last, since another has taken the object over.
    fn deploy_tools<'a>(&self, record: &Record, mut owners: Vec<Owner<'a>>) -> Vec<Owner<'a>> {
        let is_operator_group = olm::names_another_kind_of_owner(record);
        owners.retain(|owner| {
            owner.tool.is_some_and(|tool| tool != Tool::Olm || !is_operator_group)
                && (self.ignored.is_empty() || key_of(owner).is_some_and(|key| !self.ignored.contains(&key)))
        });
        owners.iter_mut().filter(|owner| is_a_namesake_csv(owner, record)).for_each(|owner| {
            owner.lookup = Lookup::Absent(EvidenceCode::NoCsv.about(&owner.name).with(&owner.namespace));
        });
        // Charts and people set the instance label too, so an Application of that name may be a stranger.
        if owners.len() > 1 || !argo::may_have_applied(record) {
            owners.retain(|owner| owner.convention.as_deref() != Some(argo::INSTANCE_CONVENTION));
        }
        owners.sort_by_key(|owner| {
            owner.tool.is_some_and(Tool::deploys_folders) && !is_flux_helm_release(owner)
        });
        owners.sort_by_key(|owner| matches!(owner.lookup, Lookup::Absent(_)));
        owners
    }

    fn read_installers(&mut self, view: &mut View) {
        let inventory = view.graph.inventory;
        let mut installers: Vec<_> = inventory.of_kinds(&olm::installers().each_ref()).collect();
        // A copy of a CSV says that the release is gone only if nothing else stands for it.
        installers.sort_by_key(|record| olm::is_copy(record));
        for record in installers {
            if let Some(key) = olm_key(record).filter(|_| view.is_candidate(record)) {
                let lost =
                    olm::original_of(record).and_then(|original| inventory.lookup(&original).absence().ok());
                let state =
                    || lost.map_or(ReleaseOwner::Present, |proof| ReleaseOwner::Gone(proof.to_string()));
                let id = self.id(view, key, state);
                self.claims.push(Claim::new(record, id, Evidence::Describes));
            }
        }
    }

    /// An `Operator` belongs with what it lists. Its name is `PACKAGE.NAMESPACE`.
    fn read_operator_objects(&mut self, view: &View) {
        for record in view.open(&[&GroupKind::new(olm::GROUP, olm::OPERATOR)]) {
            let name = record.key.name.as_str();
            let namespace = name.rsplit('.').next().unwrap_or_default();
            let by_name = (Tool::Olm, namespace.to_owned(), olm::package(name).to_owned());
            let key = view.graph.users(record).find_map(|user| olm_key(user.record)).unwrap_or(by_name);
            self.claims.extend(self.ids.get(&key).map(|id| Claim::new(record, *id, Evidence::Describes)));
        }
    }

    fn read_marks(&mut self, view: &mut View) {
        let mut waiting = Vec::new();
        for record in view.graph.inventory.records() {
            if !view.is_open(record) || record.is_helm_record() || olm_key(record).is_some() {
                continue;
            }
            let owners = view.graph.owners(record);
            view.with_other_owners.extend(owners.iter().any(|owner| owner.tool.is_none()).then_some(record));
            let owners = self.deploy_tools(record, owners);
            // Flux labels the CRDs that Helm leaves unmarked, and OLM names no namespace on a bundle's roles. These
            // wait until the other marks have shown which release that is.
            let is_vague = |owner: &Owner| {
                is_flux_helm_release(owner) || (owner.tool == Some(Tool::Olm) && owner.namespace.is_empty())
            };
            if owners.first().is_some_and(is_vague) {
                waiting.push((record, owners));
            } else {
                self.claim_by_marks(view, record, &owners);
            }
        }

        let mut packages = HashMap::<_, Claimants>::default();
        for ((.., name), id) in self.ids.iter().filter(|((tool, ..), _)| *tool == Tool::Olm) {
            packages.entry((Tool::Olm, String::new(), name.clone())).or_default().add(*id);
        }
        self.ids.extend(packages.into_iter().filter_map(|(key, ids)| Some((key, ids.only()?))));
        for (record, owners) in waiting {
            self.claim_by_marks(view, record, &owners);
        }
    }

    fn claim_by_marks(&mut self, view: &mut View, record: &Record, owners: &[Owner]) {
        let Some(first) = owners.first() else { return };
        for owner in owners.iter().filter(|owner| owner.convention == first.convention) {
            let Some(key) = key_of(owner) else { continue };
            let known = view.installations.len();
            let id = self.id(view, key, || state_of(owner));
            self.claims.push(Claim::new(record, id, Evidence::Marked));
            match owner.record() {
                // The record may be in another namespace, and is then known by this key too.
                Some(stored) if stored.is_helm_record() => {
                    self.ids
                        .entry((Tool::Helm, stored.key.namespace.to_string(), owner.name.clone()))
                        .or_insert(id);
                }
                Some(own) if id.index() == known && self.stands_for_its_release(view, own) => {
                    self.claims.push(Claim::new(own, id, Evidence::Describes));
                }
                _ => {}
            }
            if let Some(outer) = owners.iter().find(|owner| is_flux_helm_release(owner)).and_then(key_of) {
                self.ids.entry(outer).or_insert(id);
            }
        }
    }

    /// A kapp app's ConfigMap, a `ClusterExtension`, the parent of an ApplySet, or a charm's workload, unless a deploy tool has marked it.
    fn stands_for_its_release(&self, view: &View, owner: &Record) -> bool {
        (!owner.key.kind.is_custom() || olm::is_v1_installer(&owner.key.kind))
            && !owner.is(&NAMESPACE)
            && view.is_open(owner)
            && self.deploy_tools(owner, view.graph.owners(owner)).is_empty()
    }

    fn read_helm_records(&mut self, view: &mut View) {
        let mut all: Vec<_> = helm::revisions(view.graph.inventory)
            .filter(|release| view.is_candidate(release.record))
            .collect();
        all.sort_by_key(|release| (release.id(), release.revision()));
        for revisions in all.chunk_by(|a, b| a.id() == b.id()) {
            let Some(&newest) = revisions.last() else { continue };
            let key = (Tool::Helm, newest.record.key.namespace.to_string(), newest.name.to_owned());
            let revisions = revisions.iter().map(|release| release.record);
            if view.graph.owners.is_helm_release_installed(newest) {
                let id = self.id(view, key, || ReleaseOwner::Present);
                self.claims.extend(revisions.map(|record| Claim::new(record, id, Evidence::Describes)));
            } else {
                let proof = || {
                    ReleaseOwner::Gone(format!("{} says that it is {}", newest.record.key, newest.status()))
                };
                let id = self.id(view, key, proof);
                if let Some(release) = &mut view.get_mut(id).release {
                    release.kept_history.extend(revisions);
                }
            }
        }
    }

    /// Where OLM lists an object, the lists of other tools say nothing more, as with their marks.
    fn read_inventories(&mut self, view: &mut View) {
        let inventory = view.graph.inventory;
        let mut listings = Vec::new();
        for reader in registry::readers() {
            let listers = inventory.of_kind(&GroupKind::new(reader.group, reader.kind)).iter();
            let listers = listers.filter(|record| view.is_candidate(record));
            listings.extend(listers.flat_map(|lister| listed_by(inventory, reader.tool, lister)));
        }
        // An InstallPlan outlives its operator, and then lists what a later install has made.
        let is_current = |key: &ReleaseKey| {
            (key.0 != Tool::Olm || self.ids.contains_key(key)) && !self.ignored.contains(key)
        };
        listings.retain(|listing| view.is_open(listing.record) && is_current(&listing.release));
        listings.sort_by_key(|listing| (listing.record.position, listing.release.0 != Tool::Olm));
        for rivals in listings.chunk_by(|a, b| a.record.position == b.record.position) {
            let tool = rivals.first().map(|first| first.release.0);
            for Listing { release, record, lister } in
                rivals.iter().filter(|listing| Some(listing.release.0) == tool)
            {
                let id = self.id(view, release.clone(), || ReleaseOwner::Present);
                self.claims.push(Claim::new(record, id, Evidence::ListedBy(lister.position)));
            }
        }
    }
}

/// OLM marks the roles that it copies to a namespace as that of a CSV there, even if it makes no copy of the CSV. On any
/// other object, such a mark is from a second install.
fn is_a_namesake_csv(owner: &Owner, record: &Record) -> bool {
    let is_a_copied_role = record.key.namespace == owner.namespace && record.is_any(&[&ROLE, &ROLE_BINDING]);
    let is_elsewhere = |csv: &Record| !owner.namespace.is_empty() && csv.key.namespace != owner.namespace;
    owner.tool == Some(Tool::Olm) && owner.record().is_some_and(is_elsewhere) && !is_a_copied_role
}

/// One entry of a deploy tool's inventory.
struct Listing<'a> {
    release: ReleaseKey,
    record: &'a Record,
    lister: &'a Record,
}

fn listed_by<'a>(inventory: &'a Inventory, tool: Tool, lister: &'a Record) -> Vec<Listing<'a>> {
    match &lister.facts {
        Facts::Installer(installer) if !installer.is_copy => {
            let crds =
                installer.owned_crds.iter().filter_map(|name| inventory.get(&ObjectKey::new(&CRD, "", name)));
            crds.filter_map(|record| Some(Listing { release: olm_key(lister)?, record, lister })).collect()
        }
        Facts::Applied(applied) => (applied.entries.iter())
            .filter_map(|entry| {
                let name = entry.csv.as_deref().map_or(&*lister.key.name, olm::package);
                let release = (tool, lister.key.namespace.to_string(), name.to_string());
                Some(Listing {
                    release,
                    record: inventory.get_listed(&entry.key, &lister.key.namespace)?,
                    lister,
                })
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn is_flux_helm_release(owner: &Owner) -> bool {
    owner.convention.as_deref() == Some(flux::HELM_RELEASE_CONVENTION)
}

/// For a ClusterServiceVersion, a copy of one, a Subscription or an unfinished InstallPlan.
fn olm_key(record: &Record) -> Option<ReleaseKey> {
    let (namespace, package) = olm::operator_of(record)?;
    Some((Tool::Olm, namespace.to_owned(), package.to_owned()))
}

/// `None` for an owner that is no deploy tool's release.
fn key_of(owner: &Owner) -> Option<ReleaseKey> {
    let tool = owner.tool?;
    Some(match owner.record() {
        Some(record) if let Some(key) = olm_key(record) => key,
        Some(record) if tool != Tool::Helm => {
            (tool, record.key.namespace.to_string(), record.key.name.to_string())
        }
        // The label of a package is `PACKAGE.NAMESPACE`.
        _ if owner.convention.as_deref() == Some(olm::PACKAGE_CONVENTION) => {
            (tool, owner.name.rsplit('.').next().unwrap_or_default().to_owned(), owner.operator.clone())
        }
        _ => (tool, owner.namespace.clone(), owner.operator.clone()),
    })
}

fn state_of(owner: &Owner) -> ReleaseOwner {
    match &owner.lookup {
        Lookup::Present(_) => ReleaseOwner::Present,
        Lookup::Absent(_) if owner.remote => ReleaseOwner::Elsewhere,
        Lookup::Absent(proof) => ReleaseOwner::Gone(proof.to_string()),
        Lookup::Unknown(_) => ReleaseOwner::Unknown,
    }
}
