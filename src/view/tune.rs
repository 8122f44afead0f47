//! The changes that a tuning found, and what they do.

use itertools::Itertools;

use super::chart::{Axis, BLUE, Chart, GREY, ORANGE, Series, Style};
use super::document::{ARROW, Document, Section, Table, notes};
use crate::model::figures::counted;
use crate::record::figures::{Measure, Unit};
use crate::record::tuning::{CONF, Effect, Fate, SCENARIO, Tuning, shown};

const QUEUES_SHOWN: usize = 30;
const QUEUE_FIGURES: [&str; 3] = ["wait_p95_ms", "completion_p95_ms", "completion_mean_ms"];

pub fn document(tuning: &Tuning) -> Document {
    Document {
        name: tuning.name.clone(),
        answer: tuning.answer.clone(),
        failed: !tuning.met,
        lead: [tuning.check.clone()]
            .into_iter()
            .chain(tuning.losers.clone())
            .chain(tuning.held_back.clone())
            .collect(),
        remarks: notes(&tuning.notes).collect(),
        sections: vec![changes(tuning), queues(tuning), figures(tuning), search(tuning)],
        ..Document::default()
    }
}

/// A figure before and after, or once if it stays.
fn arrow(figures: [String; 2]) -> String {
    figures.iter().dedup().join(ARROW)
}

fn changes(tuning: &Tuning) -> Section {
    let mut table = Table::new("", ["change", "before", "after", "in"]).words([0, 3]);
    for change in &tuning.changes {
        let key = change.key.strip_prefix("allocations.").unwrap_or(&change.key);
        table.row([key, change.before.as_deref().unwrap_or("not set"), &change.after, &change.file]);
    }
    Section::new("Changes").table(table)
}

fn queues(tuning: &Tuning) -> Section {
    let measures: Vec<_> = QUEUE_FIGURES.into_iter().filter_map(Measure::named).collect();
    let header =
        ["queue".to_owned()].into_iter().chain(measures.iter().map(Measure::label)).chain([String::new()]);
    let mut table = Table::new("", header).words([0, measures.len() + 1]);
    for queue in tuning.queues.iter().take(QUEUES_SHOWN) {
        let verdict = match (&queue.worse, queue.has_goal) {
            (None, _) => "",
            (Some(_), true) => "worse",
            (Some(_), false) => "worse, and has no goal",
        };
        let cells = measures.iter().map(|measure| arrow(queue.shown(measure)));
        table.row([queue.name.clone()].into_iter().chain(cells).chain([verdict.to_owned()]));
    }
    let hidden = tuning.queues.len().saturating_sub(QUEUES_SHOWN);
    Section::new("Each queue, before and after").table(table).rest_in("tune.json", hidden, "queue")
}

fn figures(tuning: &Tuning) -> Section {
    let goals = tuning.goals.iter().map(|goal| (goal.text.as_str(), goal.unit));
    let (names, units): (Vec<_>, Vec<_>) =
        [(tuning.objective.as_str(), tuning.unit)].into_iter().chain(goals).unzip();
    let mut table =
        Table::new("", ["workload"].into_iter().chain(names).chain([""])).words([0, units.len() + 1]);
    let mut row = |name: String, Effect { before, after, harms, .. }: &Effect| {
        let cells = units.iter().zip(before.iter().zip(after));
        let cells = cells.map(|(unit, (old, new))| arrow([old, new].map(|it| shown(*unit, it.value))));
        let is_missed = after.iter().skip(1).any(|reading| reading.met != Some(true));
        let verdict =
            is_missed.then_some("missed").into_iter().chain(harms.iter().map(String::as_str)).join("; ");
        table.row([name].into_iter().chain(cells).chain([verdict]));
    };
    row("as given".to_owned(), &tuning.effect);
    tuning.checks.iter().for_each(|check| row(format!("{}, not tuned on", check.name), check));
    Section::new("The objective and the goals").table(table)
}

fn search(tuning: &Tuning) -> Section {
    let stopped = tuning.trials.iter().filter(|trial| trial.fate == Fate::Stopped).count();
    let (runs, workloads) = (counted(tuning.runs.into(), "run"), tuning.tuned_on.join(", "));
    let early = if stopped > 0 { format!(", and stopped {stopped} as hopeless") } else { String::new() };
    let mut sentences = vec![format!("The search made {runs} on {workloads}{early}.")];
    sentences.extend(tuning.timed_out_after_rounds.map(|rounds| {
        format!("The clock ended it. To repeat it exactly, give --rounds {rounds} in place of --time.")
    }));
    let path = |name: &str| {
        let path = std::path::Path::new(&tuning.folder).join(name).to_string_lossy().into_owned();
        shlex::try_quote(&path).map_or(path.clone(), String::from)
    };
    let other = tuning.conf_is_enough.then(|| format!(", or your input with `--conf {}`", path(CONF)));
    sentences.push(format!(
        "To see the answer run: `yarnsim run {}`{}.",
        path(SCENARIO),
        other.unwrap_or_default()
    ));
    Section::new("The search").sentences([sentences.join("\n")]).charts([progress(tuning)])
}

fn progress(tuning: &Tuning) -> Option<Chart> {
    let points = |meets: bool| {
        let trials = (1..).zip(&tuning.trials).filter(move |(_, trial)| (trial.fate == Fate::Met) == meets);
        trials.filter_map(|(number, trial)| Some((f64::from(number), (*trial.values.first()?)?)))
    };
    let best = points(true).scan(f64::INFINITY, |best, (number, value)| {
        *best = best.min(value);
        Some((number, *best))
    });
    let y =
        Axis::new(&tuning.objective, tuning.unit).suited_to(points(true).chain(points(false)).map(|it| it.1));
    let series = [
        Series::new("best so far", Style::Step, ORANGE, best),
        Series::new("meets the goals", Style::Dots, BLUE, points(true)),
        Series::new("misses one", Style::Dots, GREY, points(false)),
    ];
    Chart::new("Each trial that ran to its end", [Axis::new("trial", Unit::Count), y], series)
}
