//! A sweep's scenarios, and running them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use rayon::prelude::*;

use super::definition::{Definition, fingerprints, portable};
use super::figures::Figures;
use super::journal::{Entry, Journal};
use crate::input::scenario::{Edit, Scenario};
use crate::model::queue_names::full;
use crate::model::{Error, Observer, Result};
use crate::policy::Registry;
use crate::record::AppRows;
use crate::record::sweep::Axis;
use crate::study::values::{MOST_RUNS, too_many};
use crate::study::{Run, RunOptions, simulate};

/// A scenario, and the ways in which it is to be changed.
pub(crate) struct Grid {
    base: Scenario,
    registry: Registry,
    /// For each axis, the edit that each of its values stands for.
    edits: Vec<Vec<Edit>>,
    pub definition: Definition,
}

impl Grid {
    /// Checks that each cell is a well-formed scenario. A sweep over ways of bookkeeping is always timed,
    /// since its runs decide the same.
    pub fn new(
        base: Scenario,
        registry: Registry,
        axes: Vec<Axis>,
        seeds: Vec<u64>,
        timed: bool,
        external: Option<String>,
    ) -> Result<Self> {
        if axes.iter().any(|axis| axis.key == "seed") {
            return Err(Error::new("seeds are averaged over, not varied").help("pass --seeds"));
        }
        if let Some(key) = axes.iter().map(|axis| &axis.key).duplicates().next() {
            return Err(
                Error::new(format!("`{key}` is varied twice")).help("list all its values in one --vary")
            );
        }
        let definition = Definition {
            yarnsim_version: env!("CARGO_PKG_VERSION").to_owned(),
            name: base.name(),
            timed: timed || axes.iter().any(|axis| axis.key == "impl" || axis.key.starts_with("switches")),
            scenario: portable(&base)?,
            inputs: Vec::new(),
            axes,
            seeds,
            queues: Vec::new(),
            keeps_apps: false,
            external,
        };
        if definition.runs() > MOST_RUNS {
            return Err(too_many());
        }
        let edits = |axis: &Axis| axis.values.iter().map(|value| Edit::new(&axis.key, value)).collect();
        let mut grid =
            Self { base, registry, edits: definition.axes.iter().map(edits).collect(), definition };
        grid.definition.inputs = fingerprints((0..grid.definition.cells()).map(|cell| grid.scenario(cell)))?;
        Ok(grid)
    }

    /// Has each run keep these queues' figures, and the answer speak of them.
    pub fn about(mut self, queues: &[String]) -> Self {
        self.definition.queues = queues.iter().map(|queue| String::from(full(queue))).unique().collect();
        self
    }

    fn scenario(&self, cell: usize) -> Result<Scenario> {
        let mut edits = self.edits.iter().zip(self.definition.steps(cell)).map(|(axis, step)| &axis[step]);
        edits.try_fold(self.base.clone(), |scenario, edit| scenario.with_edit(edit))
    }

    /// Refuses a value that cannot be run in any cell. To open a trace can take a good part of its run,
    /// so each value is tried only until one of its cells gets ready.
    pub fn check(&self) -> Result<()> {
        let definition = &self.definition;
        let mut tried = BTreeMap::new();
        let mut prepare = |cell| -> Result<()> {
            let prepared =
                || Run::prepare(&self.scenario(cell)?, &self.registry, &RunOptions::default()).map(drop);
            tried.entry(cell).or_insert_with(prepared).clone()
        };
        // If no cell at all gets ready, the fault is likely the scenario's own.
        let first = prepare(0);
        if !(0..definition.cells()).any(|cell| prepare(cell).is_ok()) {
            return first;
        }
        let mut stride = definition.cells();
        for axis in &definition.axes {
            let period = stride;
            stride /= axis.values.len();
            for (step, value) in axis.values.iter().enumerate() {
                let starts = (step * stride..definition.cells()).step_by(period);
                if !starts.flat_map(|start| start..start + stride).any(|cell| prepare(cell).is_ok()) {
                    return prepare(step * stride)
                        .map_err(|error| error.about(format!("with {}={value}", axis.key)));
                }
            }
        }
        Ok(())
    }

    /// Makes some runs on the threads of rayon's current pool, and writes each down as it ends.
    /// Timed runs take turns, so that none shares a core, a cache or the memory's bandwidth with another.
    pub fn run(&self, runs: &[usize], journal: &mut Journal, on_run: &(dyn Fn() + Sync)) -> Result<()> {
        let journal = Mutex::new(journal);
        let work = |&run: &usize| {
            let (entry, apps) = self.entry(run);
            journal
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .add(run, entry, apps)
                .inspect(|()| on_run())
        };
        if self.definition.timed {
            runs.iter().try_for_each(work)
        } else {
            runs.iter().par_bridge().try_for_each(work)
        }
    }

    /// How a run comes out, and the rows of its apps if those are kept.
    fn entry(&self, run: usize) -> (Entry, Vec<String>) {
        let ((cell, seed), timed) = (self.definition.place_of(run), self.definition.timed);
        let options = RunOptions { untimed: !timed, ..RunOptions::default() };
        let mut apps = AppRows::default();
        let observer: &mut dyn Observer = if self.definition.keeps_apps { &mut apps } else { &mut () };
        let simulated =
            || simulate(&Scenario { seed, ..self.scenario(cell)? }, &self.registry, &options, observer);
        // A policy of the user's own may panic, and that must cost only its run.
        match catch_unwind(AssertUnwindSafe(simulated)) {
            Ok(Ok(summary)) => {
                (Entry::Done(Figures::of(&summary, timed, &self.definition.queues)), apps.rows)
            }
            Ok(Err(error)) => (Entry::Failed(format!("{error:#}")), Vec::new()),
            Err(_) => (Entry::Failed("the run panicked".to_owned()), Vec::new()),
        }
    }
}
