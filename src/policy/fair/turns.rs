//! The runnable attempts of a FIFO leaf: by start time, and then in the order in which they became runnable.

use std::collections::BTreeSet;

use crate::engine::{AppId, IdList, Links};
use crate::model::Millis;

/// When an attempt started, the serial that it got on becoming runnable, and its app.
pub type Turn = (Millis, u64, AppId);

/// Most attempts may run as they start, and so come last and take O(1). The others take O(log n).
#[derive(Debug, Default)]
pub struct Turns {
    in_order: IdList,
    latecomers: BTreeSet<Turn>,
}

impl Turns {
    /// The turn must have the highest serial so far, unless its attempt started before now.
    pub fn add(&mut self, links: &mut Links<AppId>, turn @ (started_ms, _, app): Turn, now_ms: Millis) {
        if started_ms == now_ms {
            links.push(&mut self.in_order, app);
        } else {
            self.latecomers.insert(turn);
        }
    }

    /// The turn must have been added.
    pub fn remove(&mut self, links: &mut Links<AppId>, turn: Turn) {
        if !self.latecomers.remove(&turn) {
            links.remove(&mut self.in_order, turn.2);
        }
    }

    pub fn first(&self, turn_of: impl Fn(AppId) -> Turn) -> Option<AppId> {
        let firsts = self.in_order.first().map(turn_of).into_iter().chain(self.latecomers.first().copied());
        firsts.min().map(|(.., app)| app)
    }
}

impl FromIterator<Turn> for Turns {
    fn from_iter<T: IntoIterator<Item = Turn>>(turns: T) -> Self {
        Self { in_order: IdList::default(), latecomers: turns.into_iter().collect() }
    }
}
