//! When a program's next round is due: after a change, or at a time that it asked for.

use std::collections::BTreeSet;

use crate::model::{Millis, limits};

/// A timer that is set again and again would keep a stuck run going for ever. After this many rounds in which
/// nothing happened, it no longer does.
pub(super) const MOST_IDLE_ROUNDS: u64 = 100_000;

#[derive(Default)]
pub(super) struct Rounds {
    timers_ms: BTreeSet<Millis>,
    has_changed: bool,
    not_before_ms: Millis,
    idle_rounds: u64,
}

impl Rounds {
    pub fn follow_change(&mut self) {
        (self.has_changed, self.idle_rounds) = (true, 0);
    }

    /// `reacts` is whether a change calls for a round.
    pub fn next_ms(&self, reacts: bool) -> Option<Millis> {
        let due_ms = if reacts && self.has_changed { Some(0) } else { self.timers_ms.first().copied() };
        due_ms.map(|due_ms| due_ms.max(self.not_before_ms))
    }

    pub fn begin(&mut self, now_ms: Millis) {
        while self.timers_ms.first().is_some_and(|&timer_ms| timer_ms <= now_ms) {
            self.timers_ms.pop_first();
        }
        (self.has_changed, self.idle_rounds) = (false, self.idle_rounds + 1);
    }

    /// Follows an answer. Rounds within one millisecond must come to an end, so another may follow at once only
    /// if this one has used up room and given none back.
    pub fn follow_answer(&mut self, now_ms: Millis, timers_ms: &[Millis], (placed, preempted): (bool, bool)) {
        let earliest_ms = now_ms + Millis::from(!placed);
        let timers_ms = timers_ms.iter().filter(|&&timer_ms| timer_ms <= limits::TIME_MS);
        self.timers_ms.extend(timers_ms.map(|&timer_ms| timer_ms.max(earliest_ms)));
        if preempted {
            self.not_before_ms = now_ms + 1;
        }
        if placed {
            self.idle_rounds = 0;
        }
    }

    pub fn has_timer(&self) -> bool {
        !self.timers_ms.is_empty()
    }

    pub fn is_given_up(&self) -> bool {
        self.idle_rounds > MOST_IDLE_ROUNDS
    }
}
