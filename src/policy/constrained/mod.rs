//! Apache Aurora's matching of tasks to hosts by attribute. `docs/constrained.md` has the rules.
//!
//! `matching` and `standing` are the rules, and `state` the hosts, jobs and groups that they apply to.
//! `scheduler` follows the cluster and `rounds` places tasks; `preemption` and `diagnostics` only read.
//! `search`, `parked`, `pools` and `prospects` keep a group from the hosts that would refuse it again.

mod attributes;
mod config;
mod diagnostics;
mod groups;
mod hosts;
mod jobs;
mod masters;
mod matching;
mod parked;
mod pools;
mod preemption;
mod prospects;
mod rounds;
mod scheduler;
mod search;
mod standing;
mod state;

pub use scheduler::build;
