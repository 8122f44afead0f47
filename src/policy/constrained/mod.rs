//! Apache Aurora's matching of tasks to hosts by attribute. `docs/constrained.md` has the rules.
//!
//! `matching` and `standing` are the rules, and `state` the hosts, jobs and groups that they apply to.
//! `scheduler` follows the cluster and `rounds` places tasks; `preemption` and `diagnostics` only read.

mod attributes;
mod config;
mod diagnostics;
mod groups;
mod hosts;
mod jobs;
mod masters;
mod matching;
mod preemption;
mod prospects;
mod rounds;
mod scheduler;
mod standing;
mod state;
mod tree;

pub use scheduler::build;
