//! The policy (YARN's `CapacityScheduler`). It owns the parts, and lends each what it may touch.

use super::admission::{Admission, label_master};
use super::config::{Config, Lookup, OrderingPolicy, Tree};
use super::rules::{Amount, submission};
use super::steady::{HeartbeatJournal, LONGEST_COUNT_MS, PassJournal};
use super::turns::{TurnState, Turns};
use super::{creation::Creator, entitlements::QueueManagement, preview, reload::Reload};
use super::{diagnostics, leaves::LeafQueues};
use super::{preemption::Monitor, queue_manager::QueueManager, roster::Roster};
use crate::engine::{Actions, AppId, Change, Cluster, Diagnostics, Interest, NodeId, Obstacle, Policy};
use crate::engine::{Entitlement, PartitionId, QueueId, QueueLimits, RequestId, Traits, Wanted};
use crate::model::{Bookkeeping, Configuration, Error, MEMORY, Millis, Rejection, Resources, Result};
use crate::model::{StageLabel, dominance};
use crate::policy::Setup;
use crate::policy::shared::earliest;

/// With `forces_fair`, every leaf has fair ordering.
pub fn build(mut setup: Setup, forces_fair: bool) -> Result<Box<dyn Policy>> {
    let (config, tree) = super::config::read(&mut setup, forces_fair)?;
    Ok(if config.dominant {
        Box::new(CapacityScheduler::<Resources>::new(setup.cluster, config, &tree, setup.bookkeeping))
    } else {
        Box::new(CapacityScheduler::<i64>::new(setup.cluster, config, &tree, setup.bookkeeping))
    })
}

#[derive(Debug)]
struct CapacityScheduler<A> {
    queues: QueueManager<A>,
    leaves: LeafQueues<A>,
    admission: Admission,
    roster: Roster,
    turns: TurnState<A>,
    heartbeats: HeartbeatJournal<A>,
    passes: PassJournal<A>,
    monitor: Monitor,
    /// A node whose size has just changed. Its reservation goes as soon as the policy can act.
    resized: Option<NodeId>,
    management: QueueManagement,
    /// With no apps only the last of many refreshes leaves a trace, so they are put off.
    refresh_is_due: bool,
}

impl<A: Amount> CapacityScheduler<A> {
    fn new(cluster: &Cluster, config: Config, tree: &Tree, bookkeeping: Bookkeeping) -> Self {
        let roster = Roster::new(&config.modes, &config.sizes.minimum, bookkeeping);
        let queues = QueueManager::new(cluster, config, tree);
        let admission = Admission::new(queues.on(cluster));
        let leaves = LeafQueues::new(queues.on(cluster), bookkeeping);
        let (turns, heartbeats, passes, monitor, management) = Default::default();
        Self {
            queues,
            leaves,
            admission,
            roster,
            turns,
            heartbeats,
            passes,
            monitor,
            management,
            resized: None,
            refresh_is_due: true,
        }
    }

    fn refresh_if_due(&mut self, cluster: &Cluster) {
        if std::mem::take(&mut self.refresh_is_due) {
            self.leaves.refresh(cluster, &mut self.queues);
        }
    }

    fn pass_ms(&self) -> Option<Millis> {
        self.queues.context().config.modes.pass_ms
    }

    /// Makes up for skipped heartbeats and passes. Whatever reads or changes the leaves starts with this.
    #[inline]
    fn catch_up(&mut self, cluster: &Cluster) {
        if let Some(pass_ms) = self.pass_ms() {
            self.passes.catch_up(cluster, &mut self.leaves, &self.roster, pass_ms);
        } else if self.heartbeats.is_due(cluster.now_ms()) {
            self.heartbeats.catch_up(cluster, &mut self.leaves);
        }
    }

    #[inline]
    fn next_monitor(&self, earliest_ms: Millis) -> Option<Millis> {
        let config = self.queues.context().config.preemption.as_ref()?;
        self.monitor.next_round(config, self.leaves.index().version, earliest_ms)
    }

    /// Keeps the roster in step with the nodes.
    #[inline(never)]
    fn follow_nodes(&mut self, cluster: &Cluster, change: Change) {
        let with_more_room = match change {
            Change::NodeAdded(node) => {
                return self.roster.add(cluster, node, self.queues.on(cluster).partition(node));
            }
            Change::NodeRemoved(node) => return self.roster.remove(cluster, node),
            Change::NodeResized { node, .. } | Change::RoomReturned(node) => node,
            Change::Released(container) | Change::Resized { container, .. } => {
                cluster.container(container).node
            }
            _ => return,
        };
        self.roster.follow_room(cluster, with_more_room);
        self.leaves.wake_reservation(cluster, with_more_room);
        self.leaves.changed();
    }

    fn count_node(&mut self, cluster: &Cluster, node: NodeId) {
        self.queues.count_node(cluster, node);
        self.refresh(cluster);
    }

    /// `updateNodeAndQueueResource`, up to dropping the reservation.
    fn resize_node(&mut self, cluster: &Cluster, node: NodeId, before: &Resources) {
        self.resized = (*before != cluster.node(node).total).then_some(node);
        self.queues.resize_node(cluster, node, &A::of(before));
        self.refresh(cluster);
    }

    /// A draining node shrinks to the containers on it at the end of each of its heartbeats.
    #[cold]
    fn shrink(&mut self, actions: &mut Actions, node: NodeId) -> Result<()> {
        if let Some(before) = actions.shrink_to_usage(node) {
            self.notify(actions, Change::NodeResized { node, before: &before });
        }
        self.update_node(actions, node)
    }

    fn refresh(&mut self, cluster: &Cluster) {
        self.refresh_is_due = true;
        if self.admission.apps(QueueId::ROOT) > 0 {
            self.refresh_if_due(cluster);
        }
    }

    #[inline]
    fn next_management(&self, earliest_ms: Millis) -> Option<Millis> {
        self.management.next_round(&self.queues.context().config, self.admission.turnover(), earliest_ms)
    }

    fn manage_queues(&mut self, actions: &mut Actions) {
        let Self { queues, leaves, admission, management, .. } = self;
        if management.run(actions, queues, leaves, |leaf| admission.apps(leaf) > 0, admission.turnover()) {
            actions.request_heartbeats(Wanted::Progress);
        }
    }
}

impl<A: Amount> Policy for CapacityScheduler<A> {
    fn heartbeat(&mut self, actions: &mut Actions, node: NodeId) -> Result<()> {
        self.roster.follow_heartbeat(actions, node);
        if self.pass_ms().is_none() {
            self.catch_up(actions);
            let Self { queues, leaves, roster, turns, heartbeats, .. } = self;
            Turns { actions, queues, leaves, state: turns, roster }.heartbeat(node, heartbeats)?;
        }
        if actions.node(node).is_draining() { self.shrink(actions, node) } else { Ok(()) }
    }

    fn update_node(&mut self, actions: &mut Actions, node: NodeId) -> Result<()> {
        self.catch_up(actions);
        self.leaves.wake_reservation(actions, node);
        if let Some(node) = self.resized.take()
            && let Some(held) = actions.unreserve(node)
        {
            self.leaves.unreserve(self.queues.on(actions), node, &held);
            self.refresh(actions);
        }
        self.leaves.changed();
        Ok(())
    }

    fn check_move(&mut self, cluster: &Cluster, app: AppId, queue: &str) -> Result<QueueId> {
        let check = |to| match to == cluster.app(app).queue {
            true => Ok(to),
            false => {
                self.admission.check_move(self.queues.on(cluster), &mut self.leaves, app, to).map(|()| to)
            }
        };
        let to = self.queues.on(cluster).look_up(queue).ok_or(Rejection::UnknownQueue).and_then(check);
        to.map_err(|rejection| Error::new(rejection.to_string()))
    }

    fn next_pass(&self, _: &Cluster, earliest_ms: Millis) -> Option<Millis> {
        self.passes.next_pass(&self.leaves, earliest_ms)
    }

    fn pass(&mut self, actions: &mut Actions) -> Result<()> {
        let Some(pass_ms) = self.pass_ms() else { return Ok(()) };
        self.catch_up(actions);
        let Self { queues, leaves, roster, turns, passes, .. } = self;
        Turns { actions, queues, leaves, state: turns, roster }.pass(pass_ms, passes)
    }

    fn notify(&mut self, cluster: &Cluster, change: Change) {
        self.catch_up(cluster);
        if self.roster.is_kept() {
            self.follow_nodes(cluster, change);
        }
        let (env, leaves) = (self.queues.on(cluster), &mut self.leaves);
        match change {
            Change::Reacted(app) => return leaves.update_headroom(env.queues, app),
            Change::RoomReturned(_) => return self.monitor.follow_room(),
            Change::Released(id) | Change::Resized { container: id, .. } => {
                let container = cluster.container(id);
                let freed = if let Change::Resized { freed, .. } = change { freed } else { &container.size };
                leaves.release(env, container.app, container.node, &A::of(freed));
                if env.queues.context().config.preemption.is_some() {
                    self.monitor.follow_release(id, leaves.attempt(container.app).leaf);
                }
            }
            Change::Unreserved { node, reservation } => leaves.unreserve(env, node, reservation),
            Change::Requested(app) => {
                leaves.update_requests(env, app);
                let ordering = env.queues.config(leaves.attempt(app).leaf).ordering;
                if ordering == OrderingPolicy::FairBySize && !cluster.app(app).awaits_master {
                    leaves.reorder(env.queues, app);
                }
            }
            Change::IncreaseRequested(app) => leaves.update_requests(env, app),
            Change::AttemptStarted(app) => self.admission.start_attempt(env, leaves, app),
            Change::AttemptEnded { app, last: false } => self.admission.end_attempt(env, leaves, app),
            Change::AttemptEnded { app, last: true } => {
                self.admission.end_attempt(env, leaves, app);
                self.admission.end_app(leaves, app);
            }
            Change::NodeAdded(node) | Change::NodeRemoved(node) => self.count_node(cluster, node),
            Change::NodeResized { node, before } => self.resize_node(cluster, node, before),
            Change::Moving { .. } => {}
            Change::Moved { app, from } => self.admission.follow_move(env, leaves, app, from),
            Change::Prioritized { app, priority } => {
                leaves.prioritize(env, app, priority.min(env.queues.context().config.max_priority));
            }
        }
        self.leaves.changed();
    }

    fn admit(&mut self, cluster: &mut Cluster, app: AppId) -> Result<Result<QueueId, Rejection>> {
        self.catch_up(cluster);
        self.refresh_if_due(cluster);
        label_master(self.queues.context(), cluster, app)?;
        let Self { queues, leaves, admission, .. } = self;
        let outcome = admission.admit(Creator { cluster, queues, leaves }, app)?;
        // Later attempts ask for their masters in this partition, whatever queue they are in.
        Ok(outcome.inspect(|_| cluster.set_master_partition(app, leaves.attempt(app).charge.partition)))
    }

    fn reconfigure(&mut self, cluster: &mut Cluster, configuration: &Configuration) -> Result<()> {
        self.catch_up(cluster);
        self.refresh_if_due(cluster);
        let Self { queues, leaves, admission, .. } = self;
        Reload { cluster, queues, leaves, admission }.run(configuration)
    }

    fn size(
        &mut self,
        cluster: &Cluster,
        app: AppId,
        request: RequestId,
        asked: &Resources,
    ) -> Result<Resources, Rejection> {
        let (context, attempt) = (self.queues.context(), self.leaves.attempt(app));
        let (leaf, request) = (self.queues.config(attempt.leaf), &cluster.app(app).requests[request]);
        let asked = match request.stage {
            StageLabel::Master => attempt.charge.size.clone(),
            _ => submission::check_request(context, cluster, leaf, request, asked).map(|_| A::of(asked))?,
        };
        let most = request.grows().map_or(&context.config.sizes.maximum, |_| &leaf.max_allocation);
        Ok(submission::normalize(context, cluster, &asked, most).size())
    }

    fn default_partition(&self, app: AppId) -> PartitionId {
        self.queues.config(self.leaves.attempt(app).leaf).default_partition
    }

    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resources {
        self.catch_up(cluster);
        self.leaves.update_headroom(&self.queues, app);
        let headroom = self.leaves.headroom(&self.queues, app);
        headroom.figure().with(MEMORY, headroom.get(MEMORY).max(0))
    }

    fn interest(&mut self, _: &Cluster) -> Interest<'_> {
        let (index, config) = (self.leaves.index(), &self.queues.context().config);
        if index.is_idle() && index.retries.due().is_empty() || config.modes.pass_ms.is_some() {
            Interest::Nothing
        } else if config.modes.multi_node.is_some() {
            Interest::AnyNode
        } else if let hopeless @ [_, ..] = index.hopeless_partitions() {
            Interest::RoomExcept(&config.sizes.minimum, hopeless)
        } else {
            Interest::Room(&config.sizes.minimum)
        }
    }

    fn next_timer(&self, _: &Cluster, earliest_ms: Millis) -> Option<Millis> {
        let (check_ms, sort_ms) = (self.admission.lifetimes.next_check(), self.roster.next_sort());
        earliest([check_ms, sort_ms, self.next_management(earliest_ms), self.next_monitor(earliest_ms)])
    }

    fn has_deadline(&self) -> bool {
        let preempts = self.queues.context().config.preemption.is_some();
        self.admission.lifetimes.next_check().or(self.next_management(0)).is_some()
            || preempts && self.monitor.has_deadline()
    }

    fn timer(&mut self, actions: &mut Actions) -> Result<()> {
        self.catch_up(actions);
        self.refresh_if_due(actions);
        if self.next_management(actions.now_ms()) == Some(actions.now_ms()) {
            self.manage_queues(actions);
            return Ok(());
        }
        // A round, the check of lifetimes and the sort of the nodes each take a turn, and apps react in between.
        let is_due = |time_ms: Option<Millis>| time_ms.is_some_and(|time_ms| time_ms <= actions.now_ms());
        // A scheduler whose work takes time comes late to its timer.
        let others = self.admission.lifetimes.next_check().into_iter().chain(self.roster.next_sort());
        let since_ms = others.fold(actions.now_ms(), Millis::min);
        let has_round = self.monitor.has_round(self.queues.context(), since_ms, actions.now_ms());
        if !has_round && is_due(self.admission.lifetimes.next_check()) {
            return self.admission.lifetimes.check(actions);
        } else if !has_round && is_due(self.roster.next_sort()) {
            self.roster.sort_if_due(actions);
            self.leaves.changed();
            actions.request_heartbeats(Wanted::Progress);
            return Ok(());
        }
        self.monitor.run(actions, &self.queues, &mut self.leaves)
    }

    fn prefetch(&self, app: AppId) {
        self.leaves.prefetch(app);
    }

    fn traits(&self) -> Traits {
        let preemption = self.queues.context().config.preemption;
        let tick_ms = preemption.map(|config| config.interval_ms);
        let patience_ms = preemption.map_or(0, |config| 2 * (config.interval_ms + config.kill_wait_ms));
        let pass_ms = self.pass_ms();
        let passing_ms = pass_ms.map_or(0, |pass_ms| 2 * pass_ms + LONGEST_COUNT_MS);
        let counts_memory_only = A::MEMORY_ONLY;
        Traits {
            counts_memory_only,
            ignores_seed: true,
            takes_resizes: true,
            follows_drains: true,
            tick_ms,
            pass_ms,
            patience_ms: Some(patience_ms + passing_ms + self.roster.longest_sort_ms()),
            ..Traits::default()
        }
    }

    fn diagnostics(&mut self) -> Option<&mut dyn Diagnostics> {
        Some(self)
    }
}

impl<A: Amount> Diagnostics for CapacityScheduler<A> {
    fn obstacle(&mut self, cluster: &Cluster, app: AppId) -> Obstacle {
        self.catch_up(cluster);
        let held = self.admission.check_running(app).err();
        held.unwrap_or_else(|| {
            diagnostics::obstacle(self.queues.on(cluster), &self.leaves, &self.turns, &self.roster, app)
        })
    }

    fn precedence(&mut self, cluster: &Cluster, app: AppId, rival: AppId) -> Option<Obstacle> {
        diagnostics::precedence(self.queues.on(cluster), &self.leaves, app, rival)
    }

    fn entitlement(&mut self, cluster: &Cluster, queue: QueueId) -> Option<Entitlement> {
        self.refresh_if_due(cluster);
        let [guarantee, maximum] = self.queues.guarantee_and_maximum(queue);
        // The queue that has the least for its guarantee goes first, also when all have more than that.
        let weight = dominance::largest_part(&guarantee.figure(), cluster.total());
        Some(Entitlement { weight, max: maximum.figure(), ..Entitlement::default() })
    }

    fn limits(&mut self, cluster: &Cluster, queue: QueueId) -> QueueLimits {
        self.catch_up(cluster);
        self.refresh_if_due(cluster);
        diagnostics::queue_limits(self.queues.on(cluster), &self.leaves, queue)
    }

    fn limits_on_demand(&mut self, cluster: &mut Cluster) -> Result<Vec<(String, QueueLimits)>> {
        self.refresh_if_due(cluster);
        preview::limits_on_demand(Creator { cluster, queues: &mut self.queues, leaves: &mut self.leaves })
    }

    fn audit(&mut self, cluster: &Cluster) -> Result<()> {
        self.refresh_if_due(cluster);
        self.leaves.audit(self.queues.on(cluster))
    }
}

#[cfg(test)]
mod tests;
