//! YARN's Capacity Scheduler, decision for decision.
//!
//! `config` holds the settings, `rules` YARN's rules, and `index` what makes them quick to apply.
//! `queue_manager` and `leaves` own the running state, and `scheduler` lends it to the other parts.

mod admission;
mod attempt;
mod config;
mod diagnostics;
mod grid;
mod heartbeat;
mod index;
mod leaves;
mod placement;
mod preemption;
mod queue_manager;
mod rules;
mod scheduler;
mod search;
mod users;

pub use scheduler::build;
