//! The parsed settings. Nothing here changes while a run goes on: a reload makes new ones.

mod allocations;
mod amount;
mod placement;
mod queue;
mod reading;
mod scheduling_policy;
mod settings;

pub use allocations::{Declared, QueueSettings};
pub use placement::{Existing, PlacementRule};
pub use queue::{MasterLimit, QueueConfig};
pub use scheduling_policy::{Flavour, SchedulingPolicy};
pub use settings::{Assignments, Config, LocalityDelay, PreemptionConfig};
