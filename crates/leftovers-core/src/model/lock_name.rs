//! Naming a lock on a command line, with no cluster to ask.

use super::key::ObjectKey;
use super::kinds::{CONFIG_MAP, ENDPOINT_SLICE, ENDPOINTS, LEASE, SERVICE, known_resources};

/// Reads `KIND/NAMESPACE/NAME`, or `KIND/NAME` of `namespace`. A name that ends in `*` is a prefix.
pub fn lock_named(text: &str, namespace: &str) -> Result<ObjectKey, String> {
    let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
        [kind, name] if !kind.is_empty() && !name.is_empty() => (kind, namespace, name),
        [kind, own, name] if ![kind, own, name].contains(&"") => (kind, own, name),
        _ => {
            return Err(format!(
                "`{text}` is neither KIND/NAME nor KIND/NAMESPACE/NAME, such as lease/apps/leader"
            ));
        }
    };
    let releasable = [&LEASE, &CONFIG_MAP, &ENDPOINTS, &ENDPOINT_SLICE, &SERVICE];
    let resource = known_resources()
        .into_iter()
        .find(|known| releasable.contains(&&known.kind) && known.answers_to(kind));
    let resource = resource.ok_or_else(|| {
        format!("{kind} is not a Lease, a ConfigMap, Endpoints, an EndpointSlice or a Service")
    })?;
    Ok(ObjectKey::new(&resource.kind, namespace, name))
}

impl ObjectKey {
    /// For a key of [`lock_named`] that stands for every name with some beginning.
    pub fn prefix(&self) -> Option<&str> {
        self.name.strip_suffix('*')
    }

    /// Whether it is `other`, or a prefix of its name.
    pub fn stands_for(&self, other: &Self) -> bool {
        (&self.kind, &self.namespace) == (&other.kind, &other.namespace)
            && self.prefix().map_or(self.name == other.name, |prefix| other.name.starts_with(prefix))
    }

    /// The reverse of [`lock_named`].
    pub fn lock_path(&self) -> String {
        format!("{}/{}/{}", self.kind.kind.to_lowercase(), self.namespace, self.name)
    }
}

/// Whether it is a DNS subdomain, as the name of any lock or namespace must be.
pub(crate) fn is_object_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= 253
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || c == '-' || c == '.')
}
