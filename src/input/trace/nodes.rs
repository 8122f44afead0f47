//! The nodes that a trace has from its start.

use compact_str::format_compact;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::SlsModel;
use crate::input::random::Random;
use crate::model::{
    DEFAULT_RACK, Error, Event, EventKind, Millis, Name, NodeSpec, Origin, Resources, Result, limits,
};

/// Sets the first heartbeat of the `index`th of `count` nodes that join at `at_ms`, so that they beat
/// evenly over the interval, from one interval after joining. A node that has its own time keeps it.
pub fn stagger(node: &mut NodeSpec, at_ms: Millis, index: usize, count: usize) {
    let offset_ms = u128::from(node.heartbeat_ms) * index as u128 / count.max(1) as u128;
    let first_ms = at_ms.saturating_add(node.heartbeat_ms).saturating_add(offset_ms as Millis);
    node.first_heartbeat_ms.get_or_insert(first_ms);
}

/// Gives a node the `host` and `rack` attributes that constraints usually speak of.
pub fn add_place_attributes(node: &mut NodeSpec) {
    node.attributes.extend([("host".into(), node.name.clone()), ("rack".into(), node.rack.clone())]);
}

/// The rack and the host of `/rack/host`.
pub fn split_host(path: &str) -> (&str, &str) {
    let (rack, host) = path.rsplit_once('/').unwrap_or(("", path));
    (if rack.is_empty() { DEFAULT_RACK } else { rack }, host)
}

/// A rack's name with its leading slash.
pub fn rack_path(rack: &str) -> Name {
    if rack.starts_with('/') { rack.into() } else { format_compact!("/{rack}") }
}

/// Nodes from all files. Listed ones, if there are any, replace those that jobs only imply.
#[derive(Default)]
pub struct Nodes {
    listed: NodeList,
    /// The hosts that tasks prefer. They go first, so that they keep their names.
    named: NodeList,
    counted: NodeList,
}

/// Nodes in order of first mention, one for each rack and name.
#[derive(Default)]
struct NodeList {
    nodes: Vec<(NodeSpec, Origin)>,
    indexes: FxHashMap<(Name, Name), usize>,
}

impl NodeList {
    fn put(&mut self, node: NodeSpec, origin: Origin) -> Result<()> {
        let index = *self.indexes.entry((node.rack.clone(), node.name.clone())).or_insert(self.nodes.len());
        match self.nodes.get_mut(index) {
            Some(known) => *known = (node, origin),
            None => self.nodes.push((node, origin)),
        }
        check_count(self.nodes.len() as f64).map(drop)
    }
}

/// A number of nodes from a file.
pub fn check_count(count: f64) -> Result<usize> {
    if count > limits::NODES as f64 {
        return Err(Error::limit(format!("there are more than {} nodes", limits::NODES)));
    }
    Ok(count as usize)
}

impl Nodes {
    /// A node of a topology. A later entry for it replaces an earlier one.
    pub fn list(&mut self, node: NodeSpec, origin: Origin) -> Result<()> {
        self.listed.put(node, origin)
    }

    /// A `/rack/host` that a task prefers.
    pub fn name(&mut self, path: &str, origin: Origin) -> Result<()> {
        let (rack, host) = split_host(path);
        let key = (rack_path(rack), host.into());
        if self.named.indexes.contains_key(&key) {
            return Ok(());
        }
        self.named.put(NodeSpec { rack: key.0, ..NodeSpec::new(key.1, Resources::ZERO) }, origin)
    }

    /// `count` nodes, dealt in turn to `racks` racks. A size of zero stands for the trace's usual node.
    pub fn count(
        &mut self,
        count: usize,
        racks: usize,
        size: impl Fn(usize) -> Resources,
        origin: Origin,
    ) -> Result<()> {
        (0..count).try_for_each(|index| {
            let rack = format_compact!("/rack{}", index % racks.clamp(1, count));
            self.counted.put(NodeSpec { rack, ..NodeSpec::new(counted_name(index), size(index)) }, origin)
        })
    }

    /// The nodes as events at time 0. `others` says whether another file brings nodes as events.
    pub fn into_events(
        self,
        others: bool,
        usual_size: &Resources,
        model: &SlsModel,
        seed: u64,
    ) -> Vec<Event> {
        let mut nodes = self.listed.nodes;
        if nodes.is_empty() && !others {
            let unnamed = |(node, _): &(NodeSpec, _)| {
                !self.named.indexes.contains_key(&(node.rack.clone(), node.name.clone()))
            };
            nodes = self.named.nodes;
            nodes.extend(self.counted.nodes.into_iter().filter(unnamed));
            for (node, _) in nodes.iter_mut().filter(|(node, _)| node.resources.is_zero()) {
                node.resources = usual_size.clone();
            }
        }
        let (count, mut names) = (nodes.len(), FxHashSet::default());
        let mut random = Random::new(seed, 0);
        let event = |(index, (mut node, origin)): (usize, (NodeSpec, Origin))| {
            while !names.insert(node.name.clone()) {
                node.name = format_compact!("{}/{}", node.rack, node.name);
            }
            add_place_attributes(&mut node);
            node.heartbeat_ms = model.heartbeat.0;
            if model.random_offsets {
                node.first_heartbeat_ms = Some(random.below(node.heartbeat_ms.max(1)));
            }
            stagger(&mut node, 0, index, count);
            Event { at_ms: 0, origin, kind: EventKind::NodeAdd(Box::new(node)) }
        };
        nodes.into_iter().enumerate().map(event).collect()
    }
}

/// The name of a node that a file only counts.
pub fn counted_name(index: usize) -> Name {
    super::names::numbered("node", index as u64)
}
