//! Charging the scheduler's work to simulated time: one scheduler thread, and a queue in front of it.

use std::collections::{BTreeMap, VecDeque};

use crate::engine::ids::{ContainerId, NodeId, Table};
use crate::model::{Error, Millis, Result, Work};

const PS_PER_MS: u128 = 1_000_000_000;
const LARGEST_COST_NS: f64 = 1e12;

/// Nanoseconds of simulated time for one unit of each work counter, by name. `operation` is charged
/// once for each call into the scheduler.
pub type WorkCosts = BTreeMap<String, f64>;

/// Something for the scheduler's thread to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Timer,
    Pass,
    Heartbeat(NodeId),
}

#[derive(Debug, Default)]
pub struct Backlog {
    /// Whole picoseconds, so that sums are exact.
    operation_ps: u128,
    counter_ps: Vec<u128>,
    busy_until_ps: u128,
    busy_ps: u128,
    /// Each with the time at which it fell due.
    jobs: VecDeque<(Job, Millis)>,
    pub longest_wait_ms: Millis,
    pub timer_waits: bool,
    pub pass_waits: bool,
    /// For each node with a heartbeat waiting, the containers that it reports. Later ones merge in.
    reports: Table<NodeId, Option<Vec<(ContainerId, u64)>>>,
}

impl Backlog {
    pub fn new(costs: &WorkCosts, counters: &[String]) -> Result<Option<Self>> {
        let mut backlog = Self { counter_ps: vec![0; counters.len()], ..Self::default() };
        for (name, &cost_ns) in costs {
            let cost_ps = match counters.iter().position(|counter| counter == name) {
                Some(index) => &mut backlog.counter_ps[index],
                None if name == "operation" => &mut backlog.operation_ps,
                None => {
                    let known = counters.iter().map(String::as_str).chain(["operation"]);
                    return Err(
                        Error::new(format!("`work_costs` names no counter: `{name}`")).expecting(name, known)
                    );
                }
            };
            if !(0.0..=LARGEST_COST_NS).contains(&cost_ns) {
                return Err(Error::new(format!(
                    "the work cost of `{name}` must be from 0 to {LARGEST_COST_NS} ns"
                )));
            }
            *cost_ps = (cost_ns * 1000.0).round() as u128;
        }
        Ok((!costs.is_empty()).then_some(backlog))
    }

    pub fn charge(&mut self, now_ms: Millis, work: &Work) {
        let counted_ps: u128 =
            work.counts().zip(&self.counter_ps).map(|(count, cost)| u128::from(count) * cost).sum();
        let cost_ps = self.operation_ps + counted_ps;
        self.busy_until_ps = self.busy_until_ps.max(u128::from(now_ms) * PS_PER_MS) + cost_ps;
        self.busy_ps += cost_ps;
    }

    /// Queues a job. A heartbeat takes the containers that it reports as `finished` along.
    pub fn add(&mut self, now_ms: Millis, job: Job, finished: &mut Vec<(ContainerId, u64)>) {
        let Job::Heartbeat(node) = job else {
            *(if job == Job::Pass { &mut self.pass_waits } else { &mut self.timer_waits }) = true;
            return self.jobs.push_back((job, now_ms));
        };
        let report = self.reports.entry(node).get_or_insert_with(|| {
            self.jobs.push_back((job, now_ms));
            Vec::new()
        });
        report.append(finished);
    }

    /// When the scheduler can take the next job, if there is one.
    pub fn next_ms(&self) -> Option<Millis> {
        (!self.jobs.is_empty())
            .then(|| Millis::try_from(self.busy_until_ps / PS_PER_MS).unwrap_or(Millis::MAX - 1))
    }

    /// Whether a waiting heartbeat will release a container.
    pub fn has_reports(&self) -> bool {
        self.reports.iter().flatten().any(|report| !report.is_empty())
    }

    pub fn take(&mut self, now_ms: Millis, finished: &mut Vec<(ContainerId, u64)>) -> Option<Job> {
        let (job, due_ms) = self.jobs.pop_front()?;
        self.longest_wait_ms = self.longest_wait_ms.max(now_ms - due_ms);
        match job {
            Job::Timer => self.timer_waits = false,
            Job::Pass => self.pass_waits = false,
            Job::Heartbeat(node) => finished.extend(self.reports[node].take().into_iter().flatten()),
        }
        Some(job)
    }

    pub fn busy_part(&self, end_ms: Millis) -> f64 {
        (self.busy_ps as f64 / (u128::from(end_ms.max(1)) * PS_PER_MS) as f64).min(1.0)
    }
}
