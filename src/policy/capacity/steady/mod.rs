//! Skipping heartbeats and passes. One is *steady* if it changed no container or reservation and moved no delay.
//! Until something else changes, those after it would do the same, and leave only their traces. They are
//! skipped, and the traces are made up for before anything reads or changes the leaves.

mod heartbeats;
mod passes;
mod trace;

pub use heartbeats::HeartbeatJournal;
pub use passes::{LONGEST_COUNT_MS, PassJournal, first_turn};
pub use trace::Trace;
