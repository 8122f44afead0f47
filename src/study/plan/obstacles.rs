//! What keeps the largest cluster from meeting the goals, in sentences.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::model::figures::{counted, percent};
use crate::model::{Ending, Millis, Refusal, Unserved};
use crate::record::Outcome;
use crate::study::goals::{Figure, Goal, Judge, Stopwatch};

/// A cause is named if it has at least this part of the time lost.
const LEAST_PART: f64 = 0.1;
const CAUSES_NAMED: usize = 3;

/// The obstacles of a whole run that explained its waits.
pub fn of(goals: &[Goal], judge: &Judge<'_>, outcome: &Outcome) -> Vec<String> {
    let mut obstacles = Vec::new();
    let readings = judge.readings(outcome);
    let missed = (0..goals.len()).filter(|&index| readings[index].met == Some(false));
    // Apps that are never served are often why a time is missed too.
    for index in
        missed.sorted_by_key(|&index| !matches!(goals[index].figure, Figure::REJECTED | Figure::STUCK))
    {
        let goal = goals[index].stored();
        let causes = match (&goals[index].figure, &judge.stopwatches[index]) {
            (_, Some(stopwatch)) => delays(stopwatch, outcome),
            (&Figure::REJECTED, _) => rejections(outcome),
            (&Figure::STUCK, _) => outcome.stuck.iter().take(CAUSES_NAMED).map(Unserved::describe).collect(),
            _ => Vec::new(),
        };
        let figure =
            readings[index].value.map(|value| format!(" at {}", goal.unit.show(value))).unwrap_or_default();
        let because = if causes.is_empty() { String::new() } else { format!(": {}", causes.join("; ")) };
        obstacles.push(format!("`{}` is missed{figure}{because}", goal.text));
    }
    obstacles
}

fn rejections(outcome: &Outcome) -> Vec<String> {
    let reasons = outcome.rejections.iter().sorted_by_key(|(_, rejected)| Reverse(rejected.apps));
    reasons.map(|(reason, rejected)| rejected.describe(*reason)).collect()
}

fn delays(stopwatch: &Stopwatch<'_>, outcome: &Outcome) -> Vec<String> {
    let total_ms: Millis = stopwatch.causes_ms.values().sum();
    let mut causes: Vec<_> = stopwatch.causes_ms.iter().filter(|(_, lost_ms)| **lost_ms > 0).collect();
    causes.sort_by_key(|(_, lost_ms)| Reverse(**lost_ms));
    let parts = causes.into_iter().map(|(cause, lost_ms)| (cause, *lost_ms as f64 / total_ms as f64));
    let weighty =
        parts.take(CAUSES_NAMED).enumerate().filter(|(rank, (_, part))| *rank == 0 || *part >= LEAST_PART);
    let named = weighty.map(|(_, (cause, part))| {
        let cause = match cause {
            None => "their tasks' own run time".to_owned(),
            Some(cause) if cause.refusal == Refusal::Turn => "waiting for heartbeats".to_owned(),
            Some(cause) if cause.refusal == Refusal::NoRoom => {
                "no room (try a larger --max-nodes or shape)".into()
            }
            Some(cause) => cause.to_string(),
        };
        format!("{} to {cause}", percent(part))
    });
    let named = named.reduce(|list, next| format!("{list}, {next}"));
    let mut sentences = Vec::from_iter(named.map(|named| format!("the slow apps' time goes {named}")));
    let unserved = stopwatch.judged(outcome).iter().filter(|value| value.is_infinite()).count() as u64;
    if unserved > 0 {
        let when = if outcome.ending == Ending::EndEvent { "by the workload's end" } else { "at all" };
        sentences.push(format!("{} did not get that far {when}", counted(unserved, "app")));
    }
    if stopwatch.apps() == 0 {
        sentences.push("no app was admitted there".to_owned());
    } else if stopwatch.laps() == 0 {
        sentences.push("no app there has a run time alone".to_owned());
    }
    sentences
}
