//! Who gains and who loses under a variant. Apps are paired one by one, since two configurations may put
//! the same app in queues of different names.

mod apps;
mod reason;
mod verdict;

use std::collections::BTreeMap;

use itertools::Itertools;

use self::apps::{App, Fate, Pair};
pub use self::apps::{AppCollector, RunApps};
use self::verdict::{Figures, LEAST_APPS, severity};
use crate::model::Millis;
use crate::model::queue_names::full;
use crate::record::Distribution;
use crate::record::changes::{Change, Changes, Figure, Verdict};

/// The second run against the first.
pub fn between(runs: [&RunApps; 2], by_user: bool) -> Changes {
    let pairs = paired(runs);
    let mut queues = grouped(&pairs, route);
    queues.extend(small_ones_together(&queues));
    let user = |pair: &Pair<'_>| Some((pair[0].or(pair[1])?.user.to_string(), None));
    let users = if by_user { grouped(&pairs, user) } else { Groups::new() };
    let [queues, users] = [queues, users].map(|groups| {
        let changes = groups.into_iter().map(|(label, pairs)| change(label, &pairs, runs));
        changes.sorted_by(|a, b| a.verdict.cmp(&b.verdict).then(gravity(b).total_cmp(&gravity(a)))).collect()
    });
    Changes { all: change(("root".to_owned(), None), &pairs, runs), queues, users }
}

/// A name, and the queue that its apps move to.
type Label = (String, Option<String>);
type Groups<'a> = BTreeMap<Label, Vec<Pair<'a>>>;

fn paired([first, other]: [&RunApps; 2]) -> Vec<Pair<'_>> {
    // Another seed makes other apps under the same names.
    let pairs = first.apps.iter().merge_join_by(&other.apps, |a, b| {
        (first.seed, &a.name, a.submitted_ms).cmp(&(other.seed, &b.name, b.submitted_ms))
    });
    pairs.map(|pair| pair.left_and_right().into()).collect()
}

fn grouped<'a>(pairs: &[Pair<'a>], label: impl Fn(&Pair<'a>) -> Option<Label>) -> Groups<'a> {
    let mut groups = Groups::new();
    pairs
        .iter()
        .filter_map(|pair| Some((label(pair)?, *pair)))
        .for_each(|(label, pair)| groups.entry(label).or_default().push(pair));
    groups
}

/// An app that one variant rejects, or does not have, goes by its queue under the other.
fn route(pair: &Pair<'_>) -> Option<Label> {
    let mut queues = pair.iter().flatten().filter(|app| !app.is_rejected()).map(|app| &app.queue).dedup();
    match queues.next() {
        Some(queue) => Some((queue.to_string(), queues.next().map(ToString::to_string))),
        None => Some((full(&pair[0].or(pair[1])?.queue).into(), None)),
    }
}

fn apps(pairs: &[Pair<'_>]) -> [u64; 2] {
    [0, 1].map(|side| pairs.iter().filter(|pair| pair[side].is_some()).count() as u64)
}

/// With a queue for each user, all may lose while none has enough apps to show it.
fn small_ones_together<'a>(queues: &Groups<'a>) -> Groups<'a> {
    let is_small = |pairs: &[Pair<'_>]| apps(pairs).into_iter().all(|apps| apps < LEAST_APPS);
    let mut pools = Groups::new();
    for ((queue, _), pairs) in queues.iter().filter(|(_, pairs)| is_small(pairs)) {
        let parent = queue.rsplit_once('.').map_or(queue.as_str(), |(parent, _)| parent);
        pools.entry((format!("{parent}.*"), None)).or_default().extend(pairs);
    }
    pools.retain(|_, pairs| !is_small(pairs));
    pools
}

fn change((name, moved_to): Label, pairs: &[Pair<'_>], runs: [&RunApps; 2]) -> Change {
    let figures = figures(pairs);
    let (verdict, decided_by) = verdict::of(&figures);
    let worse = decided_by.filter(|_| verdict < Verdict::Better);
    Change {
        name,
        moved_to,
        verdict,
        decided_by,
        reason: worse.and_then(|figure| reason::of(pairs, runs, figure, figures[&figure].0)),
        apps: apps(pairs),
        figures: figures.into_iter().map(|(figure, (values, _))| (figure, values)).collect(),
    }
}

fn figures(pairs: &[Pair<'_>]) -> Figures {
    let [before, after] = apps(pairs);
    let count = |has: fn(Fate) -> bool| {
        let of = |side: usize| {
            pairs.iter().filter(|pair| pair[side].is_some_and(|app| has(app.fate))).count() as f64
        };
        ([of(0), of(1)], before.max(after))
    };
    let mut figures = Figures::from([
        (Figure::Rejected, count(|fate| matches!(fate, Fate::Rejected(_)))),
        (Figure::Stuck, count(|fate| fate == Fate::Stuck)),
        (Figure::NeverStarted, count(|fate| fate == Fate::NeverStarted)),
        (Figure::Unfinished, count(|fate| fate == Fate::Unfinished)),
    ]);
    let mut add = |[mean, p95]: [Figure; 2], time_ms: fn(&App) -> Option<Millis>| {
        // A variant must not look quicker for having left its slow apps unserved.
        let timed = pairs.iter().filter(|pair| pair.iter().flatten().all(|app| time_ms(app).is_some()));
        let [before, after] = [0, 1].map(|side| {
            let mut times_ms = Distribution::default();
            timed
                .clone()
                .filter_map(|pair| time_ms(pair[side]?))
                .for_each(|time_ms| times_ms.record(time_ms));
            times_ms.spread()
        });
        if let apps @ 1.. = before.count.min(after.count) {
            figures.insert(mean, ([before.mean, after.mean], apps));
            figures.insert(p95, ([before.p95 as f64, after.p95 as f64], apps));
        }
    };
    add([Figure::WaitMeanMs, Figure::WaitP95Ms], |app| app.wait_ms);
    add([Figure::CompletionMeanMs, Figure::CompletionP95Ms], |app| app.completion_ms);
    figures
}

/// Orders the changes of one verdict: apps left unserved come before any time.
fn gravity(change: &Change) -> f64 {
    const UNSERVED: f64 = 1e9;
    match change.deciding() {
        None => 0.0,
        Some((figure, values)) if figure.is_time() => severity(values),
        Some((_, [before, after])) => UNSERVED * (after - before),
    }
}
