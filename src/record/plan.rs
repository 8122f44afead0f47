//! `plan.json`: the smallest cluster that meets some goals, and every size that was tried.

use serde::{Deserialize, Serialize};

use super::figures::Unit;
use crate::model::Millis;

/// What `yarnsim plan` found. `docs/plan.md` describes each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The version of this format.
    pub format_version: u32,
    /// The scenario's name.
    pub name: String,
    /// The answer in a sentence.
    pub answer: String,
    /// Which of `shapes` to buy, if any meets the goals.
    pub best: Option<usize>,
    /// What must hold.
    pub goals: Vec<Goal>,
    /// What the goals must hold under, such as `as given` or `load x1.5, a rack lost`.
    pub conditions: Vec<String>,
    /// The search for each shape of node.
    pub shapes: Vec<Shape>,
    /// What the reader must know before trusting the answer.
    pub notes: Vec<String>,
    /// A whole scenario, with the command line's choices applied.
    #[serde(deserialize_with = "crate::model::deep_json::deserialize")]
    pub scenario: serde_json::Value,
}

/// A bound on one figure of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// The whole goal: `p95 wait in root.etl < 2m`.
    pub text: String,
    /// The figure alone: `p95 wait in root.etl`.
    pub figure: String,
    /// Of the bound, and of the figure's values.
    pub unit: Unit,
    /// What the figure is held to.
    pub bound: f64,
}

/// The search for one shape of node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// As the user named it, or its size.
    pub name: String,
    /// Of one node.
    pub price: Option<f64>,
    /// The fewest nodes found to meet the goals under every condition.
    pub nodes: Option<u32>,
    /// `nodes` times `price`.
    pub cost: Option<f64>,
    /// If no size will do: what is in the way, a sentence each, the weightiest first.
    pub obstacles: Vec<String>,
    /// Every run, by size and then by condition.
    pub points: Vec<Point>,
}

/// One run: a size under a condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The nodes bought, a lost rack's included.
    pub nodes: u32,
    /// An index into [`Plan::conditions`].
    pub condition: usize,
    /// Whether every goal is met.
    pub passed: bool,
    /// The virtual time at which the run was given up as hopeless, if it was.
    pub stopped_ms: Option<Millis>,
    /// One for each of [`Plan::goals`].
    pub readings: Vec<Reading>,
}

/// How a run did against one goal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The figure. There is none if the run was stopped, or if the apps that decide it were never served.
    pub value: Option<f64>,
    /// Unknown if the run was stopped for another goal.
    pub met: Option<bool>,
}
