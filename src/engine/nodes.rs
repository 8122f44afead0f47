//! The nodes of a run, their names, and totals over those that are present.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use super::digest::name_hash;
use super::ids::{Names, NodeId, PartitionId, RackId, Table};
use super::node::Node;
use crate::model::{DEFAULT_RACK, Error, Millis, NodeSpec, Resources, Result, limits};

#[derive(Debug, Default)]
pub(super) struct Nodes {
    table: Table<NodeId, Node>,
    pub names: Names<NodeId>,
    pub racks: Names<RackId>,
    pub partitions: Names<PartitionId>,
    /// Whether each label is exclusive, once a node has had it.
    exclusive: Table<PartitionId, Option<bool>>,
    pub census: Census,
    /// Whether a node sends a heartbeat as soon as a container ends, and starts its interval again from then.
    /// All do, from a run's first framework app on, or throughout if the policy asks for it.
    pub report_at_once: bool,
    /// The longest interval that any node has had.
    pub longest_heartbeat_ms: Millis,
    /// Whether a provider launches nodes as the run goes on.
    pub are_provided: bool,
    /// For each group, how many nodes are booting.
    pub booting: Vec<u32>,
    added: u32,
    /// No node has more free of any type. It is worked out on demand.
    most_free: OnceCell<Resources>,
}

/// Totals over the present nodes.
#[derive(Debug, Default)]
pub(super) struct Census {
    pub count: usize,
    pub peak: usize,
    pub draining: usize,
    pub total: Resources,
    pub largest: Resources,
    /// Changes whenever a node comes, goes or is resized, and with the configuration.
    pub version: u64,
    pub by_rack: Table<RackId, u32>,
    /// For each type, how many nodes have each amount of it.
    amounts: Vec<BTreeMap<i64, u32>>,
}

impl Nodes {
    pub fn new() -> Self {
        let mut nodes = Self::default();
        // These two get the default ids.
        nodes.racks.intern(DEFAULT_RACK);
        nodes.partitions.intern("");
        nodes
    }

    /// The id of a host name, which need not be present.
    pub fn host(&mut self, name: &str) -> Result<NodeId> {
        let node = self.names.intern(name);
        if self.names.len() > limits::NODES {
            return Err(Error::limit(format!("more than {} nodes", limits::NODES)));
        }
        self.table.entry(node);
        Ok(node)
    }

    /// The id of a node label, which need not be on any node.
    pub fn partition(&mut self, label: &str) -> Result<PartitionId> {
        let partition = self.partitions.intern(label);
        if self.partitions.len() > limits::PARTITIONS {
            return Err(Error::limit(format!("more than {} node labels", limits::PARTITIONS)));
        }
        Ok(partition)
    }

    /// The node with this name, unless it has gone. A name that no node ever had is an error.
    pub fn find(&self, name: &str) -> Result<Option<NodeId>> {
        let node = self.names.find(name).filter(|&node| self[node].order != 0);
        let node = node.ok_or_else(|| Error::new(format!("node `{name}` is not in the cluster")))?;
        Ok(self[node].present.then_some(node))
    }

    #[inline]
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.table.get(id).filter(|node| node.present)
    }

    pub fn present(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.table.ids().zip(self.table.iter()).filter(|(_, node)| node.present)
    }

    pub fn add(&mut self, spec: NodeSpec, first_heartbeat_ms: Millis) -> Result<NodeId> {
        let (id, rack) = (self.host(&spec.name)?, self.racks.intern(&spec.rack));
        if self[id].present {
            return Err(Error::new(format!("node `{}` is in the cluster already", spec.name)));
        }
        self.added += 1;
        self.longest_heartbeat_ms = self.longest_heartbeat_ms.max(spec.heartbeat_ms);
        let partition = self.partition(&spec.partition)?;
        let exclusive =
            *self.exclusive.entry(partition).get_or_insert(spec.exclusive || spec.partition.is_empty());
        self.table[id] = Node {
            present: true,
            order: self.added,
            name_hash: name_hash(&spec.name),
            rack,
            partition,
            exclusive,
            free: spec.resources.clone(),
            total: spec.resources,
            first_heartbeat_ms,
            heartbeat_ms: spec.heartbeat_ms,
            group: spec.group,
            mode: spec.mode,
            outage_at_ms: spec.outage_at_ms,
            attributes: spec.attributes,
            ..Node::default()
        };
        self.census.add(&self.table[id], 1);
        self.most_free.take();
        Ok(id)
    }

    pub fn remove(&mut self, id: NodeId) {
        self.table[id].present = false;
        self.census.add(&self.table[id], -1);
    }

    pub fn set_draining(&mut self, id: NodeId, is_draining: bool) {
        let was_draining = std::mem::replace(&mut self.table[id].is_draining, is_draining);
        self.census.draining = self.census.draining + usize::from(is_draining) - usize::from(was_draining);
    }

    pub fn set_booting(&mut self, group: u32, nodes: u32) {
        self.booting.resize(self.booting.len().max(group as usize + 1), 0);
        self.booting[group as usize] = nodes;
    }

    /// Whether there is no node to judge a container's size by. Draining ones shrink, which says nothing of
    /// those that a provider will launch.
    #[inline]
    pub fn are_to_come(&self) -> bool {
        self.census.count == if self.are_provided { self.census.draining } else { 0 }
    }

    /// Gives the size that it had.
    pub fn resize(&mut self, id: NodeId, size: Resources) -> Resources {
        let node = &mut self.table[id];
        self.census.add(node, -1);
        node.free += &(&size - &node.total);
        node.is_resized = true;
        let before = std::mem::replace(&mut node.total, size);
        self.census.add(node, 1);
        self.most_free.take();
        before
    }

    #[inline]
    pub fn return_room(&mut self, id: NodeId, room: &Resources) {
        self.table[id].free += room;
        self.most_free.take();
    }

    #[inline]
    pub fn take_room(&mut self, id: NodeId, room: &Resources) {
        self.table[id].free -= room;
        self.most_free.take();
    }

    pub fn most_free(&self) -> &Resources {
        let most = || self.present().fold(Resources::ZERO, |most, (_, node)| most.max_each(&node.free));
        self.most_free.get_or_init(most)
    }
}

impl Index<NodeId> for Nodes {
    type Output = Node;
    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.table[id]
    }
}

impl IndexMut<NodeId> for Nodes {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.table[id]
    }
}

impl Census {
    /// Counts a node in with 1, and out with -1.
    fn add(&mut self, node: &Node, change: i32) {
        self.count = self.count.wrapping_add_signed(change as isize);
        self.peak = self.peak.max(self.count);
        self.total += &node.total.map(|amount| amount * i64::from(change));
        self.version += 1;
        let in_rack = self.by_rack.entry(node.rack);
        *in_rack = in_rack.wrapping_add_signed(change);
        self.amounts.resize_with(self.amounts.len().max(node.total.types()), BTreeMap::new);
        for (kind, (amount, counts)) in node.total.amounts().zip(&mut self.amounts).enumerate() {
            let count = counts.entry(amount).or_default();
            *count = count.wrapping_add_signed(change);
            if *count == 0 {
                counts.remove(&amount);
            }
            self.largest.set(kind, counts.last_key_value().map_or(0, |(&amount, _)| amount));
        }
    }
}
