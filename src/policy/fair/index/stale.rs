//! What the next update must work out again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::marked::Marked;
use crate::engine::{AppId, Cluster, QueueId, Table};

/// Children have higher ids than their parents. So demands come out up the tree and shares down it, and each
/// queue comes once.
#[derive(Debug, Default)]
pub struct Stale {
    /// Whether every update works out everything, as YARN's does.
    updates_all: bool,
    is_all_stale: bool,
    attempts: Marked<AppId>,
    demands: BinaryHeap<QueueId>,
    shares: BinaryHeap<Reverse<QueueId>>,
    /// Whether each queue is in those heaps.
    has_queue: Table<QueueId, [bool; 2]>,
}

impl Stale {
    pub fn new(updates_all: bool) -> Self {
        Self { updates_all, ..Self::default() }
    }

    pub(super) fn add_queue(&mut self) {
        self.has_queue.push([false; 2]);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.is_all_stale && self.attempts.is_empty() && self.demands.is_empty() && self.shares.is_empty()
    }

    #[inline]
    pub(super) fn mark_attempt(&mut self, app: AppId) {
        self.attempts.mark(app);
    }

    #[inline]
    pub fn mark_demand(&mut self, queue: QueueId) {
        if !std::mem::replace(&mut self.has_queue[queue][0], true) {
            self.demands.push(queue);
        }
    }

    /// Has a queue divide its share again.
    #[inline]
    pub fn mark_shares(&mut self, queue: QueueId) {
        if !std::mem::replace(&mut self.has_queue[queue][1], true) {
            self.shares.push(Reverse(queue));
        }
    }

    pub(super) fn prefetch(&self, app: AppId) {
        self.attempts.prefetch(app);
    }

    pub(super) fn mark_all_queues(&mut self) {
        self.is_all_stale = true;
    }

    /// Begins an update. Gives whether it covers every queue.
    pub fn begin(&mut self, cluster: &Cluster) -> bool {
        if self.updates_all {
            cluster.apps().for_each(|(app, _)| self.mark_attempt(app));
        }
        let covers_all = std::mem::take(&mut self.is_all_stale) || self.updates_all;
        if covers_all {
            for queue in cluster.queues().ids() {
                self.mark_demand(queue);
                self.mark_shares(queue);
            }
        }
        covers_all
    }

    pub fn next_attempt(&mut self) -> Option<AppId> {
        self.attempts.pop()
    }

    pub fn next_demand(&mut self) -> Option<QueueId> {
        self.demands.pop().inspect(|&queue| self.has_queue[queue][0] = false)
    }

    pub fn next_shares(&mut self) -> Option<QueueId> {
        self.shares.pop().map(|queue| queue.0).inspect(|&queue| self.has_queue[queue][1] = false)
    }
}
