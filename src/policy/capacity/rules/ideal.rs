//! The first half of a preemption round (YARN's `PreemptableResourceCalculator`): what each queue
//! should have in one partition, and so what each leaf owes.

use super::amount::Amount;
use super::context::{Capacities, Context, QueueView};
use super::ordering::standing;
use crate::engine::{QueueId, Queues, Table};
use crate::policy::capacity::config::PreemptionConfig;

/// What is asked for, and the same less what is reserved for it.
#[derive(Clone, Debug, Default)]
pub struct Pending<A> {
    pub gross: A,
    pub net: A,
}

impl<A: Amount> Pending<A> {
    pub fn plus(self, other: &Self) -> Self {
        Self { gross: self.gross.plus(&other.gross), net: self.net.plus(&other.net) }
    }

    /// `getTotalPendingResourcesConsideringUserLimit`: one user's, as far as it has `room` below its limit.
    pub fn within(self, room: &A) -> Self {
        let room = room.at_least_zero();
        Self { gross: self.gross.min_each(&room), net: self.net.min_each(&room) }
    }
}

/// A queue in one partition, for one round (YARN's `TempQueuePerPartition`).
#[derive(Debug, Default)]
pub struct TempQueue<A> {
    capacities: Capacities<A>,
    priority: Option<i32>,
    is_leaf: bool,
    used: A,
    pending: Pending<A>,
    /// What it has over its guarantee: the part that cannot be taken from it, and the part that can.
    untouchable: A,
    preemptable: A,
    ideal: A,
}

pub type TempQueues<A> = Table<QueueId, TempQueue<A>>;

impl<A: Amount> TempQueue<A> {
    /// `own` is what the queue's own apps ask for, and `all` has its children already.
    pub fn new(queue: QueueView<A>, used: A, own: Pending<A>, all: &TempQueues<A>, tree: &Queues) -> Self {
        let children = tree.children(queue.id).iter().map(|&child| &all[child]);
        let pending = children.clone().fold(own, |sum, child| sum.plus(&child.pending));
        let below = children.fold(A::default(), |sum, child| sum.plus(&child.preemptable));
        let (QueueView { config, capacities, priority, .. }, total) = (queue, queue.total());
        let extra = used.minus(&capacities.guarantee).greater(&A::default(), total);
        let (untouchable, preemptable) = match (config.is_leaf, config.preemption_disabled) {
            (true, true) => (extra, A::default()),
            (true, false) => (A::default(), extra),
            (false, _) if below.is_below(&extra, total) => (extra.minus(&below), below),
            (false, _) => (A::default(), below.lesser(&extra, total)),
        };
        let (capacities, is_leaf) = (capacities.clone(), config.is_leaf);
        Self { capacities, priority, is_leaf, used, pending, untouchable, preemptable, ideal: A::default() }
    }

    /// The lowest is served first.
    fn rank(&self, whole: &A, equally: bool) -> u64 {
        let served = if equally { f32::MAX } else { self.ideal.divide(&self.capacities.guarantee, whole) };
        standing(served, self.priority)
    }

    /// Adds as much of an offer to its ideal as it has a use for, and gives that much.
    fn accept(&mut self, offer: &A, whole: &A) -> A {
        let wanted = offer.lesser(&self.used.plus(&self.pending.net).minus(&self.ideal), whole);
        let mut grant = self.capacities.maximum.minus(&self.ideal).at_least_zero().min_each(&wanted);
        if self.is_leaf {
            let due = self.used.greater(&self.capacities.guarantee, whole).minus(&self.ideal);
            grant = grant.lesser(&due.greater(&A::default(), whole), whole);
        }
        let grant = grant.at_least_zero().min_each(offer);
        self.ideal.add(&grant);
        grant
    }
}

/// The ideal assignment in one partition, for one round.
pub struct Round<'a, A> {
    pub context: &'a Context<A>,
    pub config: &'a PreemptionConfig,
    pub queues: TempQueues<A>,
}

impl<A: Amount> Round<'_, A> {
    /// The leaves that owe something, and how much. `budget` is the most that a round may preempt.
    pub fn debts(mut self, tree: &Queues, total: &A, budget: &A) -> Vec<(QueueId, A)> {
        self.queues[QueueId::ROOT].ideal = total.clone();
        let mut debts = Vec::new();
        for parent in tree.ids() {
            let (children, whole) = (tree.children(parent), &self.queues[parent].ideal.clone());
            let has_guarantee = |&child: &QueueId| self.queues[child].capacities.guarantee.is_positive(whole);
            let (guaranteed, others) = children.iter().copied().partition(has_guarantee);
            let left = self.share_out(guaranteed, whole, whole.clone(), false);
            if left.is_positive(whole) {
                self.share_out(others, whole, left, true);
            }
            let siblings = children.iter().map(|&child| (child, &self.queues[child]));
            let over = siblings.clone().filter(|(_, queue)| queue.ideal.is_below(&queue.used, whole));
            let needed = over.fold(A::default(), |sum, (_, queue)| sum.plus(&queue.used.minus(&queue.ideal)));
            let scale = if budget.is_below(&needed, whole) { budget.divide(&needed, whole) } else { 1.0 };
            let leaves = siblings.filter(|(_, queue)| queue.is_leaf);
            debts.extend(leaves.filter_map(|(id, leaf)| Some((id, self.debt(leaf, whole, scale)?))));
        }
        debts
    }

    fn debt(&self, leaf: &TempQueue<A>, whole: &A, scale: f32) -> Option<A> {
        let (used, guarantee, cluster) = (&leaf.used, &leaf.capacities.guarantee, &self.context.cluster);
        let keep = used.plus(&leaf.pending.gross).lesser(guarantee, whole).greater(&leaf.ideal, whole);
        let is_over = guarantee.times(1.0 + self.config.ignored_over_capacity).is_below(used, cluster);
        let debt = used.minus(&keep).times(scale.into()).times_up(self.config.termination_factor);
        (keep.is_below(used, whole) && is_over && debt.is_positive(cluster)).then_some(debt)
    }

    /// `computeFixpointAllocation`: shares `left` among siblings, the least served first. Gives what YARN
    /// then offers to the queues without a guarantee: the first remainder, less only the first grant.
    fn share_out(&mut self, mut needy: Vec<QueueId>, whole: &A, mut left: A, equally: bool) -> A {
        needy.retain(|&id| {
            let TempQueue { capacities, used, pending, untouchable, ideal, .. } = &mut self.queues[id];
            let (guarantee, is_over) = (&capacities.guarantee, capacities.guarantee.is_below(used, whole));
            *ideal = if is_over { guarantee.min_each(used).plus(untouchable) } else { used.clone() };
            left = left.minus(ideal);
            ideal.is_below(&used.plus(&pending.gross), whole)
        });
        let (remainder, mut first_grant) = (left.clone(), None);
        while !needy.is_empty() && left.is_positive(whole) {
            let lowest = needy.iter().map(|&id| self.queues[id].rank(whole, equally)).min();
            let portion = self.portions(&needy, left.clone(), equally);
            needy.retain(|&id| {
                let queue = &mut self.queues[id];
                if Some(queue.rank(whole, equally)) != lowest || !left.any_positive() {
                    return true;
                }
                let grant = queue.accept(&portion(&queue.capacities).min_each(&left), whole);
                left = left.minus(&grant).at_least_zero();
                first_grant.get_or_insert_with(|| grant.clone());
                grant.is_positive(whole)
            });
        }
        remainder.minus(&first_grant.unwrap_or_default())
    }

    /// Each needy queue's portion of a pool: by guarantee, type by type.
    fn portions(&self, needy: &[QueueId], pool: A, equally: bool) -> impl Fn(&Capacities<A>) -> A + use<A> {
        let (count, types) = (needy.len(), self.context.types);
        let needy = || needy.iter().map(|&id| &self.queues[id].capacities);
        let parts = needy().fold(0.0, |sum, queue| sum + queue.absolute_capacity);
        let sum = needy().fold(A::default(), |sum, queue| sum.plus(&queue.guarantee));
        let least = needy().fold(sum.clone(), |least, queue| least.min_each(&queue.guarantee));
        move |queue| {
            let part = |kind| match (sum.get(kind), least.get(kind)) {
                (sum, _) if equally || sum == 0 => 1.0 / count as f32,
                (_, 0) => queue.absolute_capacity / parts,
                (sum, _) => queue.guarantee.get(kind) as f32 / sum as f32,
            };
            A::from_fn(types, |kind| A::scale_up(pool.get(kind), part(kind).into()))
        }
    }
}
