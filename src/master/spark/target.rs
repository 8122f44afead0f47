//! How many executors a Spark app wants: the rules of its `ExecutorAllocationManager`.

use crate::model::{MasterKey, MasterSettings, Millis, limits};

const REVIEW_INTERVAL_MS: Millis = 100;

/// What a review sees.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    /// Tasks that wait or run.
    pub tasks: u64,
    pub slots: u32,
    pub executors_started: u32,
}

/// Dynamic allocation reviews the load ten times a second. Only the reviews that change something are made.
#[derive(Debug)]
pub struct Target {
    pub executors: u32,
    initial: u32,
    is_dynamic: bool,
    least: u32,
    most: u32,
    ratio: f64,
    backlog_timeout_ms: Millis,
    sustained_timeout_ms: Millis,
    step: u32,
    has_seen_stage: bool,
    /// When the backlog timer is due, if it is on.
    backlog_due_ms: Option<Millis>,
    /// The first review that has not passed.
    next_review_ms: Millis,
}

impl Target {
    pub fn new(settings: &MasterSettings) -> Self {
        let is_dynamic = settings.is_on(MasterKey::DynamicAllocation);
        let most = settings.count(MasterKey::MaxExecutors).min(limits::STAGE_CONTAINERS);
        let least = settings.count(MasterKey::MinExecutors).min(most);
        let initial = settings.first_executors().min(limits::STAGE_CONTAINERS);
        let timeout_ms = |key| settings.time_ms(key).unwrap_or(limits::TIME_MS);
        let sustained = Some(MasterKey::SustainedBacklogTimeout).filter(|&key| settings.has(key));
        Self {
            executors: initial,
            initial,
            is_dynamic,
            least,
            most,
            ratio: settings.number(MasterKey::ExecutorAllocationRatio),
            backlog_timeout_ms: timeout_ms(MasterKey::BacklogTimeout),
            sustained_timeout_ms: timeout_ms(sustained.unwrap_or(MasterKey::BacklogTimeout)),
            step: 1,
            has_seen_stage: false,
            backlog_due_ms: None,
            next_review_ms: 0,
        }
    }

    /// Starts over, for a master that has just registered.
    pub fn restart(&mut self, now_ms: Millis) {
        (self.executors, self.step, self.has_seen_stage) = (self.initial, 1, false);
        (self.backlog_due_ms, self.next_review_ms) = (Some(now_ms), now_ms);
    }

    /// Tasks have begun to wait.
    pub fn note_backlog(&mut self, now_ms: Millis) {
        self.has_seen_stage = true;
        self.backlog_due_ms.get_or_insert(now_ms + self.backlog_timeout_ms);
    }

    pub fn note_no_backlog(&mut self) {
        if self.has_seen_stage {
            (self.backlog_due_ms, self.step) = (None, 1);
        }
    }

    fn need(&self, load: Load) -> u32 {
        (load.tasks as f64 * self.ratio / f64::from(load.slots)).ceil() as u32
    }

    /// The target and the step after a review at which the backlog timer is due, or is not.
    fn outcome(&self, load: Load, is_due: bool) -> (u32, u32) {
        let need = self.need(load);
        if need < self.executors {
            (need.max(self.least), 1)
        } else if is_due {
            let raised = (self.executors.max(load.executors_started) + self.step)
                .min(need)
                .clamp(self.least, self.most);
            (raised, if raised == self.executors + self.step { 2 * self.step } else { 1 })
        } else {
            (self.executors, self.step)
        }
    }

    /// The first review at or after a time.
    pub fn review_from(&self, time_ms: Millis) -> Millis {
        self.next_review_ms + time_ms.saturating_sub(self.next_review_ms).next_multiple_of(REVIEW_INTERVAL_MS)
    }

    /// The next review that would change the target or the step, if the load stays as it is.
    pub fn due_ms(&self, load: Load) -> Option<Millis> {
        let changes = |is_due| self.outcome(load, is_due) != (self.executors, self.step);
        if !self.is_dynamic || !self.has_seen_stage {
            None
        } else if changes(false) {
            Some(self.next_review_ms)
        } else {
            self.backlog_due_ms.filter(|_| changes(true)).map(|due_ms| self.review_from(due_ms))
        }
    }

    /// Passes over the reviews before a time, which saw this load and changed nothing but the backlog timer.
    pub fn pass_until(&mut self, time_ms: Millis, load: Load) {
        if !self.is_dynamic || time_ms <= self.next_review_ms {
            return;
        }
        let rang_ms =
            self.backlog_due_ms.map(|due_ms| self.review_from(due_ms)).filter(|&at_ms| at_ms < time_ms);
        if let Some(rang_ms) = rang_ms.filter(|_| self.has_seen_stage && self.need(load) >= self.executors) {
            let period_ms = self.sustained_timeout_ms.next_multiple_of(REVIEW_INTERVAL_MS);
            self.backlog_due_ms = Some(rang_ms + (time_ms - rang_ms).next_multiple_of(period_ms));
        }
        self.next_review_ms = self.review_from(time_ms);
    }

    /// Makes the review that falls now, if there is one. Gives whether there was.
    pub fn review(&mut self, now_ms: Millis, load: Load) -> bool {
        if !self.is_dynamic || self.next_review_ms != now_ms {
            return false;
        }
        self.next_review_ms += REVIEW_INTERVAL_MS;
        if self.has_seen_stage {
            let is_due = self.backlog_due_ms.is_some_and(|due_ms| due_ms <= now_ms);
            if is_due && self.need(load) >= self.executors {
                self.backlog_due_ms = Some(now_ms + self.sustained_timeout_ms);
            }
            (self.executors, self.step) = self.outcome(load, is_due);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]
        #[test]
        fn passing_over_reviews_changes_nothing(
            loads in prop::collection::vec((1..4000u64, 0..30u64, 0..6u32), 1..12),
            (least, most, timeout_ms) in (0..4u32, 1..12u32, 1..1500u32),
        ) {
            let mut settings = MasterSettings::default();
            settings.set(MasterKey::DynamicAllocation, "true")?;
            settings.set(MasterKey::MinExecutors, &least.to_string())?;
            settings.set(MasterKey::MaxExecutors, &most.to_string())?;
            settings.set(MasterKey::BacklogTimeout, &format!("{timeout_ms}ms"))?;
            let [mut plain, mut lazy] = [(); 2].map(|()| Target::new(&settings));
            for target in [&mut plain, &mut lazy] {
                target.restart(0);
                target.note_backlog(0);
            }
            let mut now_ms = 0;
            for (length_ms, tasks, executors_started) in loads {
                let (load, until_ms) = (Load { tasks, slots: 2, executors_started }, now_ms + length_ms);
                (now_ms..until_ms).for_each(|time_ms| _ = plain.review(time_ms, load));
                while let Some(due_ms) = lazy.due_ms(load).filter(|&due_ms| due_ms < until_ms) {
                    lazy.pass_until(due_ms, load);
                    prop_assert!(lazy.review(due_ms, load));
                }
                lazy.pass_until(until_ms, load);
                prop_assert_eq!((lazy.executors, lazy.step), (plain.executors, plain.step));
                now_ms = until_ms;
            }
        }
    }
}
