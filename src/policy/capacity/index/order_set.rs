use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use crate::engine::NodeId;

const BITS: usize = u64::BITS as usize;

/// Nodes by their [`order`](crate::engine::Node::order), as bits. Adding and removing one take O(1), and finding
/// the next takes a step for each 4,096 orders that it passes.
#[derive(Debug, Default)]
pub struct OrderSet {
    nodes: Vec<NodeId>,
    words: Vec<u64>,
    /// A bit for each word that is not 0.
    summary: Vec<u64>,
    count: usize,
}

/// The first bit that is set, from an index on and within its word.
#[inline(always)]
fn first_in_word(words: &[u64], from: usize) -> Option<usize> {
    let rest = words.get(from / BITS)? >> (from % BITS);
    (rest != 0).then(|| from + rest.trailing_zeros() as usize)
}

impl OrderSet {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn insert(&mut self, order: u32, node: NodeId) {
        let (index, word) = (order as usize, order as usize / BITS);
        if self.nodes.len() <= index {
            self.nodes.resize((word + 1) * BITS, node);
            self.words.resize(word + 1, 0);
            self.summary.resize(word / BITS + 1, 0);
        }
        self.count += usize::from(self.words[word] >> (index % BITS) & 1 == 0);
        self.nodes[index] = node;
        self.words[word] |= 1 << (index % BITS);
        self.summary[word / BITS] |= 1 << (word % BITS);
    }

    /// Gives whether it was there.
    pub fn remove(&mut self, order: u32) -> bool {
        let (word, bit) = (order as usize / BITS, 1 << (order as usize % BITS));
        let Some(bits) = self.words.get_mut(word).filter(|bits| **bits & bit != 0) else { return false };
        *bits ^= bit;
        self.summary[word / BITS] ^= u64::from(*bits == 0) << (word % BITS);
        self.count -= 1;
        true
    }

    #[inline(always)]
    fn first_from(&self, from: usize) -> Option<usize> {
        first_in_word(&self.words, from).or_else(|| {
            let next = from / BITS + 1;
            let mut later = (next / BITS + 1..self.summary.len()).map(|index| index * BITS);
            let word = first_in_word(&self.summary, next)
                .or_else(|| later.find_map(|word| first_in_word(&self.summary, word)))?;
            first_in_word(&self.words, word * BITS)
        })
    }

    /// The nodes within these orders, rising.
    #[inline(always)]
    pub fn range(&self, orders: (Bound<u32>, Bound<u32>)) -> impl Iterator<Item = (u32, NodeId)> {
        let mut from = match orders.0 {
            Included(order) => order as usize,
            Excluded(order) => order as usize + 1,
            Unbounded => 0,
        };
        std::iter::from_fn(move || {
            let index = self.first_from(from).filter(|&index| orders.contains(&(index as u32)))?;
            from = index + 1;
            Some((index as u32, self.nodes[index]))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, NodeId)> {
        self.range((Unbounded, Unbounded))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;
    use crate::engine::Id;

    proptest! {
        #![proptest_config(crate::seeded(32))]
        #[test]
        fn agrees_with_a_plain_map(steps in prop::collection::vec((0..40_u32, 0..3_u32, 0..20_000_u32), 0..200)) {
            let (mut set, mut plain) = (OrderSet::default(), BTreeMap::new());
            for (step, (far, near, from)) in steps.into_iter().enumerate() {
                let (order, node) = (far * far * 13 + near * 31, NodeId::at(step));
                prop_assert_eq!(set.remove(order), plain.contains_key(&order));
                if plain.remove(&order).is_none() {
                    set.insert(order, node);
                    plain.insert(order, node);
                }
                let orders = (Excluded(from), Included(from + 9000));
                prop_assert!(set.range(orders).eq(plain.range(orders).map(|(&order, &node)| (order, node))));
                prop_assert_eq!((set.iter().count(), set.is_empty()), (plain.len(), plain.is_empty()));
            }
        }
    }
}
