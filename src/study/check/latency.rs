//! The wall-clock gate. It compares ratios of times taken side by side, never the times themselves.

use itertools::Itertools;
use statrs::statistics::{Data, Median};

use super::baseline::{Entry, Ratios};
use super::build::{Build, Scratch};
use super::sample::Sample;
use crate::model::Result;
use crate::model::figures::{counted, percent};
use crate::record::gate::{Finding, Status};

const BUILD_TOLERANCE: f64 = 0.10;
/// Wider, since the stored ratio was measured at another time.
const YARDSTICK_TOLERANCE: f64 = 0.15;
const BASELINE_SAMPLES: usize = 21;
const MOST_PAIRS: usize = 100;
/// The chance of an alarm if the true slow-down is right at the tolerance. Below it, the chance is smaller.
const FALSE_ALARM: f64 = 0.01;
/// A slow-down that puts this part of the pairs over the tolerance is missed with about this chance.
const MISS: (f64, f64) = (0.75, 0.02);
/// The part of a slow-down in the memory probe that a heartbeat may share. The bundled scenario that
/// misses the cache most shares about this much.
const MEMORY_SHARE: f64 = 0.4;
/// The lines of `/proc/cpuinfo` that tell one processor from another, on x86 and on ARM.
const PROCESSOR_KEYS: [&str; 5] = ["model name", "cpu family", "model", "CPU implementer", "CPU part"];
/// Heartbeats are judged apart too, since the other operations' time could hide theirs.
const SUBJECTS: [&str; 2] = ["whole time", "latency"];

/// The slow-down of each of [`SUBJECTS`] in one pair of samples; none where the reference has no such time.
type Slowdowns = [Option<f64>; 2];

/// Wald's sequential test of whether the median slow-down is above a limit. It weighs the signs of the
/// pairs as they come, so a clear case takes few and a noisy one takes more.
#[derive(Default)]
struct Trial {
    slowdowns: Vec<f64>,
    over: usize,
    verdict: Option<Status>,
}

impl Trial {
    fn weigh(&mut self, slowdown: Option<f64>, limit: f64) {
        self.slowdowns.extend(slowdown);
        self.over += usize::from(slowdown > Some(limit));
        let (over, under) = (self.over as i32, (self.slowdowns.len() - self.over) as i32);
        let likelihood_ratio = (MISS.0 / 0.5).powi(over) * ((1.0 - MISS.0) / 0.5).powi(under);
        self.verdict = match likelihood_ratio {
            _ if slowdown.is_none() => Some(Status::Unmeasured),
            ratio if ratio >= FALSE_ALARM.recip() => Some(Status::Failed),
            ratio => (ratio < MISS.1 || self.slowdowns.len() == MOST_PAIRS).then_some(Status::Passed),
        };
    }
}

/// Takes pairs until one trial has failed, or both have ended.
fn trials(limit: f64, mut pair: impl FnMut(usize) -> Result<Slowdowns>) -> Result<[Trial; 2]> {
    let mut trials = <[Trial; 2]>::default();
    for number in 0.. {
        let open = trials.iter_mut().zip(pair(number)?).filter(|(trial, _)| trial.verdict.is_none());
        open.for_each(|(trial, slowdown)| trial.weigh(slowdown, limit));
        let verdicts = trials.each_ref().map(|trial| trial.verdict);
        if verdicts.contains(&Some(Status::Failed)) || !verdicts.contains(&None) {
            break;
        }
    }
    Ok(trials)
}

/// The kind of machine and build on which a ratio holds, if the system names its processor:
/// `AMD EPYC/25/1, x86_64-unknown-linux-gnu release, rustc 1.95.0`.
fn machine_kind() -> Option<String> {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let lines = || cpuinfo.lines().filter_map(|line| line.split_once(':'));
    let values = PROCESSOR_KEYS.iter().filter_map(|key| lines().find(|(name, _)| name.trim() == *key));
    let processor = values.map(|(_, value)| value.trim()).join("/");
    (!processor.is_empty()).then(|| format!("{processor}, {}", env!("YARNSIM_BUILD")))
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Data::new(Vec::from_iter(values)).median()
}

fn ratios(scratch: &Scratch, build: &Build) -> Result<Ratios> {
    let Sample { heartbeat_ns, yardstick_ns, memory_ns, whole_ns } = scratch.sample(build)?;
    let whole = whole_ns.map(|whole_ns| whole_ns / yardstick_ns);
    Ok(Ratios { heartbeat: heartbeat_ns / yardstick_ns, memory: memory_ns / yardstick_ns, whole })
}

/// The factor by which heartbeats may be slower because other programs crowd the cache more than they
/// did at the baseline. A quieter machine earns no stricter limit, since not every scenario gains from one.
fn crowding(stored: Ratios, seen: &[Ratios]) -> f64 {
    1.0 + MEMORY_SHARE * (median(seen.iter().map(|ratios| ratios.memory)) / stored.memory - 1.0).max(0.0)
}

/// This kind of machine, and the ratios to store for it.
pub(super) fn ratios_to_store(scratch: &Scratch, this: &Build) -> Result<Option<(String, Ratios)>> {
    let Some(machine) = machine_kind() else { return Ok(None) };
    let seen = (0..BASELINE_SAMPLES).map(|_| ratios(scratch, this)).collect::<Result<Vec<_>>>()?;
    let typical =
        |ratio: fn(&Ratios) -> Option<f64>| (median(seen.iter().filter_map(ratio)) * 1e3).ceil() / 1e3;
    let [heartbeat, memory] = [typical(|one| Some(one.heartbeat)), typical(|one| Some(one.memory))];
    Ok(Some((machine, Ratios { heartbeat, memory, whole: Some(typical(|one| one.whole)) })))
}

/// The wall-clock half of the gate, on one scenario.
pub(super) struct Timing<'a> {
    pub scratch: &'a Scratch,
    pub this: &'a Build,
    pub tolerance: Option<f64>,
    /// Whether a reference that has the time of heartbeats alone is not enough.
    pub requires_whole: bool,
}

impl Timing<'_> {
    pub fn against_build(&self, other: &Build) -> Result<Vec<Finding>> {
        let tolerance = self.tolerance.unwrap_or(BUILD_TOLERANCE);
        let trials = trials(1.0 + tolerance, |number| {
            // They take turns to go first, so that a drift in the machine's speed favours neither.
            let (ours, theirs) = if number % 2 == 0 {
                (self.scratch.sample(self.this)?, self.scratch.sample(other)?)
            } else {
                let theirs = self.scratch.sample(other)?;
                (self.scratch.sample(self.this)?, theirs)
            };
            let whole = ours.whole_ns.zip(theirs.whole_ns).map(|(ours, theirs)| ours / theirs);
            Ok([whole, Some(ours.heartbeat_ns / theirs.heartbeat_ns)])
        })?;
        let what = if other.program.is_some() { "the other program's" } else { "the other build's" };
        Ok(self.findings(trials, tolerance, what, "the other build times heartbeats alone"))
    }

    pub fn against_yardstick(&self, entry: &Entry) -> Result<Vec<Finding>> {
        let (machine, tolerance) = (machine_kind(), self.tolerance.unwrap_or(YARDSTICK_TOLERANCE));
        let Some(&stored) = machine.as_ref().and_then(|machine| entry.latency_ratios.get(machine)) else {
            return Ok(vec![without_ratio(machine)]);
        };
        let mut seen = Vec::new();
        let trials = trials(1.0 + tolerance, |number| {
            seen.push(ratios(self.scratch, self.this)?);
            let (now, allowed) = (seen[number], crowding(stored, &seen));
            let whole = now.whole.zip(stored.whole).map(|(now, stored)| now / stored / allowed);
            Ok([whole, Some(now.heartbeat / stored.heartbeat / allowed)])
        })?;
        let allowed = crowding(stored, &seen) - 1.0;
        let remark = (allowed >= 0.05).then(|| format!(", after {} for a crowded cache", percent(allowed)));
        let what = format!("the baseline's{}", remark.unwrap_or_default());
        Ok(self.findings(
            trials,
            tolerance,
            &what,
            "the baseline has heartbeats alone; --update adds the rest",
        ))
    }

    fn findings(&self, trials: [Trial; 2], tolerance: f64, what: &str, why_no_whole: &str) -> Vec<Finding> {
        let finding = |(subject, Trial { slowdowns, over, verdict })| {
            if verdict == Some(Status::Unmeasured) {
                let status = if self.requires_whole { Status::Unmeasured } else { Status::Skipped };
                return Finding::not_measured(subject, status, why_no_whole);
            }
            let (pairs, median) = (counted(slowdowns.len() as u64, "pair"), median(slowdowns));
            let message = format!(
                "{median:.2} times {what}; {over} of {pairs} were over {} slower",
                percent(tolerance)
            );
            // A trial is left undecided once the other has failed.
            Finding::new(subject, verdict.unwrap_or(Status::Skipped), message)
                .amounts(median, 1.0 + tolerance)
        };
        SUBJECTS.into_iter().zip(trials).map(finding).collect()
    }
}

/// What to say when there is no point in timing.
pub(super) fn needless() -> Finding {
    Finding::not_measured(SUBJECTS[1], Status::Skipped, "the gate cannot pass anyway")
}

fn without_ratio(machine: Option<String>) -> Finding {
    let why = machine.map_or("this system does not name its processor".to_owned(), |machine| {
        format!("the baseline has no ratio for this machine and build ({machine}), which --update would add")
    });
    let others = "--against needs no ratio, and --counters-only leaves latency out";
    Finding {
        details: vec![others.to_owned()],
        ..Finding::not_measured(SUBJECTS[1], Status::Unmeasured, why)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_cache_is_allowed_for_and_one_odd_sample_is_not() {
        let ratios = |memory| Ratios { heartbeat: 1.0, memory, whole: None };
        let allowed = [[4.0, 4.0, 4.0], [2.0, 9.0, 2.0], [1.0, 1.0, 1.0]]
            .map(|seen| crowding(ratios(2.0), &seen.map(ratios)));
        assert_eq!(allowed, [1.4, 1.0, 1.0]);
    }

    #[test]
    fn a_clear_case_takes_few_pairs_and_a_toss_up_passes() {
        let verdict = |is_slow: fn(usize) -> bool| {
            let [whole, _] =
                trials(1.1, |pair| Ok([Some(if is_slow(pair) { 1.3 } else { 1.0 }), Some(1.0)])).unwrap();
            (whole.verdict == Some(Status::Failed), whole.slowdowns.len())
        };
        assert_eq!(verdict(|_| true), (true, 12));
        assert_eq!(verdict(|_| false), (false, 6));
        assert_eq!(verdict(|pair| pair % 4 != 0), (true, 36));
        assert_eq!(verdict(|pair| pair % 2 != 0), (false, 25));
    }
}
