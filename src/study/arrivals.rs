//! How much of a workload is still to come, from a second reading of it.

use crate::model::{EventKind, Events, Millis};

/// Reads a workload no further ahead than the questions need, and remembers a few thousand points of it.
pub(super) struct Arrivals {
    events: Events,
    /// The time of the last event read, and the tasks submitted up to it.
    read: (Millis, f64),
    /// Earlier values of `read`, each with at least a hundredth more tasks than the one before.
    marks: Vec<(Millis, f64)>,
}

impl Arrivals {
    pub fn new(events: Events) -> Self {
        Self { events, read: (0, 0.0), marks: Vec::new() }
    }

    /// Whether the tasks that arrive after `now_ms` are over `times` as many as those up to then.
    pub fn go_on(&mut self, now_ms: Millis, times: f64) -> bool {
        while self.read.0 <= now_ms && self.read_on() {}
        let next_mark = self.marks.partition_point(|&(at_ms, _)| at_ms <= now_ms);
        let so_far = self.marks.get(next_mark).unwrap_or(&self.read).1;
        let enough = so_far * (1.0 + times);
        while self.read.1 <= enough && self.read_on() {}
        self.read.1 > enough
    }

    /// An error ends the workload here. The run itself will report it.
    fn read_on(&mut self) -> bool {
        let Some(Ok(event)) = self.events.next() else {
            self.events = Box::new(std::iter::empty());
            return false;
        };
        self.read.0 = event.at_ms;
        if let EventKind::AppSubmit(app) = event.kind {
            let staged: u64 = app.stages.iter().map(|stage| u64::from(stage.count)).sum();
            self.read.1 += (staged + app.behaviour.map_or(0, |behaviour| behaviour.tasks())) as f64;
            if self.marks.last().is_none_or(|&(_, tasks)| self.read.1 > tasks * 1.01) {
                self.marks.push(self.read);
            }
        }
        true
    }
}
