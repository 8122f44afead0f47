//! Variants side by side: what each decided, and what that cost.

mod columns;
mod growth;
mod verdict;

use std::collections::BTreeSet;

use itertools::Itertools;

use self::columns::{Columns, overlaid};
use super::chart::{Axis, COLOURS, Chart, GREY, Series, Style, percentile_position};
use super::document::{Document, Section, Table};
use super::run::remarks;
use crate::model::figures::{count, counted, number, time_ms, time_ns};
use crate::record::comparison::{Comparison, Span, VariantResult};
use crate::record::figures::{self, Scope, Unit};

pub fn document(comparison: &Comparison) -> Document {
    let Comparison { name, variants, same_decisions, .. } = comparison;
    let heading = variants.first().map(|VariantResult { outcome, .. }| {
        let (apps, nodes) = (counted(outcome.apps.submitted, "app"), counted(outcome.nodes as u64, "node"));
        let runs = counted(comparison.repeats as u64, "timed run");
        let digest = if *same_decisions { &format!(", digest {}", outcome.decision_digest) } else { "" };
        format!("{name}: {apps} on {nodes}, {runs} of each variant{digest}")
    });
    let mut sections = vec![latency(comparison), work(variants), growth::section(variants)];
    if !same_decisions {
        sections.insert(0, outcomes(variants));
    }
    let all = variants.iter().flat_map(|one| remarks(&one.outcome, &one.notes, &one.skipped));
    Document {
        name: name.clone(),
        answer: verdict::answer(comparison),
        failed: comparison.difference.is_some(),
        lead: heading.into_iter().chain(comparison.description.clone()).collect(),
        tiles: variants.iter().take(COLOURS).map(|variant| tile(variant, *same_decisions)).collect(),
        remarks: all.chain(growth::remark(variants)).unique().collect(),
        sections,
    }
}

/// With what only a page has room for.
pub(super) fn in_detail(comparison: &Comparison) -> Document {
    let (variants, mut document) = (&comparison.variants, document(comparison));
    let crowded = (variants.len() > COLOURS).then(|| format!("charts show the first {COLOURS} variants"));
    document.remarks.extend(crowded.map(|text| ("note", text)));
    document.sections.push(if comparison.same_decisions { outcomes(variants) } else { queues(variants) });
    document
}

fn tile(variant: &VariantResult, same_decisions: bool) -> [String; 3] {
    let (name, latency, wait) = (variant.name.clone(), &variant.latency_ns, &variant.outcome.wait_ms);
    if same_decisions {
        [name, time_ns(latency.mean.value), format!("mean heartbeat; p99 {}", time_ns(latency.p99.value))]
    } else {
        [name, time_ms(wait.mean), format!("mean wait; p95 {}", time_ms(wait.p95 as f64))]
    }
}

fn outcomes(variants: &[VariantResult]) -> Section {
    let values = |variant: &VariantResult| figures::of_outcome(&variant.outcome, Scope::Run);
    let mut columns = Columns::new("outcome", variants);
    columns.row("policy", |variant| Some(variant.policy.clone()));
    for measure in figures::shown(&Vec::from_iter(variants.iter().map(values))) {
        columns.row(measure.label(), |variant| measure.shown_in(&values(variant)));
    }
    columns.row("digest", |variant| Some(variant.outcome.decision_digest.clone()));
    Section::new("Outcomes").table(columns.table)
}

fn queues(variants: &[VariantResult]) -> Section {
    let outcomes = variants.iter().map(|variant| &variant.outcome);
    let names: BTreeSet<_> = outcomes.flat_map(|one| one.parents.keys().chain(one.queues.keys())).collect();
    let mut table = Table::new("", ["queue", "variant", "mean wait", "p95 wait"]).words(0..2);
    for name in names.iter().filter(|_| names.len() > 1) {
        for (index, variant) in variants.iter().enumerate() {
            let Some(apps) = variant.outcome.apps_of(Scope::Queue(name)) else { continue };
            let wait = apps.wait_ms;
            table.row([*name, &variant.name, &time_ms(wait.mean), &time_ms(wait.p95 as f64)]);
            table.bar([(index.min(GREY), variant.name.clone(), wait.p95 as f64)]);
        }
    }
    Section::new("Waits by queue").table(table)
}

fn latency(comparison: &Comparison) -> Section {
    let (variants, axis) = (&comparison.variants, || Axis::new("latency", Unit::Ns));
    let timeline = |title, figure: fn(&Span) -> f64| {
        let series = overlaid(variants).map(|(colour, variant)| {
            let points = variant.timeline.iter().map(|span| (span.time_ms as f64, figure(span)));
            Series::new(&variant.name, Style::Line, colour, points)
        });
        Chart::new(title, [Axis::clock(), axis()], series)
    };
    let distributions = overlaid(variants).map(|(colour, variant)| {
        let (all, quantiles) =
            (variant.heartbeats.saturating_mul(comparison.repeats as u64), &variant.distribution);
        let points = quantiles.iter().map(|at| (percentile_position(at.percent, all), at.latency_ns as f64));
        Series::new(&variant.name, Style::Line, colour, points)
    });
    let mut columns = Columns::new("heartbeat latency", variants);
    columns.row("mean", |variant| {
        let mean = variant.latency_ns.mean;
        let margin = mean.margin().filter(|_| mean.value > 0.0).map(|margin| 100.0 * margin / mean.value);
        Some(time_ns(mean.value) + &String::from_iter(margin.map(|margin| format!(" ±{margin:.0}%"))))
    });
    columns.row("p50", |variant| Some(time_ns(variant.latency_ns.p50.value)));
    columns.row("p99", |variant| Some(time_ns(variant.latency_ns.p99.value)));
    columns.row("max of all runs", |variant| Some(time_ns(variant.distribution.last()?.latency_ns as f64)));
    columns.row("speed-up", |variant| Some(format!("{}x", number(variant.speedup?.value))));
    columns.row("its 95% interval", |variant| {
        let [low, high] = variant.speedup?.interval.filter(|_| variant.name != variants[0].name)?;
        Some(format!("{} to {}", number(low), number(high)))
    });
    columns.row("heartbeats", |variant| Some(count(variant.heartbeats)));
    Section::new("Scheduler latency")
        .charts([
            timeline("Mean latency over time", |span| span.mean_ns).map(Chart::wide),
            Chart::new("Latency as a distribution", [Axis::percentiles("heartbeats"), axis()], distributions),
            timeline("The slowest heartbeat over time", |span| span.max_ns as f64),
        ])
        .table(columns.table)
        // With the same decisions, this is the answer itself.
        .sentences(verdict::fastest(variants).filter(|_| !comparison.same_decisions))
}

fn work(variants: &[VariantResult]) -> Section {
    let mut columns = Columns::new("work per heartbeat", variants);
    for name in columns.counters() {
        columns.row(name, |variant| {
            let mean = *variant.heartbeat_work.get(name)? as f64 / variant.heartbeats.max(1) as f64;
            Some(if mean > 0.0 && mean < 0.01 { "<0.01".into() } else { number(mean) })
        });
    }
    Section::new("Work").table(columns.table)
}
