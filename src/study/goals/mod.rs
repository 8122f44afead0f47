//! Goals: what people ask of a run, and how a run is held to it. `plan` and `tune` share them.

mod goal;
mod grammar;
mod judge;
mod stopwatch;

pub use self::goal::{Figure, Goal, Span, Timing};
pub use self::grammar::{parse_all, parse_figure, parse_with_implied};
pub use self::judge::{Census, Judge};
pub use self::stopwatch::Stopwatch;
