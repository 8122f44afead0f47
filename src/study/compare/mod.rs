//! Variants of one scenario side by side: what each decides, and what that costs.

mod difference;
mod growth;
mod measure;
mod variants;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use self::measure::{Runs, measure};
pub(crate) use self::variants::rules;
use self::variants::{Choice, Contender, contenders};
use super::{Run, RunOptions, simulate};
use crate::input::scenario::{Scenario, multiplied};
use crate::model::{Error, Observer, Result};
use crate::policy::Registry;
use crate::record::Estimate;
use crate::record::comparison::{Comparison, Difference, GrowthPoint, VariantResult};

/// About how long to go on repeating, at the scenario's own size and again over all other sizes.
const BUDGET: Duration = Duration::from_secs(3);

/// What to compare, and how. With no variants, policies or configurations, it is the scenario's own
/// variants, or else its naive and incremental forms.
#[derive(Clone, Debug, Default)]
pub struct Method {
    /// Each as `--variant` takes it.
    pub variants: Vec<String>,
    /// A variant for each of these policies.
    pub policies: Vec<String>,
    /// A variant for each of these Hadoop configurations.
    pub confs: Vec<PathBuf>,
    /// Timed runs of each variant; by default, as many as fit in a few seconds.
    pub repeats: Option<NonZeroU16>,
    /// Factors on the scenario's size, to measure growth at.
    pub scales: Vec<f64>,
    /// Leave out the heartbeats that can change nothing.
    pub skip_idle: bool,
}

/// A comparison that has been checked, and is yet to be made.
///
/// ```
/// use yarnsim::study::compare::{Method, Study};
/// use yarnsim::{input::scenario::Scenario, policy::Registry};
///
/// let (scenario, registry) = (Scenario::load("quickstart".as_ref())?, Registry::default());
/// let method = Method { repeats: 1.try_into().ok(), skip_idle: true, ..Method::default() };
/// let comparison = Study::new(&scenario, &registry, method)?.run(&|_variant| {})?;
/// let [naive, incremental] = [0, 1].map(|index| comparison.variants[index].work["comparisons"]);
/// assert!(comparison.same_decisions && incremental < naive);
/// # Ok::<(), yarnsim::model::Error>(())
/// ```
pub struct Study<'a> {
    base: &'a Scenario,
    registry: &'a Registry,
    /// At least two.
    pub(crate) contenders: Vec<Contender>,
    repeats: Option<NonZeroU16>,
    /// Rising.
    scales: Vec<f64>,
    options: RunOptions,
}

impl<'a> Study<'a> {
    /// Finds whatever is wrong with a variant that can be found without running it.
    pub fn new(base: &'a Scenario, registry: &'a Registry, method: Method) -> Result<Self> {
        let Method { variants, policies, confs, repeats, mut scales, skip_idle } = method;
        let contenders = contenders(base, &Choice { variants, policies, confs })?;
        scales.sort_by(f64::total_cmp);
        scales.dedup();
        if scales.len() == 1 || scales.iter().any(|scale| !scale.is_finite() || *scale <= 0.0) {
            return Err(Error::new("--scales needs two or more different factors above 0, such as 0.5,1,2"));
        }
        let options = RunOptions { every_heartbeat: !skip_idle, ..RunOptions::default() };
        let study = Self { base, registry, contenders, repeats, scales, options };
        let largest = study.scales.last().map(|&scale| study.scaled(scale)).transpose()?;
        for one in study.contenders.iter().chain(largest.iter().flatten()) {
            Run::prepare(&one.scenario, registry, &study.options).map_err(|error| one.blame(error))?;
        }
        Ok(study)
    }

    /// Makes the comparison. `on_run` hears the variant's name as each run starts.
    pub fn run(&self, on_run: &dyn Fn(&str)) -> Result<Comparison> {
        let run = |one: &Contender, observer: &mut dyn Observer| {
            on_run(&one.name);
            simulate(&one.scenario, self.registry, &self.options, observer).map_err(|error| one.blame(error))
        };
        let mut all = measure(&self.contenders, self.repeats, BUDGET, &run)?;
        let mut difference = self.difference(&self.contenders, &all, 1.0);
        let mut points: Vec<Vec<GrowthPoint>> = vec![Vec::new(); all.len()];
        for &scale in &self.scales {
            let mut measured = None;
            if scale != 1.0 {
                let (contenders, budget) = (self.scaled(scale)?, BUDGET / self.scales.len() as u32);
                let runs = measured.insert(measure(&contenders, self.repeats, budget, &run)?);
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
        Ok(Comparison {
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
        })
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
        Some(difference::first(pair.map(|index| &contenders[index]), scale, self.registry, &self.options))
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
        skipped: summary.skipped,
        scenario: summary.repeat.scenario,
    }
}
