//! The exact half of the gate: decisions and work counters against the baseline's.

use super::baseline::{Counts, Entry};
use crate::model::figures::{count, number, percent};
use crate::model::{Error, Result};
use crate::record::gate::{Finding, Status};

const TOLERANCE: f64 = 0.05;

/// A counter's name, or none for all others, and how far it may grow.
type Tolerance = (Option<String>, f64);

pub(super) fn decisions(was: &Entry, now: &Entry) -> Finding {
    let (was, now) = (&was.decision_digest, &now.decision_digest);
    let message = if was == now {
        format!("the same, digest {now}")
    } else {
        format!("changed, digest {was} to {now}")
    };
    Finding::new("decisions", Status::failed_if(was != now), message)
}

/// A finding for each counter that is or was above 0. Heartbeats are judged apart from other
/// operations, whose work would hide theirs.
pub(super) fn work(was: &Entry, now: &Entry, tolerances: &[Tolerance]) -> Result<Vec<Finding>> {
    let mut named = tolerances.iter().filter_map(|(name, _)| name.as_ref());
    let last_for = |counter: Option<&String>| tolerances.iter().rfind(|(name, _)| name.as_ref() == counter);
    if let Some(name) = named.find(|name| !now.heartbeat_work.contains_key(*name)) {
        let known = now.heartbeat_work.keys().map(String::as_str);
        return Err(Error::new(format!("--tolerance names no counter: `{name}`")).expecting(name, known));
    }
    let parts: [(_, &Counts, _); 2] = [
        ("in heartbeats", &was.heartbeat_work, &now.heartbeat_work),
        ("in other operations", &was.other_work, &now.other_work),
    ];
    let mut findings = Vec::new();
    for (part, was, now) in parts {
        let is_lone = |name: &&String| was.contains_key(*name) != now.contains_key(*name);
        if let Some(lone) = was.keys().chain(now.keys()).find(is_lone) {
            let cause = format!("only one of the baseline and this build has the counter `{lone}`");
            return Err(Error::new(cause).help("--update records the counters anew"));
        }
        for (name, &now) in now.iter().filter(|&(name, &now)| now > 0 || was[name] > 0) {
            let tolerance = last_for(Some(name)).or(last_for(None)).map_or(TOLERANCE, |(_, part)| *part);
            findings.push(counter(format!("{name} {part}"), was[name], now, tolerance));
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
