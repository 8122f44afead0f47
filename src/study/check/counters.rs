//! Work counters against those that were accepted.

use super::baseline::{Counts, Entry};
use crate::model::figures::{count, number, percent};
use crate::model::{Counter, Error, Result};
use crate::record::gate::{Finding, Status};

const TOLERANCE: f64 = 0.05;
const ALLOCATIONS: &str = Counter::HEAP_ALLOCATIONS_NAME;

/// A counter's name, or none for all others, and how far it may grow.
type Tolerance = (Option<String>, f64);

/// What to say of heap allocations, if this run could not count them. That is no pass if they are asked
/// for by name, or if they were counted before. What a baseline holds for a program was never the program's.
pub(super) fn uncounted(
    was: &Entry,
    now: &Entry,
    tolerances: &[Tolerance],
    is_program: bool,
) -> Option<Finding> {
    let [was_counted, is_counted] = [was, now].map(|entry| entry.heartbeat_work.contains_key(ALLOCATIONS));
    let is_named = tolerances.iter().any(|(name, _)| name.as_deref() == Some(ALLOCATIONS));
    let status = if is_named || was_counted && !is_program { Status::Unmeasured } else { Status::Skipped };
    (!is_counted).then(|| Finding::not_measured(ALLOCATIONS, status, why_uncounted(is_program)))
}

pub(super) fn why_uncounted(is_program: bool) -> &'static str {
    if is_program { "a program has a heap of its own" } else { "this build does not count allocations" }
}

/// A finding for each counter that is or was above 0. Heartbeats are judged apart from other
/// operations, whose work would hide theirs. If `was` is stored, it must have the same counters.
pub(super) fn work(
    was: &Entry,
    now: &Entry,
    tolerances: &[Tolerance],
    is_stored: bool,
) -> Result<Vec<Finding>> {
    let mut named = tolerances.iter().filter_map(|(name, _)| name.as_ref());
    let last_for = |counter: Option<&String>| tolerances.iter().rfind(|(name, _)| name.as_ref() == counter);
    if let Some(name) = named.find(|name| *name != ALLOCATIONS && !now.heartbeat_work.contains_key(*name)) {
        let known = now.heartbeat_work.keys().map(String::as_str);
        return Err(Error::new(format!("--tolerance names no counter: `{name}`")).expecting(name, known));
    }
    let parts: [(_, &Counts, _); 2] = [
        ("in heartbeats", &was.heartbeat_work, &now.heartbeat_work),
        ("in other operations", &was.other_work, &now.other_work),
    ];
    let (mut findings, [old, new]) = (Vec::new(), [was, now].map(|entry| &entry.heartbeat_work));
    let gone = old.keys().filter(|name| !new.contains_key(*name) && *name != ALLOCATIONS);
    for lone in gone.chain(new.keys().filter(|name| !old.contains_key(*name))) {
        if is_stored {
            let cause = format!("only one of the baseline and this build has the counter `{lone}`");
            return Err(Error::new(cause).help("--update records the counters anew"));
        }
        let status = if last_for(Some(lone)).is_some() { Status::Unmeasured } else { Status::Skipped };
        findings.push(Finding::not_measured(lone, status, "only one of the two sides has this counter"));
    }
    for (part, was, now) in parts {
        for (name, &now) in now.iter().filter(|(name, _)| old.contains_key(*name)) {
            let was = was.get(name).copied().unwrap_or(0);
            let tolerance = last_for(Some(name)).or(last_for(None)).map_or(TOLERANCE, |(_, part)| *part);
            findings
                .extend((was > 0 || now > 0).then(|| counter(format!("{name} {part}"), was, now, tolerance)));
        }
    }
    Ok(findings)
}

fn counter(subject: String, was: u64, now: u64, tolerance: f64) -> Finding {
    // Not a number for 0 against 0, and infinite for any growth from 0.
    let growth = (now as f64 - was as f64) / was as f64;
    let status = if growth < -tolerance { Status::Improved } else { Status::failed_if(growth > tolerance) };
    let change = match growth {
        _ if was == 0 => String::new(),
        1.0.. => format!(", {} times as many", number(growth + 1.0)),
        0.0.. => format!(", {} more", percent(growth)),
        _ => format!(", {} fewer", percent(-growth)),
    };
    let message = match status {
        _ if was == now => format!("{}, as before", count(now)),
        Status::Failed => {
            format!("{} to {}{change} (tolerance {})", count(was), count(now), percent(tolerance))
        }
        _ => format!("{} to {}{change}", count(was), count(now)),
    };
    let finding = Finding::new(subject, status, message).amounts(now as f64, was as f64 * (1.0 + tolerance));
    Finding { baseline: Some(was), ..finding }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_may_grow_up_to_its_tolerance_but_not_from_zero() {
        let statuses = [(100, 105), (100, 106), (100, 94), (0, 1)]
            .map(|(was, now)| counter(String::new(), was, now, 0.05).status);
        assert_eq!(statuses, [Status::Passed, Status::Failed, Status::Improved, Status::Failed]);
    }
}
