//! What a queue may use, and one user in it. Each parent hands its children a limit (`ResourceLimits`).

use super::amount::{Amount, ceil};
use super::context::{LimitKind, QueueView, Reason, require};
use crate::engine::PartitionId;

/// `AbstractCSQueue.getCurrentLimitResource`: a queue's maximum, or the limit handed to it if that is less.
pub fn queue_limit<A: Amount>(queue: QueueView<A>, handed: &A) -> A {
    if queue.lends() {
        return queue.total().clone();
    }
    queue.capacities.maximum.lesser(handed, &queue.context.cluster)
}

/// `AbstractCSQueue.canAssignToThisQueue`: a queue at its limit is closed, unless giving up what is
/// `reserved` would take it below.
#[inline]
pub fn check_open<A: Amount>(queue: QueueView<A>, used: &A, limit: &A, reserved: &A) -> Result<(), Reason> {
    let is_below = |used: &A| used.is_below(limit, &queue.context.cluster);
    let may_swap = || queue.context.config.continue_looking && !reserved.is_zero();
    require(is_below(used) || may_swap() && is_below(&used.minus(reserved)), Reason::QueueMaximum)
}

/// `AbstractParentQueue.getResourceLimitsOfChild`: the parent's limit, less what the child's siblings
/// have `taken`, by using it or by being blocked on it.
#[inline]
pub fn child_limit<A: Amount>(parent: QueueView<A>, handed: &A, taken: &A) -> A {
    let limit = handed.lesser(&parent.capacities.maximum, &parent.context.cluster);
    limit.minus(taken).down(&parent.context.minimum)
}

/// `AbstractLeafQueue.setQueueResourceLimitsInfo`: what a leaf remembers of the limit handed to it.
/// `leaf` is in the default partition, whatever the node's.
pub fn last_limit<A: Amount>(leaf: QueueView<A>, handed: &A) -> A {
    leaf.capacities.rounded_maximum.lesser(handed, &leaf.context.cluster)
}

/// `AbstractCSQueue.accept`: what a queue uses must still fit its maximum once it has grown.
pub fn check_maximum<A: Amount>(queue: QueueView<A>, used: &A, growth: &A) -> Result<(), Reason> {
    let maximum = if queue.lends() { queue.total() } else { &queue.capacities.maximum };
    require(used.plus(growth).fits_in(maximum), Reason::QueueMaximum)
}

/// `UsersManager.computeUserLimit`, for a user of weight 1. `ratio` is the part of the partition that the
/// leaf's users have; `used` and `weight` are sums over those that share it.
#[inline(never)]
pub fn user_limit<A: Amount>(leaf: QueueView<A>, ratio: f32, used: &A, weight: f32) -> A {
    let (total, minimum, base) = (leaf.total(), &leaf.context.minimum, &leaf.capacities.base);
    let taken = total.times_up(ratio.into()).up(minimum);
    let current = if taken.is_below(base, total) { base.clone() } else { taken.plus(minimum) };
    let shared = if leaf.kind == LimitKind::AllUsers { current.clone() } else { minimum.plus(used) };
    let even = shared.map(|amount| if weight > 0.0 { ceil(amount as f32 / weight) } else { 0 });
    let percent = leaf.config.min_user_limit_percent;
    let floor = current.times(percent.into()).map(|amount| amount.saturating_add(99) / 100);
    even.greater(&floor, total).lesser(&highest_user_limit(leaf), total).up(minimum)
}

pub fn highest_user_limit<A: Amount>(leaf: QueueView<A>) -> A {
    match leaf.config.user_limit_factor {
        _ if leaf.lends() => leaf.total().clone(),
        Some(factor) if !leaf.capacities.guarantee.is_zero() => leaf.capacities.base.times(factor.into()),
        _ => leaf.capacities.rounded_maximum.clone(),
    }
}

pub fn weighted<A: Amount>(leaf: QueueView<A>, limit: A, weight: f32) -> A {
    if weight == 1.0 { limit } else { limit.times(weight.into()).down(&leaf.context.minimum) }
}

/// `AbstractLeafQueue.accept`. The new container does not count, so a user may pass its limit by one.
pub fn check_user<A: Amount>(leaf: QueueView<A>, limit: &A, used: &A) -> Result<(), Reason> {
    require(!limit.is_below(used, &leaf.context.cluster), Reason::UserLimit)
}

/// `AbstractLeafQueue.canAssignToUser`: by how much a user is over its limit. That is excused if it is not
/// without the app's reservations. YARN takes what is `left` then from the default partition.
#[inline]
pub fn user_excess<A: Amount>(
    leaf: QueueView<A>,
    limit: &A,
    used: &A,
    left: impl Fn() -> A,
) -> Result<A, Reason> {
    match check_user(leaf, limit, used) {
        Ok(()) => Ok(A::default()),
        Err(reason) if !leaf.context.config.continue_looking => Err(reason),
        Err(_) => check_user(leaf, limit, &left()).map(|()| used.minus(limit)),
    }
}

/// `CapacityHeadroomProvider`: the least of what is left to an app's user, to its leaf and in the partition.
pub fn headroom<A: Amount>(leaf: QueueView<A>, last_limit: &A, user_room: &A, used: &A, all_used: &A) -> A {
    let limit = if leaf.partition == PartitionId::DEFAULT { last_limit } else { &leaf.capacities.maximum };
    let room = user_room.min_each(&limit.minus(used)).at_least_zero().down(&leaf.context.minimum);
    leaf.total().minus(all_used).lesser(&room, leaf.total())
}
