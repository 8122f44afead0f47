//! How long apps waited: charts from `apps.csv`, and the figures of every queue and user.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use super::selection::Selection;
use crate::model::Result;
use crate::model::figures::count;
use crate::record::figures::{self, Measure, Scope, Unit};
use crate::record::{Distribution, Outcome, Spans, Summary, read_apps};
use crate::view::chart::{Axis, Chart, Series};
use crate::view::document::{Section, Table, cell};

const MOST_SPANS: usize = 1000;
/// A table with these too would be wider than most windows. `summary.json` has them.
const LEFT_OUT: &str =
    "full_start_mean_ms alone_mean_ms alone_p95_ms slowdown_mean apps_finished apps_partly_started";

pub fn section(folder: &Path, summary: &Summary, selection: &Selection<'_>) -> Result<Section> {
    let outcome = &summary.outcome;
    let (mut over_time, mut by_group) =
        (Spans::new(MOST_SPANS, 1), vec![Distribution::default(); selection.groups.len()]);
    read_apps(folder, |app| {
        let has_wait = app.started_ms.is_some() || app.state == "finished";
        if has_wait || summary.format_version == 1 && app.state != "rejected" {
            over_time.add(app.submitted_ms, app.wait_ms);
            selection
                .group_of
                .get(app.queue)
                .into_iter()
                .for_each(|&group| by_group[group].record(app.wait_ms));
        }
    })?;
    let curves = selection.groups.iter().zip(&mut by_group);
    let curves = curves.map(|((name, colour), waits)| Series::percentiles(name, *colour, waits));
    let wait = || Axis::new("wait for the first task", Unit::Ms);
    let submission = Axis { label: "time of submission".to_owned(), ..Axis::clock() };
    let queues = outcome.parents.keys().chain(outcome.queues.keys()).map(String::as_str);
    let queues =
        queues.chain(selection.demands_mb_ms.keys().map(|name| name.as_str())).filter(|name| *name != "root");
    let users = outcome.users.keys().map(String::as_str).filter(|_| outcome.users.len() > 1);
    let over_time = Series::largest_and_mean("longest", &over_time);
    Ok(Section::new("Waits")
        .charts([Chart::new("Waits over time", [submission, wait()], over_time)])
        .charts([Chart::new("Waits as a distribution", [Axis::percentiles("apps"), wait()], curves)])
        .table(table("queue", outcome, queues.collect(), |name| Scope::Queue(name)))
        .table(table("user", outcome, users.collect(), |name| Scope::User(name))))
}

fn table(noun: &str, outcome: &Outcome, names: BTreeSet<&str>, scope: fn(&str) -> Scope<'_>) -> Table {
    let mut names = Vec::from_iter(names);
    let waits = |name| outcome.apps_of(scope(name)).map(|apps| apps.wait_ms);
    // Apps that never started have waited longest of all.
    names.sort_by_key(|&name| Reverse(waits(name).map(|waits| (waits.count == 0, waits.p95))));
    let values: Vec<_> = names.iter().map(|name| figures::of_outcome(outcome, scope(name))).collect();
    let longest = Measure::named("wait_max_ms");
    let has_room = |measure: &&Measure| !LEFT_OUT.split(' ').any(|name| name == measure.name());
    let measures: BTreeSet<_> =
        figures::shown(&values).into_iter().filter(has_room).chain(&longest).collect();
    let header = [noun, "apps"].map(String::from).into_iter().chain(measures.iter().map(|one| one.label()));
    let mut table = Table::new(format!("Every {noun}, the longest p95 wait first"), header);
    for (name, values) in names.into_iter().zip(&values) {
        let apps =
            outcome.apps_of(scope(name)).map(|it| it.apps.map_or(it.wait_ms.count, |apps| apps.submitted));
        let cells = [name.to_owned(), count(apps.unwrap_or(0))];
        table.row(cells.into_iter().chain(measures.iter().map(|measure| cell(measure.shown_in(values)))));
    }
    table
}
