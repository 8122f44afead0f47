//! What YARN's two schedulers really have in common.

mod acl;
mod master_budget;
mod ordered_set;
mod ranking;
mod run_limits;
mod sizes;
mod summed;
mod timers;

pub use acl::Acl;
pub use master_budget::MasterBudget;
pub use ordered_set::{Cursor, OrderedSet};
pub use ranking::{Merge, Ranked, Ranking};
pub use run_limits::RunLimits;
pub use sizes::{SizeLimits, allocation_setting, named_amounts, round_up};
pub use summed::{Members, RoomBound, Summary, SummedSet, SummedSets};
pub use timers::earliest;
