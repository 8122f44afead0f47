//! `runs.csv`, `means.csv`, `differences.csv`, `apps.csv` and `sweep.json`, from a journal.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::differences;
use super::figures::{Figures, comes_first, metrics};
use super::journal::{Entry, Log};
use crate::model::Result;
use crate::model::figures::{count, counted};
use crate::record::figures::{FORMER_MEANINGS, Measure};
use crate::record::sweep::{Baseline, Cell, Failure, Mean, Sweep};
use crate::record::{APP_COLUMNS, Estimate, Folder, Sheet, Summary};

/// The notes of the runs themselves that are passed on. Some name a value, and so differ from cell to cell.
const MOST_NOTES: usize = 20;

fn done(log: &Log) -> impl Iterator<Item = (usize, &Figures)> {
    log.entries.iter().filter_map(|(&run, entry)| match entry {
        Entry::Done(figures) => Some((run, figures)),
        Entry::Failed(_) => None,
    })
}

/// The format versions of its runs.
fn versions(log: &Log) -> BTreeSet<u32> {
    done(log).map(|(_, figures)| figures.format_version).collect()
}

/// Sums a log up. No mean is over figures of different meanings: where a cell has both, the newer count.
pub(crate) fn summarise(log: &Log, baseline: Option<&Baseline>) -> Sweep {
    let definition = &log.sweep;
    let mut samples = vec![(0, BTreeMap::<&str, Vec<f64>>::new()); definition.cells()];
    let cell_of = |run| definition.place_of(run).0;
    let newer = done(log).filter(|(_, figures)| figures.format_version > 1);
    let newer_cells: BTreeSet<_> = newer.map(|(run, _)| cell_of(run)).collect();
    let has_changed =
        |name: &str| Measure::named(name).is_some_and(|it| it.figure().former_meaning.is_some());
    for (run, figures) in done(log) {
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
        format_version: versions(log).pop_last().unwrap_or(Summary::FORMAT_VERSION),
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
    let own: BTreeSet<_> = done(log).flat_map(|(_, figures)| &figures.notes).collect();
    let mut notes: Vec<_> = own.iter().take(MOST_NOTES).map(|note| (*note).clone()).collect();
    if own.len() > MOST_NOTES {
        notes.push(format!("runs.jsonl has {} more", counted((own.len() - MOST_NOTES) as u64, "note")));
    }
    match done(log).filter(|(_, figures)| figures.format_version == 1).count() as u64 {
        0 => {}
        _ if versions(log).len() == 1 => notes.push(FORMER_MEANINGS.to_owned()),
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
        let troubled = done(log).filter(|(_, figures)| figures.values.get(metric) > Some(&0.0));
        if let runs @ 1.. = troubled.count() as u64 {
            let runs = counted(runs, "run");
            notes.push(format!("{runs} {what}, which makes times look shorter; see {metric}"));
        }
    }
    let (definition, digests) = (&log.sweep, done(log).map(|(run, figures)| (run, &figures.decision_digest)));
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

/// Starts a file anew, with a column for each axis first.
fn sheet(folder: &Folder, name: &str, sweep: &Sweep, columns: &[&str]) -> Result<Sheet> {
    let keys: Vec<_> = sweep.axes.iter().map(|axis| axis.key.as_str()).collect();
    folder.remove_table(name)?;
    Sheet::create(folder, name, "", &[&keys, columns].concat())
}

fn begin_row<'a>(sheet: &'a mut Sheet, values: &[String]) -> &'a mut Sheet {
    // A negative number is no formula, and must stay a number.
    values.iter().fold(sheet, |sheet, value| match value.parse::<f64>() {
        Ok(number) if number.is_finite() => sheet.plain(value),
        _ => sheet.text(value),
    })
}

/// Writes `runs.csv`.
pub(crate) fn write_runs(folder: &Folder, log: &Log, sweep: &Sweep) -> Result<()> {
    let names: Vec<_> = sweep.metrics.iter().map(|metric| metric.name.as_str()).collect();
    let (first, last) = names.split_at(sweep.measures().take_while(comes_first).count());
    let version = (versions(log).len() > 1).then_some("format_version");
    let columns =
        [&["seed", "ending", "decision_digest"][..], first, &["error"], last, version.as_slice()].concat();
    let mut sheet = sheet(folder, "runs.csv", sweep, &columns)?;
    for (&run, entry) in &log.entries {
        let (cell, seed) = log.sweep.place_of(run);
        let row = begin_row(&mut sheet, &sweep.cells[cell].values).number(seed);
        let (figures, error) = match entry {
            Entry::Done(figures) => (Some(figures), String::new()),
            Entry::Failed(error) => (None, error.replace('\n', ";")),
        };
        let ending = serde_json::json!(figures.map(|figures| figures.ending));
        row.text(ending.as_str().unwrap_or("failed")).text(figures.map_or("", |it| &it.decision_digest));
        let value = |name: &&str| figures?.values.get(*name).copied();
        row.decimals(first.iter().map(value)).text(&error).decimals(last.iter().map(value));
        row.decimals(version.map(|_| figures.map(|it| it.format_version.into()))).end_row()?;
    }
    sheet.finish()
}

/// Writes `apps.csv`, if the sweep keeps its apps.
pub(crate) fn write_apps(folder: &Folder, log: &Log, sweep: &Sweep) -> Result<()> {
    if !log.sweep.keeps_apps {
        return Ok(());
    }
    let columns = ["seed"].into_iter().chain(APP_COLUMNS.split_whitespace()).collect_vec();
    let mut sheet = sheet(folder, "apps.csv", sweep, &columns)?;
    for (run, _) in done(log) {
        let (cell, seed) = log.sweep.place_of(run);
        for row in log.apps(run)? {
            begin_row(&mut sheet, &sweep.cells[cell].values).number(seed).plain(row).end_row()?;
        }
    }
    sheet.finish()
}

fn write_differences(folder: &Folder, sweep: &Sweep) -> Result<()> {
    const FILE: &str = "differences.csv";
    let Some(Baseline { key, value }) = &sweep.baseline else { return folder.remove_table(FILE) };
    let columns = ["baseline", "metric", "pairs", "baseline_mean", "difference", "ci95_low", "ci95_high"];
    let (mut sheet, baseline) = (sheet(folder, FILE, sweep, &columns)?, format!("{key}={value}"));
    for cell in &sweep.cells {
        for (name, it) in sweep.metrics.iter().filter_map(|it| cell.differences.get_key_value(&it.name)) {
            let row = begin_row(&mut sheet, &cell.values).text(&baseline).text(name).number(it.pairs);
            let ends = [0, 1].map(|end| it.interval.map(|ends| ends[end]));
            row.plain(it.baseline_mean).plain(it.mean).decimals(ends).end_row()?;
        }
    }
    sheet.finish()
}

/// Writes `means.csv`, `differences.csv` and `sweep.json`.
pub(crate) fn write_means(folder: &Folder, sweep: &Sweep) -> Result<()> {
    let mut sheet = sheet(folder, "means.csv", sweep, &["metric", "runs", "mean", "ci95_low", "ci95_high"])?;
    for cell in &sweep.cells {
        for (name, mean) in sweep.metrics.iter().filter_map(|metric| cell.means.get_key_value(&metric.name)) {
            let row = begin_row(&mut sheet, &cell.values).text(name).number(mean.runs).plain(mean.mean);
            row.decimals([0, 1].map(|end| mean.interval.map(|ends| ends[end]))).end_row()?;
        }
    }
    sheet.finish()?;
    write_differences(folder, sweep)?;
    folder.write_json("sweep.json", sweep)
}
