//! YARN's rules, as functions of settings and figures. One that can refuse says why. The heartbeat,
//! `explain` and `validate` all call these, and none of them knows how the figures are kept.

pub mod limits;
pub mod locality;
pub mod order;
pub mod reservation;
pub mod shares;
pub mod starvation;
