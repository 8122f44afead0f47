//! Doubly linked lists of ids whose links sit in one shared table, so that joining or leaving a
//! list is O(1) and allocates nothing. An id is in at most one list of a [`Links`] table.

use std::iter::successors;

use super::ids::{Id, Table};
use crate::model::prefetch;

const NONE: u32 = u32::MAX;

fn id<I: Id>(link: u32) -> Option<I> {
    (link != NONE).then(|| I::at(link as usize))
}

/// The two ends of one list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IdList {
    first: u32,
    last: u32,
}

impl Default for IdList {
    fn default() -> Self {
        Self { first: NONE, last: NONE }
    }
}

impl IdList {
    pub fn is_empty(self) -> bool {
        self.first == NONE
    }

    pub fn first<I: Id>(self) -> Option<I> {
        id(self.first)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    previous: u32,
    next: u32,
}

/// The links of a family of lists.
#[derive(Debug, Default)]
pub(crate) struct Links<I>(Table<I, Link>);

impl<I: Id> Links<I> {
    /// Makes room for ids up to this one.
    pub fn reserve(&mut self, member: I) {
        self.0.entry(member);
    }

    #[inline]
    pub fn push(&mut self, list: &mut IdList, member: I) {
        // It only writes the last member's link, so a miss in the cache holds nothing up.
        let link = member.index() as u32;
        let previous = std::mem::replace(&mut list.last, link);
        *id(previous).map_or(&mut list.first, |previous: I| &mut self.0[previous].next) = link;
        *self.0.entry(member) = Link { previous, next: NONE };
    }

    #[inline]
    pub fn remove(&mut self, list: &mut IdList, member: I) {
        let Link { previous, next } = self.0[member];
        *id(previous).map_or(&mut list.first, |previous: I| &mut self.0[previous].next) = next;
        *id(next).map_or(&mut list.last, |next: I| &mut self.0[next].previous) = previous;
    }

    #[inline]
    pub fn prefetch(&self, member: I) {
        self.0.get(member).inspect(|link| prefetch(*link));
    }

    #[inline]
    pub fn prefetch_neighbours(&self, member: I) {
        let Link { previous, next } = self.0[member];
        [previous, next].into_iter().filter_map(id).for_each(|neighbour| self.prefetch(neighbour));
    }

    pub fn next(&self, member: I) -> Option<I> {
        id(self.0[member].next)
    }

    pub fn previous(&self, member: I) -> Option<I> {
        id(self.0[member].previous)
    }

    pub fn iter(&self, list: IdList) -> impl Iterator<Item = I> + '_ {
        successors(id(list.first), |&member| self.next(member))
    }

    pub fn iter_back(&self, list: IdList) -> impl Iterator<Item = I> + '_ {
        successors(id(list.last), |&member| self.previous(member))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::AppId;

    proptest! {
        #![proptest_config(crate::seeded(64))]
        #[test]
        fn agrees_with_a_plain_vector(members in prop::collection::vec(0..12usize, 0..80)) {
            let (mut links, mut list, mut plain) = (Links::default(), IdList::default(), Vec::new());
            for member in members.into_iter().map(AppId::at) {
                if plain.contains(&member) {
                    plain.retain(|&other| other != member);
                    links.remove(&mut list, member);
                } else {
                    links.push(&mut list, member);
                    plain.push(member);
                }
                prop_assert!(links.iter(list).eq(plain.iter().copied()));
                prop_assert!(links.iter_back(list).eq(plain.iter().rev().copied()));
            }
        }
    }
}
