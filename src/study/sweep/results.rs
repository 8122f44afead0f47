//! `runs.csv`, `means.csv`, `differences.csv`, `apps.csv` and `sweep.json`, from a journal.

use itertools::Itertools;

use super::figures::comes_first;
use super::journal::{Entry, Log};
use crate::model::Result;
use crate::record::sweep::{Baseline, Sweep};
use crate::record::{APP_COLUMNS, Folder, Sheet};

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
    let version = (log.versions().len() > 1).then_some("format_version");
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
    for (run, _) in log.done() {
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
