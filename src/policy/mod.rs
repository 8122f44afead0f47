//! The schedulers that ship with yarnsim, and the registry through which others join them.

mod backfill;
mod capacity;
mod constrained;
mod external;
mod fair;
mod keys;
mod registry;
mod settings;
mod setup;
mod shared;

pub use registry::Registry;
pub use settings::Settings;
pub use setup::Setup;
pub use shared::{Cursor, MasterBudget, Members, OrderedSet, RoomBound, Summary, SummedSet, SummedSets};
