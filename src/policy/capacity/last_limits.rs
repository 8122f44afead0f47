//! The limit that each leaf was handed at its last refresh or scan. Masters may have a part of it.

use super::rules::Amount;
use crate::engine::{QueueId, Table};

#[derive(Debug, Default)]
pub struct LastLimits<A> {
    /// Each with the index's version at the leaf's last scan.
    limits: Table<QueueId, (A, u64)>,
    /// The last version at which two scans of one leaf handed it different limits.
    alternating_at: u64,
}

impl<A: Amount> LastLimits<A> {
    pub fn of(&self, leaf: QueueId) -> &A {
        &self.limits[leaf].0
    }

    pub fn set(&mut self, leaf: QueueId, limit: A) {
        self.limits.entry(leaf).0 = limit;
    }

    /// Follows a scan. Gives whether it shows for the first time that the limits [alternate](Self::alternate).
    #[inline]
    pub fn follow_scan(&mut self, leaf: QueueId, limit: A, version: u64) -> bool {
        let (before, scanned_at) = std::mem::replace(&mut self.limits[leaf], (limit, version));
        scanned_at == version
            && before != *self.of(leaf)
            && std::mem::replace(&mut self.alternating_at, version) != version
    }

    /// Whether the nodes of different partitions set a limit by turns, so that it hangs on which of them came last.
    #[inline]
    pub fn alternate(&self, version: u64) -> bool {
        self.alternating_at == version
    }
}
