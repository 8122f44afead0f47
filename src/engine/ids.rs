use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::model::Name;

/// A small dense number that indexes a [`Table`].
pub trait Id: Copy + Eq {
    /// The id at this index.
    fn at(index: usize) -> Self;
    /// Its index.
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl Id for $name {
            #[inline]
            fn at(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A live app. Once the app has ended, a later one gets the same id.
    AppId;
    /// A container that holds room. Once it has gone, a later one gets the same id.
    ContainerId;
    /// A host name, whether or not the node is present.
    NodeId;
    /// A node label. The default value is the default partition.
    PartitionId;
    /// A queue. The default value is the root.
    QueueId;
    /// A rack.
    RackId;
    /// A request within one app. They count from 0 in the order in which its master declared them.
    RequestId;
    /// A user.
    UserId;
}

impl QueueId {
    /// The root of the queue tree.
    pub const ROOT: Self = Self(0);
}

impl PartitionId {
    /// The nodes without a label.
    pub const DEFAULT: Self = Self(0);
}

/// A vector indexed by one kind of id.
#[derive(Clone, Debug)]
pub struct Table<I, T>(Vec<T>, PhantomData<I>);

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Id, T> Table<I, T> {
    /// Adds an entry under the next id.
    pub fn push(&mut self, entry: T) -> I {
        self.0.push(entry);
        I::at(self.0.len() - 1)
    }

    /// The entry for an id, first adding default ones up to it.
    #[inline]
    pub fn entry(&mut self, id: I) -> &mut T
    where
        T: Default,
    {
        if id.index() >= self.0.len() {
            self.reach(id);
        }
        &mut self.0[id.index()]
    }

    #[cold]
    fn reach(&mut self, id: I)
    where
        T: Default,
    {
        self.0.resize_with(id.index() + 1, T::default);
    }

    /// The entry for an id, if the table reaches that far.
    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    /// Every id, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + use<I, T> {
        (0..self.0.len()).map(I::at)
    }

    /// Makes room for exactly this many more entries.
    pub fn reserve(&mut self, entries: usize) {
        self.0.reserve_exact(entries);
    }

    /// Removes every entry and keeps the memory.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;
    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

impl<I, T> Deref for Table<I, T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for Table<I, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

/// Gives each distinct name the next id.
#[derive(Debug, Default)]
pub(super) struct Names<I> {
    ids: HashTable<I>,
    names: Table<I, Name>,
}

fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl<I: Id> Names<I> {
    pub fn intern(&mut self, name: &str) -> I {
        let Self { ids, names } = self;
        let entry = ids.entry(hash(name), |&id| names[id] == name, |&id| hash(&names[id]));
        *entry.or_insert_with(|| names.push(name.into())).get()
    }

    pub fn find(&self, name: &str) -> Option<I> {
        self.ids.find(hash(name), |&id| self.names[id] == name).copied()
    }

    pub fn name(&self, id: I) -> &str {
        &self.names[id]
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}
