//! The scheduler's time over several runs of the same operations. Each counts at its fastest: an
//! interruption seldom hits one operation twice, while a slow operation is slow in every run.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Millis, Needs, Observer, Operation, OperationKind, Result};
use crate::record::Estimate;

/// Past this many, blocks are merged in pairs, so that memory does not grow with a run's length.
const MOST_BLOCKS: usize = 1 << 17;

/// Some consecutive steps. Each figure is its least over the runs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Block {
    /// When its first step was taken.
    pub time_ms: Millis,
    pub steps: u64,
    pub total_ns: u64,
    /// The total of the run in which it was second fastest.
    second_ns: u64,
    pub longest_ns: u64,
    /// The time of one step that stands for all in a distribution, and that step's place in the block.
    pub sampled_ns: u64,
    sampled: u64,
}

impl Block {
    fn joined(self, later: Self, keeps_own_sample: bool) -> Self {
        let (sampled, sampled_ns) = match keeps_own_sample || later.sampled >= later.steps {
            true => (self.sampled, self.sampled_ns),
            false => (self.steps + later.sampled, later.sampled_ns),
        };
        Self {
            steps: self.steps + later.steps,
            total_ns: self.total_ns + later.total_ns,
            second_ns: self.second_ns.saturating_add(later.second_ns),
            longest_ns: self.longest_ns.max(later.longest_ns),
            sampled,
            sampled_ns,
            ..self
        }
    }
}

/// One series of steps, over several runs.
#[derive(Debug)]
pub(super) struct Fastest {
    pub blocks: Vec<Block>,
    block_steps: u64,
    open: Block,
    /// The open block's place in `blocks`.
    index: usize,
    runs: usize,
}

impl Fastest {
    /// At first, so many steps make a block.
    pub fn new(block_steps: u64) -> Self {
        Self { blocks: Vec::new(), block_steps, open: Block::default(), index: 0, runs: 0 }
    }

    /// Below `bound`, and out of step with any pattern in the workload.
    fn scattered(&self, index: usize, bound: u64) -> u64 {
        xxh3_64([index as u64, self.block_steps].map(u64::to_le_bytes).as_flattened()) % bound
    }

    pub fn step(&mut self, time_ms: Millis, latency_ns: u64) {
        if self.open.steps == 0 {
            self.open_block(time_ms);
        }
        let open = &mut self.open;
        // The last block may end before its sampled step, and then has the one nearest to it.
        if open.steps <= open.sampled {
            open.sampled_ns = latency_ns;
        }
        open.steps += 1;
        open.total_ns += latency_ns;
        open.longest_ns = open.longest_ns.max(latency_ns);
        if open.steps == self.block_steps {
            self.close_block();
        }
    }

    fn open_block(&mut self, time_ms: Millis) {
        if self.index == MOST_BLOCKS {
            let pairs = self.blocks.chunks_exact(2).enumerate();
            self.blocks =
                pairs.map(|(at, pair)| pair[0].joined(pair[1], self.scattered(at, 2) == 0)).collect();
            (self.index, self.block_steps) = (self.blocks.len(), 2 * self.block_steps);
        }
        let known = self.blocks.get(self.index).map(|block| block.sampled);
        let sampled = known.unwrap_or_else(|| self.scattered(self.index, self.block_steps));
        self.open = Block { time_ms, sampled, second_ns: u64::MAX, ..Block::default() };
    }

    fn close_block(&mut self) {
        let new = std::mem::take(&mut self.open);
        match self.blocks.get_mut(self.index) {
            Some(best) => {
                best.second_ns = best.second_ns.min(best.total_ns.max(new.total_ns));
                best.total_ns = best.total_ns.min(new.total_ns);
                best.longest_ns = best.longest_ns.min(new.longest_ns);
                best.sampled_ns = best.sampled_ns.min(new.sampled_ns);
            }
            None => self.blocks.push(new),
        }
        self.index += 1;
    }

    pub fn end_run(&mut self) {
        if self.open.steps > 0 {
            self.close_block();
        }
        (self.index, self.runs) = (0, self.runs + 1);
    }

    /// The time of all steps. Its interval reaches up to the time with each block at its second fastest.
    pub fn total_ns(&self) -> Estimate {
        let sum =
            |time: fn(&Block) -> u64| self.blocks.iter().fold(0.0, |sum, block| sum + time(block) as f64);
        // A block that only one run had has no second time.
        let second =
            |block: &Block| if block.second_ns == u64::MAX { block.total_ns } else { block.second_ns };
        let value = sum(|block| block.total_ns);
        Estimate { value, interval: (self.runs > 1).then(|| [value, sum(second)]) }
    }

    pub fn mean_ns(&self) -> Estimate {
        let steps: u64 = self.blocks.iter().map(|block| block.steps).sum();
        self.total_ns().map(|total_ns| total_ns / steps.max(1) as f64)
    }
}

/// All the time that runs spend in the scheduler. They must be made with `times_interludes`.
#[derive(Debug)]
pub(super) struct SchedulerClock {
    pub heartbeats: Fastest,
    pub timers: Fastest,
    /// Apps and nodes that come, go or change.
    updates: Fastest,
    interludes: Fastest,
}

impl SchedulerClock {
    /// At first, so many operations make a block.
    pub fn new(block_steps: u64) -> Self {
        let [heartbeats, timers, updates, interludes] = [block_steps; 4].map(Fastest::new);
        Self { heartbeats, timers, updates, interludes }
    }

    pub fn end_run(&mut self) {
        let Self { heartbeats, timers, updates, interludes } = self;
        [heartbeats, timers, updates, interludes].into_iter().for_each(Fastest::end_run);
    }

    /// What is neither a heartbeat nor a timer.
    pub fn other_ns(&self) -> Estimate {
        self.updates.total_ns().plus(self.interludes.total_ns())
    }

    pub fn whole_ns(&self) -> Estimate {
        self.heartbeats.total_ns().plus(self.timers.total_ns()).plus(self.other_ns())
    }
}

impl Observer for SchedulerClock {
    fn needs(&self) -> Needs {
        Needs { operations: true, ..Needs::default() }
    }

    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        let series = match operation.kind {
            OperationKind::Heartbeat => &mut self.heartbeats,
            OperationKind::Timer => &mut self.timers,
            _ => &mut self.updates,
        };
        series.step(operation.time_ms, operation.latency_ns);
        Ok(())
    }

    fn interlude(&mut self, latency_ns: u64) {
        self.interludes.step(0, latency_ns);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Work;

    #[test]
    fn an_interruption_is_left_out_and_a_slow_step_is_not() {
        let mut fastest = Fastest::new(1);
        let totals_ns = [3, 4, 70].map(|interrupted| {
            let time_ns =
                |step| 10 + if step == 99 { 500 } else { 0 } + if step == interrupted { 9000 } else { 0 };
            (0..100).for_each(|step| fastest.step(0, time_ns(step)));
            fastest.end_run();
            (fastest.total_ns().value, fastest.total_ns().interval.map(|[_, high]| high))
        });
        assert_eq!(totals_ns, [(10_500.0, None), (1500.0, Some(19_500.0)), (1500.0, Some(1500.0))]);
    }

    #[test]
    fn a_long_run_takes_bounded_memory_and_its_samples_follow_no_pattern() {
        let (mut fastest, steps) = (Fastest::new(1), 5 * MOST_BLOCKS as u64 + 4);
        for interrupted in [1000, 500_000] {
            let time_ns = |step| if step % 4 == 0 { 50 } else { 10 } + 9000 * u64::from(step == interrupted);
            (0..steps).for_each(|step| fastest.step(step, time_ns(step)));
            fastest.end_run();
        }
        let blocks = &fastest.blocks;
        assert!(blocks.len() <= MOST_BLOCKS && blocks.iter().all(|block| block.longest_ns == 50));
        assert_eq!(fastest.mean_ns().value, 20.0);
        let slow = blocks.iter().filter(|block| block.sampled_ns == 50).count() as f64 / blocks.len() as f64;
        assert!((slow - 0.25).abs() < 0.01, "{slow}");
    }

    #[test]
    fn the_whole_time_has_every_kind_of_operation_and_what_lies_between() {
        let (mut clock, work) = (SchedulerClock::new(1), &Work::default());
        for (kind, latency_ns) in OperationKind::ALL.into_iter().zip([1, 10, 100, 1000, 10_000]) {
            let (time_ms, node, stands_for, allocated, released) = (0, "", 1, 0, 0);
            let call = Operation { kind, time_ms, node, latency_ns, stands_for, allocated, released, work };
            clock.operation(&call).unwrap();
        }
        clock.interlude(100_000);
        clock.end_run();
        assert_eq!([clock.whole_ns().value, clock.other_ns().value], [111_111.0, 111_100.0]);
    }
}
