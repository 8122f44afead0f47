//! Draws the hosts of the tasks of stages with `replicas`, as HDFS places a block.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::input::random::{Purpose, Random};
use crate::model::{AppSpec, Catalog, Error, Event, EventKind, Events, Name, Result, limits};

/// After so many draws that will not do, the nodes are searched in turn.
const DRAWS: usize = 32;

/// Replaces each `replicas` with hosts among the nodes that are there when its app is submitted.
pub fn with_replicas(events: Events, seed: u64, catalog: &Catalog) -> Events {
    let (purpose, catalog) = (Purpose::new(seed).of("replicas"), catalog.clone());
    let (mut rack_of, mut topology) = (FxHashMap::<Name, Name>::default(), None::<Topology>);
    Box::new(events.map(move |mut event| {
        let Ok(Event { kind, origin, .. }) = &mut event else { return event };
        match kind {
            EventKind::NodeAdd(node) => {
                let before = rack_of.insert(node.name.clone(), node.rack.clone());
                if let Some(topology) = &mut topology {
                    before.inspect(|rack| topology.remove(rack, &node.name));
                    topology.add(&node.rack, &node.name);
                }
            }
            EventKind::NodeRemove { node } | EventKind::NodeDrain { node, .. } => {
                if let Some((rack, topology)) = rack_of.remove(node).zip(topology.as_mut()) {
                    topology.remove(&rack, node);
                }
            }
            EventKind::AppSubmit(app) if app.stages.iter().any(|stage| stage.replicas() > 0) => {
                if rack_of.is_empty() {
                    catalog
                        .note("tasks with `replicas` that are submitted while there is no node prefer none");
                }
                let drawn = topology.get_or_insert_with(|| Topology::new(&rack_of)).place(app, purpose);
                drawn.map_err(|error| error.at(&catalog.place(*origin)))?;
            }
            _ => {}
        }
        event
    }))
}

/// The nodes, numbered in the order of their racks' names and then of their own.
struct Topology {
    racks: Vec<Rack>,
}

struct Rack {
    name: Name,
    hosts: Vec<Name>,
    /// The number of its first host.
    start: u32,
}

impl Rack {
    fn nodes(&self) -> Range<u32> {
        self.start..self.start + self.hosts.len() as u32
    }

    fn host(&self, node: u32) -> &Name {
        &self.hosts[(node - self.start) as usize]
    }
}

impl Topology {
    fn new(rack_of: &FxHashMap<Name, Name>) -> Self {
        let mut sorted: Vec<_> = rack_of.iter().map(|(host, rack)| (rack, host)).collect();
        sorted.sort_unstable();
        let mut topology = Self { racks: Vec::new() };
        sorted.into_iter().for_each(|(rack, host)| topology.add(rack, host));
        topology
    }

    fn add(&mut self, rack: &Name, host: &Name) {
        let at = self.racks.binary_search_by(|other| other.name.cmp(rack)).unwrap_or_else(|at| {
            let start = self.racks.get(at).map_or(self.count(), |next| next.start);
            self.racks.insert(at, Rack { name: rack.clone(), hosts: Vec::new(), start });
            at
        });
        let hosts = &mut self.racks[at].hosts;
        hosts.insert(hosts.partition_point(|other| other < host), host.clone());
        self.racks[at + 1..].iter_mut().for_each(|later| later.start += 1);
    }

    /// The host must be in that rack.
    fn remove(&mut self, rack: &Name, host: &Name) {
        let at = self.racks.partition_point(|other| other.name < *rack);
        self.racks[at + 1..].iter_mut().for_each(|later| later.start -= 1);
        let hosts = &mut self.racks[at].hosts;
        hosts.remove(hosts.partition_point(|other| other < host));
        if hosts.is_empty() {
            self.racks.remove(at);
        }
    }

    fn count(&self) -> u32 {
        self.racks.last().map_or(0, |last| last.nodes().end)
    }

    fn rack_of(&self, node: u32) -> &Rack {
        &self.racks[self.racks.partition_point(|rack| rack.start <= node) - 1]
    }

    fn place(&self, app: &mut AppSpec, purpose: Purpose) -> Result<()> {
        let (mut random, mut bytes) = (purpose.of(&app.name).random(), 0);
        for stage in &mut app.stages {
            let Some(placement) = stage.placement.as_mut().filter(|it| it.replicas > 0) else { continue };
            let about = |error: Error| error.about(format!("app `{}`", app.name));
            placement.check(stage.count).map_err(about)?;
            let replicas = std::mem::take(&mut placement.replicas).min(self.count()) as usize;
            bytes += stage.count as usize * (1 + replicas) * 2 * limits::LISTED_NAME_BYTES;
            limits::check_list_bytes(bytes, "the hosts that `replicas` draws").map_err(about)?;
            let name = |node: u32| self.rack_of(node).host(node).clone();
            let block = |_| self.block(replicas, &mut random).into_iter().map(name).collect();
            placement.task_hosts = (0..stage.count).map(block).collect();
        }
        Ok(())
    }

    /// `BlockPlacementPolicyDefault`, for a writer on a random node: the second replica in another rack, the
    /// third in the second's rack, and further ones anywhere, up to a limit for each rack.
    fn block(&self, replicas: usize, random: &mut Random) -> Vec<u32> {
        let (mut chosen, count) = (Vec::with_capacity(replicas), self.count());
        let (rack, racks) = (|node| self.rack_of(node).nodes(), self.racks.len());
        let size = |rack: &Range<u32>| rack.end - rack.start;
        while chosen.len() < replicas {
            let node = match chosen[..] {
                [first] if racks > 1 => (rack(first).end + random.below(count - size(&rack(first)))) % count,
                [_, second] if racks > 1 && size(&rack(second)) > 1 => {
                    let (rack, size) = (rack(second), size(&rack(second)));
                    rack.start + (second - rack.start + 1 + random.below(size - 1)) % size
                }
                _ => self.further(&chosen, (replicas - 1) / racks + 2, random),
            };
            chosen.push(node);
        }
        chosen
    }

    /// A node that has no replica yet, in a rack with fewer than `most_in_rack` if there is one.
    fn further(&self, chosen: &[u32], most_in_rack: usize, random: &mut Random) -> u32 {
        let count = self.count();
        let has_room = |node: &u32| {
            let rack = self.rack_of(*node).nodes();
            !chosen.contains(node)
                && chosen.iter().filter(|other| rack.contains(other)).count() < most_in_rack
        };
        (0..DRAWS).map(|_| random.below(count)).find(has_room).unwrap_or_else(|| {
            let start = random.below(count);
            let in_turn = || (start..count).chain(0..start);
            in_turn()
                .find(has_room)
                .or_else(|| in_turn().find(|node| !chosen.contains(node)))
                .unwrap_or(start)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]
        #[test]
        fn nodes_are_numbered_in_order_as_they_come_and_go(steps in prop::collection::vec((0..12, 0..4), 0..60)) {
            let (mut rack_of, mut topology) = (FxHashMap::<Name, Name>::default(), Topology { racks: Vec::new() });
            for (host, rack) in steps {
                let [host, rack] = [format!("n{host}"), format!("/r{rack}")].map(Name::from);
                match rack_of.remove(&host) {
                    Some(rack) => topology.remove(&rack, &host),
                    None => topology.add(rack_of.entry(host.clone()).or_insert(rack), &host),
                }
                let mut sorted: Vec<_> = rack_of.iter().map(|(host, rack)| (rack, host)).collect();
                sorted.sort();
                let named = |node| (&topology.rack_of(node).name, topology.rack_of(node).host(node));
                prop_assert_eq!(Vec::from_iter((0..topology.count()).map(named)), sorted);
                prop_assert!(topology.racks.iter().all(|rack| !rack.hosts.is_empty()));
            }
        }
    }
}
