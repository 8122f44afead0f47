//! One measurement of a build's heartbeat latency, and of the yardstick beside it.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::input::scenario::Scenario;
use crate::model::{Error, Observer, Operation, OperationKind, Result};

const RUNS: usize = 3;
const BLOCK_STEPS: usize = 32;
const YARDSTICK_MEMBERS: usize = 4096;
const YARDSTICK_STEPS: usize = 8192;
/// 6 MiB, which is more than a core's own cache holds.
const PROBE_RECORDS: usize = 49_152;
const PROBE_STEPS: usize = 2048;

/// What `yarnsim check --sample` prints. Builds of different releases read each other's, so fields
/// may be added but never changed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub(super) heartbeat_ns: f64,
    pub(super) yardstick_ns: f64,
    pub(super) memory_ns: f64,
}

/// The mean time of a step, over several runs of the same steps. Each block of steps counts at its
/// fastest: an interruption seldom hits one block twice, while a slow step is slow in every run.
#[derive(Default)]
struct Fastest {
    blocks_ns: Vec<u64>,
    open_block_ns: u64,
    steps: usize,
}

impl Fastest {
    fn step(&mut self, time_ns: u64) {
        self.open_block_ns += time_ns;
        self.steps += 1;
        if self.steps.is_multiple_of(BLOCK_STEPS) {
            self.close_block();
        }
    }

    fn close_block(&mut self) {
        let time_ns = std::mem::take(&mut self.open_block_ns);
        match self.blocks_ns.get_mut(self.steps.div_ceil(BLOCK_STEPS) - 1) {
            Some(best_ns) => *best_ns = time_ns.min(*best_ns),
            None => self.blocks_ns.push(time_ns),
        }
    }

    /// Gives the mean over the runs so far.
    fn end_run(&mut self) -> f64 {
        if !self.steps.is_multiple_of(BLOCK_STEPS) {
            self.close_block();
        }
        self.blocks_ns.iter().sum::<u64>() as f64 / std::mem::take(&mut self.steps).max(1) as f64
    }
}

impl Observer for Fastest {
    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        if operation.kind == OperationKind::Heartbeat {
            self.step(operation.latency_ns);
        }
        Ok(())
    }
}

/// A toy scheduler that shares no code with the real ones: it serves the least used of some members
/// and puts it back in order. Stored ratios rest on it, so it must never change.
fn yardstick(times: &mut Fastest) {
    let mut usage = vec![[0_u64; 16]; YARDSTICK_MEMBERS];
    let mut order: BTreeSet<_> = (0..YARDSTICK_MEMBERS).map(|member| (0, member)).collect();
    for step in 0..YARDSTICK_STEPS {
        let started = Instant::now();
        if let Some((_, member)) = black_box(&mut order).pop_first() {
            let held = black_box(&mut usage[member * 61 % YARDSTICK_MEMBERS]);
            held.iter_mut().for_each(|amount| *amount += 1 + (step % 3) as u64);
            order.insert((held.iter().sum::<u64>(), member));
        }
        times.step(started.elapsed().as_nanos() as u64);
    }
}

/// Hops at random through a large table. Its time tells how much of the shared cache other programs
/// leave us. It must never change either.
fn memory_probe(times: &mut Fastest) {
    let (mut records, mut at) = (vec![[1_u64; 16]; PROBE_RECORDS], 1_u64);
    for _ in 0..PROBE_STEPS {
        let started = Instant::now();
        for _ in 0..4 {
            let record = black_box(&mut records[(at >> 40) as usize % PROBE_RECORDS]);
            at = at.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(record.iter().sum::<u64>() + 1);
        }
        times.step(started.elapsed().as_nanos() as u64);
    }
}

impl Sample {
    /// Times the heartbeats of a few calls of `run`.
    pub(super) fn of(run: impl Fn(&mut dyn Observer) -> Result<()>) -> Result<Self> {
        let (mut times, mut means_ns): ([Fastest; 3], _) = (Default::default(), [0.0; 3]);
        for _ in 0..RUNS {
            let [heartbeats, steps, hops] = &mut times;
            run(heartbeats)?;
            yardstick(steps);
            memory_probe(hops);
            means_ns = times.each_mut().map(Fastest::end_run);
        }
        let [heartbeat_ns, yardstick_ns, memory_ns] = means_ns;
        Ok(Self { heartbeat_ns, yardstick_ns, memory_ns })
    }
}

/// Takes each sample in a new process. Where a process happens to lie in memory sways its speed, and
/// samples from one process would all be swayed alike.
pub(super) struct Sampler<'a> {
    scenario: NamedTempFile,
    flags: &'a [String],
}

impl<'a> Sampler<'a> {
    pub fn new(scenario: &Scenario, flags: &'a [String]) -> Result<Self> {
        let json = serde_json::to_vec(scenario).map_err(Error::new)?;
        let file = NamedTempFile::new().and_then(|mut file| file.write_all(&json).map(|()| file));
        Ok(Self { scenario: file.map_err(|error| Error::io(std::env::temp_dir(), error))?, flags })
    }

    pub fn take(&self, binary: &Path) -> Result<Sample> {
        let mut command = Command::new(binary);
        command.args(["check", "--sample"]).arg(self.scenario.path()).args(self.flags);
        let output =
            command.output().map_err(|error| Error::io(binary, format_args!("cannot run it: {error}")))?;
        let sample = serde_json::from_slice::<Sample>(&output.stdout).ok();
        sample.filter(|sample| output.status.success() && sample.heartbeat_ns > 0.0).ok_or_else(|| {
            let said = String::from_utf8_lossy(&output.stderr);
            let cause =
                format!("it timed no heartbeat ({}) {}", output.status, said.lines().next().unwrap_or(""));
            Error::io(binary, cause.trim_end())
                .help("it must be a build of yarnsim that can run this scenario")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interruption_is_left_out_and_a_slow_step_is_not() {
        let mut fastest = Fastest::default();
        let means_ns = [3, 70].map(|interrupted| {
            let time_ns =
                |step| 10 + if step == 99 { 500 } else { 0 } + if step == interrupted { 9000 } else { 0 };
            (0..100).for_each(|step| fastest.step(time_ns(step)));
            fastest.end_run()
        });
        assert_eq!(means_ns, [105.0, 15.0]);
    }
}
