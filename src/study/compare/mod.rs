//! Variants of one scenario side by side: what each decides, and what that costs.

mod difference;
mod growth;
mod measure;
mod variants;

use std::time::Duration;

use self::measure::Runs;
pub(crate) use self::variants::{Choice, Contender, contenders, rules};
use super::{Run, RunOptions};
use crate::input::scenario::{Scenario, multiplied};
use crate::model::Result;
use crate::policy::Registry;
use crate::record::Summary;
use crate::record::comparison::{Comparison, Difference, GrowthPoint, VariantResult};
use crate::record::statistics::Estimate;

/// About how long to go on repeating, at the scenario's own size and again over all other sizes.
const BUDGET: Duration = Duration::from_secs(3);

/// A comparison that is yet to be made.
pub(crate) struct Study<'a> {
    pub base: &'a Scenario,
    /// At least two.
    pub contenders: Vec<Contender>,
    pub registry: &'a Registry,
    /// By default, as many as fit in a few seconds.
    pub repeats: Option<usize>,
    /// Rising factors on the scenario's size, to measure growth at.
    pub scales: Vec<f64>,
    pub every_heartbeat: bool,
    /// Hears the variant's name as each run starts.
    pub on_run: &'a dyn Fn(&str),
}

impl Study<'_> {
    /// Finds whatever is wrong with a variant that can be found without running it.
    pub fn validate(&self) -> Result<()> {
        let largest = self.scales.last().map(|&scale| self.scaled(scale)).transpose()?;
        self.contenders.iter().chain(largest.iter().flatten()).try_for_each(|one| {
            Run::prepare(&one.scenario, self.registry, &self.options()).map(drop).map_err(|e| one.blame(e))
        })
    }

    /// The comparison, and the summary of each variant's first run.
    pub fn compare(&self) -> Result<(Comparison, Vec<Summary>)> {
        let mut all = self.measure(&self.contenders, BUDGET)?;
        let mut difference = self.difference(&self.contenders, &all, 1.0);
        let mut points: Vec<Vec<GrowthPoint>> = vec![Vec::new(); all.len()];
        for &scale in &self.scales {
            let mut measured = None;
            if scale != 1.0 {
                let contenders = self.scaled(scale)?;
                let runs = measured.insert(self.measure(&contenders, BUDGET / self.scales.len() as u32)?);
                difference = difference.or_else(|| self.difference(&contenders, runs, scale));
            }
            for (points, runs) in points.iter_mut().zip(measured.as_ref().unwrap_or(&all)) {
                points.push(growth::point(scale, runs));
            }
        }
        let first_means_ns = all[0].means_ns();
        let variants: Vec<_> = (self.contenders.iter().zip(&mut all).zip(points))
            .map(|((contender, runs), points)| result(contender, runs, &first_means_ns, points))
            .collect();
        let digest = &variants[0].outcome.decision_digest;
        let comparison = Comparison {
            format_version: Comparison::FORMAT_VERSION,
            name: self.base.name(),
            description: self.base.description.clone(),
            same_decisions: difference.is_none()
                && variants.iter().all(|variant| variant.outcome.decision_digest == *digest),
            only_bookkeeping: self.contenders.iter().all(|one| one.must_decide_like(&self.contenders[0])),
            difference,
            speedup: variants.last().and_then(|last| last.speedup).map(|speedup| speedup.value),
            repeats: all[0].repeats(),
            variants,
        };
        Ok((comparison, all.into_iter().map(|runs| runs.first).collect()))
    }

    fn options(&self) -> RunOptions {
        RunOptions { every_heartbeat: self.every_heartbeat, ..RunOptions::default() }
    }

    fn scaled(&self, factor: f64) -> Result<Vec<Contender>> {
        let scaled = self.contenders.iter().map(|Contender { name, scenario }| {
            let scale = multiplied(scenario.scale, factor).map_err(|error| error.within("scale"))?;
            Ok(Contender { name: name.clone(), scenario: Scenario { scale, ..scenario.clone() } })
        });
        scaled.collect()
    }

    /// Looks into the first two runs that had to decide alike and did not.
    fn difference(&self, contenders: &[Contender], all: &[Runs], scale: f64) -> Option<Difference> {
        let digest = |index: usize| &all[index].first.outcome.decision_digest;
        let wavering = all.iter().position(|runs| runs.wavers).map(|index| [index, index]);
        let mut pairs = (0..all.len()).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
        let pair = wavering.or_else(|| {
            pairs.find(|&[a, b]| digest(a) != digest(b) && contenders[a].must_decide_like(&contenders[b]))
        })?;
        Some(self.first_difference(pair.map(|index| &contenders[index]), scale))
    }
}

fn result(
    contender: &Contender,
    runs: &mut Runs,
    first_means_ns: &[f64],
    points: Vec<GrowthPoint>,
) -> VariantResult {
    let summary = runs.first.clone();
    VariantResult {
        name: contender.name.clone(),
        policy: summary.policy,
        outcome: summary.outcome,
        heartbeats: summary.heartbeat_latency_ns.count,
        latency_ns: runs.latency_ns(),
        speedup: Estimate::ratio(first_means_ns, &runs.means_ns()),
        work: summary.work,
        heartbeat_work: summary.heartbeat_work,
        timeline: runs.heartbeats.timeline(),
        distribution: runs.heartbeats.distribution(),
        growth: growth::fit(points),
        notes: summary.notes,
        scenario: summary.repeat.scenario,
    }
}
