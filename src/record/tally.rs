use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::distribution::{Distribution, Spread};
use super::fit::FitTally;
use super::summary::{AppCounts, ContainerCounts, Outcome, QueueOutcome, Rejected, Service};
use crate::model::{
    AppOutcome, AppState, Catalog, Name, Needs, Observer, Operation, OperationKind, Placements, Rejection,
    Result, RunEnd, Totals, queue_names,
};

/// With more users than this, none has figures of their own.
const MOST_USERS: usize = 1000;
/// A distribution holds whole numbers, so slowdowns go in as thousandths.
const SLOWDOWN_SCALE: f64 = 1000.0;

/// Sums a run up as it goes, in memory that grows only by 12 bytes for each app of a cluster's history.
#[derive(Debug, Default)]
pub struct Tally {
    counters: Vec<String>,
    latencies_ns: [Distribution; OperationKind::ALL.len()],
    rejections: BTreeMap<Rejection, Rejected>,
    containers: ContainerCounts,
    wasted_memory_mb_ms: i128,
    pending_ms: Distribution,
    by_queue: Groups,
    by_user: Groups,
    has_too_many_users: bool,
    fit: FitTally,
}

/// Queues or users by their indexes, each with its name once it has had an app.
type Groups = Vec<Option<Box<(Name, Group)>>>;

/// Some apps that were not rejected.
#[derive(Clone, Debug, Default)]
struct Group {
    apps: AppCounts,
    wait_ms: Distribution,
    full_start_ms: Distribution,
    completion_ms: Distribution,
    alone_ms: Distribution,
    slowdown: Distribution,
    placements: Placements,
    preempted: u64,
}

impl Group {
    /// An app has a time only if it got that far. The counts tell of the others.
    fn record(&mut self, app: &AppOutcome<'_>) {
        let apps = &mut self.apps;
        apps.submitted += 1;
        *match app.state {
            AppState::Finished => &mut apps.finished,
            AppState::Killed => &mut apps.killed,
            AppState::Expired => &mut apps.expired,
            AppState::Rejected(_) => &mut apps.rejected,
            AppState::Running => &mut apps.running,
            AppState::Waiting => &mut apps.waiting,
        } += 1;
        if app.never_started() {
            apps.never_started += 1;
        } else {
            self.wait_ms.record(app.wait_ms);
        }
        match app.full_start_ms() {
            Some(time_ms) => self.full_start_ms.record(time_ms),
            None => apps.partly_started += u64::from(app.started_ms.is_some()),
        }
        app.completion_ms().into_iter().for_each(|time_ms| self.completion_ms.record(time_ms));
        if let Some((alone_ms, slowdown)) = app.alone_ms.zip(app.slowdown()) {
            self.alone_ms.record(alone_ms);
            self.slowdown.record((slowdown * SLOWDOWN_SCALE + 0.5) as u64);
        }
        self.placements.add(&app.placements);
        self.preempted += app.consumption.preempted;
    }

    fn absorb(&mut self, other: &Self) {
        self.apps.add(&other.apps);
        self.wait_ms.absorb(&other.wait_ms);
        self.full_start_ms.absorb(&other.full_start_ms);
        self.completion_ms.absorb(&other.completion_ms);
        self.alone_ms.absorb(&other.alone_ms);
        self.slowdown.absorb(&other.slowdown);
        self.placements.add(&other.placements);
        self.preempted += other.preempted;
    }

    fn outcome(&mut self) -> QueueOutcome {
        QueueOutcome {
            apps: Some(self.apps),
            wait_ms: self.wait_ms.spread(),
            completion_ms: self.completion_ms.spread(),
            service: Service {
                full_start_ms: self.full_start_ms.spread(),
                alone_ms: self.alone_ms.spread(),
                slowdown: self.slowdown.spread().divided_by(SLOWDOWN_SCALE),
                locality: self.placements,
            },
            preempted: self.preempted,
        }
    }
}

fn record_under(all: &mut Groups, index: usize, name: &str, app: &AppOutcome<'_>) {
    if all.len() <= index {
        all.resize(index + 1, None);
    }
    all[index].get_or_insert_with(|| Box::new((name.into(), Group::default()))).1.record(app);
}

fn by_name(all: Groups) -> FxHashMap<Name, Group> {
    all.into_iter().flatten().map(|named| *named).collect()
}

fn outcomes(all: FxHashMap<Name, Group>) -> BTreeMap<String, QueueOutcome> {
    all.into_iter().map(|(name, mut group)| (name.into(), group.outcome())).collect()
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
        self.fit.add(app);
        self.containers.allocated += app.consumption.allocated;
        self.containers.preempted += app.consumption.preempted;
        self.containers.lost += app.consumption.lost;
        self.wasted_memory_mb_ms += app.consumption.wasted_memory_mb_ms;
        if let AppState::Rejected(reason) = app.state {
            let first = || Rejected {
                apps: 0,
                first_app: app.name.into(),
                first_queue: app.queue.into(),
                first_user: app.user.into(),
            };
            self.rejections.entry(reason).or_insert_with(first).apps += 1;
            return Ok(());
        }
        if !app.never_started() {
            self.pending_ms.record(app.pending_ms);
        }
        record_under(&mut self.by_queue, app.queue_index, app.queue, app);
        if app.user_index >= MOST_USERS {
            (self.by_user, self.has_too_many_users) = (Groups::new(), true);
        } else if !self.has_too_many_users {
            record_under(&mut self.by_user, app.user_index, app.user, app);
        }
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
        let (mut all, mut by_parent) = (Group::default(), FxHashMap::<Name, Group>::default());
        let by_queue = by_name(self.by_queue);
        for (name, group) in &by_queue {
            all.absorb(group);
            // Some policies let a queue hold apps of its own beside its children.
            let own = |parent| by_queue.get(parent).cloned().unwrap_or_default();
            for parent in queue_names::parents(name) {
                by_parent.entry(parent.into()).or_insert_with(|| own(parent)).absorb(group);
            }
        }
        let QueueOutcome { wait_ms, completion_ms, service, .. } = all.outcome();
        let by_resource = |parts| catalog.resource_names().into_iter().map(String::from).zip(parts).collect();
        let rejected = self.rejections.values().map(|rejected| rejected.apps).sum();
        Outcome {
            ending: end.ending,
            end_ms: end.end_ms,
            nodes: end.peak_nodes,
            node_sizes: end.node_sizes,
            node_hours: Some(end.node_groups.iter().fold(0.0, |sum, group| sum + group.node_hours)),
            cost: end.node_groups.iter().filter_map(|group| group.cost).reduce(|sum, cost| sum + cost),
            node_groups: end.node_groups,
            apps: AppCounts { submitted: all.apps.submitted + rejected, rejected, ..all.apps },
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
            service,
            utilisation: by_resource(end.utilisation),
            peak_utilisation: by_resource(end.peak_utilisation),
            fairness: end.fairness,
            user_fairness: Some(end.user_fairness),
            scheduler_busy: end.scheduler_busy,
            queues: outcomes(by_queue),
            parents: outcomes(by_parent),
            users: outcomes(by_name(self.by_user)),
            fit: self.fit.finish(),
        }
    }
}
