use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::engine::{Id, PartitionId};

/// A value for each id in each partition. Under a label, a value takes memory only once it is written to,
/// and reads as blank until then.
#[derive(Debug)]
pub struct Grid<I, T> {
    /// Those of the default partition.
    unlabelled: Vec<T>,
    /// For each id, in order of partition. It ends with the last id that has any.
    labelled: Vec<Vec<(PartitionId, T)>>,
    blank: T,
    make_blank: fn() -> T,
    ids: PhantomData<I>,
}

impl<I, T: Default> Default for Grid<I, T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<I, T> Grid<I, T> {
    pub fn new(make_blank: fn() -> T) -> Self {
        Self {
            unlabelled: Vec::new(),
            labelled: Vec::new(),
            blank: make_blank(),
            make_blank,
            ids: PhantomData,
        }
    }
}

impl<I: Id, T> Grid<I, T> {
    /// Makes room for this many ids.
    pub fn grow(&mut self, ids: usize) {
        self.unlabelled.resize_with(ids, self.make_blank);
    }

    /// A value, unless it is a blank that takes no memory.
    #[inline]
    pub fn get(&self, id: I, partition: PartitionId) -> Option<&T> {
        if partition == PartitionId::DEFAULT {
            return Some(&self.unlabelled[id.index()]);
        }
        self.labelled(id, partition)
    }

    /// Most clusters have no labels, so this and its twin stay out of their code.
    #[cold]
    #[inline(never)]
    fn labelled(&self, id: I, partition: PartitionId) -> Option<&T> {
        let row = self.labelled.get(id.index())?;
        find(row, partition).ok().map(|at| &row[at].1)
    }

    /// The values of an id that take memory.
    #[inline]
    pub fn row(&self, id: I) -> impl Iterator<Item = (PartitionId, &T)> {
        let labelled = self.labelled.get(id.index()).map_or(&[][..], |row| row);
        let first = (PartitionId::DEFAULT, &self.unlabelled[id.index()]);
        std::iter::once(first).chain(labelled.iter().map(|(partition, value)| (*partition, value)))
    }

    #[inline]
    pub fn change_row(&mut self, id: I, mut change: impl FnMut(PartitionId, &mut T)) {
        change(PartitionId::DEFAULT, &mut self.unlabelled[id.index()]);
        if let Some(row) = self.labelled.get_mut(id.index()) {
            row.iter_mut().for_each(|(partition, value)| change(*partition, value));
        }
    }

    #[cold]
    #[inline(never)]
    fn labelled_mut(&mut self, id: I, partition: PartitionId) -> &mut T {
        self.labelled.resize_with(self.labelled.len().max(id.index() + 1), Vec::new);
        let row = &mut self.labelled[id.index()];
        let at = find(row, partition).unwrap_or_else(|at| {
            row.insert(at, (partition, (self.make_blank)()));
            at
        });
        &mut row[at].1
    }
}

fn find<T>(row: &[(PartitionId, T)], partition: PartitionId) -> Result<usize, usize> {
    // Most rows that are long have every label.
    if row.get(partition.index() - 1).is_some_and(|entry| entry.0 == partition) {
        return Ok(partition.index() - 1);
    }
    row.binary_search_by_key(&partition.index(), |(own, _)| own.index())
}

impl<I: Id, T> Index<(I, PartitionId)> for Grid<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, (id, partition): (I, PartitionId)) -> &T {
        self.get(id, partition).unwrap_or(&self.blank)
    }
}

impl<I: Id, T> IndexMut<(I, PartitionId)> for Grid<I, T> {
    #[inline]
    fn index_mut(&mut self, (id, partition): (I, PartitionId)) -> &mut T {
        if partition == PartitionId::DEFAULT {
            &mut self.unlabelled[id.index()]
        } else {
            self.labelled_mut(id, partition)
        }
    }
}

/// Counts one more or one less, and gives whether the count left or reached 0.
#[inline]
pub fn tally(count: &mut u32, more: bool) -> bool {
    *count = if more { *count + 1 } else { *count - 1 };
    *count == u32::from(more)
}
