//! The classes and drivers that other objects name.

use std::sync::LazyLock;

use super::group_kind::GroupKind;

macro_rules! kinds {
    ($($name:ident: $kind:literal;)*) => {
        $(pub(crate) static $name: LazyLock<GroupKind> = LazyLock::new(|| GroupKind::parse($kind));)*
    };
}

kinds! {
    CSI_DRIVER: "CSIDriver.storage.k8s.io";
    DEVICE_CLASS: "DeviceClass.resource.k8s.io";
    GATEWAY_CLASS: "GatewayClass.gateway.networking.k8s.io";
    INGRESS_CLASS: "IngressClass.networking.k8s.io";
    PRIORITY_CLASS: "PriorityClass.scheduling.k8s.io";
    RUNTIME_CLASS: "RuntimeClass.node.k8s.io";
    STORAGE_CLASS: "StorageClass.storage.k8s.io";
    VOLUME_ATTRIBUTES_CLASS: "VolumeAttributesClass.storage.k8s.io";
    VOLUME_SNAPSHOT_CLASS: "VolumeSnapshotClass.snapshot.storage.k8s.io";
}

/// The kind of class that a field or an annotation of this name refers to.
pub(crate) fn class_named_by(field: &str) -> Option<&'static GroupKind> {
    Some(match field {
        "deviceClassName" => &DEVICE_CLASS,
        "gatewayClassName" => &GATEWAY_CLASS,
        "ingressClassName" | "kubernetes.io/ingress.class" => &INGRESS_CLASS,
        "priorityClassName" => &PRIORITY_CLASS,
        "runtimeClassName" => &RUNTIME_CLASS,
        "storageClassName" | "volume.beta.kubernetes.io/storage-class" => &STORAGE_CLASS,
        "volumeAttributesClassName" => &VOLUME_ATTRIBUTES_CLASS,
        "volumeSnapshotClassName" => &VOLUME_SNAPSHOT_CLASS,
        _ => return None,
    })
}

impl GroupKind {
    pub(crate) fn is_class_or_driver(&self) -> bool {
        self.group.ends_with(".k8s.io") && (self.kind.ends_with("Class") || self.kind == "CSIDriver")
    }
}
