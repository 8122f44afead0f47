//! The order of heartbeats where nodes start their intervals again. A move within a ring would take time in
//! proportion to the cluster, so here the nodes of each interval sit in an ordered set.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::ids::{NodeId, Table};
use crate::engine::moment::Moment;
use crate::engine::node::Node;
use crate::engine::nodes::Nodes;
use crate::model::Millis;

/// A node's phase, its turn and its id.
type Slot = (Millis, u32, NodeId);

#[derive(Debug, Default)]
struct Lap {
    all: BTreeSet<Slot>,
    watched: BTreeSet<Slot>,
}

/// Moving a node costs O(log n), and so does finding a heartbeat, plus O(1) for each node passed over.
#[derive(Debug, Default)]
pub struct Drifting {
    laps: BTreeMap<Millis, Lap>,
    /// Each present node's interval and slot.
    places: Table<NodeId, Option<(Millis, Slot)>>,
}

impl Drifting {
    /// Follows any change in a node's presence, its phase or whether it is watched.
    pub fn follow(&mut self, id: NodeId, node: &Node) {
        let place = node
            .present
            .then(|| (node.heartbeat_ms, (node.first_heartbeat_ms % node.heartbeat_ms, node.turn(), id)));
        let old = std::mem::replace(self.places.entry(id), place);
        if let Some((interval_ms, slot)) = old {
            let lap = self.laps.entry(interval_ms).or_default();
            lap.watched.remove(&slot);
            if old != place {
                lap.all.remove(&slot);
            }
        }
        if let Some((interval_ms, slot)) = place {
            let lap = self.laps.entry(interval_ms).or_default();
            lap.watched.extend(node.is_watched().then_some(slot));
            lap.all.extend((old != place).then_some(slot));
        }
    }

    /// The first heartbeat after `after` and before `before` of a node that is watched or, unless
    /// `only_watched`, that `admits` takes.
    #[inline(never)]
    pub fn next(
        &self,
        nodes: &Nodes,
        (after, mut before): (Moment, Moment),
        only_watched: bool,
        admits: impl Fn(&Node) -> bool,
    ) -> Option<(Moment, NodeId)> {
        let mut found = None;
        for (&interval_ms, lap) in &self.laps {
            let slots = if only_watched { &lap.watched } else { &lap.all };
            if slots.is_empty() || before <= after {
                continue;
            }
            let (phase_ms, lap_ms) =
                (after.time_ms % interval_ms, after.time_ms - after.time_ms % interval_ms);
            let later = slots.range((phase_ms, after.turn, NodeId::default())..).map(|slot| (lap_ms, slot));
            // The second lap is a whole one, for a node that has only just joined.
            let heartbeats = later.chain(slots.iter().map(|slot| (lap_ms + interval_ms, slot)));
            let first = heartbeats
                .map(|(lap_ms, &(phase_ms, turn, id))| (Moment { time_ms: lap_ms + phase_ms, turn }, id))
                .take_while(|(moment, _)| *moment < before)
                .find(|&(moment, id)| {
                    let node = &nodes[id];
                    (admits(node) || node.is_watched())
                        && moment > after
                        && moment.time_ms >= node.first_heartbeat_ms
                });
            if let Some((moment, id)) = first {
                (before, found) = (moment, Some(id));
            }
        }
        found.map(|id| (before, id))
    }
}
