//! Making up for the heartbeats that the engine skips once every node has had a steady one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::trace::Trace;
use crate::engine::{Cluster, Node};
use crate::model::Millis;
use crate::policy::capacity::{leaves::LeafQueues, rules::Amount};

/// A node whose last heartbeat left traces. They sort as their heartbeats come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Beat {
    /// Its first heartbeat that has been neither delivered nor made up for.
    next_ms: Millis,
    order: u32,
    interval_ms: Millis,
    /// From and to where its traces lie in the journal.
    traces: (usize, usize),
}

#[derive(Debug, Default)]
pub struct HeartbeatJournal<A> {
    /// The index's epoch for which it holds. Whatever starts another gives every node a heartbeat that is delivered.
    epoch: u64,
    beats: BinaryHeap<Reverse<Beat>>,
    traces: Vec<Trace<A>>,
    /// The nodes that are being made up for, each after the time of its last skipped heartbeat.
    skipped: Vec<(Millis, Beat)>,
}

impl<A: Amount> HeartbeatJournal<A> {
    /// Whether a heartbeat may have been skipped, or be due now.
    #[inline]
    pub fn is_due(&self, now_ms: Millis) -> bool {
        self.beats.peek().is_some_and(|Reverse(beat)| beat.next_ms <= now_ms)
    }

    fn follow_epoch(&mut self, epoch: u64) {
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.beats.clear();
            self.traces.clear();
        }
    }

    /// Notes the traces of a node's present heartbeat, which was steady, in place of those of its last.
    #[inline(never)]
    pub fn note(&mut self, now_ms: Millis, node: &Node, epoch: u64, traces: &[Trace<A>]) {
        self.follow_epoch(epoch);
        let is_own = |Reverse(beat): &Reverse<Beat>| (beat.next_ms, beat.order) == (now_ms, node.order);
        let own = if self.beats.peek().is_some_and(is_own) { self.beats.pop() } else { None };
        if traces.is_empty() {
            return;
        }
        let known = own.map(|own| own.0.traces).filter(|&(from, to)| self.traces[from..to] == *traces);
        let traces = known.unwrap_or_else(|| {
            // The nodes of one partition often leave the same.
            if !self.traces.ends_with(traces) {
                self.traces.extend_from_slice(traces);
            }
            (self.traces.len() - traces.len(), self.traces.len())
        });
        let (order, interval_ms) = (node.order, node.heartbeat_ms);
        self.beats.push(Reverse(Beat { next_ms: now_ms + interval_ms, order, interval_ms, traces }));
    }

    /// Makes up for the heartbeats skipped before the present step.
    #[inline(never)]
    pub fn catch_up(&mut self, cluster: &Cluster, leaves: &mut LeafQueues<A>) {
        self.follow_epoch(leaves.index().epoch);
        while let Some(&Reverse(beat)) = self.beats.peek()
            && let Some(late_ms) = cluster.earliest_heartbeat_ms(beat.order).checked_sub(beat.next_ms + 1)
        {
            self.beats.pop();
            self.skipped.push((beat.next_ms + late_ms - late_ms % beat.interval_ms, beat));
        }
        self.skipped.sort_unstable_by_key(|&(last_ms, beat)| (last_ms, beat.order));
        for (last_ms, beat @ Beat { next_ms, interval_ms, traces: (from, to), .. }) in self.skipped.drain(..)
        {
            let heartbeats = (last_ms - next_ms) / interval_ms + 1;
            self.traces[from..to].iter().for_each(|trace| trace.repeat(leaves, heartbeats));
            self.beats.push(Reverse(Beat { next_ms: last_ms + interval_ms, ..beat }));
        }
    }
}
