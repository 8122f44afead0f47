//! Variants of one scenario side by side: what each decides, and what that costs.

mod changes;
mod difference;
mod growth;
mod idle;
mod measure;
mod outcomes;
mod variants;

use std::cell::Cell;
use std::num::NonZeroU16;
use std::time::Duration;

use itertools::Itertools;

use self::idle::IdleLimit;
use self::measure::{Runs, measure};
pub use self::variants::Method;
pub(crate) use self::variants::rules;
use self::variants::{Contender, contenders};
use super::rereading::require_rereadable;
use super::{Run, RunOptions, simulate};
use crate::input::scenario::{Scenario, multiplied};
use crate::model::{Both, Error, Observer, Result};
use crate::policy::Registry;
use crate::record::Summary;
use crate::record::comparison::{Comparison, Difference, GrowthPoint, VariantResult};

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
    /// Whether to skip idle heartbeats; none to skip them if they are very many.
    skips_idle: Option<bool>,
    /// Whether some variants have other rules than the first, so that the question is how apps fare.
    is_free: bool,
    is_timed: bool,
    by_user: bool,
}

impl<'a> Study<'a> {
    /// Finds whatever is wrong with a variant that can be found without running it.
    pub fn new(base: &'a Scenario, registry: &'a Registry, method: Method) -> Result<Self> {
        let mut contenders = contenders(base, &method)?;
        let Method { repeats, growth, scales, skip_idle, every_heartbeat, by_user, timed, .. } = method;
        let mut scales = if growth { GROWTH_SCALES.into() } else { scales };
        scales.sort_by(f64::total_cmp);
        scales.dedup();
        if scales.len() == 1 || scales.iter().any(|scale| !scale.is_finite() || *scale <= 0.0) {
            return Err(Error::new("--scales needs two or more different factors above 0, such as 0.5,1,2"));
        }
        let all_rules = contenders.iter().map(|one| rules(&one.scenario)).collect_vec();
        let is_free = !all_rules.iter().all_equal();
        if by_user && !is_free {
            return Err(Error::new(
                "--by-user would have no effect, since the variants differ only in bookkeeping",
            )
            .help("say what to compare with --confs, --policies or --variant"));
        }
        // Two variants with the same rules differ in nothing but their cost.
        let has_twins = all_rules.iter().array_combinations().any(|[a, b]| a == b);
        let is_timed = has_twins || timed || every_heartbeat || repeats.is_some() || !scales.is_empty();
        let prepare = |one: &Contender| {
            // Where the variants differ only in bookkeeping, the fault is the scenario's own.
            let blame = |error| if is_free { one.blame(error) } else { error };
            Run::prepare(&one.scenario, registry, &RunOptions::default()).map_err(blame)
        };
        for one in &mut contenders {
            require_rereadable(&one.scenario)?;
            one.traits = prepare(one)?.traits();
        }
        // Where work takes simulated time, no heartbeat can be skipped.
        let is_charged = contenders.iter().any(|one| !one.scenario.work_costs.is_empty());
        let skips_idle = (skip_idle || every_heartbeat || is_charged).then_some(skip_idle);
        let study =
            Self { base, registry, contenders, repeats, scales, skips_idle, is_free, is_timed, by_user };
        let largest = study.scales.last().map(|&scale| study.scaled(scale)).transpose()?;
        largest.iter().flatten().try_for_each(|one| prepare(one).map(drop))?;
        Ok(study)
    }

    /// Makes the comparison. `on_run` hears the variant's name as each run starts.
    pub fn run(&self, on_run: &(dyn Fn(&str) + Sync)) -> Result<Comparison> {
        let outcomes = || outcomes::of(&self.contenders, self.registry, self.by_user, on_run);
        if !self.is_timed {
            return Ok(self.comparison(outcomes()?, None));
        }
        let mut comparison = self.timed(on_run)?;
        // Explaining takes time too, so it gets runs of its own.
        if self.is_free && comparison.difference.is_none() && (self.by_user || !comparison.same_decisions) {
            comparison
                .variants
                .iter_mut()
                .zip(outcomes()?)
                .for_each(|(timed, it)| timed.changes = it.changes);
        }
        Ok(comparison)
    }

    fn timed(&self, on_run: &dyn Fn(&str)) -> Result<Comparison> {
        let is_sparse = Cell::new(false);
        let attempt = |skips_idle: Option<bool>| {
            let every_heartbeat = skips_idle != Some(true);
            let options = RunOptions { every_heartbeat, times_interludes: true, ..RunOptions::default() };
            self.compare(&options, &|one, clock| {
                on_run(&one.name);
                let mut limit = IdleLimit::of(&one.traits);
                let observer: &mut dyn Observer =
                    if skips_idle.is_none() { &mut Both(clock, &mut limit) } else { clock };
                let run = simulate(&one.scenario, self.registry, &options, observer);
                is_sparse.set(limit.is_reached());
                run.map_err(|error| one.blame(error))
            })
        };
        attempt(self.skips_idle)
            .or_else(|error| if is_sparse.get() { attempt(Some(true)) } else { Err(error) })
    }

    /// `run` makes a run with these options.
    fn compare(
        &self,
        options: &RunOptions,
        run: &dyn Fn(&Contender, &mut dyn Observer) -> Result<Summary>,
    ) -> Result<Comparison> {
        let all = measure(&self.contenders, self.repeats, BUDGET, run)?;
        let mut difference = self.difference(&self.contenders, &all, 1.0, options);
        let mut points: Vec<Vec<GrowthPoint>> = vec![Vec::new(); all.len()];
        for &scale in &self.scales {
            let mut measured = None;
            if scale != 1.0 {
                let (contenders, budget) = (self.scaled(scale)?, BUDGET / self.scales.len() as u32);
                let runs = measured.insert(measure(&contenders, self.repeats, budget, run)?);
                difference = difference.or_else(|| self.difference(&contenders, runs, scale, options));
            }
            for (points, runs) in points.iter_mut().zip(measured.as_ref().unwrap_or(&all)) {
                points.push(growth::point(scale, runs));
            }
        }
        let repeats = all[0].repeats;
        let mut variants: Vec<_> = (self.contenders.iter().zip(all).zip(points))
            .map(|((one, runs), points)| VariantResult { growth: growth::fit(points), ..runs.result(one) })
            .collect();
        add_speedups(&mut variants);
        Ok(Comparison {
            repeats,
            skipped_idle: !options.every_heartbeat,
            ..self.comparison(variants, difference)
        })
    }

    /// As it is without timed runs.
    fn comparison(&self, variants: Vec<VariantResult>, difference: Option<Difference>) -> Comparison {
        let digest = &variants[0].outcome.decision_digest;
        Comparison {
            format_version: Summary::FORMAT_VERSION,
            name: self.base.name(),
            description: self.base.description.clone(),
            same_decisions: difference.is_none()
                && variants.iter().all(|variant| variant.outcome.decision_digest == *digest),
            only_bookkeeping: self.contenders.iter().all(|one| one.must_decide_like(&self.contenders[0])),
            difference,
            speedup: variants.last().and_then(|last| last.speedup).map(|speedup| speedup.value),
            repeats: 0,
            skipped_idle: true,
            variants,
        }
    }

    fn scaled(&self, factor: f64) -> Result<Vec<Contender>> {
        let scaled = self.contenders.iter().map(|one| {
            let scenario = &one.scenario;
            let scale = multiplied(scenario.scale, factor).map_err(|error| error.within("scale"))?;
            Ok(Contender { scenario: Scenario { scale, ..scenario.clone() }, ..one.clone() })
        });
        scaled.collect()
    }

    /// Looks into the first two runs that had to decide alike and did not.
    fn difference(
        &self,
        contenders: &[Contender],
        all: &[Runs],
        scale: f64,
        options: &RunOptions,
    ) -> Option<Difference> {
        let digest = |index: usize| &all[index].first.outcome.decision_digest;
        let wavering = all.iter().position(|runs| runs.wavers).map(|index| [index, index]);
        let mut pairs = (0..all.len()).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
        let pair = wavering.or_else(|| {
            pairs.find(|&[a, b]| digest(a) != digest(b) && contenders[a].must_decide_like(&contenders[b]))
        })?;
        Some(difference::first(pair.map(|index| &contenders[index]), scale, self.registry, options))
    }
}

/// Sets each variant against the first.
fn add_speedups(variants: &mut [VariantResult]) {
    let (first, first_in_rounds) = (variants[0].scheduler_ns, variants[0].works_in_rounds);
    for variant in variants {
        let Some((first, own)) = first.zip(variant.scheduler_ns) else { continue };
        variant.speedup = first.whole.over(own.whole);
        variant.heartbeat_speedup =
            first.heartbeats.over(own.heartbeats).filter(|_| variant.works_in_rounds == first_in_rounds);
    }
}
