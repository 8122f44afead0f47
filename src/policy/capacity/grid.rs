use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::engine::{Id, PartitionId};

/// A value for each id in each partition, in one vector.
#[derive(Debug)]
pub struct Grid<I, T> {
    cells: Vec<T>,
    partitions: usize,
    ids: PhantomData<I>,
}

impl<I, T> Default for Grid<I, T> {
    fn default() -> Self {
        Self { cells: Vec::new(), partitions: 0, ids: PhantomData }
    }
}

impl<I: Id, T> Grid<I, T> {
    /// Adds new values, until there are this many ids and partitions.
    pub fn grow(&mut self, (ids, partitions): (usize, usize), make: impl Fn() -> T) {
        if partitions > self.partitions {
            let mut old = std::mem::take(&mut self.cells).into_iter();
            while old.len() > 0 {
                self.cells.extend(old.by_ref().take(self.partitions));
                self.cells.resize_with(self.cells.len() + partitions - self.partitions, &make);
            }
        }
        self.cells.resize_with(ids * partitions, &make);
        self.partitions = partitions;
    }

    pub fn row(&self, id: I) -> &[T] {
        &self.cells[id.index() * self.partitions..][..self.partitions]
    }

    pub fn row_mut(&mut self, id: I) -> &mut [T] {
        &mut self.cells[id.index() * self.partitions..][..self.partitions]
    }
}

impl<I: Id, T> Index<(I, PartitionId)> for Grid<I, T> {
    type Output = T;
    fn index(&self, (id, partition): (I, PartitionId)) -> &T {
        debug_assert!(partition.index() < self.partitions);
        &self.cells[id.index() * self.partitions + partition.index()]
    }
}

impl<I: Id, T> IndexMut<(I, PartitionId)> for Grid<I, T> {
    fn index_mut(&mut self, (id, partition): (I, PartitionId)) -> &mut T {
        &mut self.cells[id.index() * self.partitions + partition.index()]
    }
}

/// Counts one more or one less, and gives whether the count left or reached 0.
#[inline]
pub fn tally(count: &mut u32, more: bool) -> bool {
    *count = if more { *count + 1 } else { *count - 1 };
    *count == u32::from(more)
}
