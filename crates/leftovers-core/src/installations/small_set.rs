//! A set in one small allocation. A cluster has thousands of installations, each with a few names and labels.

#[derive(Clone, Debug)]
pub(crate) struct SmallSet<T>(Vec<T>);

impl<T> Default for SmallSet<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Ord> SmallSet<T> {
    pub(super) fn insert(&mut self, item: T) {
        if let Err(at) = self.0.binary_search(&item) {
            if self.0.is_empty() {
                self.0.reserve_exact(1);
            }
            self.0.insert(at, item);
        }
    }

    pub(super) fn contains(&self, item: &T) -> bool {
        self.0.binary_search(item).is_ok()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In order.
    pub(super) fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    /// Those that are not less than `first`, and less than `end`.
    pub(super) fn between(&self, first: &T, end: &T) -> &[T] {
        let rest = &self.0[self.0.partition_point(|item| item < first)..];
        &rest[..rest.partition_point(|item| item < end)]
    }
}
