use smallvec::SmallVec;

use crate::model::{Counter, Work};

const CHUNK_KEYS: usize = 32;
/// In a set this small, a changed key slides to its new place faster than it could be searched for.
const SLIDING_KEYS: usize = 16;

/// Distinct keys in rising order, in a vector of short sorted vectors.
///
/// Adding or removing a key takes O(log n) comparisons and moves at most one chunk. Most sets are
/// a single chunk. Unlike a `BTreeSet` it allocates only when it outgrows its largest size so far,
/// a [`Cursor`] walks it without borrowing it, and it counts its comparisons as [`Work`].
#[derive(Debug)]
pub struct OrderedSet<K> {
    /// Only a sole chunk can be empty.
    chunks: SmallVec<[Vec<K>; 1]>,
    spare: Vec<Vec<K>>,
}

/// A place in an [`OrderedSet`]; the default is its start. Any change to the set voids it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    chunk: usize,
    index: usize,
}

impl<K> Default for OrderedSet<K> {
    fn default() -> Self {
        Self { chunks: SmallVec::from_buf([Vec::new()]), spare: Vec::new() }
    }
}

impl<K: Ord> OrderedSet<K> {
    /// Whether it has no key.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.chunks[0].is_empty()
    }

    /// The key at a cursor.
    #[inline]
    pub fn get(&self, cursor: Cursor) -> Option<&K> {
        self.chunks.get(cursor.chunk)?.get(cursor.index)
    }

    /// The place after one that holds a key.
    #[inline]
    pub fn after(&self, cursor: Cursor) -> Cursor {
        if cursor.index + 1 < self.chunks[cursor.chunk].len() {
            Cursor { index: cursor.index + 1, ..cursor }
        } else {
            Cursor { chunk: cursor.chunk + 1, index: 0 }
        }
    }

    /// The keys, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = &K> {
        self.chunks.iter().flatten()
    }

    /// The first chunk, for a caller that keeps all its keys there and sorts them itself.
    pub(super) fn unsorted(&mut self) -> &mut Vec<K> {
        &mut self.chunks[0]
    }

    /// Where a key is, or belongs.
    #[inline]
    fn find(&self, key: &K, work: &Work) -> Cursor {
        let mut comparisons = 0;
        let mut is_before = |other: &K| {
            comparisons += 1;
            other < key
        };
        let chunk = self.chunks[..self.chunks.len() - 1]
            .partition_point(|chunk| chunk.last().is_some_and(&mut is_before));
        let index = self.chunks[chunk].partition_point(is_before);
        work.add(Counter::COMPARISONS, comparisons);
        Cursor { chunk, index }
    }

    /// The least key that is not below this one.
    pub fn first_from(&self, key: &K, work: &Work) -> Option<&K> {
        self.get(self.find(key, work))
    }

    /// Adds a key that is not in the set.
    #[inline]
    pub fn insert(&mut self, key: K, work: &Work) {
        // A newcomer often belongs last.
        let last = self.chunks.len() - 1;
        work.count(Counter::COMPARISONS);
        let is_last = self.chunks[last].last().is_none_or(|other| *other < key);
        let Cursor { chunk, index } = if is_last {
            Cursor { chunk: last, index: self.chunks[last].len() }
        } else {
            self.find(&key, work)
        };
        self.chunks[chunk].insert(index, key);
        if self.chunks[chunk].len() == CHUNK_KEYS {
            let mut upper = self.spare.pop().unwrap_or_else(|| Vec::with_capacity(CHUNK_KEYS));
            upper.extend(self.chunks[chunk].drain(CHUNK_KEYS / 2..));
            self.chunks.insert(chunk + 1, upper);
        }
    }

    /// Puts a new key in place of one that is in the set.
    #[inline(always)]
    pub fn replace(&mut self, old: &K, new: K, work: &Work)
    where
        K: Clone,
    {
        let keys = match &mut self.chunks[..] {
            [keys] if keys.len() <= SLIDING_KEYS => &mut keys[..],
            _ => return self.search_and_replace(old, new, work),
        };
        let from = keys.iter().take_while(|&key| key < old).count();
        let mut at = from;
        if *old < new {
            while let Some(next) = keys.get(at + 1).filter(|&next| *next < new) {
                (keys[at], at) = (next.clone(), at + 1);
            }
        } else {
            while let Some(previous) = keys.get(at.wrapping_sub(1)).filter(|&previous| new < *previous) {
                (keys[at], at) = (previous.clone(), at - 1);
            }
        }
        keys[at] = new;
        work.add(Counter::COMPARISONS, at.abs_diff(from) as u64 + 1);
    }

    #[inline(never)]
    fn search_and_replace(&mut self, old: &K, new: K, work: &Work) {
        self.remove(old, work);
        self.insert(new, work);
    }

    /// Removes a key.
    ///
    /// # Panics
    /// If the key is not in the set.
    #[inline]
    pub fn remove(&mut self, key: &K, work: &Work) {
        // It is usually the member that was just served.
        let is_first = self.chunks[0].first() == Some(key);
        let Cursor { chunk, index } = if is_first { Cursor::default() } else { self.find(key, work) };
        let removed = self.chunks[chunk].remove(index);
        assert!(removed == *key, "the key is not in the set");
        if self.chunks[chunk].is_empty() && self.chunks.len() > 1 {
            self.spare.push(self.chunks.remove(chunk));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(16))]
        #[test]
        fn agrees_with_a_plain_set(toggled in prop::collection::vec(0..400u32, 0..1500)) {
            let (mut set, mut plain, work) = (OrderedSet::default(), BTreeSet::new(), Work::default());
            for key in toggled {
                let replaces = key % 3 == 0 && !plain.contains(&key);
                if let Some(old) = plain.iter().nth(key as usize % 20).copied().filter(|_| replaces) {
                    plain.remove(&old);
                    plain.insert(key);
                    set.replace(&old, key, &work);
                } else if plain.insert(key) {
                    set.insert(key, &work);
                } else {
                    plain.remove(&key);
                    set.remove(&key, &work);
                }
            }
            for key in plain.clone() {
                prop_assert_eq!(set.first_from(&(key * 3), &work), plain.range(key * 3..).next());
                let cursors = std::iter::successors(Some(Cursor::default()), |&at| set.get(at).map(|_| set.after(at)));
                prop_assert!(cursors.filter_map(|at| set.get(at)).eq(&plain) && set.iter().eq(&plain));
                plain.remove(&key);
                set.remove(&key, &work);
            }
            prop_assert!(set.is_empty());
        }
    }
}
