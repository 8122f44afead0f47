//! Measuring the scheduler: the clock and the work counters.

use std::cell::Cell;
use std::time::Instant;

use super::allocator::allocations;
use crate::model::{Counter, Observer, OperationKind, Totals, Work};

/// Reading the clock costs as much as a short heartbeat. So where only the summary wants latencies,
/// this many operations of each kind are timed, and after that one in a stride. The stride is prime,
/// so that it does not fall in step with a pattern in the workload.
const SAMPLING: (u64, u32) = (100_000, 61);
const CLOCK_READINGS: usize = 255;

#[derive(Debug)]
pub(super) struct Instruments {
    totals: Totals,
    /// Whether every operation must be measured on its own.
    measures_all: bool,
    untimed: bool,
    /// Whether the work counted since the last flush was done in heartbeats.
    in_heartbeats: bool,
}

/// Readings at the start of an operation.
pub(super) struct Stopwatch {
    pub kind: OperationKind,
    /// How many operations it is measured for; 0 if it is only counted.
    pub stands_for: u32,
    allocations: u64,
    started: Option<Instant>,
}

impl Instruments {
    pub fn new(measures_all: bool, untimed: bool) -> Self {
        Self { totals: Totals::default(), measures_all, untimed, in_heartbeats: false }
    }

    /// Moves the work counted so far into the totals.
    #[inline]
    fn flush(&mut self, work: &mut Work) {
        if self.in_heartbeats { &self.totals.heartbeat_work } else { &self.totals.other_work }.add_all(work);
        *work = Work::default();
    }

    #[inline(always)]
    pub fn start(&mut self, kind: OperationKind, work: &mut Work) -> Stopwatch {
        let count = &mut self.totals.operations[kind as usize];
        *count += 1;
        let stands_for = match count.checked_sub(SAMPLING.0 + 1) {
            _ if self.measures_all => 1,
            _ if self.untimed => 0,
            None => 1,
            Some(later) => SAMPLING.1 * u32::from(later.is_multiple_of(SAMPLING.1.into())),
        };
        let is_heartbeat = kind == OperationKind::Heartbeat;
        if stands_for > 0 || is_heartbeat != self.in_heartbeats {
            self.flush(work);
            self.in_heartbeats = is_heartbeat;
        }
        let timed = stands_for > 0 && !self.untimed;
        Stopwatch { kind, stands_for, allocations: allocations(), started: timed.then(Instant::now) }
    }

    pub fn totals(&mut self, work: &mut Work) -> Totals {
        self.flush(work);
        self.totals.clone()
    }
}

impl Stopwatch {
    /// Counts the operation's heap allocations, and gives its latency in nanoseconds.
    #[inline(always)]
    pub fn stop(&self, work: &Work) -> u64 {
        let latency_ns = self.started.map_or(0, |started| started.elapsed().as_nanos() as u64);
        work.add(Counter::HEAP_ALLOCATIONS, allocations() - self.allocations);
        latency_ns
    }
}

/// The time of the calls into a policy that are part of no operation, such as `interest` and `next_timer`.
/// They are usually shorter than a reading of the clock, so they are timed only on request.
#[derive(Debug, Default)]
pub(super) struct Interludes {
    are_timed: bool,
    /// What timing nothing gives. It is taken off, or a policy with many heartbeats would pay for the clock.
    clock_ns: i64,
    total_ns: Cell<i64>,
}

impl Interludes {
    pub fn timed() -> Self {
        let mut readings_ns = [(); CLOCK_READINGS].map(|()| Instant::now().elapsed().as_nanos() as i64);
        readings_ns.sort_unstable();
        Self { are_timed: true, clock_ns: readings_ns[CLOCK_READINGS / 2], total_ns: Cell::new(0) }
    }

    #[inline(always)]
    pub fn start(&self) -> Option<Instant> {
        self.are_timed.then(Instant::now)
    }

    #[inline(always)]
    pub fn stop(&self, started: Option<Instant>) {
        if let Some(started) = started {
            self.total_ns.set(self.total_ns.get() + started.elapsed().as_nanos() as i64 - self.clock_ns);
        }
    }

    #[inline(always)]
    pub fn time<T>(&self, call: impl FnOnce() -> T) -> T {
        let started = self.start();
        let answer = call();
        self.stop(started);
        answer
    }

    /// Hands over the time since the last report.
    #[inline(always)]
    pub fn report(&self, observer: &mut dyn Observer) {
        if self.are_timed {
            observer.interlude(self.total_ns.take().max(0) as u64);
        }
    }
}
