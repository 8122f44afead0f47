//! The limits on masters, which decide when an app becomes active
//! (YARN's `AbstractLeafQueue.activateApplications`).

use super::amount::Amount;
use super::context::{QueueView, Reason, require};
use crate::engine::PartitionId;

/// What an active app counts for against the limits: its master, or the smallest container if it has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Charge<A> {
    pub is_master: bool,
    pub partition: PartitionId,
    pub size: A,
}

/// What is charged already in one partition, to a leaf and to one of its users.
pub struct Charged<'a, A> {
    pub leaf: &'a A,
    pub user: &'a A,
    pub leaf_is_empty: bool,
    /// The users among whom the leaf's limit is shared, and this one's weight.
    pub users: u32,
    pub weight: f32,
}

/// A leaf's limits in one partition, for one pass over its waiting apps.
pub struct MasterLimits<'a, A> {
    pub leaf: QueueView<'a, A>,
    pub for_leaf: A,
    /// YARN works it out for the first app that gets past `for_leaf`, and uses it for every user after.
    for_user: Option<A>,
}

impl<'a, A: Amount> MasterLimits<'a, A> {
    pub fn new(leaf: QueueView<'a, A>, last_limit: &A) -> Self {
        let guarantee = &leaf.capacities.guarantee;
        let may_grow = leaf.partition == PartitionId::DEFAULT && guarantee.fits_in(last_limit);
        let part = leaf.config.master_part(leaf.partition);
        let base = if may_grow { last_limit } else { guarantee };
        let for_leaf = base.times_up(part.into()).up(&leaf.context.minimum);
        Self { leaf, for_leaf, for_user: None }
    }

    /// Whether one more master of this size may start. The first always may.
    pub fn check(&mut self, charged: &Charged<'_, A>, size: &A) -> Result<(), Reason> {
        let is_first = charged.leaf_is_empty || charged.leaf.is_zero();
        require(is_first || charged.leaf.plus(size).fits_in(&self.for_leaf), Reason::QueueMasters)?;
        let for_user = self.for_user.get_or_insert_with(|| {
            let QueueView { context, config, capacities, partition, .. } = self.leaf;
            let even = (config.min_user_limit_percent / 100.0).max(1.0 / charged.users.max(1) as f32);
            let (share, part) = ((even * charged.weight).min(1.0), config.master_part(partition));
            let part = config.user_limit_factor.map_or(part, |factor| part * share * factor);
            let limit = capacities.guarantee.times_up(part.into()).up(&context.minimum);
            limit.lesser(&self.for_leaf, &context.cluster)
        });
        require(is_first || charged.user.plus(size).fits_in(for_user), Reason::UserMasters)
    }

    /// Whether, after one refusal, every size from this one up would be refused to all of these users.
    pub fn refuses_all<'u>(&self, leaf: &A, mut users: impl Iterator<Item = &'u A>, size: &A) -> bool {
        let is_full = |charged: &A, limit: &A| !charged.plus(size).fits_in(limit);
        let users_are_full = |limit| users.all(|user| is_full(user, limit));
        is_full(leaf, &self.for_leaf) || self.for_user.as_ref().is_some_and(users_are_full)
    }
}
