//! The gate: scenarios held to a baseline of their decisions, work and latency.

mod baseline;
mod counters;
mod latency;
mod sample;
mod thresholds;

pub(crate) use self::baseline::{Baseline, Entry};
pub(crate) use self::latency::Reference;
use self::sample::{Sample, Sampler};
pub(crate) use self::thresholds::Thresholds;
use super::{Run, RunOptions, simulate};
use crate::input::scenario::Scenario;
use crate::model::figures::{number, time_ns};
use crate::model::{Error, Result};
use crate::policy::Registry;
use crate::record::Summary;
use crate::record::gate::{Checked, Finding, Status, all_pass};

/// A latency budget is missed only if this many runs all miss it.
const BUDGET_RUNS: usize = 5;

pub(crate) struct Gate<'a> {
    pub registry: &'a Registry,
    pub options: RunOptions,
    pub thresholds: Thresholds,
    /// None leaves wall time out.
    pub reference: Option<Reference>,
    /// What `yarnsim check --sample` needs beside a scenario to make the same run.
    pub sample_flags: Vec<String>,
}

/// A scenario that has been found fit to run.
pub(crate) struct Subject {
    pub name: String,
    scenario: Scenario,
    input_digest: String,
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
        Run::prepare(&scenario, self.registry, &self.options)?;
        let input_digest = baseline::input_digest(&scenario, self.options.every_heartbeat)?;
        Ok(Subject { name: scenario.name(), scenario, input_digest })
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
        if self.reference.is_some() {
            let sampler = Sampler::new(&subject.scenario, &self.sample_flags)?;
            entry.latency_ratios.extend(latency::ratios_to_store(&sampler)?);
        }
        Ok(entry)
    }

    /// Runs a scenario, and holds it to its entry.
    pub fn check(&self, subject: &Subject, was: &Entry) -> Result<Checked> {
        let run = self.run(subject)?;
        let now = Entry::of(&run, subject.input_digest.clone());
        let mut findings = vec![counters::decisions(was, &now)];
        findings.extend(counters::work(was, &now, &self.thresholds.tolerance)?);
        if let Some(budget) = self.thresholds.max_allocations {
            let mean = now.heartbeat_work["heap_allocations"] as f64 / now.heartbeats.max(1) as f64;
            findings.push(against_budget("allocations per heartbeat", mean, budget, number));
        }
        if let Some(budget_ns) = self.thresholds.max_p99.map(|budget| budget.as_nanos() as f64) {
            let mut best_ns = run.heartbeat_latency_ns.p99;
            for _ in 1..BUDGET_RUNS {
                if best_ns as f64 > budget_ns {
                    best_ns = best_ns.min(self.run(subject)?.heartbeat_latency_ns.p99);
                }
            }
            findings.push(against_budget("p99 latency", best_ns as f64, budget_ns, time_ns));
        }
        match &self.reference {
            Some(reference) if all_pass(&findings) => {
                let sampler = Sampler::new(&subject.scenario, &self.sample_flags)?;
                findings.push(latency::judge(&sampler, was, reference, self.thresholds.latency_tolerance)?);
            }
            Some(_) => findings.push(latency::skipped("the gate has failed already")),
            None => {}
        }
        Ok(Checked { name: subject.name.clone(), passed: all_pass(&findings), findings })
    }

    /// Measures latency once, in this process.
    pub fn sample(&self, scenario: &Scenario) -> Result<Sample> {
        Sample::of(|observer| simulate(scenario, self.registry, &self.options, observer).map(drop))
    }
}

fn against_budget(subject: &str, measured: f64, budget: f64, written: fn(f64) -> String) -> Finding {
    let side = if measured > budget { "over" } else { "within" };
    let message = format!("{}, {side} the budget of {}", written(measured), written(budget));
    Finding::new(subject, Status::failed_if(measured > budget), message).amounts(measured, budget)
}
