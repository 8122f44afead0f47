//! Ordered sets in which each stretch of members is summed up, so that a search can pass over whole stretches.

mod forest;
mod room_bound;
mod sets;

pub use forest::{Members, Summary};
pub use room_bound::RoomBound;
pub use sets::{SummedSet, SummedSets};
