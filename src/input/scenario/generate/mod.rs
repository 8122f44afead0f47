//! Nodes and apps made from a description and a seed.

pub mod apps;
mod arrivals;
pub mod context;
pub mod draw;
mod frameworks;
pub mod nodes;
pub mod size;
