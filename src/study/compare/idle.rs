//! Noticing that a run is nearly all idle heartbeats, before it has taken long.

use crate::engine::Traits;
use crate::model::{Error, Needs, Observer, Operation, Result};

/// So many operations that place and release nothing take about a second, in Rust and through pipes.
const MOST_IDLE: [u64; 2] = [3_000_000, 100_000];

/// Stops a run that has had too many idle operations. It counts, so it decides alike on any machine.
pub(super) struct IdleLimit {
    left: u64,
}

impl IdleLimit {
    pub fn of(policy: &Traits) -> Self {
        Self { left: MOST_IDLE[usize::from(policy.is_program)] }
    }

    pub fn is_reached(&self) -> bool {
        self.left == 0
    }
}

impl Observer for IdleLimit {
    fn needs(&self) -> Needs {
        Needs { operations: true, ..Needs::default() }
    }

    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        self.left = self.left.saturating_sub(u64::from(operation.allocated + operation.released == 0));
        if self.is_reached() { Err(Error::limit("too many idle heartbeats")) } else { Ok(()) }
    }
}
