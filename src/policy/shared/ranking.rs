use super::ordered_set::{Cursor, OrderedSet};
use crate::model::{Counter, Work};

/// A sort key that says whose it is. No two members' keys are equal.
pub trait Ranked: Ord + Clone {
    /// The index of the member's id.
    fn member(&self) -> usize;
}

/// The members of a queue in the order in which to serve them. The rule is the key; what differs is
/// whether the order is kept up to date, or found by sorting each time that it is read.
#[derive(Debug)]
pub struct Ranking<K> {
    keys: OrderedSet<K>,
    sorts: bool,
}

impl<K: Ranked> Ranking<K> {
    pub fn new(sorts: bool) -> Self {
        Self { keys: OrderedSet::default(), sorts }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The key at a cursor. In a ranking that sorts, only its member means anything.
    #[inline]
    pub fn get(&self, cursor: Cursor) -> Option<&K> {
        self.keys.get(cursor)
    }

    /// The place after one that holds a key.
    #[inline]
    pub fn after(&self, cursor: Cursor) -> Cursor {
        self.keys.after(cursor)
    }

    /// Adds, moves or removes a member. `held` is the member's own copy of its key in this ranking.
    #[inline(always)]
    pub fn place(&mut self, held: &mut Option<K>, key: Option<K>, work: &Work) {
        match (&mut *held, key) {
            (Some(held), Some(key)) if !self.sorts => {
                if *held != key {
                    self.keys.replace(held, key.clone(), work);
                    *held = key;
                }
            }
            (_, key) => self.add_or_remove(held, key, work),
        }
    }

    #[inline(never)]
    fn add_or_remove(&mut self, held: &mut Option<K>, key: Option<K>, work: &Work) {
        if self.sorts {
            let list = self.keys.unsorted();
            match (&held, &key) {
                (None, Some(key)) => list.push(key.clone()),
                (Some(held), None) => list.retain(|other| other.member() != held.member()),
                _ => {}
            }
        } else {
            match (&held, &key) {
                (Some(held), None) => self.keys.remove(held, work),
                (None, Some(key)) => self.keys.insert(key.clone(), work),
                _ => {}
            }
        }
        *held = key;
    }

    /// Sorts the members in place, as YARN does, working out both members' keys for each comparison.
    pub fn sort_in_place(&mut self, work: &Work, key_of: impl Fn(usize) -> K) {
        // Java sorts with TimSort, which makes about one comparison a member in a list that is nearly in order.
        timsort::sort_by(self.keys.unsorted(), |a, b| {
            work.count(Counter::COMPARISONS);
            key_of(a.member()).cmp(&key_of(b.member()))
        });
    }
}

/// A walk through one ranking, or through two as if they were one. Any change to them voids it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Merge([Cursor; 2]);

impl Merge {
    /// The next member. A ranking that sorts must be the only one with members.
    #[inline(always)]
    pub fn next<K: Ranked>(&mut self, first: &Ranking<K>, second: Option<&Ranking<K>>) -> Option<usize> {
        let ahead = first.keys.get(self.0[0]);
        if let Some(second) = second
            && let Some(key) = second.keys.get(self.0[1]).filter(|&key| ahead.is_none_or(|ahead| key < ahead))
        {
            self.0[1] = second.keys.after(self.0[1]);
            return Some(key.member());
        }
        let member = ahead?.member();
        self.0[0] = first.keys.after(self.0[0]);
        Some(member)
    }
}
