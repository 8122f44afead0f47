//! The order in which multi-node placement tries nodes (YARN's `MultiNodeSorter`, with its
//! `ResourceUsageMultiNodeLookupPolicy`).

use smallvec::SmallVec;

use crate::engine::{Cluster, Id, NodeId, PartitionId, Table};
use crate::model::{Counter, MEMORY, Millis, Name, Resources};
use crate::policy::shared::{Members, RoomBound, SummedSets};

/// What a node has handed out, type by type and without zeros at the end, and then its name.
type Key = (SmallVec<[i64; 3]>, Name);

/// A partition's nodes as last sorted, less those that have gone, with the room that they have now.
pub type SortedNodes<'a> = Members<'a, Key, RoomBound>;

/// The incremental form moves only the nodes that have changed since the last sort.
#[derive(Debug, Default)]
pub struct NodeSort {
    pub name: Name,
    /// 0 is at every use.
    pub interval_ms: Millis,
    sorts_all: bool,
    /// The time of the next periodic sort, if a node has changed since the last.
    pub due_ms: Option<Millis>,
    sorted: SummedSets<PartitionId, Key, RoomBound>,
    is_stale: Table<NodeId, bool>,
    stale: Vec<NodeId>,
}

fn room_of(cluster: &Cluster, node: NodeId) -> RoomBound {
    let free = &cluster.node(node).free;
    match cluster.counts_memory_only() {
        true => RoomBound::of(&Resources::UNLIMITED.with(MEMORY, free.memory_mb())),
        false => RoomBound::of(free),
    }
}

impl NodeSort {
    pub fn new(name: Name, interval_ms: Millis, sorts_all: bool) -> Self {
        Self { name, interval_ms, sorts_all, ..Self::default() }
    }

    pub fn nodes(&self, partition: PartitionId) -> SortedNodes<'_> {
        self.sorted.members(partition)
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.sorted.has(node.index())
    }

    /// Follows a node that is new, or whose usage is.
    pub fn mark(&mut self, cluster: &Cluster, node: NodeId) {
        self.due_ms =
            self.due_ms.or_else(|| cluster.earliest_timer_ms().checked_next_multiple_of(self.interval_ms));
        self.sorted.set_summary(node.index(), &room_of(cluster, node));
        if !std::mem::replace(self.is_stale.entry(node), true) {
            self.stale.push(node);
        }
    }

    pub fn remove(&mut self, node: NodeId) {
        self.sorted.remove(node.index());
    }

    /// `partition_of` gives nothing for a node that has gone.
    pub fn sort(&mut self, cluster: &Cluster, partition_of: impl Fn(NodeId) -> Option<PartitionId>) {
        if self.sorts_all {
            cluster.nodes().for_each(|(node, _)| self.mark(cluster, node));
        }
        self.due_ms = None;
        while let Some(id) = self.stale.pop() {
            self.is_stale[id] = false;
            let Some(partition) = partition_of(id) else { continue };
            cluster.work().count(Counter::NODES_EXAMINED);
            let node = cluster.node(id);
            let mut used: SmallVec<_> = (&node.total - &node.free).amounts().collect();
            used.truncate(used.iter().rposition(|&amount| amount != 0).map_or(0, |last| last + 1));
            let key = (used, cluster.node_name(id).into());
            self.sorted.insert(id.index(), &[partition], key, &room_of(cluster, id));
        }
    }
}
