//! Each queue's running totals, and the order of its children.

use crate::engine::{Id, PartitionId, QueueId, Table};
use crate::model::{Bookkeeping, Counter};
use crate::policy::capacity::attempt::Partitions;
use crate::policy::capacity::grid::{Grid, tally};
use crate::policy::capacity::queue_manager::Env;
use crate::policy::capacity::rules::{Amount, LimitKind, QueueView, ordering::QueueKey};
use crate::policy::shared::{Merge, Ranking};

/// A queue in one partition (YARN's `ResourceUsage`).
#[derive(Debug, Default)]
pub struct PartitionUsage<A> {
    /// Reservations included.
    used: A,
    pub reserved: A,
    /// How many of its apps, or of its children, have something pending.
    pub pending: u32,
    /// Its key in its parent's order, if it is there.
    key: Option<QueueKey>,
    pub rest: Option<Rest>,
}

/// Which walks pass over a queue that had nothing to propose, until something in it or below it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// Those in which its parent has nothing left to hand it.
    WhileParentFull,
    /// All.
    Asleep,
}

/// A walk through a parent's children, in their order. Placing one of them voids it.
#[derive(Default)]
pub struct Walk {
    merge: Merge,
    /// The last child that it gave while the parent was full.
    passed: Option<QueueId>,
}

#[derive(Debug)]
pub struct QueueIndex<A> {
    bookkeeping: Bookkeeping,
    usage: Grid<QueueId, PartitionUsage<A>>,
    /// The naive form has all children, and sorts them for each node. The other keeps in order those
    /// that have something pending.
    children: Grid<QueueId, Ranking<QueueKey>>,
    /// The children that rest while their parent is full are here instead. Those that sleep are in neither.
    resting: Grid<QueueId, Ranking<QueueKey>>,
    /// Whether a queue rests in any partition, and how many do.
    rests: Table<QueueId, bool>,
    resting_queues: u32,
    /// The same for lending a partition, where what is pending in the default one counts, and each child's key.
    borrowers: Grid<QueueId, Ranking<QueueKey>>,
    borrower_keys: Grid<QueueId, Option<QueueKey>>,
    /// In how many partitions something is pending.
    pub pending_partitions: u32,
}

impl<A: Amount> QueueIndex<A> {
    pub(super) fn new(bookkeeping: Bookkeeping) -> Self {
        let orders =
            || Grid::new(if bookkeeping.sorts { || Ranking::new(true) } else { || Ranking::new(false) });
        let (usage, borrower_keys) = Default::default();
        Self {
            bookkeeping,
            usage,
            children: orders(),
            resting: orders(),
            rests: Table::default(),
            resting_queues: 0,
            borrowers: orders(),
            borrower_keys,
            pending_partitions: 0,
        }
    }

    pub fn usage(&self, queue: QueueId, partition: PartitionId) -> &PartitionUsage<A> {
        &self.usage[(queue, partition)]
    }

    pub fn used(&self, queue: QueueId, partition: PartitionId) -> &A {
        &self.usage[(queue, partition)].used
    }

    /// The partitions in which a queue has or wants anything.
    pub fn partitions_in_use(&self, queue: QueueId) -> impl Iterator<Item = PartitionId> {
        let in_use = self.usage.row(queue).filter(|(_, usage)| usage.pending > 0 || !usage.used.is_zero());
        in_use.map(|(partition, _)| partition)
    }

    /// What a parent's other children use.
    pub fn used_beside(&self, parent: QueueView<A>, child: QueueId) -> A {
        self.used(parent.id, parent.partition).minus(self.used(child, parent.partition))
    }

    /// Starts a walk through the children that may want a node, in their order.
    pub fn walk(
        &mut self,
        env: Env<A>,
        parent @ QueueView { id, partition, kind, .. }: QueueView<A>,
    ) -> Walk {
        if self.bookkeeping.sorts {
            let key = |id| {
                QueueKey::new(env.queues.view(id, partition).of_kind(kind), &self.usage[(id, partition)].used)
            };
            let orders = if parent.lends() { &mut self.borrowers } else { &mut self.children };
            orders[(id, partition)].sort_in_place(env.cluster.work(), |child| key(QueueId::at(child)));
        }
        Walk::default()
    }

    #[inline]
    pub fn next(&self, walk: &mut Walk, parent: QueueView<A>, is_full: bool) -> Option<QueueId> {
        let place = (parent.id, parent.partition);
        if parent.lends() {
            return walk.merge.next(&self.borrowers[place], None).map(QueueId::at);
        }
        let key = |child| self.usage(child, parent.partition).key;
        loop {
            let resting = (!is_full && self.resting_queues > 0).then(|| &self.resting[place]);
            let child = QueueId::at(walk.merge.next(&self.children[place], resting)?);
            // Under the dominant calculator a blocked child may leave a full parent with room again.
            if is_full || walk.passed.is_none_or(|passed| key(passed) < key(child)) {
                walk.passed = is_full.then_some(child).or(walk.passed);
                return Some(child);
            }
        }
    }

    /// Whether queues may rest at all. In the naive forms none does.
    pub fn lets_rest(&self) -> bool {
        !self.bookkeeping.scans_all && !self.bookkeeping.sorts
    }

    pub fn is_every_child_asleep(&self, parent: QueueId, partition: PartitionId) -> bool {
        self.children[(parent, partition)].is_empty() && self.resting[(parent, partition)].is_empty()
    }

    /// Lets a child that a walk gave rest, once that walk is over.
    pub fn rest(&mut self, env: Env<A>, child: QueueId, partition: PartitionId, rest: Rest) {
        self.set_rest(env, child, partition, Some(rest));
        self.resting_queues += u32::from(!std::mem::replace(&mut self.rests[child], true));
    }

    /// Ends the rest of a queue and of all above it. It must come before any change in that queue.
    #[inline]
    pub(super) fn wake(&mut self, env: Env<A>, queue: QueueId) {
        if self.resting_queues > 0 {
            self.wake_path(env, queue);
        }
    }

    #[inline(never)]
    fn wake_path(&mut self, env: Env<A>, from: QueueId) {
        for queue in env.path(from) {
            if std::mem::take(&mut self.rests[queue]) {
                self.resting_queues -= 1;
                let resting = self.usage.row(queue).filter(|(_, usage)| usage.rest.is_some());
                for partition in resting.map(|(partition, _)| partition).collect::<Partitions>() {
                    self.set_rest(env, queue, partition, None);
                }
            }
        }
    }

    #[inline(never)]
    fn set_rest(&mut self, env: Env<A>, queue: QueueId, partition: PartitionId, rest: Option<Rest>) {
        let Some(parent) = env.cluster.queues().parent(queue) else { return };
        let PartitionUsage { key, rest: ref mut held, .. } = self.usage[(queue, partition)];
        let before = std::mem::replace(held, rest);
        for (rest, mut from, to) in [(before, key, None), (rest, None, key)] {
            let orders = match rest {
                None => &mut self.children,
                Some(Rest::WhileParentFull) => &mut self.resting,
                Some(Rest::Asleep) => continue,
            };
            orders[(parent, partition)].place(&mut from, to, env.cluster.work());
        }
    }

    /// What an audit compares. Where the order is found by sorting, keys are left as they were.
    pub(super) fn figures(&self, queue: QueueId, partition: PartitionId) -> impl PartialEq {
        let PartitionUsage { used, reserved, pending, key, .. } = self.usage(queue, partition);
        // Which idle queues are listed under a label depends on whether it was ever in use.
        let is_idle = self.bookkeeping.scans_all && partition != PartitionId::DEFAULT && *pending == 0;
        let borrower_key = self.borrower_keys.get(queue, partition).copied().flatten();
        let keys = [key.filter(|_| !is_idle), borrower_key];
        (used, reserved, pending, keys.map(|key| key.map(|key| (!self.bookkeeping.sorts).then_some(key))))
    }

    /// Follows queues that are new, or whose capacities are, in the partitions that have been in use.
    pub(super) fn update(&mut self, env: Env<A>, changed: impl IntoIterator<Item = QueueId>) {
        self.usage.grow(env.queues.count());
        self.children.grow(env.queues.count());
        self.resting.grow(env.queues.count());
        self.rests.entry(QueueId::at(env.queues.count() - 1));
        self.borrower_keys.grow(env.queues.count());
        let open: Partitions = self.usage.row(QueueId::ROOT).map(|(partition, _)| partition).collect();
        for queue in changed {
            self.wake(env, queue);
            open.iter().for_each(|&partition| self.place(env, queue, partition));
            self.place_borrower_everywhere(env, queue);
        }
    }

    /// The naive form lists all queues in a partition, from when that is first used.
    #[inline]
    fn open(&mut self, env: Env<A>, partition: PartitionId) {
        if self.bookkeeping.scans_all && self.usage.get(QueueId::ROOT, partition).is_none() {
            self.usage[(QueueId::ROOT, partition)] = PartitionUsage::default();
            env.cluster.queues().ids().for_each(|queue| self.place(env, queue, partition));
        }
    }

    #[inline]
    pub(super) fn add_used(&mut self, env: Env<A>, leaf: QueueId, partition: PartitionId, change: &A) {
        self.open(env, partition);
        self.wake(env, leaf);
        let is_lent = env.queues.context().lends(partition);
        for queue in env.path(leaf) {
            env.cluster.work().count(Counter::USAGE_UPDATES);
            self.usage[(queue, partition)].used.add(change);
            self.place_inline(env, queue, partition);
            if is_lent {
                self.place_borrower(env, queue, partition);
            }
        }
    }

    pub(super) fn add_reserved(&mut self, env: Env<A>, leaf: QueueId, partition: PartitionId, change: &A) {
        self.wake(env, leaf);
        env.path(leaf).for_each(|queue| self.usage[(queue, partition)].reserved.add(change));
    }

    /// Counts one app more, or one less, that has something pending.
    pub(super) fn count_pending(&mut self, env: Env<A>, leaf: QueueId, partition: PartitionId, more: bool) {
        self.open(env, partition);
        for queue in env.path(leaf) {
            if !tally(&mut self.usage[(queue, partition)].pending, more) {
                return;
            }
            self.place(env, queue, partition);
            if partition == PartitionId::DEFAULT {
                self.place_borrower_everywhere(env, queue);
            }
        }
        tally(&mut self.pending_partitions, more);
    }

    #[inline(never)]
    fn place(&mut self, env: Env<A>, queue: QueueId, partition: PartitionId) {
        self.place_inline(env, queue, partition);
    }

    /// For the walk up the tree that each container makes, where the look-ups of the two can be shared.
    #[inline(always)]
    fn place_inline(&mut self, env: Env<A>, queue: QueueId, partition: PartitionId) {
        let Some(parent) = env.cluster.queues().parent(queue) else { return };
        let usage = &self.usage[(queue, partition)];
        let listed = self.bookkeeping.scans_all || usage.pending > 0;
        if usage.key.is_some() != listed || listed && !self.bookkeeping.sorts {
            let key = listed.then(|| QueueKey::new(env.queues.view(queue, partition), &usage.used));
            let held = &mut self.usage[(queue, partition)].key;
            self.children[(parent, partition)].place(held, key, env.cluster.work());
        }
    }

    #[inline]
    fn place_borrower_everywhere(&mut self, env: Env<A>, queue: QueueId) {
        env.queues.context().lending.iter().for_each(|&partition| self.place_borrower(env, queue, partition));
    }

    #[inline(never)]
    fn place_borrower(&mut self, env: Env<A>, queue: QueueId, partition: PartitionId) {
        let Some(parent) = env.cluster.queues().parent(queue) else { return };
        let listed = self.bookkeeping.scans_all || self.usage(queue, PartitionId::DEFAULT).pending > 0;
        if listed || self.borrower_keys[(queue, partition)].is_some() {
            let view = || env.queues.view(queue, partition).of_kind(LimitKind::Lending);
            let key = listed.then(|| QueueKey::new(view(), self.used(queue, partition)));
            let held = &mut self.borrower_keys[(queue, partition)];
            self.borrowers[(parent, partition)].place(held, key, env.cluster.work());
        }
    }
}
