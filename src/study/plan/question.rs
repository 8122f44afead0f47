//! What a plan is asked.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;

use super::goal::Goal;
use super::shape::Shape;
use crate::model::units::Time;

/// What to look for.
#[derive(Clone, Debug)]
pub struct Question {
    /// What must hold. Unless one of them says otherwise, no app may be rejected or stuck either.
    pub goals: Vec<Goal>,
    /// The nodes on offer; by default the scenario's own.
    pub shapes: Vec<Shape>,
    /// The goals must also hold with the load multiplied by each of these.
    pub growth: Vec<f64>,
    /// The goals must also hold with the largest rack gone from this time on.
    pub lose_rack: Option<Time>,
    /// In place of the scenario's racks.
    pub nodes_per_rack: Option<NonZeroU32>,
    /// The name or index of the group of nodes to size, if there are several.
    pub group: Option<String>,
    /// The sizes to consider.
    pub nodes: RangeInclusive<u32>,
    /// So many sizes on each side of the answer are all tried.
    pub neighbours: u32,
}
