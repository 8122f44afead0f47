use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Tasks that wait for their turn, lowest index first.
#[derive(Debug)]
pub struct TaskQueue {
    untried: Range<u32>,
    returned: BinaryHeap<Reverse<u32>>,
}

impl TaskQueue {
    pub fn new(count: usize) -> Self {
        Self { untried: 0..count as u32, returned: BinaryHeap::new() }
    }

    pub fn len(&self) -> u32 {
        (self.untried.len() + self.returned.len()) as u32
    }

    pub fn take(&mut self) -> Option<u32> {
        self.returned.pop().map(|task| task.0).or_else(|| self.untried.next())
    }

    /// Puts back a task that must run again.
    pub fn put_back(&mut self, task: u32) {
        self.returned.push(Reverse(task));
    }
}
