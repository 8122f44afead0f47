//! `capacity-scheduler.xml`, parsed. Nothing here changes once it is read.

mod mapping;
mod queue;
mod scheduler;
mod tree;

pub use queue::{Capacity, OrderingPolicy, QueueConfig, Quota};
pub use scheduler::{Config, PreemptionConfig};
pub use tree::{Tree, read};
