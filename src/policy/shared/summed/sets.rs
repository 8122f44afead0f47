use std::hash::Hash;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::forest::{Forest, Members, Root, Summary};
use crate::model::prefetch;

/// A set of small numbers, each with a key and a [`Summary`]. No two members may have the same key.
/// Adding or removing one takes O(log n).
#[derive(Debug)]
pub struct SummedSet<K, S> {
    forest: Forest<K, S>,
    root: Option<Root>,
    keys: Vec<Option<K>>,
}

impl<K, S> Default for SummedSet<K, S> {
    fn default() -> Self {
        Self { forest: Forest::default(), root: None, keys: Vec::new() }
    }
}

impl<K: Ord + Clone, S: Summary> SummedSet<K, S> {
    /// Lets members up to this one in, and sets aside the memory that they are likely to need.
    pub fn make_room(&mut self, member: usize) {
        self.keys.resize(self.keys.len().max(member + 1), None);
        self.forest.reserve(self.keys.len());
    }

    /// A member's key, if it is in the set.
    pub fn key(&self, member: usize) -> Option<K> {
        self.keys[member].clone()
    }

    /// A hint that a member will soon be added or taken out.
    #[inline]
    pub fn prefetch(&self, member: usize) {
        prefetch(&self.keys[member]);
    }

    /// What to search.
    pub fn members(&self) -> Members<'_, K, S> {
        self.forest.members(self.root)
    }

    /// Adds a member, or moves it.
    pub fn insert(&mut self, member: usize, key: K, summary: S) {
        self.remove(member);
        self.root = Some(self.forest.insert(self.root, member, key.clone(), summary));
        self.keys[member] = Some(key);
    }

    /// Takes a member out, if it is in.
    pub fn remove(&mut self, member: usize) {
        if let Some((key, root)) = self.keys[member].take().zip(self.root) {
            self.root = self.forest.change(root, &key, None);
        }
    }
}

/// Any number of sets like [`SummedSet`], each under a name. A member may be in several, with one key.
#[derive(Debug)]
pub struct SummedSets<N, K, S> {
    forest: Forest<K, S>,
    roots: FxHashMap<N, Root>,
    filed: Vec<Option<Filed<N, K>>>,
}

type Filed<N, K> = (K, SmallVec<[N; 2]>);

impl<N, K, S> Default for SummedSets<N, K, S> {
    fn default() -> Self {
        Self { forest: Forest::default(), roots: FxHashMap::default(), filed: Vec::new() }
    }
}

impl<N: Copy + Eq + Hash, K: Ord + Clone, S: Summary> SummedSets<N, K, S> {
    /// Whether every set is empty.
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// What to search in one set.
    pub fn members(&self, name: N) -> Members<'_, K, S> {
        self.forest.members(self.roots.get(&name).copied())
    }

    /// Puts a member in these sets, each named once, and in no others.
    pub fn insert(&mut self, member: usize, names: &[N], key: K, summary: &S) {
        self.filed.resize_with(self.filed.len().max(member + 1), || None);
        if self.filed[member].as_ref().is_some_and(|filed| filed.0 == key && filed.1[..] == *names) {
            return self.set_summary(member, summary);
        }
        self.remove(member);
        for &name in names {
            let root =
                self.forest.insert(self.roots.get(&name).copied(), member, key.clone(), summary.clone());
            self.roots.insert(name, root);
        }
        self.filed[member] = Some((key, SmallVec::from_slice(names)));
    }

    /// Whether a member has been inserted.
    pub fn has(&self, member: usize) -> bool {
        self.filed.get(member).is_some_and(Option::is_some)
    }

    /// Gives a member another summary, if it has been inserted.
    pub fn set_summary(&mut self, member: usize, summary: &S) {
        let Some(Some((key, names))) = self.filed.get(member) else { return };
        names.iter().for_each(|name| _ = self.forest.change(self.roots[name], key, Some(summary)));
    }

    /// Takes a member out of all sets, and gives whether it had been inserted.
    pub fn remove(&mut self, member: usize) -> bool {
        let Some((key, names)) = self.filed.get_mut(member).and_then(Option::take) else { return false };
        for name in names {
            match self.forest.change(self.roots[&name], &key, None) {
                Some(root) => self.roots.insert(name, root),
                None => self.roots.remove(&name),
            };
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    impl Summary for u8 {
        fn absorb(&mut self, other: &u8) {
            *self = (*self).max(*other);
        }
    }

    const MEMBERS: usize = 500;

    proptest! {
        #![proptest_config(crate::seeded(12))]
        #[test]
        fn both_agree_with_a_plain_map(
            steps in prop::collection::vec((0..MEMBERS, prop::option::weighted(0.8, (0..3_u8, any::<u8>())), any::<u8>()), 0..1200)
        ) {
            let (mut one, mut several) = (SummedSet::<(u8, usize), u8>::default(), SummedSets::default());
            let mut plain = BTreeMap::new();
            one.make_room(MEMBERS);
            let emptying = (0..MEMBERS).map(|member| (member, None, member as u8));
            for (member, entry, least) in steps.into_iter().chain(emptying) {
                plain.retain(|&(_, other), _| other != member);
                match entry {
                    Some((rank, size)) => {
                        one.insert(member, (rank, member), size);
                        several.insert(member, &["some", "all"][member % 2..], (rank, member), &size);
                        plain.insert((rank, member), size);
                    }
                    None => {
                        one.remove(member);
                        several.remove(member);
                    }
                }
                for members in [one.members(), several.members("all")] {
                    prop_assert_eq!(members.first().map(|first| first.1), plain.keys().next().copied());
                    prop_assert_eq!(members.summary(), plain.values().max().copied());
                    let mark = (least % 3, member);
                    let found = members.find(Some(&mark), |&size, behind| size >= least && !behind, |it| it % 3 > 0);
                    let expected = plain.range(mark..).find(|&(key, &size)| size >= least && key.1 % 3 > 0);
                    prop_assert_eq!(found.map(|found| found.1), expected.map(|(&key, _)| key));
                    prop_assert_eq!(members.last(|it| it % 3 > 0), plain.keys().map(|key| key.1).rfind(|it| it % 3 > 0));
                    let mut best = None;
                    members.least(&mut best, |size| !size, |_, member| member.is_none_or(|it| it % 7 == 0));
                    prop_assert_eq!(best, plain.iter().filter(|it| it.0.1 % 7 == 0).map(|it| !it.1).min());
                }
            }
            prop_assert!(several.is_empty());
        }
    }
}
