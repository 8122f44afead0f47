//! The Fair and the Capacity Scheduler, beyond the cases recorded from YARN.

mod behaviour;
mod capacity;
mod properties;
mod random;
