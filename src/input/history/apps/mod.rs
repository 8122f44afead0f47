//! Gives each app the best model that its files allow, without the queueing that it met.

mod choice;
mod containers;
mod life;
mod mapreduce;
mod room;
mod spark;
mod totals;

pub use self::choice::History;
pub use self::totals::{Assumptions, Work};
