//! The reserved nodes, for a scheduler that goes through them at other times than their heartbeats.

use std::collections::BTreeMap;

use crate::engine::{AppId, Cluster, NodeId, Table};

/// Nodes by their [`order`](crate::engine::Node::order).
pub type InOrder = BTreeMap<u32, NodeId>;

#[derive(Debug, Default)]
pub struct Retries {
    due: InOrder,
    /// Those whose retries do nothing, until their node or their app changes.
    resting: InOrder,
    may_have_resting: Table<AppId, bool>,
}

impl Retries {
    /// Those whose retries may do something.
    pub fn due(&self) -> &InOrder {
        &self.due
    }

    pub(super) fn all(&self) -> InOrder {
        self.due.iter().chain(&self.resting).map(|(&order, &node)| (order, node)).collect()
    }

    /// Follows a reservation being made, or going.
    pub(super) fn count(&mut self, cluster: &Cluster, node: NodeId, adds: bool) {
        let order = cluster.node(node).order;
        if adds {
            self.due.insert(order, node);
        } else {
            self.due.remove(&order).or_else(|| self.resting.remove(&order));
        }
    }

    pub fn rest(&mut self, cluster: &Cluster, app: AppId, node: NodeId) {
        self.resting.extend(self.due.remove_entry(&cluster.node(node).order));
        *self.may_have_resting.entry(app) = true;
    }

    pub fn wake_node(&mut self, cluster: &Cluster, node: NodeId) {
        self.due.extend(self.resting.remove_entry(&cluster.node(node).order));
    }

    #[inline]
    pub fn wake_app(&mut self, cluster: &Cluster, app: AppId) {
        if self.may_have_resting.get(app) == Some(&true) {
            self.may_have_resting[app] = false;
            cluster.reservations_of(app).for_each(|node| self.wake_node(cluster, node));
        }
    }

    pub(super) fn wake_all(&mut self) {
        self.due.append(&mut self.resting);
    }
}
