//! What an answer does to each leaf.

use itertools::Itertools;

use super::aims::{Aims, Measured};
use super::harm;
use crate::model::figures::listed;
use crate::record::figures::{self, Measure, Scope};
use crate::record::tuning::QueueEffect;

/// A queue's time is worse if it grows by this part of itself, and by this much.
const WORSE_PART: f64 = 0.1;
const WORSE_MS: f64 = 5000.0;
const QUEUES_NAMED: usize = 5;
const FINISHED: &str = "apps_finished";
const QUEUE_FIGURES: [&str; 4] = ["wait_p95_ms", "completion_p95_ms", "completion_mean_ms", FINISHED];

/// Each leaf's figures before and after, those that got worse first.
pub fn effects(aims: &Aims, before: &Measured, after: &Measured) -> Vec<QueueEffect> {
    let effect = |name: &String| {
        let [before, after] = [before, after].map(|run| {
            let values = figures::of_outcome(run.outcome(), Scope::Queue(name));
            let value = |figure: &&str| Some(((*figure).to_owned(), *values.get(&Measure::named(figure)?)?));
            QUEUE_FIGURES.iter().filter_map(value).collect()
        });
        let mut effect = QueueEffect {
            name: name.clone(),
            has_goal: aims.goals().any(|aim| harm::names(&aims.all[aim], name)),
            before,
            after,
            worse: None,
        };
        effect.worse = worst(&effect).map(|(figure, _)| figure.to_owned());
        effect
    };
    let names = before.outcome().queues.keys().chain(after.outcome().queues.keys()).sorted().dedup();
    let harm = |queue: &QueueEffect| worst(queue).map_or(0.0, |(_, factor)| factor);
    names.map(effect).sorted_by(|a, b| harm(b).total_cmp(&harm(a))).collect()
}

/// The figure of a queue that got worse by the largest factor, if any did to speak of.
fn worst(queue: &QueueEffect) -> Option<(&'static str, f64)> {
    // Apps that were never served are in no time, so serving them can only seem to do harm.
    (queue.after.get(FINISHED) <= queue.before.get(FINISHED)).then_some(())?;
    let harm = |figure: &'static str| {
        let (before, after) = (*queue.before.get(figure)?, *queue.after.get(figure)?);
        let factor = match figure.ends_with("_ms") {
            true => (after - before >= WORSE_MS).then(|| after / before.max(1.0))?,
            false => before / after.max(0.5),
        };
        (factor > 1.0 + WORSE_PART).then_some((figure, factor))
    };
    QUEUE_FIGURES.into_iter().filter_map(harm).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Names the queues that pay for the answer.
pub fn losers(queues: &[QueueEffect]) -> Option<String> {
    let describe = |queue: &QueueEffect| {
        let measure = Measure::named(queue.worse.as_ref()?)?;
        let [before, after] = queue.shown(&measure);
        Some(format!("{} ({} from {before} to {after})", queue.name, measure.label()))
    };
    let named = |has_goal: bool| {
        let all: Vec<_> =
            queues.iter().filter(|queue| queue.has_goal == has_goal).filter_map(describe).collect();
        (!all.is_empty()).then(|| listed(&all, QUEUES_NAMED))
    };
    let sentences = [
        named(false).map(|all| {
            format!("Worse, with no goal to protect them: {all}. Add a --goal for each that matters.")
        }),
        named(true).map(|all| format!("Worse, as far as their goals allow: {all}.")),
    ];
    sentences.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
}
