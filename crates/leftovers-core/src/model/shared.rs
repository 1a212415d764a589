//! Slices that records can share.

use std::sync::Arc;

/// An empty one takes no memory.
pub(crate) fn shared_slice<T>(items: Vec<T>) -> Arc<[T]> {
    if items.is_empty() { Arc::default() } else { items.into() }
}
