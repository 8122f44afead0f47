//! A node's heartbeat (YARN's `CapacityScheduler.nodeUpdate`): committing proposals, or retrying the
//! node's reservation.

use super::rules::allocator::{Proposal, Step};
use super::rules::{Amount, Context, Reason, limits};
use super::search::{Answer, Effects, Search};
use super::{attempt::Attempt, leaves::LeafQueues, queue_manager::QueueManager};
use crate::engine::{
    Actions, AppId, Cluster, Locality, NodeId, PartitionId, QueueId, RequestId, Table, Wanted,
};
use crate::model::Result;

/// Refused proposals in one heartbeat, where no setting bounds them and YARN would go on for ever.
const MOST_REFUSALS: u32 = 1000;

/// What heartbeats keep between them.
#[derive(Debug, Default)]
pub struct HeartbeatState {
    /// The index's version at the last refusal. Until it changes, locality counters may go round in circles.
    refused_at: Option<u64>,
    new_masters: Vec<AppId>,
    /// For each partition, the app that blocked the last search that found nothing, and the index's version then.
    blockers: Table<PartitionId, Option<(AppId, u64)>>,
}

impl HeartbeatState {
    /// The app that blocks the search in a partition, if nothing has changed since it last did.
    pub fn blocker(&self, partition: PartitionId, version: u64) -> Option<AppId> {
        self.blockers.get(partition)?.filter(|blocker| blocker.1 == version).map(|blocker| blocker.0)
    }
}

pub struct Heartbeat<'a, 'b, A> {
    pub actions: &'a mut Actions<'b>,
    pub queues: &'a QueueManager<A>,
    pub leaves: &'a mut LeafQueues<A>,
    pub state: &'a mut HeartbeatState,
    pub node: NodeId,
}

impl<A: Amount> Heartbeat<'_, '_, A> {
    #[inline]
    pub fn run(mut self) -> Result<()> {
        match &self.actions.node(self.node).reservation {
            Some(held) => self.retry(held.app, held.request, A::of(&held.size))?,
            None => self.assign()?,
        }
        while let Some(app) = self.state.new_masters.pop() {
            self.leaves.update_headroom(self.queues, app);
        }
        Ok(())
    }

    /// `allocateContainersToNode`.
    #[inline]
    fn assign(&mut self) -> Result<()> {
        let (node, Context { config, minimum, .. }) = (self.node, self.queues.context());
        let (mut assignments, mut off_switch, mut refusals) = (0, 0, 0);
        let has_room = |cluster: &Cluster| minimum.fits_in(&A::of(&cluster.node(node).free));
        while !self.leaves.index().nothing_schedulable() && has_room(self.actions) {
            let (env, effects) = (self.queues.on(self.actions), &mut Effects::default());
            let root = self.queues.view(QueueId::ROOT, env.partition(node));
            let answer = Search { env, leaves: self.leaves, node, effects }.ask_queue(root, root.total());
            self.request_heartbeats(effects);
            let Answer::Proposal(proposal) = answer else {
                if let Some(app) = effects.blocker {
                    *self.state.blockers.entry(root.partition) = Some((app, self.leaves.index().version));
                }
                if !effects.tried_a_request {
                    self.leaves.index().note_nothing_schedulable(root.partition);
                }
                break;
            };
            if self.accept(proposal).is_ok() {
                self.apply(proposal)?;
            } else {
                (refusals, self.state.refused_at) = (refusals + 1, Some(self.leaves.index().version));
                // With no counter moved, the next proposal would be this one again.
                if !effects.moved_missed || refusals == MOST_REFUSALS {
                    break;
                }
            }
            assignments += 1;
            off_switch += u32::from(proposal.locality == Locality::Any);
            let is_enough = assignments >= config.max_assignments || off_switch >= config.max_off_switch;
            if is_enough || proposal.step == Step::Reserve {
                break;
            }
        }
        Ok(())
    }

    /// The first half of `tryCommit`: a proposal must still pass the user's limit and every queue's maximum.
    #[inline]
    fn accept(&self, Proposal { app, request, step, .. }: Proposal) -> Result<(), Reason> {
        let (env, leaves) = (self.queues.on(self.actions), &*self.leaves);
        let (&Attempt { leaf, user, .. }, partition) = (leaves.attempt(app), env.partition(self.node));
        let swapped = if let Step::Swap(other) = step { env.reserved_on(other) } else { None };
        let (freed, view) = (swapped.unwrap_or_default(), |queue| self.queues.view(queue, partition));
        let (limit, totals) = (leaves.users().limit(user, view(leaf)), &leaves.index().queues);
        limits::check_user(view(leaf), &limit, &leaves.users().used(user, partition).minus(&freed))?;
        let growth = A::of(&env.cluster.app(app).requests[request].size).minus(&freed);
        env.path(leaf).try_for_each(|id| limits::check_maximum(view(id), totals.used(id, partition), &growth))
    }

    /// The second half of `tryCommit`.
    #[inline]
    fn apply(&mut self, Proposal { app, request, step, .. }: Proposal) -> Result<()> {
        let size = A::of(&self.actions.app(app).requests[request].size);
        if step == Step::Reserve {
            self.actions.reserve(app, request, self.node)?;
            self.leaves.add_reserved(self.queues.on(self.actions), app, request, self.node, &size);
        } else {
            self.allocate(app, request)?;
        }
        if let Step::Swap(other) = step {
            self.unreserve(other);
        }
        self.leaves.add_used(self.queues.on(self.actions), app, self.node, &size);
        self.leaves.reorder(self.queues, app);
        Ok(())
    }

    /// `allocateFromReservedContainer`: a reservation is filled as soon as it fits, whatever the limits.
    fn retry(&mut self, app: AppId, id: RequestId, reserved: A) -> Result<()> {
        let (request, mut effects) = (&self.actions.app(app).requests[id], Effects::default());
        // The request may have been rounded anew since the node was reserved.
        let size = A::of(&request.size);
        if request.missing == 0 {
            self.unreserve(self.node);
            return Ok(());
        }
        if request.places.is_some() {
            self.leaves.counters(app, id).missed += 1;
            effects.move_missed(self.actions, self.leaves.counters(app, id).missed);
            self.request_heartbeats(&effects);
        }
        if !size.fits_in(&A::of(&self.actions.node(self.node).free)) {
            self.leaves.counters(app, id).re_reservations += 1;
            let allocator = self.leaves.allocator(self.queues.on(self.actions), app, id);
            let will_want_more = !allocator.wants_more() && allocator.starvation_rate() > 0.0;
            self.actions.request_heartbeats(if will_want_more { Wanted::Progress } else { Wanted::Counting });
            return Ok(());
        }
        self.allocate(app, id)?;
        self.actions.unreserve(self.node);
        self.leaves.add_reserved(self.queues.on(self.actions), app, id, self.node, &reserved.signed(false));
        if size != reserved {
            self.leaves.add_used(self.queues.on(self.actions), app, self.node, &size.minus(&reserved));
        }
        Ok(())
    }

    #[inline]
    fn allocate(&mut self, app: AppId, request: RequestId) -> Result<()> {
        let container = self.actions.allocate(app, request, self.node)?;
        if self.actions.container(container).is_master() {
            self.state.new_masters.push(app);
        }
        if self.actions.app(app).requests[request].missing == 0 {
            self.leaves.update_requests(self.queues.on(self.actions), app);
        }
        self.leaves.changed();
        Ok(())
    }

    fn unreserve(&mut self, node: NodeId) {
        let held = self.actions.unreserve(node);
        held.inspect(|held| self.leaves.unreserve(self.queues.on(self.actions), node, held));
    }

    fn request_heartbeats(&mut self, effects: &Effects) {
        if effects.ran_down_a_delay && self.state.refused_at != Some(self.leaves.index().version) {
            self.actions.request_heartbeats(Wanted::Progress);
        } else if effects.moved_missed || effects.moved_last_limit {
            // Nodes of different partitions set a leaf's last limit by turns, so it hangs on which beat last.
            self.actions.request_heartbeats(Wanted::Counting);
        }
    }
}
