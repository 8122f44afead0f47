//! From quotas to guarantees and maximums (YARN's `AbstractParentQueue.updateClusterResource`).

use super::amount::Amount;
use super::context::{Capacities, Context};
use crate::engine::PartitionId;
use crate::policy::capacity::config::Capacity::{Absolute, Percent, Weight};
use crate::policy::capacity::config::{QueueConfig, Quota};

/// The root has the whole partition.
pub fn of_root<A: Amount>(total: &A) -> Capacities<A> {
    let (guarantee, maximum) = (total.clone(), total.clone());
    Capacities { guarantee, maximum, absolute_capacity: 1.0, absolute_maximum: 1.0, ..Capacities::default() }
}

/// How many leaves of a managed parent can have the template's capacity at once
/// (`GuaranteedOrZeroCapacityOverTimePolicy`).
pub fn managed_leaves(template: &QueueConfig) -> usize {
    match template.quotas[0].1.capacity {
        Percent(percent) if percent > 0.0 => (100.001 / percent) as usize,
        _ => usize::MAX,
    }
}

/// A parent's capacities in one partition, ready to be divided among its children.
pub struct Division<'a, A> {
    context: &'a Context<A>,
    total: &'a A,
    parent: Capacities<A>,
    /// The nearest absolute maximum from the parent upward, or else the parent's maximum.
    bound: A,
    /// What the children ask for together, in each of the three modes.
    absolute: A,
    percent: f32,
    weight: f32,
}

impl<'a, A: Amount> Division<'a, A> {
    /// `upward` has the quotas of the parent and its ancestors, and `children` those that take a share.
    pub fn new<'q>(
        context: &'a Context<A>,
        total: &'a A,
        parent: Capacities<A>,
        mut upward: impl Iterator<Item = &'q Quota>,
        children: impl Iterator<Item = &'q Quota>,
    ) -> Self {
        let inherited = upward.find_map(|quota| written_maximum(quota, &parent.maximum));
        let bound = inherited.unwrap_or_else(|| parent.maximum.clone());
        let (mut absolute, mut percent, mut weight) = (A::default(), 0.0, 0.0);
        for quota in children {
            match &quota.capacity {
                Absolute(size) => absolute.add(&A::of(size)),
                Percent(own) => percent += own,
                Weight(own) => weight += own,
            }
        }
        Self { context, total, parent, bound, absolute, percent, weight }
    }

    /// A child's capacities. One that is not `entitled` has its maximum, but no guarantee.
    pub fn child(&self, quota: Option<&Quota>, entitled: bool) -> Capacities<A> {
        let share = quota.filter(|_| entitled).map(|quota| self.guarantee(quota));
        let (absolute_capacity, guarantee) = share.unwrap_or_default();
        let (absolute_maximum, maximum) = quota.map(|quota| self.maximum(quota)).unwrap_or_default();
        let (minimum, tie_break) = (&self.context.minimum, 0);
        let (base, rounded_maximum) = (guarantee.greater(minimum, self.total), maximum.down(minimum));
        Capacities {
            guarantee,
            base,
            maximum,
            rounded_maximum,
            absolute_capacity,
            absolute_maximum,
            tie_break,
        }
    }

    fn guarantee(&self, quota: &Quota) -> (f32, A) {
        let (Context { cluster, types, .. }, shared) = (self.context, &self.parent.guarantee);
        // Siblings mix modes only outside the legacy queue mode. Each mode then shares what the one before it leaves.
        let left = self.parent.absolute_capacity * (1.0 - self.absolute.divide(shared, self.total)).max(0.0);
        let part = match &quota.capacity {
            Percent(percent) => percent / 100.0 * left,
            Weight(0.0) => 0.0,
            Weight(weight) => weight / self.weight * (left * (1.0 - self.percent / 100.0).max(0.0)),
            Absolute(size) => {
                let mut guarantee = A::of(size);
                if shared.is_below(&self.absolute, cluster) {
                    let cut = |kind| shared.get(kind) as f32 / self.absolute.get(kind) as f32;
                    guarantee = A::from_fn(*types, |kind| (guarantee.get(kind) as f32 * cut(kind)) as i64);
                }
                return (guarantee.divide(shared, cluster) * self.parent.absolute_capacity, guarantee);
            }
        };
        (part, self.total.times(part.into()))
    }

    fn maximum(&self, quota: &Quota) -> (f32, A) {
        if let (Percent(percent), Percent(_) | Weight(_)) = (&quota.maximum, &quota.capacity) {
            let part = percent / 100.0 * self.parent.absolute_maximum;
            return (part, self.total.times(part.into()));
        }
        let own = written_maximum(quota, &self.parent.maximum);
        let maximum = own.map_or_else(|| self.bound.clone(), |own| own.lesser(&self.bound, self.total));
        (maximum.divide(self.total, self.total), maximum)
    }
}

/// An absolute maximum, with the types that it leaves out taken from `others`.
fn written_maximum<A: Amount>(quota: &Quota, others: &A) -> Option<A> {
    let Absolute(size) = &quota.maximum else { return None };
    Some(A::of(size).zip(others, |own, other| if own == i64::MAX { other } else { own }))
}

/// Of siblings that are tied in use, the one for which this is larger goes first.
pub fn size_for_ties<A>(config: &QueueConfig, partition: PartitionId, own: &Capacities<A>) -> (i64, i64) {
    let written = config.absolute_resources(partition);
    let part = own.absolute_capacity.to_bits().into();
    written.map_or((0, part), |size| (size.memory_mb(), size.vcores()))
}
