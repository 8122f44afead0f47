//! The main loop: find the next step, take it, report it, and know when to stop.

use super::agenda::{Agenda, Backlog, Job, Step};
use super::audit::audit;
use super::checks::{check_app, check_node};
use super::cluster::Cluster;
use super::events;
use super::ids::{ContainerId, NodeId};
use super::instruments::{Instruments, Interludes, Stopwatch};
use super::master::Launcher;
use super::masters::Masters;
use super::moment::Moment;
use super::options::EngineOptions;
use super::patience::Patience;
use super::policy::Policy;
use super::reporter::Reporter;
use super::resource_manager::ResourceManager;
use super::sources::{Source, Sources};
use super::stall::Stall;
use super::step::{AppTimer, Effect, News};
use super::supply::{Provider, Supply};
use super::timetable::Timetable;
use crate::model::{
    AppSpec, Counter, Ending, Error, ErrorKind, Event, EventKind, Millis, NodeSpec, Observer, Operation,
    OperationKind, Origin, Result, RunEnd,
};

/// A streak of heartbeats breaks off after this long, so that the end of a run is noticed.
const LONGEST_STREAK_MS: Millis = 1000;

/// One run of a policy on a workload.
pub(crate) struct Simulation<'a> {
    manager: ResourceManager,
    masters: Masters,
    agenda: Agenda,
    instruments: Instruments,
    reporter: Reporter<'a>,
    sources: Sources,
    stall: Stall,
    patience: Patience,
    /// The containers, with their serials, that the present heartbeat reports as finished.
    finished: Vec<(ContainerId, u64)>,
    audits: bool,
    checks_skipping: bool,
    never_drains: bool,
}

impl<'a> Simulation<'a> {
    /// Gets a run ready. `cluster` is the one that `policy` was built on; `policy_name` is for errors.
    pub fn new(
        cluster: Cluster,
        (policy_name, policy): (&str, Box<dyn Policy>),
        launcher: Launcher,
        options: EngineOptions,
        observer: &'a mut dyn Observer,
    ) -> Result<Self> {
        let skips_idle = !options.every_heartbeat && options.work_costs.is_empty();
        let mut manager = ResourceManager::new(cluster, policy, policy_name, skips_idle);
        if options.times_interludes {
            manager.interludes = Interludes::timed();
        }
        let own = &manager.traits.counters;
        if own.len() > Counter::MAX_OWN {
            let cause = format!("policy `{policy_name}` has more than {} counters", Counter::MAX_OWN);
            return Err(Error::new(cause).of_kind(ErrorKind::Policy));
        }
        let counters: Vec<_> =
            Counter::NAMES.map(String::from).into_iter().chain(own.iter().cloned()).collect();
        let backlog = Backlog::new(&options.work_costs, &counters)?;
        observer.begin(&counters)?;
        Ok(Self {
            masters: Masters::new(
                launcher,
                options.master_heartbeat_ms.filter(|&interval_ms| interval_ms > 0),
            ),
            checks_skipping: options.checks_skipping && backlog.is_none(),
            agenda: Agenda::new(skips_idle, &manager.traits, backlog),
            instruments: Instruments::new(observer.needs().operations || !skips_idle, options.untimed),
            reporter: Reporter::new(observer, options.sample_interval_ms, options.explain, options.groups),
            sources: Sources::new(Timetable::new(options.schedule)),
            stall: Stall::default(),
            patience: Patience::of(&manager.traits),
            finished: Vec::new(),
            audits: options.audits,
            never_drains: options.never_drains,
            manager,
        })
    }

    /// Lets a provider change the nodes as the run goes on.
    pub fn provided_by(mut self, provider: Option<impl Provider + 'static>) -> Self {
        self.sources.supply =
            provider.map(|provider| Supply::new(Box::new(provider), self.manager.skips_idle));
        self.manager.cluster.nodes.are_provided = self.sources.supply.is_some();
        self.never_drains &= self.sources.supply.is_none();
        self
    }

    /// The cluster as it stands, and its policy.
    pub fn state(&mut self) -> (&mut Cluster, &mut dyn Policy) {
        (&mut self.manager.cluster, self.manager.policy.as_mut())
    }

    /// Finds what is wrong with an app, without submitting it.
    pub fn check_app(&mut self, spec: Box<AppSpec>) -> Result<()> {
        check_app(&spec)?;
        let app = self.masters.launch(&mut self.manager, spec)?;
        self.masters.remove(&mut self.manager, app);
        Ok(())
    }

    pub fn add_node(&mut self, spec: NodeSpec) -> Result<()> {
        let first_heartbeat_ms = check_node(&spec, self.manager.cluster.now_ms())?;
        self.manager.add_node(spec, first_heartbeat_ms)
    }

    /// Replays events until an `end`, or until nothing more can happen.
    pub fn run(&mut self, mut events: impl Iterator<Item = Result<Event>>) -> Result<RunEnd> {
        self.sources.read(&self.manager.cluster, &mut events)?;
        let ending = loop {
            let (event_ms, source) = self.sources.first();
            let next = self.agenda.next_step(&mut self.manager, &self.masters, event_ms);
            if self.sources.are_used_up()
                && let Some(ending) = self.ending(next.map(|(moment, _)| moment.time_ms))
            {
                break ending;
            }
            let Some((moment, step)) = next else { break Ending::Settled };
            if !self.reporter.advance(&mut self.manager, moment.time_ms)? {
                break Ending::Stopped;
            }
            self.manager.cluster.now = moment;
            match step {
                Step::Event => match source {
                    Source::Timetable => self.reload_on_schedule()?,
                    Source::Provider => self.provide()?,
                    Source::Successors => {
                        let Some((origin, kind)) = self.sources.successors.take() else { continue };
                        self.take_from(origin, kind)?;
                    }
                    Source::Workload => {
                        let Some(Event { origin, kind, .. }) = self.sources.head.take() else { continue };
                        if matches!(kind, EventKind::End) {
                            self.reporter.event(&self.manager.cluster);
                            break Ending::EndEvent;
                        }
                        if let Some(kind) =
                            self.sources.successors.pass(&self.manager.cluster, kind, origin)?
                        {
                            self.take_from(origin, kind)?;
                        }
                        self.sources.read(&self.manager.cluster, &mut events)?;
                    }
                },
                Step::AppTimer(timer) => self.ring(timer)?,
                Step::Heartbeat(node, others) if self.agenda.backlog.is_none() => {
                    self.streak(node, others)?
                }
                Step::Heartbeat(node, _) => self.arrive(Job::Heartbeat(node))?,
                Step::Job(job) => self.arrive(job)?,
                Step::Backlog => {
                    let backlog = self.agenda.backlog.as_mut();
                    let job = backlog.and_then(|backlog| backlog.take(moment.time_ms, &mut self.finished));
                    job.map(|job| self.serve(job)).transpose()?;
                }
            }
            self.end_step()?;
        };
        self.manager.interludes.report(self.reporter.observer);
        self.manager.unmetered(|cluster, policy| policy.finish(cluster, ending))?;
        self.sources.successors.note_the_rest(&self.manager.cluster);
        let totals = self.instruments.totals(&mut self.manager.cluster.work);
        let end = self.reporter.end(&mut self.manager, ending, totals)?;
        let scheduler_busy = self.agenda.backlog.as_ref().map(|backlog| backlog.busy_part(end.end_ms));
        Ok(RunEnd { scheduler_busy, ..end })
    }

    /// Whether a run whose events are used up is over, given the time of its next step.
    fn ending(&mut self, next_ms: Option<Millis>) -> Option<Ending> {
        let since_ms = self.stall.since_ms;
        // The schedule never ends, so its next reload counts only if it may help.
        let next_ms = next_ms.filter(|next_ms| *next_ms != self.sources.timetable.due_ms);
        if self.manager.cluster.apps.is_empty() && self.manager.drains.is_empty() {
            Some(Ending::Drained)
        } else if self.sources.supply.as_ref().is_some_and(|supply| supply.gives_up(&self.manager.cluster)) {
            Some(Ending::Settled)
        } else if self.stall.is_livelock() {
            (!self.sources.timetable.may_help(&self.manager.cluster, since_ms)).then_some(Ending::Livelock)
        } else if self.agenda.is_settled(&self.manager, &self.masters, next_ms, self.patience.wait_ms)
            && !self.manager.policy.has_deadline()
            && !self.sources.timetable.may_help(&self.manager.cluster, since_ms)
            && !self.sources.supply.as_ref().is_some_and(Supply::has_plans)
        {
            self.patience.run_out(&mut self.manager)
        } else {
            None
        }
    }

    /// Unlike an event, it does not end a stall.
    #[cold]
    fn reload_on_schedule(&mut self) -> Result<()> {
        let (reload, stall) = (self.sources.timetable.take(), self.stall);
        self.take_event(reload)?;
        self.end_step()?;
        self.stall = stall;
        Ok(())
    }

    /// Gives the provider its turn. Each of its events is a step.
    #[cold]
    fn provide(&mut self) -> Result<()> {
        let events = self.sources.supply.as_mut().map(|supply| supply.act(&self.manager.cluster));
        events
            .into_iter()
            .flatten()
            .try_for_each(|event| self.take_event(event).and_then(|()| self.end_step()))
    }

    fn take_from(&mut self, origin: Origin, event: EventKind) -> Result<()> {
        self.sources.supply.iter_mut().for_each(|supply| supply.note_work(self.manager.cluster.now_ms()));
        self.take_event(event).map_err(|error| error.at(&self.manager.cluster.catalog().place(origin)))
    }

    fn take_event(&mut self, event: EventKind) -> Result<()> {
        (self.manager.step.effect, self.manager.step.has_moved_on) = (Effect::Progress, true);
        let is_reload = matches!(event, EventKind::Reconfigure(_));
        match event {
            EventKind::NodeAdd(spec) => {
                self.operation(OperationKind::NodeUpdated, |this| this.add_node(*spec))
            }
            EventKind::NodesBooting { group, nodes } => {
                self.manager.cluster.nodes.set_booting(group, nodes);
                self.reporter.booting(&self.manager.cluster, group, nodes)
            }
            EventKind::AppSubmit(spec) => {
                self.stall.longest_task_ms = self.stall.longest_task_ms.max(check_app(&spec)?);
                self.sources
                    .supply
                    .iter_mut()
                    .for_each(|supply| supply.note_app(&spec, self.stall.longest_task_ms));
                let app = self.masters.launch(&mut self.manager, spec)?;
                self.operation(OperationKind::AppAdded, |this| this.manager.submit(app))
            }
            event => self.operation(events::operation_kind(&event), |this| {
                events::take(&mut this.manager, &mut this.masters, event)
            }),
        }?;
        if is_reload {
            // The new file may bring longer timeouts.
            self.patience = Patience::of(&self.manager.policy.traits());
        }
        self.reporter.event(&self.manager.cluster);
        Ok(())
    }

    fn ring(&mut self, AppTimer { app, timer, .. }: AppTimer) -> Result<()> {
        self.agenda.pop_app_timer();
        self.operation(OperationKind::AppUpdated, |Self { manager, .. }| {
            match timer {
                None => manager.end_app(app, manager.cluster.apps[app].fate_at_lifetime()),
                Some(timer) => {
                    manager.step.news.push((app, News::Timer(timer)));
                    manager.step.touch(&mut manager.cluster, app);
                }
            }
            Ok(())
        })
    }

    /// Times something together with the reactions of the apps that it touches.
    #[inline]
    fn operation(&mut self, kind: OperationKind, act: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let stopwatch = self.start(kind);
        act(self)?;
        self.masters.tell_news(&mut self.manager)?;
        self.masters.react(&mut self.manager)?;
        self.stop(&stopwatch, None)
    }

    /// Delivers a heartbeat and, for as long as they touch no app, those that follow it before `others`.
    /// Most heartbeats touch none, and so leave the rest of the agenda as it is.
    fn streak(&mut self, mut node: NodeId, others: Moment) -> Result<()> {
        let pause = self.reporter.idle_until_ms().map(|until_ms| Moment {
            time_ms: until_ms.min(self.manager.cluster.now_ms() + LONGEST_STREAK_MS) + 1,
            turn: 0,
        });
        let before = others.min(pause.unwrap_or_default());
        loop {
            let is_idle = self.checks_skipping && self.agenda.would_skip(&mut self.manager, node);
            self.serve(Job::Heartbeat(node))?;
            if is_idle && !self.manager.step.decisions.is_empty() {
                let name = self.manager.cluster.node_name(node);
                let rule = format!("it decided at a heartbeat of node {name} that it had said to skip");
                return self.manager.decide(|_, actions| Err(actions.violation(rule)));
            }
            // A node that has shrunk or gone may bring the provider's turn forward.
            if !self.manager.step.touched.is_empty()
                || self.manager.step.has_moved_on && self.sources.supply.is_some()
            {
                return Ok(());
            }
            self.end_step()?;
            let Some(next) = self.agenda.next_in_streak(&mut self.manager, before) else { return Ok(()) };
            (self.manager.cluster.now, node) = next;
        }
    }

    /// A heartbeat, a pass or the timer falls due. The scheduler takes it now, unless its work takes time.
    fn arrive(&mut self, job: Job) -> Result<()> {
        let now = self.manager.cluster.now;
        self.agenda.take_completions(&self.manager, &self.masters, &mut self.finished);
        if !self.finished.is_empty() {
            self.manager.step.effect = Effect::Progress;
            if self.manager.cluster.nodes.report_at_once {
                self.manager.restart_interval(&self.finished);
            }
        }
        match &mut self.agenda.backlog {
            Some(backlog) => backlog.add(now.time_ms, job, &mut self.finished),
            None => self.serve(job)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn serve(&mut self, job: Job) -> Result<()> {
        self.manager.cluster.containers.prepare();
        let (kind, node) = match (job, self.manager.traits.works_in_rounds) {
            (Job::Heartbeat(node), false) => (OperationKind::Heartbeat, Some(node)),
            (Job::Heartbeat(_), true) => (OperationKind::NodeUpdated, None),
            (Job::Timer, false) => (OperationKind::Timer, None),
            (Job::Timer, true) | (Job::Pass, _) => (OperationKind::Heartbeat, None),
        };
        let stopwatch = self.start(kind);
        match job {
            Job::Heartbeat(node) => self.manager.heartbeat(node, &self.finished)?,
            Job::Timer => {
                self.agenda.note_tick(self.manager.cluster.now_ms());
                self.manager.decide(|policy, actions| policy.timer(actions))?;
            }
            Job::Pass => {
                self.agenda.note_pass(self.manager.cluster.now_ms());
                self.manager.decide(|policy, actions| policy.pass(actions))?;
            }
        }
        self.finished.clear();
        self.stop(&stopwatch, node)?;
        if self.manager.step.touched.is_empty() { Ok(()) } else { self.react_to_scheduler() }
    }

    #[inline(never)]
    fn react_to_scheduler(&mut self) -> Result<()> {
        if self.masters.tell_news(&mut self.manager)? {
            let stopwatch = self.start(OperationKind::AppUpdated);
            self.masters.react(&mut self.manager)?;
            return self.stop(&stopwatch, None);
        }
        // Apps with nothing to say make no operation, but the policy still hears that they reacted.
        let started = self.manager.interludes.start();
        self.masters.react(&mut self.manager)?;
        self.manager.interludes.stop(started);
        Ok(())
    }

    #[inline(always)]
    fn start(&mut self, kind: OperationKind) -> Stopwatch {
        (self.manager.step.allocated, self.manager.step.released) = (0, 0);
        self.instruments.start(kind, &mut self.manager.cluster.work)
    }

    #[inline(always)]
    fn stop(&mut self, stopwatch: &Stopwatch, node: Option<NodeId>) -> Result<()> {
        let ResourceManager { cluster, step, interludes, .. } = &self.manager;
        let (latency_ns, time_ms) = (stopwatch.stop(&cluster.work), cluster.now_ms());
        if stopwatch.stands_for == 0 {
            return Ok(());
        }
        self.agenda.backlog.iter_mut().for_each(|backlog| backlog.charge(time_ms, &cluster.work));
        interludes.report(self.reporter.observer);
        self.reporter.observer.operation(&Operation {
            kind: stopwatch.kind,
            time_ms,
            node: node.map_or("", |node| cluster.node_name(node)),
            latency_ns,
            stands_for: stopwatch.stands_for,
            allocated: step.allocated,
            released: step.released,
            work: &cluster.work,
        })
    }

    /// Hands the step log to the reporter and the agenda, and clears it.
    #[inline(always)]
    fn end_step(&mut self) -> Result<()> {
        if let Some(violation) = &self.manager.step.violation {
            return Err(violation.clone());
        }
        self.reporter.decisions(&self.manager)?;
        self.manager.step.decisions.clear();
        self.agenda.follow(&self.manager.cluster, &mut self.manager.step);
        if !self.never_drains {
            self.manager.drains.follow_step(&self.manager.cluster);
        }
        self.manager.cluster.containers.end_step();
        let step = &self.manager.step;
        if step.has_moved_on || !step.touched.is_empty() || !step.ended.is_empty() {
            self.end_step_of_apps()?;
        }
        if self.audits { self.audit() } else { Ok(()) }
    }

    #[inline(never)]
    fn end_step_of_apps(&mut self) -> Result<()> {
        if let Some(supply) = &mut self.sources.supply {
            supply.follow(&self.manager.cluster, &mut self.manager.step);
        }
        self.reporter.apps(&mut self.manager)?;
        let ResourceManager { cluster, step, stillness, .. } = &mut self.manager;
        if cluster.nodes.report_at_once {
            stillness.follow(cluster, step);
            self.agenda.follow(cluster, step);
        }
        self.stall.follow(cluster.now_ms(), step);
        step.has_asked = false;
        step.touched.drain(..).for_each(|app| cluster.apps[app].touched = false);
        for index in 0..step.ended.len() {
            let app = self.manager.step.ended[index];
            self.sources.successors.follow_end(&self.manager.cluster, app);
            self.masters.remove(&mut self.manager, app);
        }
        self.manager.step.ended.clear();
        Ok(())
    }

    #[cold]
    fn audit(&mut self) -> Result<()> {
        let checked = self.manager.unmetered(|cluster, policy| {
            audit(cluster).map_err(|error| error.of_kind(ErrorKind::Internal))?;
            let checked = policy.diagnostics().map_or(Ok(()), |policy| policy.audit(cluster));
            checked.map_err(|error| error.of_kind(ErrorKind::Policy))
        });
        checked.map_err(|error| error.about(format!("audit at {} ms", self.manager.cluster.now_ms())))
    }
}
