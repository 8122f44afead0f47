//! The nodes, as asynchronous and multi-node placement go through them. Under neither it stays empty.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use smallvec::SmallVec;

use super::config::{Modes, QueueConfig};
use super::{index::OrderSet, node_sort::NodeSort, node_sort::SortedNodes};
use crate::engine::{Cluster, Node, NodeId, PartitionId, Table};
use crate::model::{Bookkeeping, Millis, Resources};

/// Nodes by their [`order`](Node::order).
type InOrder = BTreeMap<u32, NodeId>;

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    /// None once it has gone.
    partition: Option<PartitionId>,
    added_ms: Millis,
}

#[derive(Debug, Default)]
pub struct Roster {
    is_kept: bool,
    by_partition: bool,
    visits_all: bool,
    minimum: Resources,
    silent_after_ms: Millis,
    entries: Table<NodeId, Entry>,
    /// The places in a pass: the nodes' orders or, if partitions take the turns, indexes of `partitions`.
    round: Vec<u32>,
    /// Those that have nodes, by name.
    partitions: Vec<PartitionId>,
    members: Table<PartitionId, InOrder>,
    /// Every node that has room for the smallest container, and some that had.
    with_room: OrderSet,
    /// The nodes that beat too rarely to be heard in time, or whose first heartbeat is late.
    slow: InOrder,
    sorts: Vec<NodeSort>,
}

impl Roster {
    pub fn new(modes: &Modes, minimum: &Resources, bookkeeping: Bookkeeping) -> Self {
        let sorters = modes.multi_node.iter().flat_map(|multi_node| multi_node.sorters.clone());
        Self {
            is_kept: modes.goes_through_nodes(),
            by_partition: modes.multi_node.is_some(),
            visits_all: bookkeeping.scans_all,
            minimum: minimum.clone(),
            silent_after_ms: modes.silent_after_ms,
            sorts: sorters.map(|(name, every_ms)| NodeSort::new(name, every_ms, bookkeeping.sorts)).collect(),
            ..Self::default()
        }
    }

    #[inline]
    pub fn is_kept(&self) -> bool {
        self.is_kept
    }

    /// Whether it is the naive form, which passes over no node.
    pub fn visits_all(&self) -> bool {
        self.visits_all
    }

    pub fn round(&self) -> &[u32] {
        &self.round
    }

    pub fn next_partition(&self, from: Bound<u32>, to: Bound<u32>) -> Option<(u32, PartitionId)> {
        let first = match from {
            Bound::Included(place) => place,
            Bound::Excluded(place) => place + 1,
            Bound::Unbounded => 0,
        };
        Some((first, *self.partitions.get(first as usize)?)).filter(|_| (from, to).contains(&first))
    }

    /// The first node within these orders that a search could fill, and on which it is not known to fail. The naive
    /// form gives every node.
    #[inline]
    pub fn next_with_room(
        &mut self,
        cluster: &Cluster,
        orders: (Bound<u32>, Bound<u32>),
        would_fail: impl Fn(PartitionId, &Node) -> bool,
    ) -> Option<(u32, NodeId)> {
        let mut full = SmallVec::<[NodeId; 8]>::new();
        let mut may_take = |id| {
            let (node, partition) = (cluster.node(id), self.entries[id].partition);
            let has_room = cluster.fits(&self.minimum, &node.free);
            full.extend((!has_room).then_some(id));
            has_room && node.reservation.is_none() && partition.is_some_and(|own| !would_fail(own, node))
        };
        let found = self.with_room.range(orders).find(|&(_, node)| self.visits_all || may_take(node));
        full.iter().for_each(|&node| _ = self.with_room.remove(cluster.node(node).order));
        found
    }

    /// A partition's nodes, in the order added.
    pub fn members(&self, partition: PartitionId) -> impl Iterator<Item = NodeId> {
        self.members[partition].values().copied()
    }

    /// Those that are not silent.
    pub fn candidates(&self, cluster: &Cluster, partition: PartitionId) -> impl Iterator<Item = NodeId> {
        self.members(partition).filter(|&node| !self.is_silent(cluster, node))
    }

    /// The sort that a leaf's apps use, if it is one that runs.
    pub fn sort_of(&self, leaf: &QueueConfig) -> Option<&NodeSort> {
        self.sorts.iter().find(|sort| Some(&sort.name) == leaf.node_sorter.as_ref())
    }

    /// The nodes that a leaf's requests try, silent ones too, where there are several candidates and this is the
    /// `first`. Without a sort they try only that.
    pub fn list(&self, leaf: &QueueConfig, first: NodeId) -> Option<SortedNodes<'_>> {
        self.sort_of(leaf).zip(self.entries[first].partition).map(|(sort, partition)| sort.nodes(partition))
    }

    /// Whether a node is silent at times.
    pub fn is_slow(&self, cluster: &Cluster, node: NodeId) -> bool {
        self.slow.contains_key(&cluster.node(node).order)
    }

    pub fn may_fall_silent(&self) -> bool {
        !self.slow.is_empty()
    }

    #[inline]
    pub fn is_silent(&self, cluster: &Cluster, node: NodeId) -> bool {
        self.may_fall_silent() && cluster.now_ms() >= self.silent_from_ms(cluster, node)
    }

    fn silent_from_ms(&self, cluster: &Cluster, node: NodeId) -> Millis {
        cluster.last_heartbeat_ms(node).unwrap_or(self.entries[node].added_ms) + self.silent_after_ms + 1
    }

    /// No node falls silent or is heard again before this.
    pub fn next_change_of_silence(&self, cluster: &Cluster) -> Option<Millis> {
        let times = |&node| [self.silent_from_ms(cluster, node), cluster.next_heartbeat_ms(node)];
        self.slow.values().flat_map(times).filter(|&time_ms| time_ms > cluster.now_ms()).min()
    }

    /// Forgets the nodes that were only late for their first heartbeat.
    #[inline]
    pub fn follow_heartbeat(&mut self, cluster: &Cluster, node: NodeId) {
        if self.may_fall_silent() && cluster.node(node).heartbeat_ms <= self.silent_after_ms {
            self.slow.remove(&cluster.node(node).order);
        }
    }

    pub fn add(&mut self, cluster: &Cluster, id: NodeId, partition: PartitionId) {
        let (node, added_ms) = (cluster.node(id), cluster.now_ms());
        *self.entries.entry(id) = Entry { partition: Some(partition), added_ms };
        if node.heartbeat_ms.max(cluster.next_heartbeat_ms(id) - added_ms) > self.silent_after_ms {
            self.slow.insert(node.order, id);
        }
        self.members.entry(partition).insert(node.order, id);
        if !self.by_partition {
            self.round.push(node.order);
        } else if self.members[partition].len() == 1 {
            self.list_partitions(cluster);
        }
        self.follow_room(cluster, id);
    }

    pub fn remove(&mut self, cluster: &Cluster, id: NodeId) {
        let Some(partition) = self.entries[id].partition.take() else { return };
        let order = cluster.node(id).order;
        self.members[partition].remove(&order);
        self.slow.remove(&order);
        self.with_room.remove(order);
        self.sorts.iter_mut().for_each(|sort| sort.remove(id));
        if !self.by_partition {
            self.round.remove(self.round.partition_point(|&other| other < order));
        } else if self.members[partition].is_empty() {
            self.list_partitions(cluster);
        }
    }

    fn list_partitions(&mut self, cluster: &Cluster) {
        self.partitions =
            self.members.ids().filter(|&partition| !self.members[partition].is_empty()).collect();
        self.partitions.sort_by_key(|&partition| cluster.partition_name(partition));
        self.round = (0..self.partitions.len() as u32).collect();
    }

    /// Follows a node that may have more room than before.
    pub fn follow_room(&mut self, cluster: &Cluster, id: NodeId) {
        if !self.by_partition && self.entries[id].partition.is_some() {
            self.with_room.insert(cluster.node(id).order, id);
        }
        self.follow_usage(cluster, id);
    }

    /// Follows a change in what a node has handed out.
    #[inline]
    pub fn follow_usage(&mut self, cluster: &Cluster, node: NodeId) {
        self.sorts.iter_mut().for_each(|sort| sort.mark(cluster, node));
    }

    #[inline]
    pub fn next_sort(&self) -> Option<Millis> {
        self.sorts.iter().filter_map(|sort| sort.due_ms).min()
    }

    /// Makes the periodic sorts that are due.
    pub fn sort_if_due(&mut self, cluster: &Cluster) {
        self.sort(cluster, |sort| sort.due_ms.is_some_and(|due_ms| due_ms <= cluster.now_ms()));
    }

    /// Makes the sorts that come at every use.
    pub fn sort_for_use(&mut self, cluster: &Cluster) {
        self.sort(cluster, |sort| sort.interval_ms == 0);
    }

    fn sort(&mut self, cluster: &Cluster, is_due: impl Fn(&NodeSort) -> bool) {
        for sort in self.sorts.iter_mut().filter(|sort| is_due(sort)) {
            sort.sort(cluster, |node| self.entries[node].partition);
        }
    }

    /// The longest time between two periodic sorts.
    pub fn longest_sort_ms(&self) -> Millis {
        self.sorts.iter().map(|sort| sort.interval_ms).max().unwrap_or(0)
    }
}
