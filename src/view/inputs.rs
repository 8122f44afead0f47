//! What `inspect` finds in a trace, and `validate` in a scenario or a configuration.

use std::collections::BTreeMap;
use std::fmt::Display;

use itertools::Itertools;

use super::document::{Document, Section, Table};
use super::fit::detail;
use crate::engine::QueueLimits;
use crate::input::history::Inventory;
use crate::input::trace::Census;
use crate::model::figures::{count, counted};
use crate::model::{Name, Skipped, show_span, show_time};
use crate::study::validate::{ReloadCheck, Validation};

const QUEUES_SHOWN: usize = 8;

/// Rows that were skipped for one reason.
pub fn skipped(rows: &Skipped) -> String {
    let more = if rows.count > rows.first.len() as u64 { ", ..." } else { "" };
    format!("{} x {} ({}{more})", rows.count, rows.reason, rows.first.join(", "))
}

fn amounts(by_name: &BTreeMap<Name, impl Display>) -> String {
    by_name.iter().map(|(name, amount)| format!("{amount:.0} {name}")).join(", ")
}

/// What the files of a history hold.
pub fn history(history: &Inventory) -> Vec<(&'static str, String)> {
    let files = history.files.iter().map(|(kind, files)| format!("{} x {kind}", count(*files))).join(", ");
    let apps = history
        .apps
        .iter()
        .map(|(level, apps)| format!("{} by their {}", counted(*apps, "app"), detail(*level)));
    let Inventory { containers, unused_containers, container_seconds, mb_seconds, .. } = history;
    let logged = format!(
        "{containers} ({unused_containers} unused), {container_seconds:.0} container-seconds, {mb_seconds:.0} MB-seconds"
    );
    let rows = [("files", files), ("known", { apps }.join(", "))];
    rows.into_iter()
        .chain((*containers > 0).then_some(("containers", logged)))
        .filter(|row| !row.1.is_empty())
        .collect()
}

pub fn census(census: &Census) -> Document {
    let Census { tasks, endless_tasks, task_seconds, .. } = census;
    let mut rows = vec![("format", census.format.to_string())];
    if let Some((first_ms, last_ms)) = census.first_submit_ms.zip(census.last_submit_ms) {
        let queues = census.queues.iter().sorted_by_key(|(_, apps)| std::cmp::Reverse(**apps));
        let more = (queues.len() > QUEUES_SHOWN).then(|| format!("and {} more", queues.len() - QUEUES_SHOWN));
        let queues = queues.take(QUEUES_SHOWN).map(|(name, apps)| format!("{name} {apps}"));
        let endless = (*endless_tasks > 0).then(|| format!(" ({endless_tasks} without an end)"));
        rows.extend([
            ("apps", format!("{} ({} with a master)", census.apps, census.masters)),
            ("arrive", show_span(census.calendar.as_ref(), first_ms, last_ms)),
            ("tasks", format!("{tasks}{}, {task_seconds:.0} task-seconds", endless.unwrap_or_default())),
            ("largest", amounts(&census.largest_container)),
            ("queues", queues.chain(more).join(", ")),
            ("users", census.users.to_string()),
        ]);
    } else {
        rows.push(("apps", "none".into()));
    }
    rows.extend(census.history.iter().flat_map(history));
    if census.nodes == 0 {
        rows.push(("nodes", "none: a run needs --nodes".into()));
    } else {
        rows.push(("nodes", format!("{} ({} at the start)", census.nodes, census.nodes_at_start)));
        rows.extend([("racks", census.racks.to_string()), ("capacity", amounts(&census.capacity_at_start))]);
    }
    if !census.changes.is_empty() {
        rows.push((
            "changes",
            census.changes.iter().map(|(kind, events)| format!("{events} x {kind}")).join(", "),
        ));
    }
    rows.extend(census.skipped_by_reason.iter().map(|rows| ("skipped", skipped(rows))));
    rows.extend(census.notes.iter().map(|note| ("note", note.clone())));
    Document { sections: vec![Section::new("Trace").table(Table::of_pairs(rows))], ..Document::default() }
}

fn reloads(Validation { reloads, calendar, .. }: &Validation) -> Table {
    let mut table = Table::new("Reloads, with no app running", ["reload", "first at", "outcome"]).words(0..3);
    for ReloadCheck { name, first_ms, refusal } in reloads {
        let outcome = refusal.as_ref().map_or("taken".to_owned(), |cause| format!("refused: {cause}"));
        table.row([name.clone(), show_time(calendar.as_ref(), *first_ms), outcome]);
    }
    table
}

pub fn validation(validation: &Validation) -> Document {
    let Validation { policy, total, queues, made_on_demand, notes, skipped, .. } = validation;
    let apps = validation.apps.map(|apps| format!(", {}", counted(apps, "app"))).unwrap_or_default();
    let assumed = if validation.cluster_is_assumed { "; pass --nodes for your own" } else { "" };
    let mut lead = vec![
        format!("Valid: policy {policy}, {}{apps}", counted(queues.len() as u64, "queue")),
        format!("Limits are for {} with {total} in all{assumed}", counted(validation.nodes, "node")),
    ];
    lead.extend(validation.calendar.iter().map(|calendar| format!("Time 0 is {}", calendar.show(0))));
    let refused = validation.reloads.iter().filter(|reload| reload.refusal.is_some());
    let refused = refused.map(|reload| format!("`{}`", reload.name)).unique().join(", ");
    lead.extend((!refused.is_empty()).then(|| format!("The policy would refuse the reload of {refused}")));
    let spell =
        |queue: &QueueLimits| queue.limits.iter().map(|(limit, value)| format!("{limit} {value}")).join("; ");
    let declared =
        queues.iter().map(|(name, queue)| ("  ".repeat(name.matches('.').count()) + name, spell(queue)));
    let made = made_on_demand.iter().map(|(name, queue)| (name.clone(), spell(queue)));
    let dead_ends = queues.iter().chain(made_on_demand).filter_map(|(name, queue)| {
        Some(format!("nothing can start in {name}: {}", queue.dead_end.as_ref()?))
    });
    let findings: Vec<_> =
        dead_ends.chain(notes.clone()).chain(skipped.iter().map(Skipped::to_string)).collect();
    let heading =
        (!made_on_demand.is_empty()).then(|| "Made on demand, each as its parent's first:".to_owned());
    let section = Section::new("Queues").table(Table::of_pairs(declared)).sentences(heading);
    let sections = vec![section.table(Table::of_pairs(made)).table(reloads(validation)).findings(&findings)];
    Document { lead, sections, ..Document::default() }
}
