//! `FairSharePolicy`, `DominantResourceFairnessPolicy` and `FifoPolicy`: each ordering as a sort key, and
//! the two comparisons of resource sets that go with it.

use std::cmp::Ordering;
use std::ops::Deref;

use smallvec::SmallVec;

use crate::engine::AppId;
use crate::model::{MEMORY, Resources, VCORES, dominance};
use crate::policy::fair::config::SchedulingPolicy;
use crate::policy::fair::state::View;
use crate::policy::shared::Ranked;

/// A member's place among its siblings. The bits of a non-negative float sort as the float does, so
/// ratios and flags pack into integers that compare without branching on the ordering.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Key {
    ratios: u128,
    /// DRF's ratios past the fourth type.
    #[allow(clippy::box_collection, reason = "a thin pointer keeps the common case small")]
    more_ratios: Option<Box<Vec<u32>>>,
    /// An attempt's start time or a queue's rank by name, then the order of submission, then the member's id.
    tie_break: u128,
}

impl Ord for Key {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        if self < other { Ordering::Less } else { (other < self).cmp(&false) }
    }
}

#[cold]
fn compare_more(own: Option<&Vec<u32>>, other: Option<&Vec<u32>>) -> Ordering {
    own.cmp(&other)
}

impl PartialOrd for Key {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    /// One long subtraction, since ties are too common to be foreseen.
    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        let mut rest_is_less = self.tie_break < other.tie_break;
        if self.more_ratios.is_some() | other.more_ratios.is_some() {
            let more = compare_more(self.more_ratios.as_deref(), other.more_ratios.as_deref());
            rest_is_less = if more.is_eq() { rest_is_less } else { more.is_lt() };
        }
        self.ratios.borrowing_sub(other.ratios, rest_is_less).1
    }

    #[inline(always)]
    fn le(&self, other: &Self) -> bool {
        !other.lt(self)
    }
}

impl Ranked for Key {
    #[inline]
    fn member(&self) -> usize {
        self.tie_break as u32 as usize
    }
}

/// A queue or an attempt, as an ordering sees it. Usage is a function, because what each read costs
/// is one of the things that the implementations differ in.
pub struct Schedulable<'a, U> {
    pub usage: U,
    pub weight: f64,
    pub min: &'a Resources,
    pub demand_mb: i64,
    pub seniority: u64,
    pub submission: u32,
    pub index: usize,
}

const LATER: u64 = 1 << 63;

fn pair(first: u64, second: u64) -> u128 {
    u128::from(first) << 64 | u128::from(second)
}

/// `types` is how many resource types there are, and `total` the cluster.
#[inline(always)]
pub fn key<R: Deref<Target = Resources>>(
    policy: SchedulingPolicy,
    member: &Schedulable<'_, impl Fn() -> R>,
    total: &Resources,
    types: usize,
) -> Key {
    let Schedulable { usage, weight, min, seniority, submission, index, .. } = member;
    let (ratios, more_ratios) = match policy {
        SchedulingPolicy::Fifo => (0, None),
        SchedulingPolicy::Fair => (fair(member), None),
        SchedulingPolicy::Drf if types == 2 => (drf_of_two(&usage(), min, *weight, total), None),
        SchedulingPolicy::Drf => drf_of_many(&usage(), min, *weight as f32, total, types),
    };
    Key { ratios, more_ratios, tie_break: pair(*seniority, u64::from(*submission) << 32 | *index as u64) }
}

/// `FSLeafQueue.fetchAppsWithDemand`: an attempt is in the order only while its demand, as of the last update,
/// differs from its usage.
#[inline]
pub fn has_demand(view: View<'_>, app: AppId) -> bool {
    view.attempt(app).demand != view.cluster.app(app).usage
}

/// The one figure by which an amount is held against a share.
#[inline]
pub fn measure(policy: SchedulingPolicy, amount: &Resources, total: &Resources) -> f64 {
    match policy {
        SchedulingPolicy::Drf => dominance::largest_part(amount, total),
        _ => amount.memory_mb() as f64,
    }
}

/// Whether `a` is below `b`: the test for being starved, and for being safe from preemption.
#[inline]
pub fn is_below(policy: SchedulingPolicy, a: &Resources, b: &Resources, total: &Resources) -> bool {
    measure(policy, a, total) < measure(policy, b, total)
}

/// `ResourceCalculator.compare`, which under DRF breaks ties by the lesser parts.
#[inline]
pub fn is_smaller(policy: SchedulingPolicy, a: &Resources, b: &Resources, total: &Resources) -> bool {
    match policy {
        SchedulingPolicy::Drf => dominance::compare(a, b, total) == Ordering::Less,
        _ => a.memory_mb() < b.memory_mb(),
    }
}

/// It reads usage three times, as the comparator of YARN-4690 did.
#[inline(always)]
fn fair<R: Deref<Target = Resources>>(member: &Schedulable<'_, impl Fn() -> R>) -> u128 {
    let usage_mb = || (member.usage)().memory_mb();
    let floor_mb = member.min.memory_mb().min(member.demand_mb);
    let (needy, part_of_floor) = (usage_mb() < floor_mb, usage_mb() as f64 / floor_mb as f64);
    let need = if needy { part_of_floor } else { f64::INFINITY };
    let used = usage_mb() as f64;
    let weighted =
        if member.weight > 0.0 { (used / member.weight).to_bits() } else { LATER | used.to_bits() };
    pair(if member.demand_mb > 0 { 0 } else { LATER } | need.to_bits(), weighted)
}

/// DRF's quotient, in which 0 / 0 is 0 so that the order is total.
#[inline]
fn quotient<F: std::ops::Div<Output = F> + Default + PartialEq>(part: F, whole: F) -> F {
    if part == F::default() { part } else { part / whole }
}

#[inline]
fn drf_of_two(usage: &Resources, min: &Resources, weight: f64, total: &Resources) -> u128 {
    let part = |kind| (kind, quotient(usage.get(kind) as f64, total.get(kind) as f64));
    let (memory, vcores) = (part(MEMORY), part(VCORES));
    let falling = if memory.1 < vcores.1 { [vcores, memory] } else { [memory, vcores] };
    if usage.get(falling[0].0) < min.get(falling[0].0) {
        let [first, second] =
            falling.map(|(kind, _)| quotient(usage.get(kind) as f64, min.get(kind) as f64).to_bits());
        return pair(first, second);
    }
    let [first, second] = falling.map(|(_, part)| quotient(part, weight).to_bits());
    pair(LATER | first, second)
}

/// With three types or more, YARN works in 32-bit floats.
#[allow(clippy::box_collection, reason = "it is a field of `Key`")]
fn drf_of_many(
    usage: &Resources,
    min: &Resources,
    weight: f32,
    total: &Resources,
    types: usize,
) -> (u128, Option<Box<Vec<u32>>>) {
    let used_of = |kind, whole: &Resources| quotient(usage.get(kind) as f32, whole.get(kind) as f32);
    let mut falling: SmallVec<[(usize, f32); 8]> =
        (0..types).map(|kind| (kind, used_of(kind, total))).collect();
    falling.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let needy = usage.get(falling[0].0) < min.get(falling[0].0);
    let mut ratios = falling
        .iter()
        .map(|&(kind, part)| if needy { used_of(kind, min) } else { quotient(part, weight) }.to_bits());
    let packed = (0..4).fold(0, |packed, _| packed << 32 | u128::from(ratios.next().unwrap_or(0)));
    (pair(if needy { 0 } else { LATER }, 0) | packed, (types > 4).then(|| Box::new(ratios.collect())))
}
