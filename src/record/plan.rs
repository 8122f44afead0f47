//! `plan.json`: the smallest cluster that meets some goals, and every size that was tried.

use serde::{Deserialize, Serialize};

use super::figures::Unit;
use crate::model::Millis;
use crate::model::figures::percent;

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
    /// Of one node for an hour.
    pub price: Option<f64>,
    /// The fewest nodes found to meet the goals under every condition and with every seed.
    pub nodes: Option<u32>,
    /// Where chance plays a part, what each seed alone would need.
    #[serde(default)]
    pub by_seed: Vec<Need>,
    /// Of an hour: `nodes` times `price`.
    pub cost: Option<f64>,
    /// If no size will do: what is in the way, a sentence each, the weightiest first.
    pub obstacles: Vec<String>,
    /// Every run, by size, condition and seed.
    pub points: Vec<Point>,
}

impl Shape {
    /// The least and the most that a seed alone would need, if each has an answer.
    pub fn range(&self) -> Option<[u32; 2]> {
        let needs: Vec<_> = self.by_seed.iter().map(|need| need.nodes).collect::<Option<_>>()?;
        Some([*needs.iter().min()?, *needs.iter().max()?])
    }
}

/// The fewest nodes found to meet the goals with one seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Need {
    pub seed: u64,
    pub nodes: Option<u32>,
}

/// A resource type of which containers held more than the nodes have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Oversubscription {
    /// Its name.
    pub resource: String,
    /// The most that they held, as a part of the cluster's.
    pub peak: f64,
}

impl Oversubscription {
    pub(crate) fn describe(&self) -> String {
        format!(
            "containers hold up to {} of {}, which the policy does not count",
            percent(self.peak),
            self.resource
        )
    }
}

/// One run: a size under a condition, with a seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The nodes bought, a lost rack's included.
    pub nodes: u32,
    /// An index into [`Plan::conditions`].
    pub condition: usize,
    /// Older folders have none.
    pub seed: Option<u64>,
    /// Whether every goal is met, and nothing is `oversubscribed`.
    pub passed: bool,
    /// The simulated time at which the run was given up as hopeless, if it was.
    pub stopped_ms: Option<Millis>,
    /// One for each of [`Plan::goals`].
    pub readings: Vec<Reading>,
    /// What was oversubscribed by more than is allowed.
    pub oversubscribed: Option<Oversubscription>,
    /// Of all the run's nodes, if it went to its end.
    pub node_hours: Option<f64>,
    /// Those at their prices, if they have any.
    pub cost: Option<f64>,
}

/// How a run did against one goal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The figure. There is none if the run was stopped, or if the apps that decide it were never served.
    pub value: Option<f64>,
    /// Unknown if the run was stopped for another goal.
    pub met: Option<bool>,
}
