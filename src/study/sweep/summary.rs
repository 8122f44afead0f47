//! A journal summed up: each cell's means, the answer and its notes.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::differences;
use super::figures::metrics;
use super::journal::{Entry, Log};
use crate::model::figures::{count, counted};
use crate::record::figures::{FORMER_MEANINGS, Measure};
use crate::record::sweep::{Baseline, Cell, Failure, Mean, Sweep};
use crate::record::{Estimate, Summary};

/// The notes of the runs themselves that are passed on. Some name a value, and so differ from cell to cell.
const MOST_NOTES: usize = 20;

/// Sums a log up. No mean is over figures of different meanings: where a cell has both, the newer count.
pub(crate) fn summarise(log: &Log, baseline: Option<&Baseline>) -> Sweep {
    let definition = &log.sweep;
    let mut samples = vec![(0, BTreeMap::<&str, Vec<f64>>::new()); definition.cells()];
    let cell_of = |run| definition.place_of(run).0;
    let newer = log.done().filter(|(_, figures)| figures.format_version > 1);
    let newer_cells: BTreeSet<_> = newer.map(|(run, _)| cell_of(run)).collect();
    let has_changed =
        |name: &str| Measure::named(name).is_some_and(|it| it.figure().former_meaning.is_some());
    for (run, figures) in log.done() {
        let is_outdated = figures.format_version == 1 && newer_cells.contains(&cell_of(run));
        let (runs, by_metric) = &mut samples[cell_of(run)];
        *runs += 1;
        let values = figures.values.iter().filter(|(name, _)| !(is_outdated && has_changed(name)));
        values.for_each(|(name, value)| by_metric.entry(name).or_default().push(*value));
    }
    let names: BTreeSet<_> = samples.iter().flat_map(|(_, by_metric)| by_metric.keys().copied()).collect();
    let cells = samples.into_iter().enumerate().map(|(cell, (runs, by_metric))| {
        let means = by_metric.into_iter().map(|(name, values)| {
            let Estimate { value, interval } = Estimate::mean(&values);
            (name.to_owned(), Mean { runs: values.len() as u64, mean: value, interval })
        });
        Cell { values: definition.values(cell), runs, means: means.collect(), differences: BTreeMap::new() }
    });
    let failures = log.entries.iter().filter_map(|(&run, entry)| {
        let (Entry::Failed(error), (cell, seed)) = (entry, definition.place_of(run)) else { return None };
        Some(Failure { values: definition.values(cell), seed, error: error.clone() })
    });
    let mut sweep = Sweep {
        format_version: log.versions().pop_last().unwrap_or(Summary::FORMAT_VERSION),
        name: definition.name.clone(),
        answer: String::new(),
        axes: definition.axes.clone(),
        seeds: definition.seeds.clone(),
        queues: definition.queues.clone(),
        baseline: None,
        metrics: metrics(names),
        cells: cells.collect(),
        failures: failures.collect(),
        notes: notes(log),
    };
    if let Some(baseline) = baseline {
        differences::pair(&mut sweep, log, baseline);
    }
    sweep.answer = answer(&sweep);
    sweep
}

/// The range of the most telling metric, for each queue that was asked about or else for all apps, and of cost.
fn answer(sweep: &Sweep) -> String {
    let runs = counted(sweep.cells.iter().map(|cell| cell.runs).sum(), "run");
    let Some(telling) = sweep.telling() else { return "No run gave any figures.".to_owned() };
    let mut measures: Vec<_> = sweep.queues.iter().filter_map(|queue| sweep.telling_of(queue)).collect();
    if measures.is_empty() {
        measures.push(telling);
    }
    let ranges = measures.into_iter().chain(sweep.cost()).unique_by(Measure::name).filter_map(|measure| {
        let ([low, high], label, unit) = (sweep.ends(&measure)?, measure.label(), measure.figure().unit);
        let at = |(cell, mean): (&Cell, f64)| {
            format!("{} ({})", unit.show(mean), sweep.settings(&cell.values).join(", "))
        };
        Some(match low.1 == high.1 {
            true => format!("{label} is {}", unit.show(low.1)),
            false => format!("{label} goes from {} to {}", at(low), at(high)),
        })
    });
    let idle = sweep.queues.iter().filter(|queue| sweep.telling_of(queue).is_none());
    let idle = idle.map(|queue| format!("no app ran in {queue}"));
    format!("Over {runs}, {}.", idle.chain(ranges).join("; "))
}

fn notes(log: &Log) -> Vec<String> {
    let own: BTreeSet<_> = log.done().flat_map(|(_, figures)| &figures.notes).collect();
    let mut notes: Vec<_> = own.iter().take(MOST_NOTES).map(|note| (*note).clone()).collect();
    if own.len() > MOST_NOTES {
        notes.push(format!("runs.jsonl has {} more", counted((own.len() - MOST_NOTES) as u64, "note")));
    }
    match log.done().filter(|(_, figures)| figures.format_version == 1).count() as u64 {
        0 => {}
        _ if log.versions().len() == 1 => notes.push(FORMER_MEANINGS.to_owned()),
        older => notes.push(format!(
            "this sweep mixes format versions, with {} of version 1, whose waits, completions, fairness and finished apps mean something else; runs.csv has each run's format_version, and a mean takes those figures from the older runs only in a cell that has no newer one; pass --force to make every run anew",
            counted(older, "run")
        )),
    }
    let troubles = [
        ("apps_rejected", "rejected apps"),
        ("apps_unfinished", "ended with apps unfinished"),
        ("apps_killed", "had apps killed"),
        ("apps_expired", "had apps expire"),
    ];
    for (metric, what) in troubles {
        let troubled = log.done().filter(|(_, figures)| figures.values.get(metric) > Some(&0.0));
        if let runs @ 1.. = troubled.count() as u64 {
            let runs = counted(runs, "run");
            notes.push(format!("{runs} {what}, which makes times look shorter; see {metric}"));
        }
    }
    let (definition, digests) =
        (&log.sweep, log.done().map(|(run, figures)| (run, &figures.decision_digest)));
    let digests: BTreeMap<_, _> = digests.collect();
    // Runs that are `stride` apart, within one period, differ on one axis alone. Seeds are the last axis.
    let axes = definition.axes.iter().map(|axis| (format!("`{}`", axis.key), axis.values.len()));
    let mut stride = definition.runs();
    for (name, length) in axes.chain([("the seed".to_owned(), definition.seeds.len())]) {
        stride /= length;
        let same =
            |run: usize| (run / stride).is_multiple_of(length) || digests[&run] == digests[&(run - stride)];
        if length > 1 && digests.len() == definition.runs() && (0..definition.runs()).all(same) {
            notes.push(format!("{name} changed no decision over its {} values", count(length as u64)));
        }
    }
    notes
}
