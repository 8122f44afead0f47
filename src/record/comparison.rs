//! `compare.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::changes::Changes;
use super::statistics::Estimate;
use super::summary::Outcome;
use crate::model::{Calendar, Millis, Skipped};

/// `compare.json`: variants of one scenario side by side. `docs/compare.md` defines each figure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The version of this format.
    pub format_version: u32,
    /// The scenario's name.
    pub name: String,
    /// The scenario's description.
    pub description: Option<String>,
    /// Whether every variant made the same decisions.
    pub same_decisions: bool,
    /// Whether all variants differ only in bookkeeping, and so must decide alike.
    pub only_bookkeeping: bool,
    /// Where two variants that must decide alike first did not. With one, the comparison has failed.
    pub difference: Option<Difference>,
    /// The first variant's whole time over the last one's; none if they were not timed, and in a folder of format 1.
    pub speedup: Option<f64>,
    /// Timed runs of each variant; 0 if they were compared by outcomes alone.
    pub repeats: usize,
    /// Whether the heartbeats that can change nothing were left out.
    #[serde(default)]
    pub skipped_idle: bool,
    /// At least two.
    pub variants: Vec<VariantResult>,
}

impl Comparison {
    /// Format 1 timed heartbeats alone, so its speed-ups are theirs. It set rounds against heartbeats too.
    pub(super) fn upgraded(mut self) -> Self {
        let in_rounds = |variant: &VariantResult| variant.policy == "constrained";
        let first_in_rounds = self.variants.first().is_some_and(in_rounds);
        for variant in self
            .variants
            .iter_mut()
            .filter(|variant| variant.scheduler_ns.is_none() && variant.latency_ns.is_some())
        {
            variant.works_in_rounds = in_rounds(variant);
            variant.heartbeat_speedup =
                variant.speedup.take().filter(|_| in_rounds(variant) == first_in_rounds);
            self.speedup = None;
        }
        self
    }
}

/// What one variant decided, and what that cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VariantResult {
    /// What the scenario or the command line called it.
    pub name: String,
    /// The policy that ran.
    pub policy: String,
    /// The date of its time 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calendar: Option<Calendar>,
    /// What it decided.
    pub outcome: Outcome,
    /// Who gains and who loses against the first variant, unless the variants differ only in bookkeeping.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// All its time in the scheduler in one run; none if it was not timed, and in a folder of format 1.
    pub scheduler_ns: Option<SchedulerTime>,
    /// Whether it places containers in rounds, which its figures of heartbeats are then about.
    #[serde(default)]
    pub works_in_rounds: bool,
    /// Heartbeats, or rounds, in one run.
    pub heartbeats: u64,
    /// Their wall time, if it was timed.
    pub latency_ns: Option<Latency>,
    /// The first variant's whole time over this one's.
    pub speedup: Option<Estimate>,
    /// The same for the time in heartbeats; none if only one of the two works in rounds.
    pub heartbeat_speedup: Option<Estimate>,
    /// The work counters over all operations of one run. One that was not measured is left out.
    pub work: BTreeMap<String, u64>,
    /// The work counters over its heartbeats alone.
    pub heartbeat_work: BTreeMap<String, u64>,
    /// Latency over simulated time, in at most 512 equal spans. Spans without a heartbeat are left out.
    pub timeline: Vec<Span>,
    /// The latency at each of a fixed list of percentiles, in rising order.
    pub distribution: Vec<Quantile>,
    /// How it grows with the scenario's size, if that was asked for.
    pub growth: Option<Growth>,
    /// The run's notes.
    pub notes: Vec<String>,
    /// The rows of its traces that could not be used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    /// The whole scenario of this variant, to run it again.
    #[serde(deserialize_with = "crate::model::deep_json::deserialize")]
    pub scenario: serde_json::Value,
}

/// Each operation counts at its fastest over the repeats.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SchedulerTime {
    /// The sum of the others.
    pub whole: Estimate,
    /// In heartbeats, or rounds.
    pub heartbeats: Estimate,
    /// In the policy's timer.
    pub timers: Estimate,
    /// In following apps and nodes, and in saying which heartbeats and timers it wants.
    pub other: Estimate,
}

/// Each heartbeat counts at its fastest over the repeats.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Latency {
    pub mean: Estimate,
    pub p50: Estimate,
    pub p99: Estimate,
    pub max: Estimate,
}

/// The heartbeats of a span of simulated time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// When it starts.
    pub time_ms: Millis,
    /// Their mean latency.
    pub mean_ns: f64,
    /// The slowest.
    pub max_ns: u64,
}

/// A point of a cumulative distribution.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantile {
    /// From 0 to 100.
    pub percent: f64,
    /// That many percent of heartbeats took no longer than this.
    pub latency_ns: u64,
}

/// A variant at several sizes. An exponent is the slope of a figure against `scale`, both in logarithms.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Growth {
    /// From the smallest size up.
    pub points: Vec<GrowthPoint>,
    /// The exponent of the scheduler's whole time: 1 is linear and 2 quadratic.
    pub whole_exponent: Option<f64>,
    /// The exponent of the time of all heartbeats together.
    pub time_exponent: Option<f64>,
    /// The exponent of one heartbeat's mean latency: 0 is constant and 1 linear.
    pub latency_exponent: Option<f64>,
    /// The exponent of each of [`GrowthPoint::counters`] that is above 0 at every size.
    pub work_exponents: BTreeMap<String, f64>,
}

/// A variant at one size.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GrowthPoint {
    /// The factor on the scenario's nodes and apps.
    pub scale: f64,
    /// The most nodes present at once.
    pub nodes: usize,
    /// Apps submitted.
    pub apps: u64,
    /// Heartbeats, or rounds, in one run.
    pub heartbeats: u64,
    /// Their mean latency.
    pub mean_latency_ns: Estimate,
    /// The work counters over them.
    pub heartbeat_work: BTreeMap<String, u64>,
    /// The scheduler's whole time; none in a folder of format 1.
    pub scheduler_ns: Option<Estimate>,
    /// The work counters over all operations; none in a folder of format 1.
    pub work: Option<BTreeMap<String, u64>>,
    /// The part of the cluster's memory in use, averaged over time.
    pub utilisation: f64,
    /// With work charged to simulated time, the part of the run for which the scheduler was busy.
    pub scheduler_busy: Option<f64>,
}

impl GrowthPoint {
    /// The counters whose growth is measured.
    pub fn counters(&self) -> &BTreeMap<String, u64> {
        self.work.as_ref().unwrap_or(&self.heartbeat_work)
    }
}

/// The first decisions on which two runs disagree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The two variants' names; the same name twice if a variant does not repeat itself.
    pub variants: [String; 2],
    /// The size at which they differ, as in [`GrowthPoint::scale`].
    pub scale: f64,
    /// Simulated time; none if the difference did not come again when it was looked for.
    pub time_ms: Option<Millis>,
    /// For each, its first row of the decision log at that time that the other lacks, if it has one.
    pub decisions: [Option<String>; 2],
}
