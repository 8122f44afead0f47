//! What is due when. The agenda reads the cluster and the step log, and changes neither.

mod backlog;
mod completions;
mod drifting;
mod lookahead;
mod ring;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub use self::backlog::WorkCosts;
pub(super) use self::backlog::{Backlog, Job};
use self::completions::{Completion, Completions};
use self::lookahead::Lookahead;
use self::ring::{Filter, Rings};
use super::cluster::Cluster;
use super::ids::{ContainerId, NodeId};
use super::masters::Masters;
use super::moment::Moment;
use super::policy::{Interest, Policy, Traits};
use super::resource_manager::ResourceManager;
use super::step::{AppTimer, Appointment, Effect, StepLog, Timer};
use crate::model::Millis;

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// The workload's next event.
    Event,
    AppTimer(AppTimer),
    /// The policy's timer or pass, or a heartbeat that has something to report.
    Job(Job),
    /// A heartbeat that reports nothing, and when the next step of another kind is due.
    Heartbeat(NodeId, Moment),
    /// The scheduler's thread is free for the next job that waits.
    Backlog,
}

#[derive(Debug, Default)]
pub(super) struct Agenda {
    /// Timers that became void stay until they reach the top.
    app_timers: BinaryHeap<Reverse<AppTimer>>,
    completions: Completions,
    rings: Rings,
    pub backlog: Option<Backlog>,
    skips_idle: bool,
    /// The interval of the policy's ticks, if even idle ones are delivered, and when it last had one.
    tick_ms: Option<Millis>,
    ticked_ms: Millis,
    /// The interval of the policy's passes, and when it last made one.
    pass_ms: Option<Millis>,
    passed_ms: Millis,
    /// When something last changed that may lead to a decision.
    progressed_ms: Millis,
    /// When anything last changed.
    changed_ms: Millis,
}

impl Agenda {
    pub fn new(skips_idle: bool, traits: &Traits, backlog: Option<Backlog>) -> Self {
        let tick_ms = traits.tick_ms.filter(|&tick_ms| tick_ms > 0 && !skips_idle);
        let pass_ms = traits.pass_ms.map(|pass_ms| pass_ms.max(1));
        Self { skips_idle, tick_ms, pass_ms, backlog, ..Self::default() }
    }

    /// Takes a step's effect and its appointments out of the log.
    #[inline(always)]
    pub fn follow(&mut self, cluster: &Cluster, step: &mut StepLog) {
        match std::mem::take(&mut step.effect) {
            Effect::None => {}
            Effect::Counting => self.changed_ms = cluster.now_ms(),
            Effect::Progress => (self.progressed_ms, self.changed_ms) = (cluster.now_ms(), cluster.now_ms()),
        }
        if !step.appointments.is_empty() {
            self.enter(cluster, &step.appointments);
            step.appointments.clear();
        }
    }

    fn enter(&mut self, cluster: &Cluster, appointments: &[Appointment]) {
        let report = |node: NodeId, from_ms, (container, serial)| {
            Completion::new(
                cluster.nodes[node].heartbeat_after(cluster.now, from_ms),
                node,
                container,
                serial,
            )
        };
        for &appointment in appointments {
            match appointment {
                Appointment::TaskEnd(id, time_ms) => {
                    let container = &cluster.containers[id];
                    if container.running && cluster.nodes.report_at_once {
                        let turn = cluster.nodes[container.node].turn();
                        let at = Moment { time_ms: time_ms.max(cluster.now.first_for(turn - 1)), turn };
                        self.completions.push(Completion::new(at, container.node, id, container.serial));
                    } else if container.running {
                        self.completions.push(report(container.node, time_ms, (id, container.serial)));
                    }
                }
                Appointment::Heartbeat(node, from_ms) => {
                    self.completions.push(report(node, from_ms, Default::default()))
                }
                Appointment::Timer(timer) => self.app_timers.push(Reverse(timer)),
                Appointment::Restarted(node) => self.rings.follow_restart(node, &cluster.nodes),
                Appointment::Watch(node) => self.rings.follow_watch(node, &cluster.nodes[node]),
                Appointment::NodeRemoved(node) => self.rings.follow_presence(node, &cluster.nodes[node]),
                Appointment::NodeAdded(id) => {
                    let node = &cluster.nodes[id];
                    self.rings.follow_presence(id, node);
                    // The rings are searched only one interval ahead.
                    if node.first_heartbeat_ms > cluster.now_ms() + node.heartbeat_ms {
                        self.completions.push(report(id, 0, Default::default()));
                    }
                }
            }
        }
    }

    /// The next step, given the time of the next event, where never is the end of time. It stays on the agenda until it is taken.
    #[inline(always)]
    pub fn next_step(
        &mut self,
        manager: &mut ResourceManager,
        masters: &Masters,
        event_ms: Millis,
    ) -> Option<(Moment, Step)> {
        let mut next = (Moment { time_ms: event_ms, turn: Moment::TRACE }, Step::Event);
        let mut consider = |time_ms, turn, step| {
            if (Moment { time_ms, turn }) < next.0 {
                next = (Moment { time_ms, turn }, step);
            }
        };
        let now = manager.cluster.now;
        if let Some(timer) = self.first_app_timer(&manager.cluster) {
            consider(timer.time_ms, Moment::APP_TIMER, Step::AppTimer(timer));
        }
        if !self.backlog.as_ref().is_some_and(|backlog| backlog.timer_waits) {
            consider(self.next_timer_ms(manager), Moment::POLICY_TIMER, Step::Job(Job::Timer));
        }
        if self.pass_ms.is_some() && !self.backlog.as_ref().is_some_and(|backlog| backlog.pass_waits) {
            consider(self.next_pass_ms(manager), Moment::PASS, Step::Job(Job::Pass));
        }
        if let Some(time_ms) = self.backlog.as_ref().and_then(Backlog::next_ms) {
            consider(time_ms.max(now.time_ms), Moment::BACKLOG, Step::Backlog);
        }
        let completion = self.first_completion(manager, masters, next.0.time_ms);
        if let Some(completion) = completion.filter(|completion| completion.moment() < next.0) {
            next = (completion.moment(), Step::Job(Job::Heartbeat(completion.node)));
        }
        // No heartbeat can come between two steps that both precede this millisecond's heartbeats.
        if next.0 > (Moment { turn: Moment::POLICY_TIMER, ..now })
            && let Some((moment, node)) = self.next_heartbeat(manager, next.0)
        {
            next = (moment, Step::Heartbeat(node, next.0));
        }
        (next.0 != Moment::NEVER).then_some(next)
    }

    /// The next step, if it is a heartbeat before `before`, where only the policy's timer and pass can have moved.
    #[inline(always)]
    pub fn next_in_streak(
        &mut self,
        manager: &mut ResourceManager,
        before: Moment,
    ) -> Option<(Moment, NodeId)> {
        // The timer's turn comes before a millisecond's heartbeats, and the pass's after them.
        self.next_heartbeat(manager, before).filter(|(moment, _)| {
            moment.time_ms == manager.cluster.now_ms()
                || moment.time_ms < self.next_timer_ms(manager)
                    && (self.pass_ms.is_none() || moment.time_ms <= self.next_pass_ms(manager))
        })
    }

    #[inline(always)]
    fn next_heartbeat(&mut self, manager: &mut ResourceManager, before: Moment) -> Option<(Moment, NodeId)> {
        let cluster = &manager.cluster;
        let (filter, until) = if self.skips_idle {
            let started = manager.interludes.start();
            let wanted = self.wanted(cluster, manager.policy.as_mut());
            manager.interludes.stop(started);
            wanted
        } else {
            (Filter::All, before)
        };
        self.rings.next(&cluster.nodes, cluster.now, until.min(before), filter)
    }

    /// Which heartbeats the policy has a use for, and until when.
    #[inline(always)]
    fn wanted<'a>(&self, cluster: &Cluster, policy: &'a mut dyn Policy) -> (Filter<'a>, Moment) {
        // Once every node has had a heartbeat that changed nothing, no later one will.
        let quiet = Moment { time_ms: self.changed_ms + cluster.nodes.longest_heartbeat_ms + 1, turn: 0 };
        match policy.interest(cluster) {
            Interest::Always => (Filter::All, Moment::NEVER),
            Interest::AnyNode => (Filter::All, quiet),
            Interest::Room(size) if cluster.counts_memory_only => (Filter::Memory(size.memory_mb()), quiet),
            Interest::Room(size) => (Filter::Room(size), quiet),
            Interest::RoomExcept(size, closed) => {
                (Filter::Except(size, cluster.counts_memory_only, closed), quiet)
            }
            Interest::Nothing => (Filter::Nobody, quiet),
        }
    }

    /// Whether a run that skips idle heartbeats would skip the present one.
    pub fn would_skip(&self, manager: &mut ResourceManager, node: NodeId) -> bool {
        manager.unmetered(|cluster, policy| {
            let ((filter, until), node) = (self.wanted(cluster, policy), &cluster.nodes[node]);
            cluster.now >= until || !(filter.admits(node) || node.is_watched())
        })
    }

    /// When the policy's timer is next due; never is the end of time.
    #[inline(always)]
    fn next_timer_ms(&self, manager: &ResourceManager) -> Millis {
        let earliest_ms = manager.cluster.now.first_for(Moment::POLICY_TIMER);
        let asked_ms = manager.interludes.time(|| manager.policy.next_timer(&manager.cluster, earliest_ms));
        let asked_ms = asked_ms.unwrap_or(Millis::MAX);
        let tick_ms =
            self.tick_ms.map(|tick_ms| earliest_ms.max(self.ticked_ms + 1).next_multiple_of(tick_ms));
        asked_ms.max(earliest_ms).min(tick_ms.unwrap_or(Millis::MAX))
    }

    /// When the policy's next pass is due, likewise.
    #[inline(never)]
    fn next_pass_ms(&self, manager: &ResourceManager) -> Millis {
        let earliest_ms = manager.cluster.now.first_for(Moment::PASS).max(self.passed_ms + 1);
        let asked_ms = match self.skips_idle {
            true => manager.interludes.time(|| manager.policy.next_pass(&manager.cluster, earliest_ms)),
            false => Some(earliest_ms),
        };
        let due =
            |(asked_ms, pass_ms): (Millis, _)| asked_ms.max(earliest_ms).checked_next_multiple_of(pass_ms);
        asked_ms.zip(self.pass_ms).and_then(due).unwrap_or(Millis::MAX)
    }

    pub fn note_pass(&mut self, now_ms: Millis) {
        self.passed_ms = now_ms;
    }

    pub fn note_tick(&mut self, now_ms: Millis) {
        self.ticked_ms = now_ms;
    }

    #[inline]
    fn first_app_timer(&mut self, cluster: &Cluster) -> Option<AppTimer> {
        loop {
            let Reverse(timer) = *self.app_timers.peek()?;
            let app = &cluster.apps[timer.app];
            let is_of_earlier_attempt =
                matches!(timer.timer, Some(Timer::Own(_))) && timer.attempt != app.attempt;
            if app.order == timer.app_order && !is_of_earlier_attempt {
                return Some(timer);
            }
            self.app_timers.pop();
        }
    }

    pub fn pop_app_timer(&mut self) {
        self.app_timers.pop();
    }

    /// The first completion whose container still runs, or whose node is still there and beats then. One after `until_ms`
    /// may be missed.
    #[inline(always)]
    fn first_completion(
        &mut self,
        manager: &ResourceManager,
        masters: &Masters,
        until_ms: Millis,
    ) -> Option<Completion> {
        let cluster = &manager.cluster;
        loop {
            if self.completions.reach(until_ms) {
                Lookahead { completions: &self.completions, manager, masters }.start();
            }
            let first = self.completions.peek()?;
            let stands = match first.serial {
                0 => cluster.nodes.get(first.node).is_some_and(|node| {
                    let Moment { time_ms, turn } = first.moment();
                    node.turn() == turn
                        && (!cluster.nodes.report_at_once || node.heartbeat_from(time_ms) == time_ms)
                }),
                serial => cluster.is_running(first.container, serial),
            };
            if stands {
                return Some(first);
            }
            self.completions.pop();
        }
    }

    /// Moves the containers that a heartbeat reports, with their serials, to `finished`.
    #[inline]
    pub fn take_completions(
        &mut self,
        manager: &ResourceManager,
        masters: &Masters,
        finished: &mut Vec<(ContainerId, u64)>,
    ) {
        let now = manager.cluster.now;
        while let Some(first) = self.completions.peek().filter(|first| first.moment() == now) {
            self.completions.pop();
            finished.push((first.container, first.serial));
            Lookahead { completions: &self.completions, manager, masters }.advance();
        }
    }

    /// Whether nothing more can happen without an event, given the time of the next step.
    pub fn is_settled(
        &mut self,
        manager: &ResourceManager,
        masters: &Masters,
        next_ms: Option<Millis>,
        patience_ms: Millis,
    ) -> bool {
        let backlog_ms = self.backlog.as_ref().map_or(0, |backlog| backlog.longest_wait_ms);
        let lap_ms = backlog_ms.max(manager.cluster.nodes.longest_heartbeat_ms);
        let patience_ms = patience_ms.saturating_add(2 * lap_ms);
        self.app_timers.is_empty()
            && next_ms.is_none_or(|next_ms| next_ms - self.progressed_ms > patience_ms)
            && self.first_completion(manager, masters, Millis::MAX).is_none()
            && !self.backlog.as_ref().is_some_and(Backlog::has_reports)
    }
}
