//! `FairScheduler`: it owns the parts, and hands each event to the one whose job it is.

use std::rc::Rc;

use super::config::{Config, Flavour, LocalityDelay, SchedulingPolicy};
use super::index::{Index, Reach};
use super::passes::Passes;
use super::preemption::Preemption;
use super::queue_manager::{QueueManager, QueueNames};
use super::rules::limits;
use super::rules::shares::Stake;
use super::state::State;
use super::update::Update;
use super::{diagnostics, heartbeat};
use crate::engine::{
    Actions, AppId, Change, Cluster, Diagnostics, Entitlement, Interest, NodeId, Obstacle, Policy, QueueId,
    QueueLimits, RequestId, Traits, Wanted,
};
use crate::model::{Configuration, Millis, Rejection, Resources, Result, StageLabel, prefetch};
use crate::policy::Setup;
use crate::policy::shared::earliest;

#[derive(Debug)]
struct FairScheduler {
    state: State,
    index: Index,
    names: QueueNames,
    preemption: Option<Box<Preemption>>,
    passes: Option<Box<Passes>>,
    /// The first tick after the last update.
    following_tick_ms: Millis,
    /// These two are only memory to work in.
    stakes: Vec<Stake>,
    useful_room: Resources,
}

pub fn build(setup: Setup<'_>, flavour: Flavour) -> Result<Box<dyn Policy>> {
    Ok(Box::new(FairScheduler::new(setup, flavour)?))
}

impl FairScheduler {
    fn new(setup: Setup<'_>, flavour: Flavour) -> Result<Self> {
        let Setup { cluster, settings, configuration, bookkeeping, .. } = setup;
        let config = Rc::new(Config::read(settings, configuration, flavour, cluster.catalog())?);
        let mut scheduler = Self {
            index: Index::new(bookkeeping, config.preemption.is_some()),
            names: QueueNames::default(),
            preemption: config.preemption.map(|config| Box::new(Preemption::new(config, bookkeeping))),
            passes: config.pass_ms.map(|_| Box::new(Passes::new(bookkeeping))),
            following_tick_ms: config.update_interval_ms,
            stakes: Vec::new(),
            useful_room: Resources::ZERO,
            state: State::new(config, cluster.catalog().resource_names().len()),
        };
        scheduler.queue_manager(cluster).start()?;
        Ok(scheduler)
    }

    fn queue_manager<'a>(&'a mut self, cluster: &'a mut Cluster) -> QueueManager<'a> {
        QueueManager { names: &mut self.names, state: &mut self.state, index: &mut self.index, cluster }
    }

    /// Catches up with nodes that came or went. Of the orders, only DRF's depends on them.
    #[inline]
    fn follow_nodes(&mut self, cluster: &Cluster) {
        if self.index.take_nodes_changed() {
            self.state.follow_nodes(cluster);
            self.index.rebuild(self.state.view(cluster), false);
        }
    }

    #[inline]
    fn wake_passes(&mut self) {
        self.passes.iter_mut().for_each(|passes| passes.wake());
    }

    #[inline]
    fn note_change(&mut self) {
        self.wake_passes();
        self.preemption.iter_mut().for_each(|preemption| preemption.note_change());
    }

    #[inline]
    fn node_touched(&mut self, cluster: &Cluster, node: NodeId) {
        if let Some(passes) = &mut self.passes {
            passes.follow_node(self.state.view(cluster), self.preemption.as_deref(), node);
        }
    }

    #[inline]
    fn app_touched(&mut self, cluster: &Cluster, app: AppId) {
        if let Some(passes) = &mut self.passes {
            passes.follow_app(self.state.view(cluster), self.preemption.as_deref(), app);
        }
    }

    /// The update, and the round of preemption that follows it.
    fn tick(&mut self, actions: &mut Actions<'_>) {
        self.following_tick_ms =
            (actions.now_ms() + 1).next_multiple_of(self.state.config.update_interval_ms);
        self.follow_nodes(actions);
        if !self.index.stale.is_empty() {
            actions.request_heartbeats(Wanted::Progress);
            self.note_change();
        }
        let Self { state, index, stakes, preemption, .. } = self;
        Update { state, index, cluster: actions, stakes }.run();
        if let Some(preemption) = preemption {
            for node in preemption.tick(state, index, actions) {
                actions.request_heartbeats(Wanted::Node(node));
                actions.request_heartbeats(Wanted::Progress);
                self.node_touched(actions, node);
            }
        }
    }

    fn node_changed(&mut self, cluster: &Cluster, node: NodeId) {
        self.index.node_changed(&cluster.node(node).total);
        self.node_touched(cluster, node);
    }

    fn start_attempt(&mut self, cluster: &Cluster, app: AppId) {
        if self.state.start_attempt(cluster, app) {
            self.make_runnable(cluster, app);
        }
        self.index.attach(self.state.view(cluster), app);
        self.preemption
            .iter_mut()
            .for_each(|preemption| preemption.add_attempt(&mut self.state, app, cluster.now_ms()));
    }

    fn make_runnable(&mut self, cluster: &Cluster, app: AppId) {
        self.state.make_runnable(cluster, app);
        self.index.runnable_changed(self.state.view(cluster), cluster.app(app).queue);
    }

    fn let_run(&mut self, cluster: &Cluster, held: AppId) {
        self.make_runnable(cluster, held);
        self.index.requests_changed(self.state.view(cluster), held);
    }

    /// Gives the place of an attempt that no longer runs in a leaf to those that are held.
    fn vacate(&mut self, cluster: &Cluster, app: AppId, leaf: QueueId) {
        self.index.runnable_changed(self.state.view(cluster), leaf);
        while let Some(held) = self.state.run_limits.release_from(cluster, app, leaf) {
            self.let_run(cluster, held);
        }
    }

    fn end_attempt(&mut self, cluster: &Cluster, app: AppId) {
        let leaf = cluster.app(app).queue;
        if self.state.end_attempt(cluster, app) {
            self.index.limits_changed(self.state.view(cluster), leaf);
        }
        self.index.detach(self.state.view(cluster), app);
        if self.state.run_limits.end(cluster, app) {
            self.vacate(cluster, app, leaf);
        }
    }

    /// `executeMove`, for an attempt that the index has let go of.
    fn move_attempt(&mut self, cluster: &Cluster, app: AppId, from: QueueId) {
        let was_runnable = self.state.attempts[app].runnable;
        if self.state.move_attempt(cluster, app, from) {
            self.make_runnable(cluster, app);
        }
        self.index.stale.mark_demand(cluster.app(app).queue);
        self.index.attach(self.state.view(cluster), app);
        self.index.moved_out(self.state.view(cluster), from);
        self.app_touched(cluster, app);
        if was_runnable {
            self.vacate(cluster, app, from);
        }
    }
}

impl Policy for FairScheduler {
    fn heartbeat(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        if actions.node(node).is_draining() && actions.shrink_to_usage(node).is_some() {
            self.node_changed(actions, node);
        }
        self.follow_nodes(actions);
        let Self { state, index, preemption, passes, .. } = self;
        if heartbeat::assign(state, index, preemption.as_deref_mut(), actions, node)?
            && let Some(passes) = passes
        {
            passes.follow_turn(state, actions, preemption.as_deref(), node);
        }
        Ok(())
    }

    #[inline]
    fn next_pass(&self, cluster: &Cluster, earliest_ms: Millis) -> Option<Millis> {
        self.passes.as_ref()?.is_wanted(self.state.view(cluster), &self.index).then_some(earliest_ms)
    }

    fn pass(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        self.follow_nodes(actions);
        let Self { state, index, preemption, passes, .. } = self;
        passes.as_mut().map_or(Ok(()), |passes| passes.run(state, index, preemption.as_deref_mut(), actions))
    }

    fn notify(&mut self, cluster: &Cluster, change: Change<'_>) {
        self.note_change();
        let view = self.state.view(cluster);
        match change {
            Change::Released(container) => {
                self.preemption
                    .iter_mut()
                    .for_each(|preemption| preemption.marks.released(cluster, container));
                self.index.released(view, cluster.container(container));
                self.node_touched(cluster, cluster.container(container).node);
            }
            Change::RoomReturned(node) => self.node_touched(cluster, node),
            Change::Requested(app) => {
                self.index.requests_changed(view, app);
                self.app_touched(cluster, app);
            }
            Change::Unreserved { node, reservation } => {
                self.index.unreserved(view, reservation.app);
                self.node_touched(cluster, node);
            }
            Change::AttemptStarted(app) => self.start_attempt(cluster, app),
            Change::AttemptEnded { app, .. } => self.end_attempt(cluster, app),
            Change::NodeAdded(node) | Change::NodeRemoved(node) => {
                self.preemption.iter_mut().for_each(|preemption| preemption.follow_node(cluster, node));
                self.node_changed(cluster, node);
            }
            Change::NodeResized { node, .. } => self.node_changed(cluster, node),
            Change::Moving { app, .. } => self.index.detach(view, app),
            Change::Moved { app, from } => self.move_attempt(cluster, app, from),
            _ => {}
        }
    }

    fn admit(&mut self, cluster: &mut Cluster, app: AppId) -> Result<Result<QueueId, Rejection>> {
        self.follow_nodes(cluster);
        self.queue_manager(cluster).admit(app)
    }

    fn check_move(&mut self, cluster: &Cluster, app: AppId, queue: &str) -> Result<QueueId> {
        self.follow_nodes(cluster);
        let view = self.state.view(cluster);
        limits::check_move(view, app, queue, |queue| self.index.usage(view, queue))
    }

    fn reconfigure(&mut self, cluster: &mut Cluster, configuration: &Configuration) -> Result<()> {
        let config = self.state.config.reloaded(configuration.allocations.as_ref(), cluster.catalog())?;
        self.follow_nodes(cluster);
        self.note_change();
        let declared = self.queue_manager(cluster).reload(Rc::new(config));
        self.index.rebuild(self.state.view(cluster), true);
        for held in self.state.run_limits.release_all(cluster) {
            self.let_run(cluster, held);
        }
        cluster.apps().for_each(|(app, _)| self.app_touched(cluster, app));
        declared
    }

    fn size(
        &mut self,
        cluster: &Cluster,
        app: AppId,
        request: RequestId,
        asked: &Resources,
    ) -> Result<Resources, Rejection> {
        self.follow_nodes(cluster);
        let app = cluster.app(app);
        if app.requests[request].stage == StageLabel::Master {
            return limits::master_size(&self.state, app.queue, &app.requests[request]);
        }
        let size = limits::normalise(&self.state, Some(app.queue), asked)?;
        limits::check_possible(&self.state.queues[app.queue], asked).map(|()| size)
    }

    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resources {
        self.follow_nodes(cluster);
        let view = self.state.view(cluster);
        limits::headroom(view, view.leaf_of(app), &self.index.usage(view, cluster.app(app).queue))
    }

    fn interest(&mut self, cluster: &Cluster) -> Interest<'_> {
        match self.index.reach(self.state.view(cluster)) {
            Reach::Nothing => Interest::Nothing,
            Reach::AnyNode => Interest::AnyNode,
            Reach::Room(amounts) => {
                amounts.into_iter().enumerate().for_each(|(kind, amount)| self.useful_room.set(kind, amount));
                Interest::Room(&self.useful_room)
            }
        }
    }

    fn next_timer(&self, cluster: &Cluster, earliest_ms: Millis) -> Option<Millis> {
        let preemption = self.preemption.as_deref();
        let wanted_ms = match self.index.stale.is_empty() {
            true => preemption.and_then(|preemption| preemption.next_round_ms(cluster, &self.index)),
            false => Some(0),
        };
        // This is asked before every step, and in a busy run the answer needs no division.
        let tick_ms = wanted_ms.and_then(|wanted_ms| match wanted_ms.max(earliest_ms) {
            from_ms if from_ms <= self.following_tick_ms => Some(self.following_tick_ms),
            from_ms => from_ms.checked_next_multiple_of(self.state.config.update_interval_ms),
        });
        let kill_ms = preemption.and_then(|preemption| preemption.marks.next_kill_ms());
        earliest([tick_ms, kill_ms, self.state.delay_expiry_ms, self.names.conversion_ms])
    }

    /// Does the first of the things that are due, each of which is a step of its own.
    fn timer(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        let now_ms = actions.now_ms();
        self.wake_passes();
        if let Some(preemption) = &mut self.preemption
            && preemption.marks.next_kill_ms().is_some_and(|kill_ms| kill_ms <= now_ms)
        {
            preemption.marks.kill_due(actions)?;
        } else if self.state.delay_expiry_ms.take_if(|expiry_ms| *expiry_ms <= now_ms).is_some() {
            actions.request_heartbeats(Wanted::Progress);
        } else if self.names.conversion_ms.is_some_and(|conversion_ms| conversion_ms <= now_ms) {
            self.follow_nodes(actions);
            self.queue_manager(actions.cluster_mut()).convert()?;
        } else {
            self.tick(actions);
        }
        Ok(())
    }

    fn prefetch(&self, app: AppId) {
        self.state.attempts.get(app).inspect(|attempt| prefetch(*attempt));
        self.state.attempt_links.prefetch(app);
        self.index.prefetch(app);
    }

    fn traits(&self) -> Traits {
        let configs = self.state.queues.iter().map(|queue| &queue.config);
        let timeouts_ms =
            configs.flat_map(|config| [config.min_timeout_ms, config.fair_timeout_ms]).flatten();
        // A timeout of over a day is there to mean never.
        let is_finite = |timeout_ms: &Millis| *timeout_ms <= 86_400_000;
        let longest_ms = timeouts_ms.filter(is_finite).max().unwrap_or(0);
        let Config { preemption, update_interval_ms, pass_ms, locality_delay, .. } = *self.state.config;
        let delay_ms = match locality_delay {
            Some(LocalityDelay::Times(times_ms)) => times_ms.into_iter().filter(is_finite).max(),
            _ => None,
        };
        let patience_ms = 2 * (update_interval_ms + pass_ms.unwrap_or(0))
            + delay_ms.unwrap_or(0)
            + preemption.map_or(0, |config| longest_ms + 2 * config.rest_ms);
        Traits {
            tick_ms: Some(update_interval_ms),
            pass_ms,
            follows_drains: true,
            ignores_seed: true,
            patience_ms: Some(patience_ms),
            ..Traits::default()
        }
    }

    fn diagnostics(&mut self) -> Option<&mut dyn Diagnostics> {
        Some(self)
    }
}

impl Diagnostics for FairScheduler {
    fn obstacle(&mut self, cluster: &Cluster, app: AppId) -> Obstacle {
        self.follow_nodes(cluster);
        diagnostics::obstacle(self.state.view(cluster), &self.index, app)
    }

    fn precedence(&mut self, cluster: &Cluster, app: AppId, rival: AppId) -> Option<Obstacle> {
        diagnostics::precedence(self.state.view(cluster), &self.index, app, rival)
    }

    fn entitlement(&mut self, cluster: &Cluster, queue: QueueId) -> Option<Entitlement> {
        let (config, max) =
            (&self.state.queues[queue].config, self.state.queues[queue].max_on(cluster.total()));
        let compares_memory = config.policy != SchedulingPolicy::Drf;
        Some(Entitlement { weight: config.weight, min: config.min.clone(), max, compares_memory })
    }

    fn limits(&mut self, cluster: &Cluster, queue: QueueId) -> QueueLimits {
        self.follow_nodes(cluster);
        diagnostics::limits_of(self.state.view(cluster), &self.index, queue)
    }

    fn audit(&mut self, cluster: &Cluster) -> Result<()> {
        diagnostics::audit(self.state.view(cluster), &self.index)
    }
}
