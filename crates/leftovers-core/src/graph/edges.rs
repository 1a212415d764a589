//! A list of edges for each record, all in one allocation.

use crate::model::Position;

pub(crate) struct Edges<T> {
    /// Where each record's edges begin, and at last where they all end.
    starts: Vec<usize>,
    targets: Vec<T>,
}

impl<T: Copy + Default> Edges<T> {
    /// Each record's edges keep their order.
    pub(crate) fn new(records: usize, edges: &[(Position, T)]) -> Self {
        let mut starts = vec![0; records + 1];
        for (from, _) in edges {
            starts[from.index()] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut targets = vec![T::default(); edges.len()];
        for (from, target) in edges.iter().rev() {
            starts[from.index()] -= 1;
            targets[starts[from.index()]] = *target;
        }
        Self { starts, targets }
    }

    pub(crate) fn of(&self, position: Position) -> &[T] {
        &self.targets[self.starts[position.index()]..self.starts[position.index() + 1]]
    }
}
