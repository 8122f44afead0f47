//! Telling the observer what a run does. None of this is timed.

use super::billing::Billing;
use super::cluster::Cluster;
use super::digest::{decision_hash, name_hash};
use super::empty_cluster::EmptyCluster;
use super::ids::{AppId, Id};
use super::resource_manager::ResourceManager;
use super::sampler::{Meter, Sampler};
use super::step::{Effect, Remark};
use super::stuck;
use super::waits::{WaitLedger, Watch};
use crate::model::{
    Action, AppOutcome, AppState, Decision, Ending, Error, Group, Millis, Observer, Result, RunEnd,
    StageLabel, Totals, limits,
};

pub(super) struct Reporter<'a> {
    pub observer: &'a mut dyn Observer,
    needs_decisions: bool,
    digest: u64,
    reservations: u64,
    /// The time of the last event, decision or ask.
    end_ms: Millis,
    usage_meter: Meter,
    total_meter: Meter,
    sampler: Sampler,
    empty_cluster: EmptyCluster,
    billing: Billing,
    ledger: Option<WaitLedger>,
}

impl<'a> Reporter<'a> {
    pub fn new(
        observer: &'a mut dyn Observer,
        sample_interval_ms: Option<Millis>,
        watch: Option<Watch>,
        groups: Vec<Group>,
    ) -> Self {
        Self {
            needs_decisions: observer.needs().decisions,
            observer,
            digest: 0,
            reservations: 0,
            end_ms: 0,
            usage_meter: Meter::default(),
            total_meter: Meter::default(),
            sampler: Sampler::new(sample_interval_ms),
            empty_cluster: EmptyCluster::default(),
            billing: Billing::new(groups),
            ledger: watch.map(WaitLedger::new),
        }
    }

    /// The clock may move up to this time without a call to [`advance`](Self::advance).
    #[inline]
    pub fn idle_until_ms(&self) -> Option<Millis> {
        self.ledger.is_none().then_some(self.sampler.due_ms)
    }

    /// Takes the samples and reviews the causes that fall before a time. Gives whether to go on.
    #[inline]
    pub fn advance(&mut self, manager: &mut ResourceManager, to_ms: Millis) -> Result<bool> {
        if let Some(ledger) = &mut self.ledger {
            manager.unmetered(|cluster, policy| ledger.review(cluster, policy, to_ms));
        }
        if to_ms <= self.sampler.due_ms {
            return Ok(true);
        }
        if to_ms > 2 * limits::TIME_MS {
            return Err(Error::limit("the run would go on for over a thousand years"));
        }
        manager.unmetered(|cluster, policy| self.sampler.sample(cluster, policy, self.observer, to_ms))?;
        self.sampler.skip_to(to_ms);
        Ok(self.observer.proceed(to_ms))
    }

    /// Follows an event of the workload.
    pub fn event(&mut self, cluster: &Cluster) {
        self.end_ms = cluster.now_ms();
    }

    /// Follows a group whose number of booting nodes has changed.
    pub fn booting(&mut self, cluster: &Cluster, group: u32, nodes: u32) -> Result<()> {
        self.billing.advance(cluster.now_ms(), self.observer)?;
        self.billing.set_booting(group, nodes);
        Ok(())
    }

    /// Follows the nodes that a step changed, and hands over its remarks.
    #[cold]
    fn changes(&mut self, manager: &mut ResourceManager) -> Result<()> {
        let time_ms = manager.cluster.now_ms();
        self.end_ms = time_ms;
        self.total_meter.set(time_ms, manager.cluster.total());
        self.billing.advance(time_ms, self.observer)?;
        for node in manager.step.changed_nodes.drain(..) {
            self.billing.follow(node, &manager.cluster.nodes[node]);
            self.empty_cluster.follow(node, &manager.cluster.nodes[node]);
        }
        for Remark { action, app: id, place, headroom } in std::mem::take(&mut manager.step.remarks) {
            let app = id.map_or("", |app| manager.cluster.apps[app].spec.name.as_str());
            let container = headroom.map(|(memory_mb, vcores)| (StageLabel::Master, memory_mb, vcores));
            let hash = decision_hash(time_ms, action, [app, &place].map(name_hash), container);
            self.digest = self.digest.wrapping_add(hash);
            if self.needs_decisions {
                self.observer.decision(&Decision { time_ms, action, app, place: &place, container })?;
            }
            if let (Some(app), Action::Move) = (id, action) {
                self.sampler.follow(&manager.cluster, app);
                if let Some(ledger) = &mut self.ledger {
                    manager.unmetered(|cluster, policy| ledger.follow_move(cluster, policy, app));
                }
            }
        }
        Ok(())
    }

    /// Hands over the decisions of a step.
    #[inline(always)]
    pub fn decisions(&mut self, manager: &ResourceManager) -> Result<()> {
        let (cluster, time_ms) = (&manager.cluster, manager.cluster.now_ms());
        for logged in &manager.step.decisions {
            let (app, action) = (&cluster.apps[logged.app], logged.action);
            let (place, place_hash) = match logged.container {
                Some((node, ..)) => {
                    (self.needs_decisions.then(|| cluster.node_name(node)), cluster.nodes[node].name_hash)
                }
                None if action == Action::Accept => {
                    (Some(cluster.queues.name(app.queue)), name_hash(cluster.queues.name(app.queue)))
                }
                None => (None, 0),
            };
            let container = logged.container.map(|(_, stage, memory_mb, vcores)| (stage, memory_mb, vcores));
            let hash = decision_hash(time_ms, action, [app.name_hash, place_hash], container);
            (self.digest, self.end_ms) = (self.digest.wrapping_add(hash), time_ms);
            self.reservations += u64::from(action == Action::Reserve);
            if let (Some(ledger), Action::Allocate, Some((node, ..))) =
                (&mut self.ledger, action, logged.container)
            {
                ledger.takings.note(cluster, node);
            }
            if self.needs_decisions {
                let (app, place) = (app.spec.name.as_str(), place.unwrap_or(""));
                self.observer.decision(&Decision { time_ms, action, app, place, container })?;
            }
        }
        if manager.step.effect == Effect::Progress {
            self.sampler.changed = true;
            self.ledger.iter_mut().for_each(|ledger| ledger.changed = true);
        }
        Ok(())
    }

    /// Follows the apps that a step touched, and hands over those that ended in it.
    #[inline]
    pub fn apps(&mut self, manager: &mut ResourceManager) -> Result<()> {
        if !manager.step.changed_nodes.is_empty() || !manager.step.remarks.is_empty() {
            self.changes(manager)?;
        }
        let now_ms = manager.cluster.now_ms();
        self.usage_meter.set(now_ms, manager.cluster.usage());
        if manager.step.has_asked {
            self.end_ms = now_ms;
        }
        for &app in manager.step.touched.iter().chain(&manager.step.ended) {
            manager.cluster.apps[app].note_full_start(now_ms);
            self.sampler.follow(&manager.cluster, app);
        }
        if let Some(ledger) = &mut self.ledger {
            for index in 0..manager.step.touched.len() {
                let app = manager.step.touched[index];
                manager.unmetered(|cluster, policy| ledger.follow(cluster, policy, app));
            }
        }
        manager.step.ended.iter().try_for_each(|&app| self.app(&manager.cluster, app, now_ms))
    }

    fn app(&mut self, cluster: &Cluster, id: AppId, now_ms: Millis) -> Result<()> {
        let app = &cluster.apps[id];
        let (wait_ms, pending_ms) = (
            app.started_ms.or(app.finished_ms).unwrap_or(now_ms) - app.submitted_ms,
            app.pending_until(now_ms),
        );
        let causes =
            self.ledger.as_mut().map(|ledger| ledger.close(cluster, id, now_ms, [wait_ms, pending_ms]));
        if let Some(holdings) = self.ledger.as_mut().and_then(|ledger| ledger.holders_of(cluster, id)) {
            self.observer.holders(&holdings);
        }
        let live_state = if app.started_ms.is_some() { AppState::Running } else { AppState::Waiting };
        self.observer.app(&AppOutcome {
            name: &app.spec.name,
            queue: if app.accepted { cluster.queues.name(app.queue) } else { &app.spec.queue },
            queue_index: app.queue.index(),
            user: &app.spec.user,
            user_index: app.user.index(),
            state: app.fate.or(app.finished_ms.map(|_| AppState::Finished)).unwrap_or(live_state),
            submitted_ms: app.submitted_ms,
            started_ms: app.started_ms,
            fully_started_ms: app.fully_started_ms,
            ended_ms: app.finished_ms.or(app.fate.map(|_| now_ms)),
            recorded_end_ms: app.spec.recorded_end_ms,
            recorded: app.spec.recorded.as_deref(),
            wait_ms,
            pending_ms,
            is_open_ended: app.is_open_ended(),
            alone_ms: self.empty_cluster.run_time_ms(cluster, app),
            consumption: app.consumption,
            placements: app.placements,
            causes: causes.as_deref().unwrap_or_default(),
        })
    }

    /// Reports the apps that are still live, and sums up.
    pub fn end(&mut self, manager: &mut ResourceManager, ending: Ending, totals: Totals) -> Result<RunEnd> {
        manager.cluster.charge_running_containers(self.end_ms);
        let (cluster, policy) = (&manager.cluster, manager.policy.as_mut());
        if ending != Ending::Stopped {
            self.sampler.sample(cluster, policy, self.observer, Millis::MAX)?;
        }
        let mut live: Vec<_> = cluster.apps().map(|(id, app)| (app.order, id)).collect();
        live.sort_unstable();
        let live: Vec<_> = live.into_iter().map(|(_, id)| id).collect();
        let unserved = match ending {
            Ending::Settled | Ending::Livelock | Ending::CutOff => {
                stuck::groups(cluster, policy, &self.empty_cluster, &live)
            }
            Ending::EndEvent => stuck::deadlocks(cluster, policy, &self.empty_cluster, &live),
            // Work that is only cut off by the end of the workload is not stuck.
            _ => Vec::new(),
        };
        live.into_iter().try_for_each(|id| self.app(cluster, id, self.end_ms))?;
        if let Some(holdings) = self.ledger.as_mut().and_then(|it| it.holders_in_window(cluster)) {
            self.observer.holders(&holdings);
        }
        self.usage_meter.advance(self.end_ms);
        self.total_meter.advance(self.end_ms);
        let [fairness, user_fairness] = self.sampler.shares.fairness(self.end_ms);
        Ok(RunEnd {
            totals: Totals { digest: self.digest, reservations: self.reservations, ..totals },
            ending,
            end_ms: self.end_ms,
            peak_nodes: cluster.nodes.census.peak,
            utilisation: self.usage_meter.part_of(&self.total_meter),
            peak_utilisation: std::mem::take(&mut self.sampler.peak_utilisation),
            node_sizes: self.empty_cluster.node_sizes(cluster),
            node_groups: self.billing.close(self.end_ms, self.observer)?,
            fairness,
            user_fairness,
            unserved,
            scheduler_busy: None,
        })
    }
}
