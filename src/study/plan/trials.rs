//! The runs of one shape so far. None is made twice.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::trial::{Case, Depth, Runner, Trial};
use crate::model::Result;
use crate::study::parallel::in_parallel;

#[derive(Clone)]
pub struct Trials<'a> {
    runner: &'a Runner<'a>,
    pub all: BTreeMap<Case, Trial>,
}

impl<'a> Trials<'a> {
    pub fn new(runner: &'a Runner<'a>) -> Self {
        Self { runner, all: BTreeMap::new() }
    }

    /// What a size must pass for a seed, the hardest condition first. A run of the first seed that never
    /// used it stands for those of the others.
    pub fn cases(&self, nodes: u32, seed: usize) -> Vec<Case> {
        let case = |condition| {
            let first = Case { nodes, condition, seed: 0 };
            let known = self.all.iter().filter(|(case, _)| case.condition == condition);
            let like = self.all.get(&first).map_or_else(|| known.map(|(_, it)| it).collect(), |it| vec![it]);
            if like.iter().any(|trial| trial.used_seed) { Case { seed, ..first } } else { first }
        };
        (0..self.runner.config.conditions.len()).rev().map(case).collect()
    }

    /// The sizes that are known to pass with all these seeds, or to fail with one.
    pub fn verdicts(&self, seeds: &[usize]) -> BTreeMap<u32, bool> {
        let sizes = self.all.keys().map(|case| case.nodes).dedup();
        sizes.filter_map(|nodes| Some((nodes, self.verdict(nodes, seeds)?))).collect()
    }

    /// For each size that was run, the most that a run [overspent](Trial::overspent).
    pub fn bills(&self) -> BTreeMap<u32, f64> {
        let by_size = self.all.iter().chunk_by(|(case, _)| case.nodes);
        by_size
            .into_iter()
            .map(|(nodes, runs)| (nodes, runs.map(|it| it.1.overspent).fold(0.0, f64::max)))
            .collect()
    }

    fn verdict(&self, nodes: u32, seeds: &[usize]) -> Option<bool> {
        let cases = seeds.iter().flat_map(|&seed| self.cases(nodes, seed));
        let passed: Vec<_> = cases.map(|case| self.all.get(&case).map(|trial| trial.point.passed)).collect();
        if passed.contains(&Some(false)) {
            Some(false)
        } else {
            passed.iter().all(Option::is_some).then_some(true)
        }
    }

    /// Makes these runs side by side, each to its end.
    pub fn run_whole(&mut self, cases: impl IntoIterator<Item = Case>) -> Result<()> {
        let cases: Vec<_> = cases.into_iter().unique().filter(|case| !self.all.contains_key(case)).collect();
        let trials = in_parallel(&cases, |&case| self.runner.run(case, Depth::Whole))?;
        self.all.extend(cases.into_iter().zip(trials));
        Ok(())
    }

    /// Runs a size with each of these seeds and under each condition, for as long as it passes.
    pub fn try_size(&mut self, nodes: u32, seeds: &[usize]) -> Result<bool> {
        loop {
            if let Some(passed) = self.verdict(nodes, seeds) {
                return Ok(passed);
            }
            let mut cases = seeds.iter().flat_map(|&seed| self.cases(nodes, seed));
            let case = cases.find(|case| !self.all.contains_key(case)).expect("a run is missing");
            // Any whole run of the same workload has counted the apps that tell when this one is hopeless.
            let mut alike = self.all.iter().filter(|(other, _)| Case { nodes, ..**other } == case);
            let census = alike.find_map(|(_, trial)| trial.census.as_ref());
            let trial = self.runner.run(case, census.map_or(Depth::Whole, Depth::UntilHopeless))?;
            self.all.insert(case, trial);
        }
    }

    /// Does some work for each item side by side. Each sees only the runs made before and its own, so the
    /// result is the same on any number of threads.
    pub fn side_by_side<T: Sync>(
        &mut self,
        items: &[T],
        work: impl Fn(&mut Self, &T) -> Result<()> + Sync + Send,
    ) -> Result<()> {
        let each = |item: &T| {
            let mut own = self.clone();
            work(&mut own, item)
                .map(|()| own.all.into_iter().filter(|(case, _)| !self.all.contains_key(case)).collect_vec())
        };
        let made = in_parallel(items, each)?;
        self.all.extend(made.into_iter().flatten());
        Ok(())
    }
}
