//! Each queue's members in the order in which to serve them: kept up to date, or sorted when it is read.

use super::forest::{Forest, Slot};
use super::usage::Usage;
use crate::engine::{AppId, Id, QueueId, Table};
use crate::model::{Bookkeeping, Resources};
use crate::policy::fair::rules::order::{self, Key, Schedulable};
use crate::policy::fair::state::View;

#[derive(Debug)]
pub struct Orders {
    pub forest: Forest,
    pub queues: Table<QueueId, QueueEntry>,
    pub attempts: Table<AppId, AttemptEntry>,
    /// How many attempts a heartbeat would consider.
    pub wanting: u64,
    sorts: bool,
    /// Whether members that could take no node are ranked too.
    ranks_all: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct QueueEntry {
    /// As a member of its parent.
    pub slot: Slot,
    /// The top of the tree of its children or attempts.
    pub members: Slot,
    /// A leaf's side of the test for being starved, which takes divisions to work out.
    pub starved_usage: i32,
}

#[derive(Debug, Default)]
pub struct AttemptEntry {
    /// None unless it is ranked.
    pub slot: Option<Slot>,
    /// Whether a heartbeat would consider it.
    pub wants: bool,
    pub is_attached: bool,
}

#[inline(always)]
pub fn attempt_key(view: View<'_>, usage: &Usage, id: AppId) -> Key {
    let app = view.cluster.app(id);
    let member = Schedulable {
        usage: || usage.of_attempt(view, id),
        weight: usage.weight(view, id),
        min: const { &Resources::ZERO },
        demand_mb: view.attempt(id).demand.memory_mb(),
        seniority: app.attempt_started_ms,
        submission: app.order,
        index: id.index(),
    };
    order::key(view.queue(app.queue).config.policy, &member, view.cluster.total(), view.state.types)
}

#[inline(always)]
fn queue_key(view: View<'_>, usage: &Usage, id: QueueId, parent: QueueId) -> Key {
    let queue = view.queue(id);
    let member = Schedulable {
        usage: || usage.of_queue(view, id),
        weight: queue.config.weight,
        min: &queue.config.min,
        demand_mb: queue.demand.memory_mb(),
        seniority: queue.name_rank,
        submission: 0,
        index: id.index(),
    };
    order::key(view.queue(parent).config.policy, &member, view.cluster.total(), view.state.types)
}

impl Orders {
    pub fn new(Bookkeeping { sorts, scans_all, .. }: Bookkeeping) -> Self {
        let (queues, attempts) = Default::default();
        Self { forest: Forest::new(sorts), queues, attempts, wanting: 0, sorts, ranks_all: scans_all }
    }

    pub fn add_queue(&mut self) {
        let (slot, members) = (self.forest.add_member(), self.forest.add_group());
        self.queues.push(QueueEntry { slot, members, starved_usage: -1 });
    }

    #[inline(always)]
    pub fn is_empty(&self, queue: QueueId) -> bool {
        self.forest.is_empty(self.queues[queue].members)
    }

    /// Brings a queue's members into order, if that is not kept up to date.
    #[inline(always)]
    pub fn settle(&mut self, view: View<'_>, usage: &Usage, queue: QueueId) {
        if self.sorts {
            let (top, work) = (self.queues[queue].members, view.cluster.work());
            if view.queue(queue).config.is_leaf {
                self.forest.sort(top, work, |member| attempt_key(view, usage, AppId::at(member)));
            } else {
                self.forest.sort(top, work, |member| queue_key(view, usage, QueueId::at(member), queue));
            }
        }
    }

    /// Gives an attempt its place in its leaf, or takes it out. The leaf's own place may then be out of date.
    /// Gives whether it has newly come to want nodes.
    #[inline(always)]
    pub fn rank_attempt(&mut self, view: View<'_>, usage: &Usage, id: AppId) -> bool {
        let entry = &self.attempts[id];
        let runnable = entry.is_attached && view.attempt(id).runnable;
        let wants = runnable && !view.cluster.app(id).open().is_empty() && order::has_demand(view, id);
        let ranked = if self.ranks_all { runnable } else { wants };
        (ranked || entry.slot.is_some()) && self.move_attempt(view, usage, id, wants, ranked)
    }

    #[inline(never)]
    fn move_attempt(&mut self, view: View<'_>, usage: &Usage, id: AppId, wants: bool, ranked: bool) -> bool {
        let entry = &mut self.attempts[id];
        let wanted = std::mem::replace(&mut entry.wants, wants);
        self.wanting = self.wanting + u64::from(wants) - u64::from(wanted);
        if !ranked {
            entry.slot.take().into_iter().for_each(|slot| self.forest.drop_member(slot));
        } else if entry.slot.is_none() || !self.sorts {
            let slot = *entry.slot.get_or_insert_with(|| self.forest.add_member());
            let top = self.queues[view.cluster.app(id).queue].members;
            self.forest.place(top, slot, attempt_key(view, usage, id), view.cluster.work());
        }
        wants && !wanted
    }

    /// Gives a queue its place among its siblings; one with no members needs none.
    #[inline(always)]
    pub fn rank_queue(&mut self, view: View<'_>, usage: &Usage, id: QueueId, parent: QueueId) {
        let ranked = !self.is_empty(id) || self.ranks_all && !view.cluster.queues().is_removed(id);
        let slot = self.queues[id].slot;
        match (ranked, self.forest.is_ranked(slot)) {
            (false, true) => self.forest.remove(slot),
            (true, was_ranked) if !(was_ranked && self.sorts) => self.move_queue(view, usage, id, parent),
            _ => {}
        }
    }

    #[inline(never)]
    fn move_queue(&mut self, view: View<'_>, usage: &Usage, id: QueueId, parent: QueueId) {
        let (top, slot) = (self.queues[parent].members, self.queues[id].slot);
        self.forest.place(top, slot, queue_key(view, usage, id, parent), view.cluster.work());
    }
}
