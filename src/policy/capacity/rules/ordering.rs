//! The order of a parent's children and of a leaf's apps, as keys that sort lowest first.

use std::cmp::Ordering;

use super::amount::Amount;
use super::context::QueueView;
use crate::engine::{App, AppId, Id};
use crate::policy::capacity::config::OrderingPolicy;
use crate::policy::shared::Ranked;

/// `PriorityUtilizationQueueOrderingPolicy`: queues with a guarantee first, then by [`standing`], then
/// by the tie-break. It is packed with the queue's id, to compare as one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueKey(u128);

impl QueueKey {
    #[inline]
    pub fn new<A: Amount>(queue: QueueView<A>, used: &A) -> Self {
        let (own, total) = (queue.capacities, queue.total());
        let used_part = used.divide(if own.absolute_capacity > 0.0 { &own.base } else { total }, total);
        let (has_none, standing) = (own.absolute_capacity <= 0.0, standing(used_part, queue.priority));
        // Those that may use a partition borrow it first.
        let is_stranger = queue.lends() && !queue.config.may_use(queue.partition);
        let lead = u128::from(is_stranger) << 65 | u128::from(has_none) << 64 | u128::from(standing);
        Self((lead << 30 | u128::from(own.tie_break)) << 32 | queue.id.index() as u128)
    }
}

impl Ranked for QueueKey {
    fn member(&self) -> usize {
        self.0 as u32 as usize
    }
}

/// The lower the part of its guarantee that a queue has, the earlier. With priorities, those below
/// their guarantee come first, and within each group the higher priority.
pub fn standing(used_part: f32, priority: Option<i32>) -> u64 {
    let is_over = u64::from(used_part >= 1.0);
    let by_priority = priority.map_or(0, |priority| is_over << 32 | highest_first(priority));
    // The bits of a non-negative float sort as the float does, and leave the top one free.
    by_priority << 31 | u64::from(used_part.to_bits() & i32::MAX as u32)
}

fn highest_first(priority: i32) -> u64 {
    i32::MAX.abs_diff(priority).into()
}

/// What `FairOrderingPolicy` last read of an app. It goes by that until it reorders the app.
#[derive(Clone, Copy, Debug, Default)]
pub struct Snapshot {
    size: f64,
    has_demand: bool,
}

impl Snapshot {
    #[inline]
    pub fn of(app: &App, ordering: OrderingPolicy) -> Self {
        let mut size = app.usage.memory_mb() as f64;
        if size > 0.0 && ordering == OrderingPolicy::FairBySize {
            let demand = app.usage.memory_mb() + app.pending().memory_mb();
            size /= libm::log1p(demand as f64) / std::f64::consts::LN_2;
        }
        Self { size, has_demand: size > 0.0 || !app.open().is_empty() }
    }
}

/// Its parts are packed, so that two keys compare without a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AppKey {
    lead: u64,
    seniority: u64,
    /// The order of submission, and then the app's id.
    tie_break: u64,
}

impl Ord for AppKey {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if self < other { Ordering::Less } else { (other < self).cmp(&false) }
    }
}

impl PartialOrd for AppKey {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        let rest_is_less = self.seniority.borrowing_sub(other.seniority, self.tie_break < other.tie_break).1;
        self.lead.borrowing_sub(other.lead, rest_is_less).1
    }
}

fn tie_break(id: AppId, app: &App) -> u64 {
    u64::from(app.order) << 32 | id.index() as u64
}

impl AppKey {
    /// `FifoOrderingPolicy`: by priority, then by submission.
    pub fn fifo(id: AppId, app: &App, priority: i32) -> Self {
        Self { lead: highest_first(priority), seniority: 0, tie_break: tie_break(id, app) }
    }

    /// The least key above this one.
    pub fn just_after(self) -> Self {
        Self { tie_break: self.tie_break + 1, ..self }
    }

    /// `FairOrderingPolicy`: by size, then by the attempt's start, then those with demand, then by submission.
    pub fn fair(id: AppId, app: &App, snapshot: Snapshot) -> Self {
        let seniority = app.attempt_started_ms << 1 | u64::from(!snapshot.has_demand);
        Self { lead: snapshot.size.to_bits(), seniority, tie_break: tie_break(id, app) }
    }
}

impl Ranked for AppKey {
    fn member(&self) -> usize {
        self.tie_break as u32 as usize
    }
}
