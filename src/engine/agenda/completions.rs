//! The heartbeats that are delivered whatever the policy wants, because they release a container, return its room
//! or may end a drain.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::engine::ids::{ContainerId, NodeId};
use crate::engine::moment::Moment;
use crate::model::Millis;

const BUCKET_MS: Millis = 256;

/// A heartbeat that has something to report. Those of one moment come out in order of allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Completion {
    time_ms: Millis,
    turn: u32,
    /// The serial of the container whose time is up, or 0 for none.
    pub serial: u64,
    pub container: ContainerId,
    pub node: NodeId,
}

impl Completion {
    pub fn new(at: Moment, node: NodeId, container: ContainerId, serial: u64) -> Self {
        Self { time_ms: at.time_ms, turn: at.turn, serial, container, node }
    }

    pub fn moment(&self) -> Moment {
        Moment { time_ms: self.time_ms, turn: self.turn }
    }
}

/// A priority queue of a completion for each running container. A heap of that size misses the cache at
/// every level, so completions lie unsorted in buckets of time, and each bucket is sorted when it is reached.
#[derive(Debug, Default)]
pub struct Completions {
    /// The bucket that has been reached, last first.
    reached: Vec<Completion>,
    /// Completions before this time no longer go to a bucket, but to `late`.
    horizon_ms: Millis,
    late: BinaryHeap<Reverse<Completion>>,
    buckets: FxHashMap<Millis, Vec<Completion>>,
    bucket_order: BinaryHeap<Reverse<Millis>>,
}

impl Completions {
    #[inline(always)]
    pub fn push(&mut self, completion: Completion) {
        if completion.time_ms < self.horizon_ms {
            return self.late.push(Reverse(completion));
        }
        let number = completion.time_ms / BUCKET_MS;
        let bucket = self.buckets.entry(number).or_insert_with(|| {
            self.bucket_order.push(Reverse(number));
            Vec::with_capacity(8)
        });
        bucket.push(completion);
    }

    /// Takes up the next bucket if the last is used up and no other step comes before `until_ms`.
    /// Gives whether it did.
    #[inline]
    pub fn reach(&mut self, until_ms: Millis) -> bool {
        let due = |number: &Millis| {
            self.reached.is_empty() && self.late.is_empty() && number * BUCKET_MS <= until_ms
        };
        self.bucket_order.peek().map(|first| first.0).filter(due).map(|number| self.take_up(number)).is_some()
    }

    fn take_up(&mut self, number: Millis) {
        self.bucket_order.pop();
        self.horizon_ms = (number + 1) * BUCKET_MS;
        self.reached = self.buckets.remove(&number).unwrap_or_default();
        let rank = |completion: &Completion| {
            u128::from((completion.time_ms % BUCKET_MS) << 32 | u64::from(completion.turn)) << 64
                | u128::from(completion.serial)
        };
        self.reached.sort_unstable_by_key(|completion| !rank(completion));
    }

    /// The one that comes so many places after the first, in the bucket that has been reached.
    #[inline]
    pub fn ahead(&self, places: usize) -> Option<&Completion> {
        self.reached.iter().nth_back(places)
    }

    /// The first completion before the horizon.
    #[inline]
    pub fn peek(&self) -> Option<Completion> {
        match (self.reached.last(), self.late.peek().map(|first| first.0)) {
            (Some(&reached), Some(late)) => Some(reached.min(late)),
            (reached, late) => reached.copied().or(late),
        }
    }

    #[inline]
    pub fn pop(&mut self) {
        let late = self.late.peek().map(|first| first.0);
        if self.reached.pop_if(|reached| late.is_none_or(|late| *reached < late)).is_none() {
            self.late.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]
        #[test]
        fn agrees_with_a_plain_set(steps in prop::collection::vec(prop::option::weighted(0.6, 0..2000u64), 0..200)) {
            let (mut completions, mut plain, mut now_ms) = (Completions::default(), BTreeSet::new(), 0);
            for (step, serial) in steps.into_iter().zip(1..) {
                if let Some(ahead_ms) = step {
                    let completion = Completion::new(Moment { time_ms: now_ms + ahead_ms, turn: 3 }, NodeId::default(), ContainerId::default(), serial);
                    completions.push(completion);
                    plain.insert(completion);
                } else {
                    completions.reach(Millis::MAX);
                    prop_assert_eq!(completions.peek(), plain.pop_first());
                    now_ms = completions.peek().map_or(now_ms, |completion| completion.time_ms);
                    completions.pop();
                }
            }
        }
    }
}
