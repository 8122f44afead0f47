//! Variants side by side: what each decided, and what that cost.

mod columns;
mod cost;
mod growth;
mod verdict;

use std::collections::BTreeSet;

use itertools::Itertools;

use self::columns::{Columns, unit};
use super::chart::{COLOURS, GREY};
use super::document::{Document, Section, Table, cell};
use super::run::remarks;
use crate::model::figures::{count, counted, time_ms, time_ns};
use crate::record::Spread;
use crate::record::comparison::{Comparison, VariantResult};
use crate::record::figures::{self, Scope};

pub fn document(comparison: &Comparison) -> Document {
    let Comparison { name, variants, same_decisions, .. } = comparison;
    let heading = variants.first().map(|VariantResult { outcome, .. }| {
        let (apps, nodes) = (counted(outcome.apps.submitted, "app"), counted(outcome.nodes as u64, "node"));
        let runs = counted(comparison.repeats as u64, "timed run");
        let digest = if *same_decisions { &format!(", digest {}", outcome.decision_digest) } else { "" };
        let idle = if comparison.skipped_idle { ", idle heartbeats skipped" } else { "" };
        format!("{name}: {apps} on {nodes}, {runs} of each variant{idle}{digest}")
    });
    let mut sections = vec![
        cost::whole(comparison),
        cost::latency(variants),
        cost::work(variants),
        growth::section(variants),
    ];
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

/// The mean and p95, if any app started.
fn waits(wait: &Spread) -> [String; 2] {
    [wait.mean, wait.p95 as f64].map(|wait_ms| cell((wait.count > 0).then(|| time_ms(wait_ms))))
}

fn tile(variant: &VariantResult, same_decisions: bool) -> [String; 3] {
    let (name, latency, wait) = (variant.name.clone(), &variant.latency_ns, &variant.outcome.wait_ms);
    let mean = format!("mean {}", unit(variant));
    match variant.scheduler_ns {
        _ if !same_decisions => {
            let ([mean, p95], never) = (waits(wait), variant.outcome.apps.never_started);
            let never = (never > 0).then(|| format!("; {} never started", count(never)));
            [name, mean, format!("mean wait; p95 {p95}{}", String::from_iter(never))]
        }
        Some(time) => [
            name,
            time_ns(time.whole.value),
            format!("in the scheduler; {mean} {}", time_ns(latency.mean.value)),
        ],
        None => [name, time_ns(latency.mean.value), format!("{mean}; p99 {}", time_ns(latency.p99.value))],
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
    let any_unserved = variants.iter().any(|variant| variant.outcome.apps.never_started > 0);
    let header = ["queue", "variant", "mean wait", "p95 wait"].into_iter();
    let mut table = Table::new("", header.chain(any_unserved.then_some("never started"))).words(0..2);
    for name in names.iter().filter(|_| names.len() > 1) {
        for (index, variant) in variants.iter().enumerate() {
            let Some(apps) = variant.outcome.apps_of(Scope::Queue(name)) else { continue };
            let wait = apps.wait_ms;
            let never = apps.apps.filter(|_| any_unserved).map(|apps| count(apps.never_started));
            table.row([*name, &variant.name].map(String::clone).into_iter().chain(waits(&wait)).chain(never));
            table.bar([(index.min(GREY), variant.name.clone(), wait.p95 as f64)]);
        }
    }
    Section::new("Waits by queue").table(table)
}
