//! YARN's Capacity Scheduler, decision for decision.
//!
//! `config` holds the settings, `rules` YARN's rules, and `index` what makes them quick to apply.
//! `lasting` says which refusals the index may remember, and `steady` makes up for what is skipped.
//! `queue_manager` and `leaves` own the running state, and `scheduler` lends it to the other parts.

mod activation;
mod admission;
mod attempt;
mod commit;
mod config;
mod creation;
mod diagnostics;
mod entitlements;
mod grid;
mod index;
mod last_limits;
mod lasting;
mod leaves;
mod lifetimes;
mod node_sort;
mod placement;
mod preemption;
mod preview;
mod queue_manager;
mod reload;
mod roster;
mod rules;
mod scheduler;
mod search;
mod steady;
mod turns;
mod users;

pub use scheduler::build;
