//! Recorded beside simulated times.

use super::document::{Section, Table, cell};
use crate::model::Detail;
use crate::model::figures::{count, counted, percent, time_ms};
use crate::record::{Fit, FitFigures};

const QUEUES_SHOWN: usize = 20;

/// What an app's model was made from.
pub fn detail(detail: Detail) -> &'static str {
    match detail {
        Detail::Tasks => "tasks",
        Detail::Containers => "containers",
        Detail::Totals => "totals",
    }
}

/// How far the completion times are from the recorded ones.
pub fn sentence(all: &FitFigures) -> String {
    let unfinished =
        format!("{} that finished in the record did not finish here.", counted(all.unfinished, "app"));
    let Some((median, p90)) = all.median_error.zip(all.p90_error) else { return unfinished };
    let (median, p90) = (percent(median), percent(p90));
    let more = if all.unfinished > 0 { format!(" {unfinished}") } else { String::new() };
    format!(
        "Half of the apps complete within {median} of their recorded time, and nine in ten within {p90}.{more}"
    )
}

fn table<'a>(group: &str, rows: impl Iterator<Item = (&'a str, &'a FitFigures)>) -> Table {
    let header = [
        group,
        "apps",
        "recorded wait",
        "simulated",
        "recorded completion",
        "simulated",
        "median difference",
        "p90",
    ];
    let mut table = Table::new("", header);
    for (name, figures) in rows {
        let pair = |means: Option<[f64; 2]>| [0, 1].map(|side| cell(means.map(|means| time_ms(means[side]))));
        let times = pair(figures.mean_wait_ms).into_iter().chain(pair(figures.mean_completion_ms));
        let errors = [figures.median_error, figures.p90_error].map(|error| cell(error.map(percent)));
        table.row([name.to_owned(), count(figures.apps)].into_iter().chain(times).chain(errors));
    }
    table
}

/// The means by queue, the largest queues first.
pub fn by_queue(fit: &Fit) -> Section {
    let mut queues: Vec<_> = fit.queues.iter().map(|(name, figures)| (name.as_str(), figures)).collect();
    queues.sort_by_key(|(_, figures)| std::cmp::Reverse(figures.apps));
    let all = (queues.len() > 1).then_some(("all", &fit.all));
    Section::new("Recorded and simulated")
        .table(table("queue", queues.into_iter().take(QUEUES_SHOWN).chain(all)))
}

/// The same for a run, whose setup may not be the recorded one.
pub fn beside_the_record(fit: &Fit) -> Section {
    let Some([recorded_ms, simulated_ms]) = fit.all.mean_completion_ms else { return by_queue(fit) };
    let (recorded, simulated) = (time_ms(recorded_ms), time_ms(simulated_ms));
    by_queue(fit)
        .sentences([format!("Apps took {recorded} on average in the history, and take {simulated} here.")])
}

/// The same by level of detail, and the apps that fit worst.
pub fn in_detail(fit: &Fit) -> Section {
    let mut worst = Table::new("", ["worst fit", "name", "queue", "recorded", "simulated"]).words(0..3);
    for app in &fit.worst {
        let simulated = app.simulated_ms.map_or("unfinished".into(), |ms| time_ms(ms as f64));
        worst.row([
            app.app.clone(),
            app.name.clone(),
            app.queue.clone(),
            time_ms(app.recorded_ms as f64),
            simulated,
        ]);
    }
    let details = fit.details.iter().map(|(level, figures)| (detail(*level), figures));
    Section::new("Fit by level of detail").table(table("known by", details)).table(worst)
}
