//! The reserved nodes, for a scheduler that goes through them at other times than their heartbeats.

use itertools::Itertools;

use super::order_set::OrderSet;
use crate::engine::{AppId, Cluster, NodeId, Table};

#[derive(Debug, Default)]
pub struct Retries {
    due: OrderSet,
    /// Those whose retries do nothing, until their node or their app changes.
    resting: OrderSet,
    may_have_resting: Table<AppId, bool>,
}

impl Retries {
    /// Those whose retries may do something.
    pub fn due(&self) -> &OrderSet {
        &self.due
    }

    pub(super) fn all(&self) -> Vec<(u32, NodeId)> {
        self.due.iter().merge(self.resting.iter()).collect()
    }

    /// Follows a reservation being made, or going.
    pub(super) fn count(&mut self, cluster: &Cluster, node: NodeId, adds: bool) {
        let order = cluster.node(node).order;
        if adds {
            self.due.insert(order, node);
        } else if !self.due.remove(order) {
            self.resting.remove(order);
        }
    }

    pub fn rest(&mut self, cluster: &Cluster, app: AppId, node: NodeId) {
        hand_over(cluster, node, &mut self.due, &mut self.resting);
        *self.may_have_resting.entry(app) = true;
    }

    pub fn wake_node(&mut self, cluster: &Cluster, node: NodeId) {
        hand_over(cluster, node, &mut self.resting, &mut self.due);
    }

    #[inline]
    pub fn wake_app(&mut self, cluster: &Cluster, app: AppId) {
        if self.may_have_resting.get(app) == Some(&true) {
            self.may_have_resting[app] = false;
            cluster.reservations_of(app).for_each(|node| self.wake_node(cluster, node));
        }
    }

    pub(super) fn wake_all(&mut self) {
        for (order, node) in self.resting.iter().collect_vec() {
            self.resting.remove(order);
            self.due.insert(order, node);
        }
    }
}

fn hand_over(cluster: &Cluster, node: NodeId, from: &mut OrderSet, to: &mut OrderSet) {
    let order = cluster.node(node).order;
    if from.remove(order) {
        to.insert(order, node);
    }
}
