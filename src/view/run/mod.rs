//! One run: its summary, and for a page what its tables add.

mod answer;
mod latency;
mod nodes;
mod queues;
mod selection;
mod steps;
mod waits;

use std::path::Path;

use itertools::Itertools;

use self::selection::Selection;
use super::document::{Document, Section, Table, notes};
use super::{explanation, fit};
use crate::model::figures::{count, counted, percent, time_ms};
use crate::model::{Ending, Result, Skipped, show_span};
use crate::record::explanation::Explanation;
use crate::record::figures::{self, Measure, resource_label};
use crate::record::{Outcome, Summary};

const STUCK_GROUPS_SHOWN: usize = 10;
const NODE_SIZES_SHOWN: usize = 3;

pub fn document(summary: &Summary) -> Document {
    let Summary { name, outcome, .. } = summary;
    let (heartbeats, digest) =
        (counted(summary.heartbeat_latency_ns.count, "heartbeat"), &outcome.decision_digest);
    let heading = format!("{name}: {heartbeats} delivered in {}, digest {digest}", time_ms(summary.wall_ms));
    let waits = outcome.queues.iter().map(|(name, queue)| (queue.wait_ms.p95, name));
    let slowest = waits.max().filter(|(wait_ms, _)| outcome.queues.len() > 1 && *wait_ms > 0);
    let slowest = slowest
        .map(|(wait_ms, name)| format!("The longest p95 wait is in {name}: {}.", time_ms(wait_ms as f64)));
    let unserved = outcome.queues.iter().filter_map(|(name, queue)| Some((queue.apps?.never_started, name)));
    let unserved = unserved.max().filter(|(apps, _)| outcome.queues.len() > 1 && *apps > 0);
    let unserved = unserved
        .map(|(apps, name)| format!("The most apps that never started are in {name}: {}.", count(apps)));
    let dates = summary
        .calendar
        .as_ref()
        .map(|it| format!("The run lasts {}.", show_span(Some(it), 0, outcome.end_ms)));
    Document {
        name: name.clone(),
        answer: answer::sentence(summary),
        failed: !outcome.stuck.is_empty() || outcome.apps.rejected > 0 || outcome.ending == Ending::Livelock,
        lead: [heading]
            .into_iter()
            .chain(dates)
            .chain(node_sizes(outcome))
            .chain(slowest)
            .chain(unserved)
            .collect(),
        tiles: tiles(summary),
        remarks: remarks(outcome, &summary.notes, &summary.skipped),
        sections: [nodes::bills(outcome)]
            .into_iter()
            .chain(outcome.fit.iter().map(fit::beside_the_record))
            .collect(),
    }
}

/// With what only a page has room for.
pub fn in_detail(summary: &Summary, explained: Option<&Explanation>, folder: &Path) -> Result<Document> {
    let (outcome, mut document) = (&summary.outcome, document(summary));
    let by_queue = || -> Result<_> {
        let selection = Selection::of(folder, outcome)?;
        let [cluster, queues] = queues::sections(folder, &selection, outcome.end_ms)?;
        Ok([cluster, queues, waits::section(folder, summary, &selection)?])
    };
    let (latency, by_queue) = rayon::join(|| latency::section(folder, summary), by_queue);
    let unexplained = "This run did not record why apps waited. Run it again with --report to see that.";
    let causes = explained.map_or_else(|| Section::new("Causes").caption(unexplained), explanation::section);
    let causes = Some(causes).filter(|_| outcome.wait_ms.max > 0 || outcome.pending_ms.max > 0);
    document.sections[0] = nodes::bills(outcome).charts(nodes::charts(folder, outcome)?);
    document.lead.extend(explained.map(|explanation| explanation.answer.clone()));
    document.sections.extend(by_queue?.into_iter().chain(causes).chain([latency?, provenance(summary)]));
    Ok(document)
}

fn node_sizes(outcome: &Outcome) -> Option<String> {
    let (sizes, nodes) = (&outcome.node_sizes, outcome.nodes as u64);
    let is = if answer::nodes_vary(outcome) { "has up to" } else { "is" };
    if let [only] = &sizes[..] {
        return Some(format!("The cluster {is} {} of {}.", counted(nodes, "node"), only.size));
    }
    let shown = &sizes[..sizes.len().min(NODE_SIZES_SHOWN)];
    let listed = shown.iter().map(|it| format!("{} of {}", counted(it.nodes, "node"), it.size)).join("; ");
    let others = if shown.len() < sizes.len() { "; and other sizes" } else { "" };
    (!sizes.is_empty()).then(|| format!("The cluster {is} {listed}{others}."))
}

/// A spread gets one tile, which leads with its p95.
fn tiles(summary: &Summary) -> Vec<[String; 3]> {
    let values = figures::of_summary(summary);
    let shown = figures::shown([&values]).into_iter().filter(|measure| measure.statistic() != Some("mean"));
    let statistic = |one: &Measure| Some(format!("{} {}", one.statistic()?, one.shown_in(&values)?));
    let tile = |measure: &Measure| {
        let others = values.keys().filter(|other| other.figure == measure.figure && *other != measure);
        let (figure, others) = (measure.figure(), Vec::from_iter(others.filter_map(statistic)));
        let meaning = figure.former_meaning.filter(|_| summary.format_version == 1).unwrap_or(figure.meaning);
        let detail = if others.is_empty() { meaning.to_owned() } else { others.join(", ") };
        [measure.label(), figure.unit.show(values[measure]), detail]
    };
    shown.sorted_by_key(|measure| measure.figure().is_timed()).map(tile).collect()
}

/// What the reader must know before trusting a run's figures.
pub fn remarks(outcome: &Outcome, texts: &[String], skipped: &[Skipped]) -> Vec<(&'static str, String)> {
    let rejected = outcome.rejections.iter().map(|(reason, apps)| ("rejected", apps.describe(*reason)));
    let livelock =
        "containers were preempted over and over while no task got to its end, so the run was stopped";
    let livelock = (outcome.ending == Ending::Livelock).then(|| ("stuck", livelock.to_owned()));
    let stuck = outcome.stuck.iter().take(STUCK_GROUPS_SHOWN).map(|group| ("stuck", group.describe()));
    let idle = outcome.idleness().map(|busiest| {
        let used = percent(busiest);
        format!("the cluster was all but idle, with {used} of its busiest resource used on average; fewer nodes or more load would give the scheduler more to decide")
    });
    let oversubscribed = outcome.oversubscribed().map(|(resource, peak)| {
        let (resource, peak) = (resource_label(resource), percent(peak));
        format!("containers oversubscribed the nodes' {resource}, at up to {peak}, since the policy does not count that resource; their tasks ran no slower for it")
    });
    let load = idle.into_iter().chain(oversubscribed).map(|text| ("note", text));
    notes(texts).chain(notes(skipped)).chain(load).chain(rejected).chain(livelock).chain(stuck).collect()
}

fn provenance(Summary { policy, implementation, seed, repeat, .. }: &Summary) -> Section {
    let rows = [
        ("policy", format!("{policy}, {}", format!("{implementation:?}").to_lowercase())),
        ("seed", seed.to_string()),
        ("simulated by", format!("yarnsim {}", repeat.yarnsim_version)),
    ];
    let inputs =
        repeat.inputs.iter().map(|it| ("input", format!("{} ({})", it.path, counted(it.bytes, "byte"))));
    Section::new("This run").table(Table::of_pairs(rows.into_iter().chain(inputs)))
}
