//! Variants of one scenario side by side: what each decides, and what that costs.

mod difference;
mod growth;
mod measure;
mod variants;

use std::num::NonZeroU16;
use std::time::Duration;

use self::measure::{Runs, measure};
pub use self::variants::Method;
pub(crate) use self::variants::rules;
use self::variants::{Contender, contenders};
use super::{Run, RunOptions, simulate};
use crate::input::scenario::{Scenario, multiplied};
use crate::model::{Error, Observer, Result};
use crate::policy::Registry;
use crate::record::Summary;
use crate::record::comparison::{Comparison, Difference, GrowthPoint};

/// About how long to go on repeating, at the scenario's own size and again over all other sizes.
const BUDGET: Duration = Duration::from_secs(3);
const GROWTH_SCALES: [f64; 4] = [0.125, 0.25, 0.5, 1.0];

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
        let contenders = contenders(base, &method)?;
        let Method { repeats, growth, scales, skip_idle, .. } = method;
        let mut scales = if growth { GROWTH_SCALES.into() } else { scales };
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
        let all = measure(&self.contenders, self.repeats, BUDGET, &run)?;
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
        let (first_means_ns, repeats) = (all[0].figures_ns(|run| run.mean), all[0].spreads_ns.len());
        let variants: Vec<_> = (self.contenders.iter().zip(all).zip(points))
            .map(|((contender, runs), points)| runs.result(contender, &first_means_ns, growth::fit(points)))
            .collect();
        let digest = &variants[0].outcome.decision_digest;
        Ok(Comparison {
            format_version: Summary::FORMAT_VERSION,
            name: self.base.name(),
            description: self.base.description.clone(),
            same_decisions: difference.is_none()
                && variants.iter().all(|variant| variant.outcome.decision_digest == *digest),
            only_bookkeeping: self.contenders.iter().all(|one| one.must_decide_like(&self.contenders[0])),
            difference,
            speedup: variants.last().and_then(|last| last.speedup).map(|speedup| speedup.value),
            repeats,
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
