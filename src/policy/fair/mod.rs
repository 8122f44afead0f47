//! YARN's Fair Scheduler, decision for decision.
//!
//! `config` is what the files say, `state` the figures that YARN itself keeps, `rules` YARN's rules as
//! functions of those two, and `index` whatever makes them quick to apply. The other files put these together.

mod config;
mod diagnostics;
mod heartbeat;
mod index;
mod passes;
mod preemption;
mod queue_manager;
mod rules;
mod scheduler;
mod state;
mod turns;
mod update;

pub use config::Flavour;
pub use scheduler::build;
