use std::collections::{BTreeMap, VecDeque};

use crate::master::task_queue::TaskQueue;
use crate::model::Millis;

/// A job's maps, or its reduces.
#[derive(Debug)]
pub struct Tasks {
    pub waiting: TaskQueue,
    pub running: u32,
    pub unfinished: u32,
    /// The most that may be asked for or running.
    limit: u32,
    /// For each task, the times of the attempts that have yet to fail.
    failures_ms: BTreeMap<u32, VecDeque<Millis>>,
}

impl Tasks {
    /// A `limit` of 0 is none.
    pub fn new(count: usize, limit: u32, failed: &[(u32, Millis)]) -> Self {
        let mut failures_ms = BTreeMap::<_, VecDeque<_>>::new();
        failed.iter().for_each(|&(task, time_ms)| failures_ms.entry(task).or_default().push_back(time_ms));
        let limit = if limit == 0 { u32::MAX } else { limit };
        Self { waiting: TaskQueue::new(count), running: 0, unfinished: count as u32, limit, failures_ms }
    }

    /// How many more may run.
    pub fn allowance(&self) -> u32 {
        self.limit - self.running
    }

    /// How long a task's next attempt lasts, if it is to fail.
    pub fn failure_ms(&self, task: u32) -> Option<Millis> {
        self.failures_ms.get(&task)?.front().copied()
    }

    /// An attempt has run to its end. Gives whether it succeeded.
    pub fn complete(&mut self, task: u32) -> bool {
        let has_succeeded = self.failures_ms.get_mut(&task).and_then(VecDeque::pop_front).is_none();
        self.running -= 1;
        self.unfinished -= u32::from(has_succeeded);
        has_succeeded
    }

    /// An attempt was cut short, and has to run again in full.
    pub fn interrupt(&mut self, task: u32) {
        self.running -= 1;
        self.waiting.put_back(task);
    }
}
