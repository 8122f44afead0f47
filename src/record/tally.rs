use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::distribution::{Distribution, Spread};
use super::fairness::Fairness;
use super::queue_names;
use super::summary::{AppCounts, ContainerCounts, Outcome, QueueOutcome, Rejected};
use crate::model::{
    AppOutcome, AppState, Catalog, Name, Needs, Observer, Operation, OperationKind, QueueSample, Rejection,
    Result, RunEnd, Totals,
};

/// With more users than this, none has figures of their own.
const MOST_USERS: usize = 1000;

/// Sums a run up as it goes, in memory that does not grow with its length.
#[derive(Debug, Default)]
pub struct Tally {
    counters: Vec<String>,
    latencies_ns: [Distribution; OperationKind::ALL.len()],
    apps: AppCounts,
    rejections: BTreeMap<Rejection, Rejected>,
    containers: ContainerCounts,
    wasted_memory_mb_ms: i128,
    pending_ms: Distribution,
    by_queue: FxHashMap<Name, Times>,
    by_user: FxHashMap<Name, Times>,
    has_too_many_users: bool,
    fairness: Fairness,
}

#[derive(Clone, Debug, Default)]
struct Times {
    wait_ms: Distribution,
    completion_ms: Distribution,
    preempted: u64,
}

impl Times {
    fn record(&mut self, app: &AppOutcome<'_>) {
        self.wait_ms.record(app.wait_ms);
        app.completion_ms().into_iter().for_each(|time_ms| self.completion_ms.record(time_ms));
        self.preempted += app.consumption.preempted;
    }

    fn absorb(&mut self, other: &Self) {
        self.wait_ms.absorb(&other.wait_ms);
        self.completion_ms.absorb(&other.completion_ms);
        self.preempted += other.preempted;
    }

    fn outcome(&mut self) -> QueueOutcome {
        QueueOutcome {
            wait_ms: self.wait_ms.spread(),
            completion_ms: self.completion_ms.spread(),
            preempted: self.preempted,
        }
    }
}

fn record_under(name: &str, all: &mut FxHashMap<Name, Times>, app: &AppOutcome<'_>) {
    match all.get_mut(name) {
        Some(times) => times.record(app),
        None => all.entry(name.into()).or_default().record(app),
    }
}

fn outcomes(all: FxHashMap<Name, Times>) -> BTreeMap<String, QueueOutcome> {
    all.into_iter().map(|(name, mut times)| (name.into(), times.outcome())).collect()
}

impl Observer for Tally {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn begin(&mut self, counters: &[String]) -> Result<()> {
        self.counters = counters.to_vec();
        Ok(())
    }

    #[inline]
    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        self.latencies_ns[operation.kind as usize].record_many(operation.latency_ns, operation.stands_for);
        Ok(())
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        self.apps.submitted += 1;
        self.apps.killed += u64::from(app.state == AppState::Killed);
        self.containers.allocated += app.consumption.allocated;
        self.containers.preempted += app.consumption.preempted;
        self.containers.lost += app.consumption.lost;
        self.wasted_memory_mb_ms += app.consumption.wasted_memory_mb_ms;
        match app.state {
            AppState::Finished | AppState::Killed => self.apps.finished += 1,
            AppState::Running => self.apps.running += 1,
            AppState::Waiting => self.apps.waiting += 1,
            AppState::Rejected(reason) => {
                self.apps.rejected += 1;
                let first = || Rejected {
                    apps: 0,
                    first_app: app.name.into(),
                    first_queue: app.queue.into(),
                    first_user: app.user.into(),
                };
                self.rejections.entry(reason).or_insert_with(first).apps += 1;
                return Ok(());
            }
        }
        self.pending_ms.record(app.pending_ms);
        record_under(app.queue, &mut self.by_queue, app);
        if !self.has_too_many_users {
            record_under(app.user, &mut self.by_user, app);
            if self.by_user.len() > MOST_USERS {
                (self.by_user, self.has_too_many_users) = (FxHashMap::default(), true);
            }
        }
        Ok(())
    }

    fn queue(&mut self, sample: &QueueSample<'_>) -> Result<()> {
        self.fairness.sample(sample);
        Ok(())
    }
}

impl Tally {
    /// The wall time of each kind of operation that took place.
    pub fn latencies_ns(&mut self, totals: &Totals) -> BTreeMap<OperationKind, Spread> {
        let spread = |kind| {
            let timed = self.latencies_ns[kind as usize].spread();
            (kind, Spread { count: totals.operations[kind as usize], ..timed })
        };
        OperationKind::ALL.into_iter().map(spread).filter(|(_, spread)| spread.count > 0).collect()
    }

    /// The work counters by name: over all operations, and over heartbeats alone.
    pub fn work(&self, totals: &Totals) -> [BTreeMap<String, u64>; 2] {
        let all = totals.other_work.clone();
        all.add_all(&totals.heartbeat_work);
        [&all, &totals.heartbeat_work].map(|work| self.counters.iter().cloned().zip(work.counts()).collect())
    }

    /// What the run came to.
    pub fn outcome(mut self, end: RunEnd, catalog: &Catalog) -> Outcome {
        let (mut all, mut by_parent) = (Times::default(), FxHashMap::<Name, Times>::default());
        for (name, times) in &self.by_queue {
            all.absorb(times);
            // Some policies let a queue hold apps of its own beside its children.
            let own = |parent| self.by_queue.get(parent).cloned().unwrap_or_default();
            for parent in queue_names::parents(name) {
                by_parent.entry(parent.into()).or_insert_with(|| own(parent)).absorb(times);
            }
        }
        let QueueOutcome { wait_ms, completion_ms, .. } = all.outcome();
        let resources = catalog.resource_names().into_iter().map(String::from);
        Outcome {
            ending: end.ending,
            end_ms: end.end_ms,
            nodes: end.peak_nodes,
            apps: self.apps,
            rejections: self.rejections,
            stuck: end.unserved,
            containers: ContainerCounts {
                reserved: end.totals.reservations,
                wasted_memory_mb_s: self.wasted_memory_mb_ms as f64 / 1000.0,
                ..self.containers
            },
            decision_digest: format!("{:016x}", end.totals.digest),
            wait_ms,
            pending_ms: self.pending_ms.spread(),
            completion_ms,
            utilisation: resources.zip(end.utilisation).collect(),
            fairness: self.fairness.finish(end.end_ms),
            scheduler_busy: end.scheduler_busy,
            queues: outcomes(self.by_queue),
            parents: outcomes(by_parent),
            users: outcomes(self.by_user),
        }
    }
}
