//! What the two selectors that clear a reserved node read: the reservations, and what occupies a node.

use super::selection::Victim;
use crate::engine::{ContainerId, NodeId, QueueId, Reservation, Table};
use crate::model::Counter;
use crate::policy::capacity::{leaves::LeafQueues, queue_manager::Env, rules::Amount};

/// The leaf of each container that has been released, which may hold its room for longer than its app lives.
pub type FormerLeaves = Table<ContainerId, QueueId>;

#[derive(Clone, Copy)]
pub struct Reserved<'a> {
    /// Where it is, or where it moves to in this round.
    pub node: NodeId,
    pub leaf: QueueId,
    pub held: &'a Reservation,
}

pub struct Nodes<'a, A> {
    pub env: Env<'a, A>,
    pub leaves: &'a LeafQueues<A>,
    pub former_leaves: &'a FormerLeaves,
}

impl<'a, A: Amount> Nodes<'a, A> {
    /// Every reservation, in no particular order.
    pub fn reservations(&self) -> Vec<Reserved<'a>> {
        let (Env { cluster, queues }, index) = (self.env, self.leaves.index());
        let is_reserved_in = |partition| !index.queues.usage(QueueId::ROOT, partition).reserved.is_zero();
        let may_be_any = index.scans_all() || queues.partitions().any(is_reserved_in);
        let nodes = cluster.nodes().take(if may_be_any { usize::MAX } else { 0 });
        let reserved = nodes.filter_map(|(id, node)| {
            cluster.work().count(Counter::NODES_EXAMINED);
            node.reservation.as_ref().map(|held| Reserved {
                node: id,
                leaf: self.leaves.attempt(held.app).leaf,
                held,
            })
        });
        reserved.collect()
    }

    /// The containers but masters that hold room on a node, running or not, oldest first.
    pub fn occupants(&self, node: NodeId) -> Vec<Victim<A>> {
        let victim = |id| {
            let container = self.env.cluster.container(id);
            let leaf = match container.running {
                true => self.leaves.attempt(container.app).leaf,
                false => *self.former_leaves.get(id)?,
            };
            (!container.is_master()).then(|| Victim::container(self.env, leaf, id))
        };
        self.env.cluster.containers_on(node).filter_map(victim).collect()
    }

    pub fn free(&self, node: NodeId) -> A {
        A::of(&self.env.cluster.node(node).free)
    }
}
