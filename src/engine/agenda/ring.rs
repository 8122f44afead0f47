//! The heartbeat ring. Heartbeats recur, so they are never queued one by one: nodes with the same
//! interval sit in a ring ordered by phase, and the next heartbeat is found by walking it.

use super::drifting::Drifting;
use crate::engine::ids::{Id, NodeId, Table};
use crate::engine::moment::Moment;
use crate::engine::node::Node;
use crate::engine::nodes::Nodes;
use crate::model::{Millis, Resources};

/// How far ahead of a heartbeat the next nodes are fetched.
const SLOTS_AHEAD: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    phase_ms: Millis,
    turn: u32,
    node: NodeId,
}

impl Slot {
    /// A node that has gone and come back has another turn.
    #[inline]
    fn is_of(self, node: &Node) -> bool {
        node.present && node.turn() == self.turn
    }
}

#[derive(Debug, Default)]
struct Ring {
    interval_ms: Millis,
    /// Putting a large ring in order for each node that joins would take too long. So those wait in a ring of
    /// newcomers, until that has cost as much as it does to merge the two.
    is_of_newcomers: bool,
    cost: usize,
    slots: Vec<Slot>,
    /// How many slots are of nodes that have gone.
    gone: usize,
    /// A bit for each slot whose node is watched, and how many are set.
    watched: Vec<u64>,
    watched_count: u32,
    /// The interval is cut into no more spans than there are slots, each of `1 << span_bits` ms. These are the
    /// first slot from each span on, and then the number of slots.
    span_starts: Vec<u32>,
    span_bits: u32,
    /// The slots must be put in order before the next walk.
    untidy: bool,
    /// Where the last walk stopped, and when that lap began. The next often starts there.
    last: (Millis, usize),
}

/// Whose heartbeats are wanted, besides those of watched nodes.
#[derive(Clone, Copy)]
pub enum Filter<'a> {
    All,
    Memory(i64),
    Room(&'a Resources),
    /// Room, whether only its memory counts, and the partitions that are left out.
    Except(&'a Resources, bool, &'a [bool]),
    Nobody,
}

impl Filter<'_> {
    #[inline(always)]
    pub fn admits(self, node: &Node) -> bool {
        match self {
            Self::All => true,
            Self::Memory(memory_mb) => memory_mb <= node.free.memory_mb(),
            Self::Room(size) => size.fits_in(&node.free),
            Self::Except(size, by_memory, closed) => {
                closed.get(node.partition.index()) != Some(&true)
                    && if by_memory {
                        size.memory_mb() <= node.free.memory_mb()
                    } else {
                        size.fits_in(&node.free)
                    }
            }
            Self::Nobody => false,
        }
    }
}

/// A ring for each interval. Finding a heartbeat costs O(1) for each node passed over, in each ring, or for
/// each 64 of them if only watched nodes are wanted.
#[derive(Debug, Default)]
pub struct Rings {
    /// By interval, and each ring of newcomers behind its own.
    rings: Vec<Ring>,
    has_newcomers: bool,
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
        if !node.present {
            self.follow_watch(id, node);
            if let Some((ring, _)) = self.slot(id, node) {
                ring.gone += 1;
                ring.untidy = ring.gone > ring.slots.len() / 8;
            }
            return;
        }
        let interval_ms = node.heartbeat_ms;
        let own = self.ring(interval_ms, false);
        let is_newcomer = !own.untidy && !own.slots.is_empty();
        self.has_newcomers |= is_newcomer;
        let ring = self.ring(interval_ms, is_newcomer);
        ring.slots.push(Slot {
            phase_ms: node.first_heartbeat_ms % interval_ms,
            turn: node.turn(),
            node: id,
        });
        ring.untidy = true;
    }

    fn ring(&mut self, interval_ms: Millis, is_of_newcomers: bool) -> &mut Ring {
        let key = |ring: &Ring| (ring.interval_ms, ring.is_of_newcomers);
        let index =
            self.rings.binary_search_by_key(&(interval_ms, is_of_newcomers), key).unwrap_or_else(|index| {
                self.rings.insert(index, Ring { interval_ms, is_of_newcomers, ..Ring::default() });
                index
            });
        &mut self.rings[index]
    }

    /// A node's ring and its place in it, unless that ring is untidy.
    #[inline]
    fn slot(&mut self, id: NodeId, node: &Node) -> Option<(&mut Ring, usize)> {
        let index = *self.slot_of.get(id)? as usize;
        let has_it = |ring: &&mut Ring| ring.slots.get(index).is_some_and(|slot| slot.turn == node.turn());
        self.rings.iter_mut().filter(|ring| !ring.untidy).find(has_it).map(|ring| (ring, index))
    }

    /// Charges a search to the rings of newcomers, and merges those that have cost enough.
    #[inline(never)]
    fn settle_newcomers(&mut self) {
        self.rings.dedup_by(|ring, own| {
            ring.cost += if ring.untidy { ring.slots.len() } else { 1 };
            let merges = ring.is_of_newcomers && ring.cost >= own.slots.len();
            if merges {
                own.slots.append(&mut ring.slots);
                own.untidy = true;
            }
            merges
        });
        self.has_newcomers = self.rings.iter().any(|ring| ring.is_of_newcomers);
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
        let Some((ring, slot)) = self.slot(id, node) else { return };
        let is_watched = node.present && node.is_watched();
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
        if self.has_newcomers {
            self.settle_newcomers();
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
        self.last = self.position(after);
        let (mut lap_ms, mut index) = self.last;
        // The second lap is a whole one, for a node that has only just joined.
        for _ in 0..2 {
            loop {
                if matches!(filter, Filter::Nobody) {
                    index = self.next_watched(index);
                }
                let Some(&slot) = self.slots.get(index) else { break };
                let moment = Moment { time_ms: lap_ms + slot.phase_ms, turn: slot.turn };
                if moment >= before {
                    return None;
                }
                let node = &nodes[slot.node];
                let is_wanted = filter.admits(node) || self.is_watched(index);
                index += 1;
                if is_wanted
                    && moment.time_ms >= node.first_heartbeat_ms
                    && (self.gone == 0 || slot.is_of(node))
                {
                    self.last = (lap_ms, index);
                    self.slots.get(index + SLOTS_AHEAD).inspect(|soon| nodes[soon.node].prefetch());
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
        let phase_ms = after.time_ms - lap_ms;
        let span = (phase_ms >> self.span_bits) as usize;
        let [first, end] = [span, span + 1].map(|span| self.span_starts[span] as usize);
        let passed = |slot: &Slot| (slot.phase_ms, slot.turn) <= (phase_ms, after.turn);
        (lap_ms, first + self.slots[first..end].partition_point(passed))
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
        self.slots.retain(|slot| slot.is_of(&nodes[slot.node]));
        // The stable sort takes linear time when only a few slots are new.
        self.slots.sort();
        self.watched = vec![0; self.slots.len().div_ceil(64)];
        for (index, slot) in self.slots.iter().enumerate() {
            *slot_of.entry(slot.node) = index as u32;
            self.watched[index / 64] |= u64::from(nodes[slot.node].is_watched()) << (index % 64);
        }
        self.span_bits =
            (self.interval_ms / (self.slots.len() as Millis + 1) + 1).next_power_of_two().ilog2();
        self.span_starts = vec![0; (self.interval_ms >> self.span_bits) as usize + 2];
        self.slots
            .iter()
            .for_each(|slot| self.span_starts[(slot.phase_ms >> self.span_bits) as usize + 1] += 1);
        (1..self.span_starts.len()).for_each(|span| self.span_starts[span] += self.span_starts[span - 1]);
        self.watched_count = self.watched.iter().map(|word| word.count_ones()).sum();
        (self.untidy, self.gone, self.last) = (false, 0, (0, 0));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::NodeSpec;

    proptest! {
        #![proptest_config(crate::seeded(64))]
        #[test]
        fn agrees_with_a_search_of_all_nodes(steps in prop::collection::vec((0..6_u8, 0..150_u64, 0..300_u64), 0..900)) {
            let (mut nodes, mut rings, mut now) = (Nodes::new(), Rings::default(), Moment::default());
            for (kind, number, offset_ms) in steps {
                let name = number.to_string();
                let id = nodes.host(&name).unwrap();
                if !nodes[id].present {
                    let heartbeat_ms = if number % 10 == 0 { 7 } else { 300 };
                    let spec = NodeSpec { heartbeat_ms, ..NodeSpec::new(name, Resources::ZERO) };
                    nodes.add(spec, now.time_ms + offset_ms % heartbeat_ms).unwrap();
                    rings.follow_presence(id, &nodes[id]);
                } else if kind == 0 {
                    nodes.remove(id);
                    rings.follow_presence(id, &nodes[id]);
                } else {
                    nodes[id].is_requested ^= true;
                    rings.follow_watch(id, &nodes[id]);
                }
                let filter = if kind % 2 == 0 { Filter::All } else { Filter::Nobody };
                let wanted = nodes.present().filter(|(_, node)| filter.admits(node) || node.is_watched());
                let first = wanted.map(|(id, node)| (node.heartbeat_after(now, 0), id)).min();
                prop_assert_eq!(rings.next(&nodes, now, Moment::NEVER, filter), first);
                now = first.map_or(now, |first| first.0);
            }
        }
    }
}
