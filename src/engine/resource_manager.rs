//! The life of nodes, attempts and containers, and the calls into the policy that go with it.

use smallvec::SmallVec;

use super::actions::Actions;
use super::cluster::Cluster;
use super::drains::Drains;
use super::ids::{AppId, ContainerId, NodeId};
use super::instruments::Interludes;
use super::policy::{Change, Policy, Traits};
use super::step::{Appointment, Effect, News, Remark, Sequel, StepLog};
use super::stillness::Stillness;
use crate::model::{Action, AppState, Millis, NodeSpec, Result};

/// Why a container is taken from its app.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loss {
    Preemption,
    Node,
    Master,
    /// Its app has ended or handed it back, or it is an increase that came too late.
    Unneeded,
}

/// The cluster and its policy. It is the only thing that changes the one, or calls the other to decide.
pub(super) struct ResourceManager {
    pub cluster: Cluster,
    pub step: StepLog,
    pub policy: Box<dyn Policy>,
    pub policy_name: String,
    pub traits: Traits,
    pub interludes: Interludes,
    pub stillness: Stillness,
    pub drains: Drains,
    /// Whether heartbeats that can change nothing are skipped.
    pub skips_idle: bool,
    /// The apps that have just lost their masters.
    masterless: Vec<AppId>,
}

impl ResourceManager {
    pub fn new(mut cluster: Cluster, policy: Box<dyn Policy>, policy_name: &str, skips_idle: bool) -> Self {
        let (traits, policy_name) = (policy.traits(), policy_name.to_owned());
        cluster.counts_memory_only = traits.counts_memory_only;
        cluster.skips_idle = skips_idle;
        cluster.nodes.report_at_once = traits.hears_ends_at_once;
        Self {
            cluster,
            step: StepLog::new(),
            policy,
            policy_name,
            traits,
            interludes: Interludes::default(),
            stillness: Stillness::default(),
            drains: Drains::default(),
            skips_idle,
            masterless: Vec::new(),
        }
    }

    #[inline]
    pub fn notify(&mut self, change: Change<'_>) {
        self.policy.notify(&self.cluster, change);
    }

    #[inline(always)]
    fn with_actions<T>(&mut self, call: impl FnOnce(&mut dyn Policy, &mut Actions<'_>) -> T) -> T {
        let Self { cluster, step, policy, policy_name, .. } = self;
        call(policy.as_mut(), &mut Actions { cluster, step, policy_name })
    }

    /// Lets the policy act, and then carries out its preemptions and kills.
    #[inline(always)]
    pub fn decide(
        &mut self,
        call: impl FnOnce(&mut dyn Policy, &mut Actions<'_>) -> Result<()>,
    ) -> Result<()> {
        self.with_actions(call)?;
        if !self.step.victims.is_empty() {
            self.preempt_victims();
        }
        if !self.step.sequels.is_empty() {
            self.carry_out_sequels();
        }
        Ok(())
    }

    #[cold]
    fn carry_out_sequels(&mut self) {
        let mut sequels = std::mem::take(&mut self.step.sequels);
        sequels.sort_by_key(|sequel| matches!(sequel, Sequel::LogMove(..)));
        for sequel in sequels {
            match sequel {
                Sequel::Kill(app) if self.cluster.apps[app].order != 0 => {
                    self.step.touch(&mut self.cluster, app);
                    self.end_app(app, AppState::Expired);
                }
                Sequel::Kill(_) => {}
                Sequel::LogMove(node, number) => {
                    let held = self.cluster.nodes[node].reservation.as_ref();
                    if let Some(held) = held.filter(|held| held.number == number) {
                        let stage = self.cluster.apps[held.app].requests[held.request].stage;
                        self.step.log(Action::Reserve, held.app, node, stage, &held.size);
                    }
                }
            }
        }
        self.step.news.retain(|&(app, _)| self.cluster.apps[app].order != 0);
    }

    fn preempt_victims(&mut self) {
        for index in 0..self.step.victims.len() {
            let victim = self.step.victims[index];
            if self.cluster.containers[victim].running {
                self.take_away(victim, Loss::Preemption);
            }
        }
        self.step.victims.clear();
        self.restart_masterless();
    }

    /// Asks something of the policy without counting its work.
    pub fn unmetered<T>(&mut self, ask: impl FnOnce(&Cluster, &mut dyn Policy) -> T) -> T {
        let work = self.cluster.work.clone();
        let answer = ask(&self.cluster, self.policy.as_mut());
        self.cluster.work = work;
        answer
    }

    /// A node reports the containers, with their serials, whose tasks have ended, and the policy places on it.
    #[inline(always)]
    pub fn heartbeat(&mut self, id: NodeId, finished: &[(ContainerId, u64)]) -> Result<()> {
        if self.cluster.nodes[id].is_draining && self.decommission(id) {
            return Ok(());
        }
        let mut exited = SmallVec::<[AppId; 4]>::new();
        for &(container, serial) in finished {
            if self.cluster.is_running(container, serial) {
                let app = self.cluster.containers[container].app;
                (self.step.has_moved_on, self.step.has_completed) = (true, true);
                if self.cluster.containers[container].is_master() {
                    exited.push(app);
                } else {
                    self.step.news.push((app, News::Completed(container)));
                }
                self.release(container, true);
            }
        }
        if self.cluster.nodes[id].lingering > 0 {
            self.return_room(id);
        }
        let node = &mut self.cluster.nodes[id];
        if node.is_watched() {
            node.is_requested = false;
            node.reservation.iter_mut().for_each(|reservation| reservation.is_due = !reservation.until_room);
            if !node.is_watched() {
                self.step.appointments.push(Appointment::Watch(id));
            }
        }
        // A heartbeat that waited in the backlog may have outlived its node.
        if node.present && (!node.is_draining || self.traits.follows_drains) {
            self.decide(|policy, actions| policy.heartbeat(actions, id))?;
        }
        // YARN removes an app by a later event than the heartbeat that reports its master's exit. So the
        // master's room is given out while its place in the masters' share is still taken.
        for app in exited {
            // The policy may have killed it.
            if self.cluster.apps[app].order != 0 {
                self.end_app(app, AppState::Finished);
            }
        }
        Ok(())
    }

    /// Removes a draining node if it is done, and gives whether it was.
    #[cold]
    fn decommission(&mut self, id: NodeId) -> bool {
        let is_done = self.drains.is_done(&self.cluster, &mut self.step, id);
        if is_done {
            self.step.remarks.push(Remark::new(Action::Decommission, None, self.cluster.node_name(id)));
            (self.step.effect, self.step.has_moved_on) = (Effect::Progress, true);
            self.remove_node(id);
        }
        is_done
    }

    /// Follows a container that has stopped or shrunk. If its node is draining, that may now shrink or go.
    #[inline]
    pub fn follow_room(&mut self, node: NodeId) {
        if self.cluster.nodes[node].is_draining {
            self.step.appointments.push(Appointment::Heartbeat(node, 0));
            if !self.traits.follows_drains {
                self.hide_room(node);
            }
        }
    }

    /// Keeps a draining node's free room from a policy that would place containers in it.
    #[cold]
    pub fn hide_room(&mut self, node: NodeId) {
        if let Some(before) = self.with_actions(|_, actions| actions.shrink_to_usage(node)) {
            self.notify(Change::NodeResized { node, before: &before });
        }
    }

    /// A node that reports a container's end at once starts its interval again.
    #[inline(never)]
    pub fn restart_interval(&mut self, finished: &[(ContainerId, u64)]) {
        if let Some(&(container, _)) =
            finished.iter().find(|&&(id, serial)| self.cluster.is_running(id, serial))
        {
            let node = self.cluster.containers[container].node;
            self.cluster.nodes[node].first_heartbeat_ms = self.cluster.now_ms();
            self.step.appointments.push(Appointment::Restarted(node));
        }
    }

    fn return_room(&mut self, node: NodeId) {
        let mut next = self.cluster.nodes[node].containers.first();
        while let Some(container) = next.filter(|_| self.cluster.nodes[node].lingering > 0) {
            next = self.cluster.containers.on_node.next(container);
            if !self.cluster.containers[container].running {
                self.cluster.nodes[node].lingering -= 1;
                self.cluster.vacate(container);
            }
        }
        self.step.effect = Effect::Progress;
        self.notify(Change::RoomReturned(node));
        self.follow_room(node);
    }

    pub fn add_node(&mut self, spec: NodeSpec, first_heartbeat_ms: Millis) -> Result<()> {
        let id = self.cluster.nodes.add(spec, first_heartbeat_ms)?;
        self.cluster.reservation_links.reserve(id);
        self.drains.forget(id);
        self.step.appointments.push(Appointment::NodeAdded(id));
        self.step.changed_nodes.push(id);
        self.notify(Change::NodeAdded(id));
        Ok(())
    }

    pub fn remove_node(&mut self, id: NodeId) {
        self.cluster.nodes.set_draining(id, false);
        self.drains.forget(id);
        while let Some(container) = self.cluster.nodes[id].containers.first() {
            if self.cluster.containers[container].running {
                self.take_away(container, Loss::Node);
            } else {
                self.cluster.nodes[id].lingering -= 1;
                self.cluster.vacate(container);
            }
        }
        self.cluster.nodes.remove(id);
        self.step.appointments.push(Appointment::NodeRemoved(id));
        self.step.changed_nodes.push(id);
        self.unreserve(id);
        self.notify(Change::NodeRemoved(id));
        self.restart_masterless();
    }

    pub fn take_away(&mut self, id: ContainerId, loss: Loss) {
        let Self { cluster, step, .. } = self;
        let container = &cluster.containers[id];
        // Until its next heartbeat a node does not know of a container, and so need not stop it.
        let unreported = !cluster.is_reported(container);
        if loss != Loss::Unneeded && !container.is_increase {
            if container.is_master() {
                self.masterless.push(container.app);
            } else {
                step.news.push((container.app, News::Lost(id)));
            }
            let consumption = cluster.count_as_wasted(id);
            if loss == Loss::Preemption {
                consumption.preempted += 1;
                step.preempted += 1;
                step.log_container(Action::Preempt, cluster, id);
            } else {
                consumption.lost += 1;
                step.log_container(Action::Lose, cluster, id);
            }
        }
        let node = cluster.containers[id].node;
        step.make_reservation_due(cluster, node);
        self.release(id, unreported || loss == Loss::Node);
    }

    /// Stops counting a container for its app and queue. Its node gets the room back now or at its
    /// next heartbeat.
    #[inline]
    fn release(&mut self, id: ContainerId, room_now: bool) {
        let Self { cluster, step, .. } = self;
        let container = &cluster.containers[id];
        let (app, node, serial) = (container.app, container.node, container.serial);
        cluster.stop_container(id);
        (step.released, step.effect) = (step.released + 1, Effect::Progress);
        step.touch(cluster, app);
        if room_now {
            cluster.vacate(id);
        } else {
            cluster.nodes[node].lingering += 1;
            if cluster.nodes[node].lingering == 1 {
                step.appointments.push(Appointment::Heartbeat(node, 0));
            }
        }
        self.notify(Change::Released(id));
        let reserved = self.cluster.nodes[node].reservation.as_ref().filter(|held| held.app == app);
        if reserved.is_some_and(|held| self.cluster.apps[app].requests[held.request].grows() == Some(serial))
        {
            self.unreserve(node);
        }
        self.follow_room(node);
    }

    pub fn unreserve(&mut self, node: NodeId) {
        if let Some(reservation) = self.with_actions(|_, actions| actions.unreserve(node)) {
            self.notify(Change::Unreserved { node, reservation: &reservation });
        }
    }

    /// Has the policy admit an app whose master has been launched.
    pub fn submit(&mut self, id: AppId) -> Result<()> {
        let queue = match self.policy.admit(&mut self.cluster, id)? {
            Ok(queue) if self.cluster.queues.loads.get(queue).is_some() => queue,
            Ok(_) => {
                let rule = "it gave an app a queue that does not exist";
                return Err(self.with_actions(|_, actions| actions.violation(rule)));
            }
            Err(rejection) => {
                self.retire(id, AppState::Rejected(rejection));
                return Ok(());
            }
        };
        self.cluster.queues.loads[queue].apps += 1;
        self.step.log_app(Action::Accept, id);
        let app = &mut self.cluster.apps[id];
        (app.queue, app.accepted) = (queue, true);
        if let Some(lifetime_ms) = app.spec.lifetime_ms {
            self.step.set_timer(&self.cluster, id, self.cluster.now_ms() + lifetime_ms, None);
        }
        self.start_attempt(id);
        Ok(())
    }

    /// Apps that lost their masters in this step all end their attempts, then all start new ones.
    fn restart_masterless(&mut self) {
        let mut apps = std::mem::take(&mut self.masterless);
        apps.sort_unstable_by_key(|&app| self.cluster.apps[app].order);
        apps.iter().for_each(|&app| self.end_attempt(app, Loss::Master));
        apps.iter().for_each(|&app| self.start_attempt(app));
    }

    fn start_attempt(&mut self, id: AppId) {
        let app = &mut self.cluster.apps[id];
        app.attempt += 1;
        app.attempt_started_ms = self.cluster.now.time_ms;
        app.awaits_master = app.master_request.is_some();
        self.step.news.push((id, News::AttemptStarted));
        self.step.touch(&mut self.cluster, id);
        self.notify(Change::AttemptStarted(id));
    }

    fn end_attempt(&mut self, id: AppId, loss: Loss) {
        while let Some(container) = self.cluster.apps[id].containers.first() {
            self.take_away(container, loss);
        }
        while let Some(&request) = self.cluster.apps[id].open().first() {
            self.cluster.state_request(id, request, 0, None);
        }
        while let Some(node) = self.cluster.apps[id].reserved_nodes.first() {
            self.unreserve(node);
        }
        self.notify(Change::AttemptEnded { app: id, last: loss == Loss::Unneeded });
    }

    #[inline(never)]
    pub fn end_app(&mut self, id: AppId, fate: AppState) {
        self.end_attempt(id, Loss::Unneeded);
        self.cluster.queues.loads[self.cluster.apps[id].queue].apps -= 1;
        self.retire(id, fate);
    }

    /// Logs an app's end. Its slot is given up once the step has been reported.
    fn retire(&mut self, id: AppId, fate: AppState) {
        let action = if matches!(fate, AppState::Rejected(_)) { Action::Reject } else { Action::Finish };
        self.step.log_app(action, id);
        let app = &mut self.cluster.apps[id];
        // Nothing that ends a lingering master changes how its app ended.
        (app.fate, app.order) = (Some(app.finished_ms.map_or(fate, |_| AppState::Finished)), 0);
        self.step.ended.push(id);
        self.drains.follow_end(&self.cluster, &mut self.step, id);
        self.step.effect = Effect::Progress;
    }
}
