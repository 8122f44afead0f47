//! What a tuning came to, in sentences.

use std::f64::consts::LN_2;

use itertools::Itertools;

use super::aims::{Aims, Measured};
use super::trial::{Trial, Workload};
use crate::model::figures::{counted, number};
use crate::record::tuning::{Effect, shown};

/// A gain holds if this part of it is left on what was not tuned on.
const KEPT_PART: f64 = 1.0 / 3.0;
/// The search may go to the edge of the harm that is allowed, so other work gets this many times as much.
pub const LEEWAY: f64 = 2.0;

/// How the answer did on the workloads that it was not tuned on.
pub struct Check {
    /// What does not hold there, as in `the gain does NOT hold`.
    pub failure: Option<&'static str>,
    /// Whether the answer is to blame for no fault there.
    pub passes: bool,
    pub words: String,
}

pub fn effect(
    aims: &Aims,
    Workload { name, before, .. }: &Workload,
    after: &Measured,
    leeway: f64,
) -> Effect {
    let undone = aims.more_undone(before, after).map(|aim| {
        format!(
            "{} goes from {} to {}",
            aims.all[aim].stored().figure,
            number(before.value(aim)),
            number(after.value(aim))
        )
    });
    let [earlier, later] = [before, after].map(|run| run.readings[..aims.goals().end].to_vec());
    let harm = aims.harm(before, after).filter(|harm| harm.factor > aims.allowed_harm * leeway);
    let harms = undone.chain(harm.map(|harm| harm.words)).collect();
    Effect { name: name.clone(), before: earlier, after: later, harms }
}

/// The objective before and after, as its mean over some workloads.
fn objective(effects: &[Effect]) -> [f64; 2] {
    let mean = |after: bool| {
        let values = effects
            .iter()
            .map(|it| if after { it.after[0] } else { it.before[0] }.value.unwrap_or(f64::INFINITY));
        values.sum::<f64>() / effects.len() as f64
    };
    [false, true].map(mean)
}

/// In logarithms, and no more than a halving: how much more than that is kept does not matter.
fn gain(aims: &Aims, [before, after]: [f64; 2]) -> f64 {
    if before == after { 0.0 } else { (aims.logarithm(0, before) - aims.logarithm(0, after)).min(LN_2) }
}

fn movement(aims: &Aims, [before, after]: [f64; 2]) -> String {
    let show = |value: f64| shown(aims.all[0].unit, Some(value));
    let figure = aims.all[0].stored().figure;
    match after - before {
        _ if show(before) == show(after) => format!("{figure} stays at {}", show(before)),
        ..0.0 => format!("{figure} falls from {} to {}", show(before), show(after)),
        _ => format!("{figure} rises from {} to {}", show(before), show(after)),
    }
}

/// What is wrong with a run after the changes.
pub fn faults(aims: &Aims, effect: &Effect) -> Vec<String> {
    let missed = aims.goals().filter(|&aim| effect.after[aim].met != Some(true)).map(|aim| {
        let goal = aims.all[aim].stored();
        let was = effect.before[aim];
        let too = (was.met != Some(true) && was != effect.after[aim])
            .then(|| format!(" (before: {})", shown(goal.unit, was.value)));
        format!(
            "`{}` is missed at {}{}",
            goal.text,
            shown(goal.unit, effect.after[aim].value),
            too.unwrap_or_default()
        )
    });
    missed.chain(effect.harms.iter().cloned()).collect()
}

/// `met_where_tuned` can differ from what the whole run shows if another workload was tuned on.
pub fn answer(
    aims: &Aims,
    whole: &Effect,
    check: Option<&Check>,
    changes: usize,
    runs: u32,
    met_where_tuned: bool,
) -> String {
    let (faults, figures) = (faults(aims, whole).join("; "), objective(std::slice::from_ref(whole)));
    let (moved, runs) = (movement(aims, figures), counted(runs.into(), "run"));
    let with = format!("With {}, {moved}", counted(changes as u64, "change"));
    if let Some(failure) =
        check.and_then(|check| check.failure).filter(|_| faults.is_empty() && met_where_tuned)
    {
        let found = if changes == 0 {
            format!("Nothing found in {runs} beats the settings as they are")
        } else {
            with
        };
        return format!("{found}, but {failure} on what was not tuned on.");
    }
    match (changes, faults.is_empty(), met_where_tuned) {
        (0, true, true) => {
            format!("Leave the settings as they are: nothing found in {runs} does better, and {moved}.")
        }
        (_, true, true) if aims.goals().is_empty() => format!("{with}."),
        (_, true, true) => format!("{with}, and the goals are met."),
        (_, true, false) => {
            format!("No settings found in {runs} meet the goals on every workload that was tuned on. {with}.")
        }
        (0, false, true) => format!(
            "The settings as they are do best on what was tuned on, but not on the whole workload: {faults}."
        ),
        (0, false, false) => format!("No settings found in {runs} meet the goals: {faults}."),
        (_, false, true) => format!(
            "{with}, but the goals do NOT hold beyond what was tuned on: on the whole workload, {faults}."
        ),
        (_, false, false) => format!(
            "No settings found in {runs} meet the goals. The nearest has {}: {faults}; {moved}.",
            counted(changes as u64, "change")
        ),
    }
}

/// Whether a goal is missed on other work only because that work is harder: the untouched settings meet it on the
/// scenario as given, and there miss it by no less than the answer does.
fn is_excused(aim: usize, whole: &Effect, check: &Effect) -> bool {
    let [before, after] = [check.before[aim], check.after[aim]].map(|it| it.value.unwrap_or(f64::INFINITY));
    whole.before[aim].met == Some(true) && after <= before
}

pub fn check(aims: &Aims, whole: &Effect, checks: &[Effect]) -> Check {
    let (names, figures) = (checks.iter().map(|check| &check.name).join(", "), objective(checks));
    let moved = movement(aims, figures) + if checks.len() > 1 { " on average" } else { "" };
    let promised = gain(aims, objective(std::slice::from_ref(whole)));
    let keeps_gain = promised <= 0.0 || gain(aims, figures) >= KEPT_PART * promised;
    let faults = checks
        .iter()
        .flat_map(|check| faults(aims, check).into_iter().map(|it| format!("on {}, {it}", check.name)));
    let faults = faults.collect::<Vec<_>>().join("; ");
    let (subject, failure) = match (keeps_gain, faults.is_empty()) {
        (true, true) if !self::faults(aims, whole).is_empty() => ("The goals are met", None),
        (true, true) => ("It holds", None),
        (false, true) => ("Little or no gain is left", Some("the gain does NOT hold")),
        (true, false) => ("It falls short", Some("the goals do NOT hold")),
        (false, false) => ("It falls short", Some("NEITHER the gain nor the goals hold")),
    };
    let passes = checks.iter().all(|check| {
        let is_fine = |aim: usize| check.after[aim].met == Some(true) || is_excused(aim, whole, check);
        check.harms.is_empty() && aims.goals().all(is_fine)
    });
    let faults = match faults.is_empty() {
        true => faults,
        false if passes => format!("; {faults}. The untouched settings do no better there"),
        false => format!("; {faults}"),
    };
    Check {
        failure,
        passes,
        words: format!("{subject} on what was not tuned on ({names}): {moved}{faults}."),
    }
}

/// Says what a trial would have gained, had its harm been allowed.
pub fn held_back(aims: &Aims, trial: &Trial) -> Option<String> {
    let (harm, objective) = (trial.harm.as_ref()?, aims.all[0].stored());
    Some(format!(
        "The answer is held back to spare a queue without a goal. One trial {}has {} at {}, but {}. \
         To allow that, give that queue a --goal, or give --allow-worse {}.",
        if aims.goals().is_empty() { "" } else { "meets the goals and " },
        objective.figure,
        shown(objective.unit, Some(trial.values[0])),
        harm.words,
        harm.factor.ceil()
    ))
}
