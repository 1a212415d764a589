//! The one list of what the rules read. The snapshot and the reading of records both ask it.

use serde_json::Value;

use super::convention::Convention;
use super::profile::{KeepMark, Profile, Reader};
use super::{argo, flux, helm, kapp, kubernetes, olm, others, own};
use crate::model::kinds::GroupKind;
use crate::model::record::facts::Facts;

/// An object's owners are listed in this order, and a convention can only yield to an earlier one.
const PROFILES: &[Profile] = &[
    own::PROFILE,
    kubernetes::PROFILE,
    olm::PROFILE,
    helm::PROFILE,
    argo::PROFILE,
    flux::PROFILE,
    others::OPERATOR_FRAMEWORKS,
    kapp::PROFILE,
    others::DEPLOY_TOOLS,
    others::UTILITIES,
];

fn all<T>(list: impl Fn(&'static Profile) -> &'static [T]) -> impl Iterator<Item = &'static T>
where
    T: 'static,
{
    PROFILES.iter().flat_map(list)
}

/// Every ownership convention that is built in.
pub(crate) fn conventions() -> Vec<Convention> {
    PROFILES.iter().flat_map(|profile| (profile.conventions)()).collect()
}

pub(crate) fn keep_marks() -> impl Iterator<Item = &'static KeepMark> {
    all(|profile| profile.keep_marks)
}

/// Whether the value of an annotation can bear on a verdict.
pub(crate) fn is_value_read(annotation: &str, conventions: &[Convention]) -> bool {
    let keys = all(|profile| profile.annotations);
    keys.chain(keep_marks().map(|(key, _)| key)).any(|known| *known == annotation)
        || conventions.iter().any(|convention| convention.reads_annotation(annotation))
}

pub(super) fn marks_synced_copy(key: &str) -> bool {
    all(|profile| profile.synced_prefixes).any(|prefix| key.starts_with(prefix))
}

/// Whether an annotation holds an earlier copy of its own object, Secret values included.
pub(crate) fn is_copy_of_object(annotation: &str) -> bool {
    annotation.contains("last-applied") || all(|profile| profile.object_copies).any(|key| *key == annotation)
}

/// Whether an annotation only restates which object it is on.
pub(crate) fn is_own_identity(annotation: &str) -> bool {
    all(|profile| profile.identities).any(|key| *key == annotation)
}

/// Whether a label or an annotation says which installation its object is a part of.
pub(crate) fn names_installation(key: &str) -> bool {
    kubernetes::names_installation(key) || [helm::RELEASE_NAME, helm::RELEASE_NAMESPACE].contains(&key)
}

/// Whether a top-level field of `object` names other objects only to keep track of them, which is no use of them.
pub(crate) fn is_inventory(kind: &GroupKind, object: &Value, field: &str) -> bool {
    (field == "data" && (helm::holds_release(object) || others::holds_inventory(object)))
        || olm::only_restates(kind, object)
        || all(|profile| profile.inventories).any(|entry| *entry == (&kind.group, &kind.kind, field))
}

/// The kinds whose bodies say what a tool has installed.
pub(crate) fn readers() -> impl Iterator<Item = &'static Reader> {
    all(|profile| profile.readers)
}

pub(crate) fn reader_of(kind: &GroupKind) -> Option<&'static Reader> {
    readers().find(|reader| reader.kind == kind.kind && reader.group == kind.group)
}

/// The facts of one of a tool's own objects.
pub(crate) fn facts(kind: &GroupKind, object: &Value) -> Option<Facts> {
    reader_of(kind).map(|reader| (reader.read)(object))
}
