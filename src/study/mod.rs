//! Questions put to the simulator. Each is one run of a scenario, or several.

mod arrivals;
pub(crate) mod check;
pub mod compare;
mod disk_guard;
pub mod explain;
mod fastest;
mod goals;
pub(crate) mod import;
mod parallel;
mod parting;
mod parts;
pub mod plan;
mod rereading;
mod run;
pub(crate) mod sls;
pub mod sweep;
pub(crate) mod tune;
pub(crate) mod validate;
mod values;

pub(crate) use run::Run;
pub use run::{RunOptions, simulate};
