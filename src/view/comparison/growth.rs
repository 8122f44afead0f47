//! How the variants' cost grows with the scenario's size.

use itertools::Itertools;

use super::columns::{Columns, overlaid, shared_unit};
use crate::model::figures::{counted, percent, time_ns};
use crate::record::Estimate;
use crate::record::comparison::{Growth, GrowthPoint, VariantResult};
use crate::record::figures::Unit;
use crate::view::chart::{Axis, Chart, Series, Style};
use crate::view::document::{Section, Table};

/// A scheduler has fallen behind once it is this busy, and its cluster this much emptier than the best.
const BEHIND: (f64, f64) = (0.9, 0.05);

fn points(variant: &VariantResult) -> &[GrowthPoint] {
    variant.growth.as_ref().map_or(&[], |growth| &growth.points)
}

fn nodes(point: &GrowthPoint) -> String {
    counted(point.nodes as u64, "node")
}

fn in_heartbeats_ns(point: &GrowthPoint) -> Estimate {
    point.mean_latency_ns.map(|mean_ns| mean_ns * point.heartbeats as f64)
}

pub fn remark(variants: &[VariantResult]) -> Option<(&'static str, String)> {
    let [smallest, .., largest] = points(variants.first()?) else { return None };
    let text = "all sizes did the same work: only groups of nodes and generated apps are scaled";
    (smallest.counters() == largest.counters()).then(|| ("note", text.to_owned()))
}

pub fn section(variants: &[VariantResult]) -> Section {
    let section = Section::new("Growth");
    let Some(sizes @ [.., largest]) = variants.first().map(points) else { return section };
    let is_charged = variants.iter().any(|variant| variant.outcome.scheduler_busy.is_some());
    let time = if largest.scheduler_ns.is_some() { "scheduler time" } else { "time in heartbeats" };
    let mut by_size = Columns::new(if is_charged { "memory used (scheduler busy)" } else { time }, variants);
    for (index, size) in sizes.iter().enumerate() {
        by_size.row(format!("{}x: {}, {}", size.scale, nodes(size), counted(size.apps, "app")), |variant| {
            let point = points(variant).get(index)?;
            let busy = String::from_iter(point.scheduler_busy.map(|busy| format!(" ({})", percent(busy))));
            let time = time_ns(point.scheduler_ns.unwrap_or(in_heartbeats_ns(point)).value);
            Some(if is_charged { percent(point.utilisation) + &busy } else { time })
        });
    }
    section
        .caption("An exponent is a curve's slope: 0 is constant, 1 linear and 2 quadratic.")
        .charts(charts(variants, largest, is_charged))
        .table(by_size.table)
        .table(exponents(variants))
        .sentences(variants.iter().filter_map(|variant| falling_behind(variant, variants)))
}

fn exponents(variants: &[VariantResult]) -> Table {
    let mut columns = Columns::new("growth exponent", variants);
    let written = |exponent: Option<f64>| exponent.map(|exponent| format!("{exponent:.2}"));
    columns.row("whole time", |variant| written(variant.growth.as_ref()?.whole_exponent));
    if let Some(unit) = shared_unit(variants) {
        columns
            .row(format!("one {unit}'s time"), |variant| written(variant.growth.as_ref()?.latency_exponent));
        columns.row(format!("all {unit}s' time"), |variant| written(variant.growth.as_ref()?.time_exponent));
    }
    columns.counters(|variant, name| written(variant.growth.as_ref()?.work_exponents.get(name).copied()));
    columns.table
}

fn charts(variants: &[VariantResult], largest: &GrowthPoint, is_charged: bool) -> Vec<Option<Chart>> {
    type Figure<'a> = &'a dyn Fn(&GrowthPoint) -> Estimate;
    let chart = |title: &str, label: &str, unit, figure: Figure, slope: &dyn Fn(&Growth) -> Option<f64>| {
        let series = overlaid(variants).map(|(colour, variant)| {
            let all: Vec<_> = points(variant).iter().map(|point| (point.scale, figure(point))).collect();
            let name = match variant.growth.as_ref().and_then(slope) {
                Some(exponent) => format!("{}, exponent {exponent:.2}", variant.name),
                None if all.iter().all(|(_, figure)| figure.value == 0.0) => {
                    format!("{}, always 0", variant.name)
                }
                None => variant.name.clone(),
            };
            Series::estimates(&name, Style::Points, colour, unit, &all)
        });
        let x =
            Axis { label: "size of the scenario".to_owned(), unit: "factor", log: true, ..Axis::default() };
        Chart::new(title, [x, Axis { log: unit != Unit::Part, ..Axis::new(label, unit) }], series)
    };
    let exact = |value| Estimate { value, interval: None };
    let mut charts = Vec::new();
    if largest.scheduler_ns.is_some() {
        let whole = |point: &GrowthPoint| point.scheduler_ns.unwrap_or_default();
        charts.push(chart("The scheduler's whole time", "wall time", Unit::Ns, &whole, &|all| {
            all.whole_exponent
        }));
    }
    if let Some(unit) = shared_unit(variants) {
        let (together, mean) = (format!("All {unit}s together"), |point: &GrowthPoint| point.mean_latency_ns);
        charts.push(chart(&together, "wall time", Unit::Ns, &in_heartbeats_ns, &|all| all.time_exponent));
        charts.push(chart(&format!("One {unit}"), "mean latency", Unit::Ns, &mean, &|all| {
            all.latency_exponent
        }));
    }
    let counters = largest.counters().iter().filter(|(_, total)| **total > 0);
    for (name, _) in counters.sorted_by_key(|(_, total)| std::cmp::Reverse(**total)).take(2) {
        let figure = |at: &GrowthPoint| exact(at.counters().get(name).map_or(f64::NAN, |&all| all as f64));
        let slope = |growth: &Growth| growth.work_exponents.get(name).copied();
        charts.push(chart(&format!("Work: {name}"), name, Unit::Count, &figure, &slope));
    }
    if is_charged {
        let busy = |point: &GrowthPoint| exact(point.scheduler_busy.unwrap_or(f64::NAN));
        let used = |point: &GrowthPoint| exact(point.utilisation);
        charts.push(chart("Memory in use", "of the cluster", Unit::Part, &used, &|_| None));
        charts.push(chart("The scheduler's thread", "busy", Unit::Part, &busy, &|_| None));
    }
    charts
}

/// With work charged to simulated time: the smallest size at which a variant cannot keep its cluster full.
fn falling_behind(variant: &VariantResult, variants: &[VariantResult]) -> Option<String> {
    let (name, largest) = (&variant.name, points(variant).last()?);
    for (index, own) in points(variant).iter().enumerate() {
        let all = variants.iter().filter_map(|other| points(other).get(index));
        let best = all.map(|other| other.utilisation).fold(0.0, f64::max);
        if own.scheduler_busy? >= BEHIND.0 && own.utilisation <= best - BEHIND.1 {
            let (size, used, best) = (nodes(own), percent(own.utilisation), percent(best));
            let cost = format!("{used} of memory is used, against {best}");
            return Some(format!("“{name}” falls behind at {size}: {cost}."));
        }
    }
    let state = if largest.scheduler_busy? < BEHIND.0 { "still keeps up" } else { "has no time to spare" };
    Some(format!("“{name}” {state} at {}.", nodes(largest)))
}
