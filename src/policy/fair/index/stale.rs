//! What the next update must work out again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::engine::{AppId, Cluster, QueueId, Table};
use crate::model::prefetch;

/// Children have higher ids than their parents. So demands come out up the tree and shares down it, and each
/// queue comes once.
#[derive(Debug, Default)]
pub struct Stale {
    /// Whether every update works out everything, as YARN's does.
    updates_all: bool,
    is_all_stale: bool,
    attempts: Vec<AppId>,
    demands: BinaryHeap<QueueId>,
    shares: BinaryHeap<Reverse<QueueId>>,
    /// Whether each is on those lists. An app's mark outlives its attempt.
    has_attempt: Table<AppId, bool>,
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
        if !std::mem::replace(self.has_attempt.entry(app), true) {
            self.attempts.push(app);
        }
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
        self.has_attempt.get(app).inspect(|mark| prefetch(*mark));
    }

    pub(super) fn mark_all_queues(&mut self) {
        self.is_all_stale = true;
    }

    /// Begins an update. Gives the attempts whose demands may have changed, for [`end`](Self::end) to take back.
    pub fn begin(&mut self, cluster: &Cluster) -> Vec<AppId> {
        if self.updates_all {
            cluster.apps().for_each(|(app, _)| self.mark_attempt(app));
        }
        if std::mem::take(&mut self.is_all_stale) || self.updates_all {
            for queue in cluster.queues().ids() {
                self.mark_demand(queue);
                self.mark_shares(queue);
            }
        }
        std::mem::take(&mut self.attempts)
    }

    pub fn next_demand(&mut self) -> Option<QueueId> {
        self.demands.pop().inspect(|&queue| self.has_queue[queue][0] = false)
    }

    pub fn next_shares(&mut self) -> Option<QueueId> {
        self.shares.pop().map(|queue| queue.0).inspect(|&queue| self.has_queue[queue][1] = false)
    }

    pub fn end(&mut self, mut attempts: Vec<AppId>) {
        attempts.drain(..).for_each(|app| self.has_attempt[app] = false);
        self.attempts = attempts;
    }
}
