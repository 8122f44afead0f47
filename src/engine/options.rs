//! What a run is told before it starts.

use super::agenda::WorkCosts;
use super::waits::Watch;
use crate::model::{Group, Millis, Schedule};

/// How to make a run.
#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    /// Deliver the heartbeats and timer ticks that can change nothing, too.
    pub every_heartbeat: bool,
    /// With `every_heartbeat`: end the run if one that would have been skipped leads to a decision.
    pub checks_skipping: bool,
    /// Leave the wall clock alone, which is a little faster. Every latency is then 0.
    pub untimed: bool,
    /// Time the calls into the policy between operations too, for [`interlude`](crate::model::Observer::interlude).
    pub times_interludes: bool,
    /// Check every running total against a recount after each step. Slow; for tests.
    pub audits: bool,
    /// The workload is known to drain no node, so nodes need not remember which apps ran on them.
    pub never_drains: bool,
    /// The groups that the nodes name by index.
    pub groups: Vec<Group>,
    /// Split these apps' waits by cause.
    pub explain: Option<Watch>,
    /// Reloads that come by the clock, before the events of their millisecond.
    pub schedule: Option<Schedule>,
    /// Masters act only on a heartbeat of their own, at this interval.
    pub master_heartbeat_ms: Option<Millis>,
    /// Time between samples of the queues; by default it grows with the run.
    pub sample_interval_ms: Option<Millis>,
    /// If not empty, the scheduler's work takes simulated time. This delivers every heartbeat.
    pub work_costs: WorkCosts,
}
