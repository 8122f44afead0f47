//! What the reader must know before trusting an answer.

use itertools::Itertools;

use super::aims::Measured;
use super::keys::{CAPACITY, Changes, value_in};
use super::ladders::size_of;
use super::search::Found;
use super::space::{Lever, Space};
use super::trial::Trial;
use crate::model::figures::counted;
use crate::record::figures::Scope;
use crate::record::plan::Oversubscription;

/// What the search met that the user may not have meant.
pub fn of_search(Found { trials, timed_out, .. }: &Found, space: &Space) -> Vec<String> {
    let refusals: Vec<_> = trials.iter().filter_map(|trial| trial.refusal.as_ref()).collect();
    let refused = refusals.first().map(|first| {
        format!("{} could not run; the first: {first}", counted(refusals.len() as u64, "trial"))
    });
    let is_idle = |key: &String| {
        let others =
            |trial: &Trial| Vec::from_iter(trial.changes.clone().into_iter().filter(|(own, _)| own != key));
        let groups = trials.iter().map(|trial| (others(trial), &trial.digest)).into_group_map();
        let mut telling = groups.values().filter(|digests| digests.len() > 1).peekable();
        telling.peek().is_some()
            && telling.all(|digests| digests.iter().all_equal() && !digests[0].is_empty())
    };
    let named = space.knobs.iter().filter(|knob| knob.lever == Lever::Named && is_idle(&knob.key));
    let futile = (trials.len() == 1 && timed_out.is_none()).then(|| "nothing was tried: no setting bears on the time that apps lose, or the budget is too small; see `yarnsim explain`".to_owned());
    refused
        .into_iter()
        .chain(futile)
        .chain(named.map(|knob| format!("`{}` changed no decision in any trial", knob.key)))
        .collect()
}

/// What the figures of the answer's run do not show.
pub fn of_answer(changes: &Changes, space: &Space, after: &Measured) -> Vec<String> {
    let outcome = after.outcome();
    let idle_donor = |(key, value): (&String, &String)| {
        let queue = key.strip_prefix(CAPACITY)?.strip_prefix('.')?.strip_suffix(".capacity")?;
        let gives = size_of(value)? < size_of(value_in(&space.configuration, key)?)?;
        (gives && outcome.apps_of(Scope::Queue(queue)).is_none()).then(|| {
            format!("{queue} gives up capacity, and has no apps in this workload to show what that costs")
        })
    };
    let oversubscribed = outcome
        .oversubscribed()
        .map(|(resource, peak)| Oversubscription { resource: resource.into(), peak }.describe());
    let unserved = after.readings[0].value.is_none().then(|| {
        "the apps that decide the objective are still never served; `yarnsim explain` says why".to_owned()
    });
    changes.iter().filter_map(idle_donor).chain(oversubscribed).chain(unserved).collect()
}
