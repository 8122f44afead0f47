//! A sweep's means, as curves and as a table.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::chart::{Axis, COLOURS, Chart, Series, Style};
use super::document::{Document, Section, Table, cell, notes};
use crate::model::figures::count;
use crate::record::Estimate;
use crate::record::figures::{Measure, Unit};
use crate::record::sweep::{Baseline, Cell, Difference, Sweep};

const MEASURES_CHARTED: usize = 8;
const MEASURES_LISTED: usize = 5;
const CELLS_LISTED: usize = 400;
const QUEUES_LISTED: usize = 10;
const FAILURES_LISTED: usize = 10;

pub fn document(sweep: &Sweep) -> Document {
    let (runs, failed) = (sweep.cells.iter().map(|cell| cell.runs).sum(), sweep.failures.len() as u64);
    let keys: Vec<_> = sweep.axes.iter().map(|axis| axis.key.as_str()).collect();
    let failures = sweep.failures.iter().take(FAILURES_LISTED).map(|failure| {
        let place = [sweep.settings(&failure.values), vec![format!("seed {}", failure.seed)]].concat();
        ("failed", format!("{}: {}", place.join(", "), failure.error))
    });
    let measures = worth_showing(sweep);
    let of_queues: Vec<_> = sweep.queues.iter().map(|queue| of_queue(sweep, queue)).collect();
    let charted =
        of_queues.iter().flat_map(|own| own.iter().take(2)).chain(&measures).unique_by(|it| it.name());
    let charted = charted.cloned().collect_vec();
    let mut sections = vec![curves(sweep, &charted)];
    sections.extend(sweep.queues.iter().zip(&of_queues).map(|(queue, own)| means(sweep, Some(queue), own)));
    sections.push(means(sweep, None, &measures));
    sections.extend(sweep.baseline.iter().map(|baseline| differences(sweep, baseline, &charted)));
    sections.push(ranges_by_queue(sweep));
    Document {
        name: sweep.name.clone(),
        answer: sweep.answer.clone(),
        failed: failed > 0,
        lead: Vec::new(),
        tiles: vec![
            ["combinations".into(), count(sweep.cells.len() as u64), keys.join(" × ")],
            ["seeds".into(), count(sweep.seeds.len() as u64), "for each combination".into()],
            ["runs".into(), count(runs), format!("and {} that failed", count(failed))],
        ],
        remarks: notes(&sweep.notes).chain(failures).collect(),
        sections,
    }
}

/// The most telling one, then any trouble, then the bill, then those that vary. The first few cover the most ground.
fn worth_showing(sweep: &Sweep) -> Vec<Measure> {
    let Some(telling) = sweep.telling() else { return Vec::new() };
    // A figure that is the same everywhere tells nothing, unless all are.
    let all_constant = !sweep.varies(&telling);
    let is_bill =
        |measure: &Measure| sweep.cost().is_some() && ["cost", "node_hours"].contains(&measure.figure().name);
    let is_news = |measure: &Measure| {
        sweep.means(measure).any(|(_, mean)| measure.is_shown(mean))
            && (measure.figure().is_trouble() || is_bill(measure) || all_constant || sweep.varies(measure))
    };
    let mut others: Vec<_> = sweep.measures().filter(|one| *one != telling && is_news(one)).collect();
    others.sort_by_key(|one| {
        (
            !one.figure().is_trouble(),
            !is_bill(one),
            one.queue().is_some() || one.figure().name == "alone",
            one.statistic() == Some("mean"),
        )
    });
    [vec![telling], others].concat()
}

/// Any trouble, the p95 of each time, and then the means.
fn of_queue(sweep: &Sweep, queue: &str) -> Vec<Measure> {
    let is_shown =
        |one: &Measure| one.queue() == Some(queue) && sweep.means(one).any(|(_, mean)| one.is_shown(mean));
    let order = |one: &Measure| (!one.figure().is_trouble(), one.statistic() == Some("mean"));
    sweep.measures().filter(is_shown).sorted_by_key(order).collect()
}

/// The queues whose waits the axes move most, which the figures of all apps can hide.
fn ranges_by_queue(sweep: &Sweep) -> Section {
    let is_wait =
        |one: &Measure| one.queue().is_some() && one.name().starts_with("wait_p95") && sweep.varies(one);
    let ranges =
        sweep.measures().filter(is_wait).filter_map(|one| Some((sweep.ends(&one)?, one))).collect_vec();
    let title = "The p95 wait of each queue (--queue shows more of one)";
    let mut table = Table::new(title, ["queue", "lowest", "with", "highest", "with"]).words([0, 2, 4]);
    let span = |[low, high]: &[(&Cell, f64); 2]| high.1 - low.1;
    let has_several =
        sweep.measures().filter_map(|one| one.queue().map(String::from)).unique().nth(1).is_some();
    let widest = ranges.iter().filter(|_| has_several).sorted_by(|a, b| span(&b.0).total_cmp(&span(&a.0)));
    for (ends, measure) in widest.take(QUEUES_LISTED) {
        let ends = ends.map(|(cell, mean)| [Unit::Ms.show(mean), sweep.settings(&cell.values).join(", ")]);
        table.row(measure.queue().map(String::from).into_iter().chain(ends.into_iter().flatten()));
    }
    Section::new("By queue").table(table)
}

fn estimate(cell: &Cell, name: &str) -> Option<Estimate> {
    cell.means.get(name).map(|mean| Estimate { value: mean.mean, interval: mean.interval })
}

/// Each measure along the longest axis, with a curve for each combination of the others.
fn curves(sweep: &Sweep, measures: &[Measure]) -> Section {
    let section = Section::new("Curves");
    let longest = sweep.axes.iter().enumerate().rev().max_by_key(|(_, axis)| axis.values.len());
    let Some((along, axis)) = longest else { return section };
    let number = |value: &String| value.parse().ok().filter(|number: &f64| number.is_finite());
    let x = Axis::new(&axis.key, Unit::Count);
    let (x, style, positions) = match axis.values.iter().map(number).collect::<Option<Vec<_>>>() {
        Some(numbers) => (x.suited_to(numbers.clone()), Style::Points, numbers),
        None => {
            let indexes = (0..axis.values.len()).map(|index| index as f64).collect();
            (Axis { categories: axis.values.clone(), ..x }, Style::Dots, indexes)
        }
    };
    let positions: FxHashMap<_, _> = axis.values.iter().zip(positions).collect();
    let (mut lines, mut cut) = (Vec::<(String, Vec<(f64, &Cell)>)>::new(), String::new());
    for cell in sweep.cells.iter().filter(|cell| cell.values.len() > along) {
        let Some(&position) = positions.get(&cell.values[along]) else { continue };
        let mut others = sweep.settings(&cell.values);
        others.remove(along);
        let name = if others.is_empty() { "mean".to_owned() } else { others.join(", ") };
        match lines.iter().position(|line| line.0 == name) {
            Some(line) => lines[line].1.push((position, cell)),
            None if lines.len() < COLOURS => lines.push((name, vec![(position, cell)])),
            None => cut = format!(" Only the first {COLOURS} curves are drawn."),
        }
    }
    lines.iter_mut().for_each(|(_, cells)| cells.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let charts = measures.iter().take(MEASURES_CHARTED).map(|measure| {
        let (column, label, unit) = (measure.name(), measure.label(), measure.figure().unit);
        let series = lines.iter().enumerate().map(|(colour, (name, cells))| {
            let points = cells.iter().filter_map(|(x, cell)| Some((*x, estimate(cell, &column)?)));
            Series::estimates(name, style, colour, unit, &Vec::from_iter(points))
        });
        let y = Axis::new(&label, unit).suited_to(sweep.means(measure).map(|(_, mean)| mean));
        Chart::new(&label, [x.clone(), y], series)
    });
    let whiskers = match sweep.seeds.len() {
        ..2 => "Each point is one run; more seeds would give it a confidence interval.",
        _ => "Each point is a mean over the seeds, and its whisker the 95% confidence interval.",
    };
    section.caption(format!("{whiskers}{cut}")).charts(charts)
}

/// Of a queue's measures, or of any.
fn means(sweep: &Sweep, queue: Option<&str>, measures: &[Measure]) -> Section {
    let section = Section::new(queue.unwrap_or("Means"));
    if measures.is_empty() && queue.is_some() {
        return section;
    }
    let measures = &measures[..measures.len().min(MEASURES_LISTED)];
    let header = sweep.axes.iter().map(|axis| axis.key.clone()).chain(["runs".to_owned()]);
    let over_seeds = (sweep.seeds.len() > 1).then_some("Means over the seeds, with 95% confidence intervals");
    let label = |measure: &Measure| {
        let mut measure = measure.clone();
        measure.subject.take_if(|_| queue.is_some());
        measure.label()
    };
    let title = queue.into_iter().chain(over_seeds).join(": ");
    let mut table = Table::new(title, header.chain(measures.iter().map(label))).words(0..sweep.axes.len());
    for row in sweep.cells.iter().take(CELLS_LISTED) {
        let figures = measures.iter().map(|measure| {
            let (mean, unit) = (estimate(row, &measure.name())?, measure.figure().unit);
            let ends = unit.interval(mean).map(|ends| ends.map(|end| unit.show(end)).join(" to "));
            Some(unit.show(mean.value) + &String::from_iter(ends.map(|ends| format!(" ({ends})"))))
        });
        table.row(row.values.iter().cloned().chain([count(row.runs)]).chain(figures.map(cell)));
    }
    section.table(table).rest_in("means.csv", sweep.cells.len().saturating_sub(CELLS_LISTED), "combination")
}

fn differences(sweep: &Sweep, Baseline { key, value }: &Baseline, measures: &[Measure]) -> Section {
    let measures = &measures[..measures.len().min(MEASURES_LISTED)];
    let header = sweep.axes.iter().map(|axis| axis.key.clone()).chain(measures.iter().map(Measure::label));
    let intervals =
        if sweep.seeds.len() > 1 { ", with 95% confidence intervals; * leaves out 0" } else { "" };
    let title = format!("Differences from {key}={value}, seed by seed{intervals}");
    let mut table = Table::new(title, header).words(0..sweep.axes.len());
    let mut rows = sweep.cells.iter().filter(|cell| !cell.differences.is_empty());
    for row in rows.by_ref().take(CELLS_LISTED) {
        let figures = measures.iter().map(|measure| {
            let Difference { mean, interval, .. } = *row.differences.get(&measure.name())?;
            let signed = |value: f64| {
                let sign = match value {
                    ..0.0 => "-",
                    0.0 => "",
                    _ => "+",
                };
                format!("{sign}{}", measure.figure().unit.show(value.abs()))
            };
            let ends = interval
                .filter(|[low, high]| low < high)
                .map(|[low, high]| format!(" ({} to {})", signed(low), signed(high)));
            let is_clear = interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0);
            Some(signed(mean) + &ends.unwrap_or_default() + if is_clear { " *" } else { "" })
        });
        table.row(row.values.iter().cloned().chain(figures.map(cell)));
    }
    Section::new("Paired differences").table(table).rest_in("differences.csv", rows.count(), "combination")
}
