//! Acting on a proposal (YARN's `CapacityScheduler.tryCommit`), and retrying a reservation.

use super::rules::allocator::{Proposal, Step};
use super::rules::{Amount, Reason, limits, require};
use super::{attempt::Attempt, leaves::LeafQueues, queue_manager::QueueManager, search::Effects};
use crate::engine::{Actions, AppId, NodeId, RequestId};
use crate::model::Result;

pub struct Commit<'a, 'b, A> {
    pub actions: &'a mut Actions<'b>,
    pub queues: &'a QueueManager<A>,
    pub leaves: &'a mut LeafQueues<A>,
    /// It gets the apps whose masters are allocated.
    pub new_masters: &'a mut Vec<AppId>,
}

/// What came of retrying a reservation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// It was filled or dropped.
    Gone,
    /// It stays, and its request has counted one more retry.
    Counted(AppId, RequestId),
    /// It stays, and further retries make no difference to its request.
    Held(AppId),
}

impl<A: Amount> Commit<'_, '_, A> {
    /// A proposal must still pass the user's limit and every queue's maximum.
    #[inline]
    pub fn accept(&self, Proposal { app, request, node, kind, step, .. }: Proposal) -> Result<(), Reason> {
        let (env, leaves) = (self.queues.on(self.actions), &*self.leaves);
        require(!env.cluster.node(node).is_draining(), Reason::NoRoom)?;
        require(env.cluster.node(node).reservation.is_none(), Reason::NodeReserved)?;
        let (&Attempt { leaf, user, .. }, partition) = (leaves.attempt(app), env.partition(node));
        let swapped = if let Step::Swap(other) = step { env.reserved_on(other) } else { None };
        let (freed, view) = (swapped.unwrap_or_default(), |id| self.queues.view(id, partition).of_kind(kind));
        let (limit, totals) = (leaves.users().limit(user, view(leaf)), &leaves.index().queues);
        limits::check_user(view(leaf), &limit, &leaves.users().used(user, partition).minus(&freed))?;
        let growth = A::of(&env.cluster.app(app).requests[request].size).minus(&freed);
        env.path(leaf).try_for_each(|id| limits::check_maximum(view(id), totals.used(id, partition), &growth))
    }

    #[inline]
    pub fn apply(&mut self, Proposal { app, request, node, step, .. }: Proposal) -> Result<()> {
        let size = A::of(&self.actions.app(app).requests[request].size);
        if step == Step::Reserve {
            self.actions.reserve(app, request, node)?;
            self.leaves.add_reserved(self.queues.on(self.actions), app, request, node, &size);
        } else {
            self.allocate(app, request, node)?;
        }
        if let Step::Swap(other) = step {
            self.unreserve(other);
        }
        self.leaves.add_used(self.queues.on(self.actions), app, node, &size);
        self.leaves.reorder(self.queues, app);
        Ok(())
    }

    /// `allocateFromReservedContainer`: a reservation is filled as soon as it fits, whatever the limits.
    pub fn retry(&mut self, node: NodeId, effects: &mut Effects) -> Result<Retry> {
        let Some(held) = &self.actions.node(node).reservation else { return Ok(Retry::Gone) };
        let (app, id, reserved) = (held.app, held.request, A::of(&held.size));
        let mut allocator = self.leaves.allocator(self.queues.on(self.actions), app, id);
        // The request may have been rounded anew since the node was reserved.
        let (size, before) = (A::of(&allocator.request.size), allocator.counters);
        if allocator.request.missing == 0 {
            self.unreserve(node);
            return Ok(Retry::Gone);
        }
        let fits = size.fits_in(&A::of(&self.actions.node(node).free));
        // On a draining node the retry is never committed, either way.
        let is_draining = self.actions.node(node).is_draining();
        let fails = !fits && !is_draining;
        let wanted_more = allocator.wants_more();
        allocator.count_retry(fails);
        let (after, wants_more) = (allocator.counters, allocator.wants_more());
        effects.follow_delays(&allocator, before);
        // The wait for another reservation has ended, so searches that failed must be made again.
        effects.moved_a_delay |= wants_more != wanted_more;
        effects.nears_a_reservation |= fails && !wants_more && allocator.starvation_rate() > 0.0;
        *self.leaves.counters(app, id) = after;
        if !fits || is_draining {
            let is_held = after.re_reservations == before.re_reservations;
            return Ok(if is_held { Retry::Held(app) } else { Retry::Counted(app, id) });
        }
        self.allocate(app, id, node)?;
        self.actions.unreserve(node);
        self.leaves.add_reserved(self.queues.on(self.actions), app, id, node, &reserved.signed(false));
        if size != reserved {
            self.leaves.add_used(self.queues.on(self.actions), app, node, &size.minus(&reserved));
        }
        Ok(Retry::Gone)
    }

    #[inline(always)]
    fn allocate(&mut self, app: AppId, request: RequestId, node: NodeId) -> Result<()> {
        let container = self.actions.allocate(app, request, node)?;
        if self.actions.container(container).is_master() {
            self.new_masters.push(app);
        }
        if self.actions.app(app).requests[request].missing == 0 {
            self.leaves.update_requests(self.queues.on(self.actions), app);
        }
        self.leaves.changed();
        Ok(())
    }

    pub fn unreserve(&mut self, node: NodeId) {
        let held = self.actions.unreserve(node);
        held.inspect(|held| self.leaves.unreserve(self.queues.on(self.actions), node, held));
    }
}
