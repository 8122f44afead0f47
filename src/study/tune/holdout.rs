//! Which workloads are tuned on, and which are kept back to check the answer.

use itertools::Itertools;

use super::aims::Aims;
use super::survey::Survey;
use super::trial::Workload;
use crate::input::scenario::{Scenario, Source, parted_at};
use crate::model::figures::time_ms;
use crate::model::{Millis, Result};
use crate::policy::Registry;
use crate::record::figures::Unit;
use crate::study::parallel::in_parallel;

/// The part of a trace's apps that is tuned on.
const TUNED_PART: f64 = 2.0 / 3.0;
/// A stretch with fewer apps than this under any aim says too little.
const LEAST_APPS: u64 = 10;
const CHECKED_SEEDS: usize = 3;

#[derive(Default)]
pub struct Split {
    pub tuned: Vec<Workload>,
    pub checked: Vec<Workload>,
    /// Why there is nothing to check on, if so.
    pub excuse: &'static str,
}

pub struct Splitter<'a> {
    pub aims: &'a Aims,
    pub registry: &'a Registry,
    /// The scenario as given.
    pub whole: &'a Workload,
    pub seeds: &'a [u64],
    pub on_run: &'a (dyn Fn() + Sync),
}

impl Splitter<'_> {
    pub fn split(&self, survey: &Survey, checks: bool) -> Result<Split> {
        let scenario = &self.whole.scenario;
        let has_trace = scenario.workload.iter().any(|source| matches!(source, Source::Trace(_)));
        let is_total = |aim: usize| self.aims.all[aim].unit == Unit::Count && self.aims.all[aim].bound > 0.0;
        let excuse = match survey.submitted_by_ms(TUNED_PART) {
            _ if !checks => "--no-check was given",
            _ if !has_trace => "other seeds give the same run",
            _ if self.aims.goals().any(is_total) => {
                "a goal bounds a total, which a part of the trace cannot test"
            }
            cut_ms => {
                match cut_ms.filter(|cut_ms| *cut_ms > 0).map(|cut_ms| self.stretches(cut_ms)).transpose()? {
                    Some(Some(split)) => return Ok(split),
                    _ => {
                        "the trace has too few apps, in all or in a queue that you name, to keep a third of them back"
                    }
                }
            }
        };
        let tuned = self.measured(self.on_seeds(scenario, "", self.seeds))?;
        let others = self.on_seeds(scenario, "", &self.other_seeds());
        let mut checked = self.measured(if checks && !has_trace { others } else { Vec::new() })?;
        let digest = |workload: &Workload| workload.before.outcome().decision_digest.clone();
        checked.retain(|workload| !tuned.iter().map(digest).contains(&digest(workload)));
        Ok(Split { tuned, checked, excuse })
    }

    fn other_seeds(&self) -> Vec<u64> {
        let seeds = (1..).map(|step| self.whole.scenario.seed.wrapping_add(step));
        seeds.filter(|seed| !self.seeds.contains(seed)).take(CHECKED_SEEDS).collect()
    }

    /// The traces before a time and after it, if both have enough apps.
    fn stretches(&self, cut_ms: Millis) -> Result<Option<Split>> {
        let [early, mut late] = parted_at(&self.whole.scenario, cut_ms)?;
        let cut = time_ms(cut_ms as f64);
        let mut all = self.on_seeds(&early, &format!("the trace's first {cut}"), self.seeds);
        // What is generated beside a trace is drawn anew too.
        let is_mixed = late.workload.iter().any(|source| matches!(source, Source::Generate(_)));
        late.seed = if is_mixed { self.other_seeds()[0] } else { late.seed };
        all.push((format!("the trace after {cut}"), late));
        // One of several traces may end before the cut, and then has no later stretch.
        let Ok(mut tuned) = self.measured(all) else { return Ok(None) };
        let is_enough = |workload: &Workload| {
            let submitted = workload.before.outcome().apps.submitted;
            workload.before.covered.iter().chain([&submitted]).all(|apps| *apps >= LEAST_APPS)
        };
        Ok(tuned.iter().all(is_enough).then(|| Split {
            checked: Vec::from_iter(tuned.pop()),
            tuned,
            excuse: "",
        }))
    }

    fn on_seeds(&self, scenario: &Scenario, stretch: &str, seeds: &[u64]) -> Vec<(String, Scenario)> {
        let name = |seed: u64| match stretch {
            "" => format!("seed {seed}"),
            _ if seeds.len() == 1 => stretch.to_owned(),
            _ => format!("{stretch} with seed {seed}"),
        };
        seeds.iter().map(|&seed| (name(seed), Scenario { seed, ..scenario.clone() })).collect()
    }

    fn measured(&self, scenarios: Vec<(String, Scenario)>) -> Result<Vec<Workload>> {
        in_parallel(&scenarios, |(name, scenario)| {
            let before = match *scenario == self.whole.scenario {
                true => self.whole.before.clone(),
                false => self.aims.measure(scenario, self.registry).inspect(|_| (self.on_run)())?,
            };
            Ok(Workload { name: name.clone(), scenario: scenario.clone(), before })
        })
    }
}
