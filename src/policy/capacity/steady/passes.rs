//! Skipping the asynchronous passes that follow a steady one, and making up for them.

use itertools::Itertools;

use super::trace::Trace;
use crate::engine::Cluster;
use crate::model::Millis;
use crate::policy::capacity::{leaves::LeafQueues, queue_manager::Env, roster::Roster, rules::Amount};

/// A pass comes this often while a reservation's retries add up, so that the run is seen to be going on.
pub const LONGEST_COUNT_MS: Millis = 1000;

/// The place in the round of whoever has the first and the last turn of a pass. YARN throws dice for it.
pub fn first_turn(roster: &Roster, pass: u64) -> Option<u32> {
    const GOLDEN_RATIO: u32 = 2_654_435_769;
    let round = roster.round();
    let dice = u64::from((pass as u32).wrapping_mul(GOLDEN_RATIO));
    round.get(((dice * round.len() as u64) >> 32) as usize).copied()
}

#[derive(Debug, Default)]
pub struct PassJournal<A> {
    /// The index's epoch after the last pass, if that was steady.
    steady_at: Option<u64>,
    /// The number of the last pass that was run or made up for.
    last_pass: u64,
    /// When the next must be run although nothing has changed.
    due_ms: Option<Millis>,
    /// What the last pass did on the side, with the place in the round at which it did so.
    traces: Vec<(u32, Trace<A>)>,
}

impl<A: Amount> PassJournal<A> {
    /// When a pass can next do more than is made up for.
    pub fn next_pass(&self, leaves: &LeafQueues<A>, earliest_ms: Millis) -> Option<Millis> {
        let (index, is_steady) = (leaves.index(), self.steady_at == Some(leaves.index().epoch));
        if index.is_idle() && index.retries.due().is_empty() && (!is_steady || self.traces.is_empty()) {
            return None;
        }
        if is_steady { self.due_ms } else { Some(earliest_ms) }
    }

    pub fn begin(&mut self) {
        self.traces.clear();
    }

    pub fn note(&mut self, place: u32, traces: impl Iterator<Item = Trace<A>>) {
        self.traces.extend(traces.map(|trace| (place, trace)));
    }

    pub fn end(
        &mut self,
        env: Env<A>,
        leaves: &LeafQueues<A>,
        roster: &Roster,
        is_steady: bool,
        pass_ms: Millis,
    ) {
        let now_ms = env.cluster.now_ms();
        (self.steady_at, self.last_pass) = (is_steady.then_some(leaves.index().epoch), now_ms / pass_ms);
        if !is_steady {
            return;
        }
        self.traces.sort_by_key(|entry| entry.0);
        let quiet_passes = |(app, id)| {
            let allocator = leaves.allocator(env, app, id);
            // A pass retries each reservation at most twice.
            allocator.retries_without_effect() / (2 * u64::from(allocator.request.reservations))
        };
        let retried = self.traces.iter().filter_map(|(_, trace)| trace.retried());
        let passes = retried.dedup().map(quiet_passes).min();
        let counted_ms =
            passes.map(|passes| now_ms + passes.saturating_mul(pass_ms).min(LONGEST_COUNT_MS) + 1);
        self.due_ms = counted_ms.into_iter().chain(roster.next_change_of_silence(env.cluster)).min();
    }

    /// Makes up for the passes skipped before now.
    #[inline(never)]
    pub fn catch_up(
        &mut self,
        cluster: &Cluster,
        leaves: &mut LeafQueues<A>,
        roster: &Roster,
        pass_ms: Millis,
    ) {
        let skipped = self.last_pass + 1..cluster.now_ms().div_ceil(pass_ms);
        if skipped.is_empty() || self.steady_at != Some(leaves.index().epoch) {
            return;
        }
        self.last_pass = skipped.end - 1;
        let Some(first) = first_turn(roster, self.last_pass).filter(|_| !self.traces.is_empty()) else {
            return;
        };
        // Each pass has one more turn, at a place of its own. The last pass comes last, as its last limits stay.
        let start_of = |place| self.traces.partition_point(|entry| entry.0 < place);
        let repeat_at = |leaves: &mut LeafQueues<A>, place| {
            let own = self.traces[start_of(place)..].iter().take_while(|entry| entry.0 == place);
            own.for_each(|(_, trace)| trace.repeat(leaves, 1));
        };
        if self.traces.iter().any(|(_, trace)| matches!(trace, Trace::Retry(..))) {
            let earlier = (skipped.start..self.last_pass).filter_map(|pass| first_turn(roster, pass));
            earlier.for_each(|place| repeat_at(leaves, place));
        }
        let (before, from_first) = self.traces.split_at(start_of(first));
        from_first
            .iter()
            .chain(before)
            .for_each(|(_, trace)| trace.repeat(leaves, skipped.end - skipped.start));
        repeat_at(leaves, first);
    }
}
