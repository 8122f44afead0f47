//! Why some apps got worse: not their largest cause of waiting, but the one that grew.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::apps::{App, Fate, Loss, Pair, RunApps};
use crate::model::queue_names::is_within;
use crate::model::{Cause, Refusal};
use crate::record::changes::{Figure, Reason};

/// Waiting accounts for a longer completion if it grew by this part of that.
const LEAST_PART: f64 = 0.25;

/// `values` are those of the `figure` that got worse.
pub fn of(pairs: &[Pair<'_>], runs: [&RunApps; 2], figure: Figure, values: [f64; 2]) -> Option<Reason> {
    match figure {
        Figure::Rejected => rejection(pairs),
        Figure::Stuck => obstacle(pairs, runs[1]),
        Figure::CompletionMeanMs | Figure::CompletionP95Ms => {
            let waited = waiting(pairs, runs, figure);
            let least_ms = (values[1] - values[0]) * LEAST_PART;
            let explains = matches!(waited, Some(Reason::Waited { grew_ms, .. }) if grew_ms >= least_ms);
            preemption(pairs).filter(|_| !explains).or(waited)
        }
        _ => waiting(pairs, runs, figure),
    }
}

/// The key of the largest value. Of equals it is the last, so that the answer repeats.
fn largest<K>(sums: impl IntoIterator<Item = (K, f64)>) -> Option<(K, f64)> {
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
}

fn summed<K: Ord>(parts: impl IntoIterator<Item = (K, f64)>) -> BTreeMap<K, f64> {
    let mut sums = BTreeMap::new();
    parts.into_iter().for_each(|(key, part)| *sums.entry(key).or_default() += part);
    sums
}

fn rejection(pairs: &[Pair<'_>]) -> Option<Reason> {
    let newly = pairs.iter().filter(|[before, _]| !before.is_some_and(App::is_rejected));
    let reasons = newly.filter_map(|[_, after]| match after.as_ref()?.fate {
        Fate::Rejected(reason) => Some((reason, 1.0)),
        _ => None,
    });
    largest(summed(reasons)).map(|(reason, _)| Reason::Rejected(reason))
}

/// A run groups its stuck apps by cause, and names only the first of each group.
fn obstacle(pairs: &[Pair<'_>], run: &RunApps) -> Option<Reason> {
    let stuck = pairs.iter().filter_map(|pair| pair[1]).filter(|app| app.fate == Fate::Stuck).collect_vec();
    let by_app = run.stuck.iter().find(|group| stuck.iter().any(|app| app.name == group.first_app));
    let by_queue =
        || run.stuck.iter().find(|group| stuck.iter().any(|app| is_within(&app.queue, &group.cause.queue)));
    let of_no_queue = || run.stuck.iter().find(|group| group.cause.queue.is_empty());
    by_app.or_else(by_queue).or_else(of_no_queue).map(|group| Reason::Stuck(group.cause.clone()))
}

fn preemption(pairs: &[Pair<'_>]) -> Option<Reason> {
    let [before, after] =
        [0, 1].map(|side| pairs.iter().filter_map(|pair| Some(pair[side]?.preempted)).sum::<u64>());
    (after > before).then(|| Reason::Preempted(after - before))
}

/// Two schedulers call the settings of one obstacle by different names, so kinds of cause are compared first.
fn waiting(pairs: &[Pair<'_>], runs: [&RunApps; 2], figure: Figure) -> Option<Reason> {
    // The same apps as the figure is about.
    let counts = |app: &&App| match figure {
        _ if figure.is_wait() => app.wait_ms.is_some(),
        _ if figure.is_time() => app.completion_ms.is_some(),
        _ => !app.is_rejected(),
    };
    let apps = [0, 1].map(|side| {
        pairs
            .iter()
            .filter(|pair| pair.iter().flatten().all(counts))
            .filter_map(|pair| pair[side])
            .collect_vec()
    });
    let spent_ms =
        |loss: &Loss| loss.wait_ms as f64 + if figure.is_wait() { 0.0 } else { loss.pending_ms as f64 };
    let losses = |side: usize| apps[side].iter().flat_map(|app| &app.losses);
    let growth_ms: BTreeMap<&Cause, f64> =
        summed([(0, -1.0), (1, 1.0)].into_iter().flat_map(|(side, sign)| {
            let weight = sign / apps[side].len() as f64;
            losses(side).map(move |loss| (&runs[side].causes[loss.cause], spent_ms(loss) * weight))
        }));
    let kinds = summed(growth_ms.iter().map(|(cause, grew_ms)| (cause.refusal, *grew_ms)));
    let (kind, grew_ms) = largest(kinds).filter(|(_, grew_ms)| *grew_ms > 0.0)?;
    let (cause, _) = largest(growth_ms.into_iter().filter(|(cause, _)| cause.refusal == kind))?;
    let to_cause = losses(1).filter(|loss| runs[1].causes[loss.cause] == *cause && !loss.rival.is_empty());
    let rival =
        largest(summed(to_cause.map(|loss| (loss.rival.as_str(), spent_ms(loss))))).map(|(rival, _)| rival);
    let is_other_queue = |rival: &&str| {
        matches!(kind, Refusal::Share | Refusal::NoRoom)
            && !apps[1].iter().any(|app| is_within(&app.queue, rival))
    };
    Some(Reason::Waited {
        cause: cause.clone(),
        grew_ms,
        went_to: rival.filter(is_other_queue).map(String::from),
    })
}
