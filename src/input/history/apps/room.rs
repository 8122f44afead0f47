//! When the recorded cluster had room. An app that got nothing then had not asked.

use rustc_hash::FxHashMap;

use super::life::{BEAT_MS, Life};
use crate::model::{Event, EventKind, Millis, Name};

/// Room that a request would have been given, if it stood unused for longer than this.
pub const SERVED_WITHIN_MS: Millis = 2 * BEAT_MS;

/// An amount of memory over time.
#[derive(Default)]
struct Level {
    /// Changes at first; once settled, the amount from each time on.
    steps: Vec<(Millis, i64)>,
    peak_mb: i64,
}

impl Level {
    fn settle(&mut self) {
        self.steps.sort_unstable();
        let mut amount_mb = 0i64;
        for (_, step) in &mut self.steps {
            amount_mb = amount_mb.saturating_add(*step);
            (*step, self.peak_mb) = (amount_mb, self.peak_mb.max(amount_mb));
        }
    }

    /// The amount just before a time, and since when it had been so.
    fn before(&self, at_ms: Millis) -> (Millis, i64) {
        self.steps[..self.steps.partition_point(|(ms, _)| *ms < at_ms)].last().copied().unwrap_or_default()
    }
}

/// The memory that the cluster had, and that it and each queue held.
#[derive(Default)]
pub struct Room {
    capacity: Level,
    nodes: i64,
    minimum_mb: i64,
    used: Level,
    queues: FxHashMap<Name, Level>,
}

/// One cluster writes a queue's last part here and its full name there.
fn queue_of<'a>(life: &Life<'a>) -> &'a str {
    life.placed_queue().and_then(|queue| queue.rsplit('.').next()).unwrap_or_default()
}

impl Room {
    pub fn of<'a>(lives: impl Iterator<Item = &'a Life<'a>>, nodes: &[Event], minimum_mb: i64) -> Self {
        let (mut room, mut sizes_mb) = (Self { minimum_mb, ..Self::default() }, FxHashMap::default());
        for event in nodes {
            let change_mb = match &event.kind {
                EventKind::NodeAdd(node) => {
                    *sizes_mb.entry(&node.name).insert_entry(node.resources.memory_mb()).get()
                }
                EventKind::NodeRemove { node } => -sizes_mb.get(node).unwrap_or(&0),
                _ => 0,
            };
            room.capacity.steps.push((event.at_ms, change_mb));
        }
        room.nodes = sizes_mb.len() as i64;
        for life in lives {
            let queue = room.queues.entry(queue_of(life).into()).or_default();
            for (_, container) in life.files.logged.containers.iter().filter(|(_, it)| it.allocated_ms > 0) {
                let size_mb = container.size.as_ref().map_or(minimum_mb, |size| size.memory_mb);
                let changes = [(container.allocated_ms, size_mb), (container.ended_ms, -size_mb)];
                queue.steps.extend(changes);
                room.used.steps.extend(changes);
            }
        }
        room.queues.values_mut().chain([&mut room.capacity, &mut room.used]).for_each(Level::settle);
        room
    }

    /// The end of the last long stretch between two times in which an app could have had a container.
    pub fn last_unused_ms(
        &self,
        life: &Life<'_>,
        size_mb: i64,
        from_ms: Millis,
        until_ms: Millis,
    ) -> Option<Millis> {
        let queue = self.queues.get(queue_of(life))?;
        // So much is free only if some node has room, however the free memory is scattered.
        let needed_mb = size_mb.saturating_add(self.nodes.saturating_mul((size_mb - self.minimum_mb).max(0)));
        let (mut at_ms, mut stretch_end_ms) = (until_ms, until_ms);
        while at_ms > from_ms {
            let [capacity, used, held] = [&self.capacity, &self.used, queue].map(|level| level.before(at_ms));
            let is_queue_full = held.1 + size_mb > queue.peak_mb;
            at_ms = if is_queue_full { held.0 } else { capacity.0.max(used.0).max(held.0) }.max(from_ms);
            if is_queue_full
                || capacity.1.max(if self.nodes == 0 { self.used.peak_mb } else { 0 }) - used.1 < needed_mb
            {
                stretch_end_ms = at_ms;
            } else if stretch_end_ms - at_ms > SERVED_WITHIN_MS {
                return Some(stretch_end_ms);
            }
        }
        None
    }
}
