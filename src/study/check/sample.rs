//! One measurement of a build's time in the scheduler, and of the yardstick beside it.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::model::{Observer, Result};
use crate::study::fastest::{Fastest, SchedulerClock};

/// Stored ratios and other builds' samples rest on these two.
const RUNS: usize = 3;
const BLOCK_STEPS: u64 = 32;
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
    /// The scheduler's whole time in one run. Release 0.1.0 gives none.
    pub(super) whole_ns: Option<f64>,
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
        times.step(0, started.elapsed().as_nanos() as u64);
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
        times.step(0, started.elapsed().as_nanos() as u64);
    }
}

impl Sample {
    /// Times the scheduler in a few calls of `run`.
    pub(super) fn of(run: impl Fn(&mut dyn Observer) -> Result<()>) -> Result<Self> {
        let (mut clock, [mut steps, mut hops]) =
            (SchedulerClock::new(BLOCK_STEPS), [BLOCK_STEPS; 2].map(Fastest::new));
        for _ in 0..RUNS {
            run(&mut clock)?;
            yardstick(&mut steps);
            memory_probe(&mut hops);
            clock.end_run();
            steps.end_run();
            hops.end_run();
        }
        let [heartbeat_ns, yardstick_ns, memory_ns] =
            [&clock.heartbeats, &steps, &hops].map(|times| times.mean_ns().value);
        Ok(Self { heartbeat_ns, yardstick_ns, memory_ns, whole_ns: Some(clock.whole_ns().value) })
    }
}
