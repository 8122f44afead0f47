//! The wall-clock gate. It compares ratios of times taken side by side, never the times themselves.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use statrs::statistics::{Data, Median};

use super::baseline::{Entry, Ratios};
use super::sample::{Sample, Sampler};
use crate::model::figures::{counted, percent};
use crate::model::{Error, Result};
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
const SUBJECT: &str = "latency";

/// What a build's latency is held against.
#[derive(Clone, Debug)]
pub(crate) enum Reference {
    /// The yardstick, if the baseline has a ratio for this kind of machine; without one, an error if `required`.
    Yardstick { required: bool },
    /// Another binary.
    Build(PathBuf),
}

struct Trial {
    slowdowns: Vec<f64>,
    over: usize,
    failed: bool,
}

/// Wald's sequential test of whether the median slow-down is above `limit`. It weighs the signs of the
/// pairs as they come, so a clear case takes few and a noisy one takes more.
fn trial(limit: f64, mut slowdown: impl FnMut(usize) -> Result<f64>) -> Result<Trial> {
    let (mut slowdowns, mut over, mut likelihood_ratio) = (Vec::new(), 0, 1.0);
    while (MISS.1..FALSE_ALARM.recip()).contains(&likelihood_ratio) && slowdowns.len() < MOST_PAIRS {
        let next = slowdown(slowdowns.len())?;
        likelihood_ratio *= if next > limit { MISS.0 } else { 1.0 - MISS.0 } / 0.5;
        over += usize::from(next > limit);
        slowdowns.push(next);
    }
    Ok(Trial { slowdowns, over, failed: likelihood_ratio >= FALSE_ALARM.recip() })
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

fn this_binary() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| Error::new(format!("cannot find this program's file: {error}")))
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Data::new(Vec::from_iter(values)).median()
}

fn ratios(sampler: &Sampler<'_>, binary: &Path) -> Result<Ratios> {
    let Sample { heartbeat_ns, yardstick_ns, memory_ns } = sampler.take(binary)?;
    Ok(Ratios { heartbeat: heartbeat_ns / yardstick_ns, memory: memory_ns / yardstick_ns })
}

/// The factor by which heartbeats may be slower because other programs crowd the cache more than they
/// did at the baseline. A quieter machine earns no stricter limit, since not every scenario gains from one.
fn crowding(stored: Ratios, seen: &[Ratios]) -> f64 {
    1.0 + MEMORY_SHARE * (median(seen.iter().map(|ratios| ratios.memory)) / stored.memory - 1.0).max(0.0)
}

/// This kind of machine, and the ratios to store for it.
pub(super) fn ratios_to_store(sampler: &Sampler<'_>) -> Result<Option<(String, Ratios)>> {
    let Some(machine) = machine_kind() else { return Ok(None) };
    let this = this_binary()?;
    let seen = (0..BASELINE_SAMPLES).map(|_| ratios(sampler, &this)).collect::<Result<Vec<_>>>()?;
    let typical = |ratio: fn(&Ratios) -> f64| (median(seen.iter().map(ratio)) * 1e3).ceil() / 1e3;
    Ok(Some((machine, Ratios { heartbeat: typical(|one| one.heartbeat), memory: typical(|one| one.memory) })))
}

pub(super) fn judge(
    sampler: &Sampler<'_>,
    entry: &Entry,
    reference: &Reference,
    tolerance: Option<f64>,
) -> Result<Finding> {
    let usual = if matches!(reference, Reference::Build(_)) { BUILD_TOLERANCE } else { YARDSTICK_TOLERANCE };
    let tolerance = tolerance.unwrap_or(usual);
    let this = this_binary()?;
    let limit = 1.0 + tolerance;
    let (trial, what) = match reference {
        Reference::Build(other) => {
            let pair = |number: usize| {
                let (binaries, mut times_ns) = ([&this, other], [0.0; 2]);
                // They take turns to go first, so that a drift in the machine's speed favours neither.
                for side in [number % 2, 1 - number % 2] {
                    times_ns[side] = sampler.take(binaries[side])?.heartbeat_ns;
                }
                Ok(times_ns[0] / times_ns[1])
            };
            (trial(limit, pair)?, "the other build's".to_owned())
        }
        &Reference::Yardstick { required } => {
            let machine = machine_kind();
            let Some(&stored) = machine.as_ref().and_then(|machine| entry.latency_ratios.get(machine)) else {
                return without_ratio(machine, required);
            };
            let mut seen = Vec::new();
            let trial = trial(limit, |pair| {
                seen.push(ratios(sampler, &this)?);
                Ok(seen[pair].heartbeat / stored.heartbeat / crowding(stored, &seen))
            })?;
            let allowed = crowding(stored, &seen) - 1.0;
            let remark =
                (allowed >= 0.05).then(|| format!(", after {} for a crowded cache", percent(allowed)));
            (trial, format!("the baseline's{}", remark.unwrap_or_default()))
        }
    };
    let pairs = counted(trial.slowdowns.len() as u64, "pair");
    let median = median(trial.slowdowns);
    let tolerance = percent(tolerance);
    let message = format!("{median:.2} times {what}; {} of {pairs} were over {tolerance} slower", trial.over);
    Ok(Finding::new(SUBJECT, Status::failed_if(trial.failed), message).amounts(median, limit))
}

/// What to say when there is no point in timing.
pub(super) fn skipped(why: &str) -> Finding {
    Finding::new(SUBJECT, Status::Skipped, format!("not measured: {why}"))
}

fn without_ratio(machine: Option<String>, required: bool) -> Result<Finding> {
    let (why, remedy) = match machine {
        Some(machine) => (
            format!("the baseline has no ratio for this machine and build ({machine})"),
            "--update adds one, and --against needs none",
        ),
        None => ("this system does not name its processor".to_owned(), "use --against"),
    };
    if required { Err(Error::new(why).help(remedy)) } else { Ok(skipped(&format!("{why}; {remedy}"))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_cache_is_allowed_for_and_one_odd_sample_is_not() {
        let ratios = |memory| Ratios { heartbeat: 1.0, memory };
        let allowed = [[4.0, 4.0, 4.0], [2.0, 9.0, 2.0], [1.0, 1.0, 1.0]]
            .map(|seen| crowding(ratios(2.0), &seen.map(ratios)));
        assert_eq!(allowed, [1.4, 1.0, 1.0]);
    }

    #[test]
    fn a_clear_case_takes_few_pairs_and_a_toss_up_passes() {
        let verdict = |is_slow: fn(usize) -> bool| {
            let trial = trial(1.1, |pair| Ok(if is_slow(pair) { 1.3 } else { 1.0 })).unwrap();
            (trial.failed, trial.slowdowns.len())
        };
        assert_eq!(verdict(|_| true), (true, 12));
        assert_eq!(verdict(|_| false), (false, 6));
        assert_eq!(verdict(|pair| pair % 4 != 0), (true, 36));
        assert_eq!(verdict(|pair| pair % 2 != 0), (false, 25));
    }
}
