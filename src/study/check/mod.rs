//! The gate: scenarios held to a baseline's or another build's decisions, work and time.

mod baseline;
mod build;
mod counters;
mod decisions;
mod latency;
mod sample;
mod thresholds;

pub(crate) use self::baseline::{Baseline, Entry};
pub(crate) use self::build::Build;
use self::build::Scratch;
use self::latency::Timing;
use self::sample::Sample;
pub(crate) use self::thresholds::Thresholds;
use super::rereading::require_rereadable;
use super::{Run, RunOptions, simulate};
use crate::input::scenario::Scenario;
use crate::model::figures::{number, time_ns};
use crate::model::{Counter, Error, Result};
use crate::policy::Registry;
use crate::record::Summary;
use crate::record::gate::{Checked, Finding, Status, all_pass};

/// A latency budget is missed only if this many runs all miss it.
const BUDGET_RUNS: usize = 5;

pub(crate) struct Gate<'a> {
    pub registry: &'a Registry,
    pub options: RunOptions,
    pub thresholds: Thresholds,
    pub this: Build,
    /// It takes the place of the baseline's ratios and, without a baseline, of that too.
    pub other: Option<Build>,
    pub counters_only: bool,
    /// Whether a reference that has the time of heartbeats alone is not enough.
    pub requires_whole: bool,
}

/// A scenario that has been found fit to run.
pub(crate) struct Subject {
    pub name: String,
    scenario: Scenario,
    input_digest: String,
    is_program: bool,
}

impl Subject {
    /// Its entry in a baseline, if that was recorded from the same input.
    pub fn entry<'a>(&self, baseline: &'a Baseline) -> Result<&'a Entry> {
        baseline.fitting(&self.name, &self.input_digest)
    }
}

impl Gate<'_> {
    /// Finds whatever is wrong with a scenario that can be found without running it.
    pub fn admit(&self, scenario: Scenario) -> Result<Subject> {
        require_rereadable(&scenario)?;
        let is_program = Run::prepare(&scenario, self.registry, &self.options)?.traits().is_program;
        let input_digest = baseline::input_digest(&scenario, self.options.every_heartbeat)?;
        Ok(Subject { name: scenario.name(), scenario, input_digest, is_program })
    }

    /// Runs a scenario once.
    pub fn run(&self, subject: &Subject) -> Result<Summary> {
        simulate(&subject.scenario, self.registry, &self.options, &mut ())
    }

    /// The entry that accepts a run.
    pub fn record(&self, subject: &Subject, run: &Summary) -> Result<Entry> {
        let mut entry = Entry::of(run, subject.input_digest.clone());
        if entry.heartbeats == 0 {
            return Err(Error::new("the scheduler got no heartbeat, so a baseline would guard nothing"));
        }
        if !self.counters_only {
            entry.latency_ratios.extend(latency::ratios_to_store(&self.scratch(subject)?, &self.this)?);
        }
        Ok(entry)
    }

    fn scratch(&self, subject: &Subject) -> Result<Scratch> {
        Scratch::new(&subject.scenario, !self.options.every_heartbeat)
    }

    /// Runs a scenario, and holds it to its stored entry or, without one, to the other build.
    pub fn check(&self, subject: &Subject, stored: Option<&Entry>) -> Result<Checked> {
        let (scratch, this, tolerances) = (&self.scratch(subject)?, &self.this, &self.thresholds.tolerance);
        let was = match (stored, &self.other) {
            (Some(stored), _) => stored,
            (None, Some(other)) => &scratch.entry(other)?,
            (None, None) => return Err(Error::new("there is neither a baseline nor another build")),
        };
        let run = self.run(subject)?;
        let now = &Entry::of(&run, subject.input_digest.clone());
        let mut findings =
            vec![decisions::judge(was, now, scratch, self.other.as_ref().map(|other| [other, this]))];
        findings.extend(counters::work(was, now, tolerances, stored.is_some())?);
        findings.extend(counters::uncounted(was, now, tolerances, subject.is_program));
        findings.extend(self.budgets(subject, &run)?);
        let (tolerance, requires_whole) = (self.thresholds.latency_tolerance, self.requires_whole);
        let timing = Timing { scratch, this, tolerance, requires_whole };
        match &self.other {
            _ if self.counters_only => {}
            _ if !all_pass(&findings) => findings.push(latency::needless()),
            Some(other) => findings.extend(timing.against_build(other)?),
            None => findings.extend(timing.against_yardstick(was)?),
        }
        Ok(Checked { name: subject.name.clone(), passed: all_pass(&findings), findings })
    }

    fn budgets(&self, subject: &Subject, run: &Summary) -> Result<Vec<Finding>> {
        let (mut findings, heartbeats) = (Vec::new(), run.heartbeat_latency_ns.count);
        let any_heartbeat = if heartbeats > 0 { Ok(()) } else { Err("the scheduler got no heartbeat") };
        if let Some(budget) = self.thresholds.max_allocations {
            let all = run.heartbeat_work.get(Counter::HEAP_ALLOCATIONS_NAME);
            let all = any_heartbeat.and(all.ok_or(counters::why_uncounted(subject.is_program)));
            let mean = all.map(|&all| all as f64 / heartbeats as f64);
            findings.push(against_budget("allocations per heartbeat", mean, budget, number));
        }
        if let Some(budget_ns) = self.thresholds.max_p99.map(|budget| budget.as_nanos() as f64) {
            let mut best_ns = run.heartbeat_latency_ns.p99;
            for _ in 1..BUDGET_RUNS {
                if best_ns as f64 > budget_ns {
                    best_ns = best_ns.min(self.run(subject)?.heartbeat_latency_ns.p99);
                }
            }
            findings.push(against_budget(
                "p99 latency",
                any_heartbeat.map(|()| best_ns as f64),
                budget_ns,
                time_ns,
            ));
        }
        Ok(findings)
    }

    /// Measures latency once, in this process.
    pub fn sample(&self, scenario: &Scenario) -> Result<Sample> {
        let options = RunOptions { times_interludes: true, ..self.options.clone() };
        Sample::of(|observer| simulate(scenario, self.registry, &options, observer).map(drop))
    }
}

/// `measured` is an amount, or why there is none.
fn against_budget(
    subject: &str,
    measured: Result<f64, &str>,
    budget: f64,
    written: fn(f64) -> String,
) -> Finding {
    let measured = match measured {
        Ok(measured) => measured,
        Err(why) => return Finding::not_measured(subject, Status::Unmeasured, why),
    };
    let side = if measured > budget { "over" } else { "within" };
    let message = format!("{}, {side} the budget of {}", written(measured), written(budget));
    Finding::new(subject, Status::failed_if(measured > budget), message).amounts(measured, budget)
}
