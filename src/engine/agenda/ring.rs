//! The heartbeat ring. Heartbeats recur, so they are never queued one by one: nodes with the same
//! interval sit in a ring ordered by phase, and the next heartbeat is found by walking it.

use super::drifting::Drifting;
use crate::engine::ids::{NodeId, Table};
use crate::engine::moment::Moment;
use crate::engine::node::Node;
use crate::engine::nodes::Nodes;
use crate::model::{Millis, Resources, prefetch};

const NEARBY_SLOTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    phase_ms: Millis,
    turn: u32,
    node: NodeId,
}

#[derive(Debug, Default)]
struct Ring {
    interval_ms: Millis,
    slots: Vec<Slot>,
    /// A bit for each slot whose node is watched, and how many are set.
    watched: Vec<u64>,
    watched_count: u32,
    /// Nodes came or went since the slots were put in order.
    untidy: bool,
    /// Where the last walk stopped, and when that lap began. The next nearly always starts near there.
    last: (Millis, usize),
}

/// Whose heartbeats are wanted, besides those of watched nodes.
#[derive(Clone, Copy)]
pub enum Filter<'a> {
    All,
    Memory(i64),
    Room(&'a Resources),
    Nobody,
}

impl Filter<'_> {
    #[inline(always)]
    pub fn admits(self, node: &Node) -> bool {
        match self {
            Self::All => true,
            Self::Memory(memory_mb) => memory_mb <= node.free.memory_mb(),
            Self::Room(size) => size.fits_in(&node.free),
            Self::Nobody => false,
        }
    }
}

/// A ring for each interval. Finding a heartbeat costs O(1) for each node passed over, in each ring, or for
/// each 64 of them if only watched nodes are wanted.
#[derive(Debug, Default)]
pub struct Rings {
    rings: Vec<Ring>,
    slot_of: Table<NodeId, u32>,
    /// It takes the rings' place once a node has started its interval again.
    drifting: Option<Box<Drifting>>,
}

impl Rings {
    /// Follows a node that has come or gone.
    pub fn follow_presence(&mut self, id: NodeId, node: &Node) {
        if let Some(drifting) = &mut self.drifting {
            return drifting.follow(id, node);
        }
        let interval_ms = node.heartbeat_ms;
        let index =
            self.rings.binary_search_by_key(&interval_ms, |ring| ring.interval_ms).unwrap_or_else(|index| {
                self.rings.insert(index, Ring { interval_ms, ..Ring::default() });
                index
            });
        let ring = &mut self.rings[index];
        if node.present {
            ring.slots.push(Slot {
                phase_ms: node.first_heartbeat_ms % interval_ms,
                turn: node.turn(),
                node: id,
            });
        }
        ring.untidy = true;
    }

    /// Follows a node that has started its interval again.
    pub fn follow_restart(&mut self, id: NodeId, nodes: &Nodes) {
        let drifting = self.drifting.get_or_insert_with(|| {
            self.rings.clear();
            let mut drifting = Box::<Drifting>::default();
            nodes.present().for_each(|(id, node)| drifting.follow(id, node));
            drifting
        });
        drifting.follow(id, &nodes[id]);
    }

    /// Follows a change in whether a node is watched.
    #[inline]
    pub fn follow_watch(&mut self, id: NodeId, node: &Node) {
        if let Some(drifting) = &mut self.drifting {
            return drifting.follow(id, node);
        }
        let index = self.rings.binary_search_by_key(&node.heartbeat_ms, |ring| ring.interval_ms);
        let ring = index.ok().map(|index| &mut self.rings[index]);
        let Some(ring) = ring.filter(|ring| node.present && !ring.untidy) else { return };
        let (slot, is_watched) = (self.slot_of[id] as usize, node.is_watched());
        if ring.is_watched(slot) != is_watched {
            ring.watched[slot / 64] ^= 1 << (slot % 64);
            ring.watched_count = if is_watched { ring.watched_count + 1 } else { ring.watched_count - 1 };
        }
    }

    /// The first wanted heartbeat after `after` and before `before`.
    #[inline(always)]
    pub fn next(
        &mut self,
        nodes: &Nodes,
        after: Moment,
        mut before: Moment,
        filter: Filter<'_>,
    ) -> Option<(Moment, NodeId)> {
        if let Some(drifting) = &self.drifting {
            let only_watched = matches!(filter, Filter::Nobody);
            return drifting.next(nodes, (after, before), only_watched, move |node| filter.admits(node));
        }
        let mut found = None;
        for ring in &mut self.rings {
            if ring.untidy {
                ring.tidy(nodes, &mut self.slot_of);
            }
            if (ring.watched_count > 0 || !matches!(filter, Filter::Nobody))
                && let Some((moment, node)) = ring.next(nodes, after, before, filter)
            {
                (before, found) = (moment, Some(node));
            }
        }
        found.map(|node| (before, node))
    }
}

impl Ring {
    #[inline(always)]
    fn is_watched(&self, index: usize) -> bool {
        self.watched[index / 64] >> (index % 64) & 1 == 1
    }

    #[inline(always)]
    fn next(
        &mut self,
        nodes: &Nodes,
        after: Moment,
        before: Moment,
        filter: Filter<'_>,
    ) -> Option<(Moment, NodeId)> {
        let (mut lap_ms, mut index) = self.position(after);
        // The second lap is a whole one, for a node that has only just joined.
        for _ in 0..2 {
            loop {
                if matches!(filter, Filter::Nobody) {
                    index = self.next_watched(index);
                }
                let Some(&slot) = self.slots.get(index) else { break };
                let moment = Moment { time_ms: lap_ms + slot.phase_ms, turn: slot.turn };
                if moment >= before {
                    if !matches!(filter, Filter::Nobody) {
                        self.last = (lap_ms, index);
                    }
                    return None;
                }
                let node = &nodes[slot.node];
                let is_wanted = filter.admits(node) || self.is_watched(index);
                index += 1;
                if is_wanted && moment.time_ms >= node.first_heartbeat_ms {
                    self.last = (lap_ms, index);
                    self.slots.get(index + 2).inspect(|soon| prefetch(&nodes[soon.node].free));
                    self.slots.get(index + 2).inspect(|soon| prefetch(&nodes[soon.node].reservation));
                    return Some((moment, slot.node));
                }
            }
            (lap_ms, index) = (lap_ms + self.interval_ms, 0);
        }
        None
    }

    /// When the lap that a moment lies in began, and the first slot after that moment.
    #[inline(always)]
    fn position(&self, after: Moment) -> (Millis, usize) {
        let (mut lap_ms, hint) = self.last;
        let just_beat = |slot: &Slot| Moment { time_ms: lap_ms + slot.phase_ms, turn: slot.turn } == after;
        if self.slots.get(hint.wrapping_sub(1)).is_some_and(just_beat) {
            return self.last;
        }
        if after.time_ms.wrapping_sub(lap_ms) >= self.interval_ms {
            lap_ms = after.time_ms - after.time_ms % self.interval_ms;
        }
        let passed = |slot: &Slot| (lap_ms + slot.phase_ms, slot.turn) <= (after.time_ms, after.turn);
        let (behind, ahead) = self.slots.split_at(hint);
        let near = ahead
            .iter()
            .take(NEARBY_SLOTS)
            .position(|slot| !passed(slot))
            .filter(|_| behind.last().is_none_or(passed));
        (lap_ms, near.map_or_else(|| self.slots.partition_point(passed), |offset| hint + offset))
    }

    /// The first watched slot from `index` on, or one past the end.
    #[inline]
    fn next_watched(&self, index: usize) -> usize {
        let mut words = self.watched.iter().enumerate().skip(index / 64);
        let first = words.next().map(|(word, bits)| (word, bits & u64::MAX << (index % 64)));
        let found =
            first.into_iter().chain(words.map(|(word, &bits)| (word, bits))).find(|&(_, bits)| bits != 0);
        found.map_or(self.slots.len(), |(word, bits)| word * 64 + bits.trailing_zeros() as usize)
    }

    #[cold]
    fn tidy(&mut self, nodes: &Nodes, slot_of: &mut Table<NodeId, u32>) {
        self.slots.retain(|slot| nodes.get(slot.node).is_some_and(|node| node.turn() == slot.turn));
        // The stable sort takes linear time when only a few slots are new.
        self.slots.sort();
        self.watched = vec![0; self.slots.len().div_ceil(64)];
        for (index, slot) in self.slots.iter().enumerate() {
            *slot_of.entry(slot.node) = index as u32;
            self.watched[index / 64] |= u64::from(nodes[slot.node].is_watched()) << (index % 64);
        }
        self.watched_count = self.watched.iter().map(|word| word.count_ones()).sum();
        (self.untidy, self.last) = (false, (0, 0));
    }
}
