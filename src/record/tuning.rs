//! `tune.json`: the changes that bring a figure down, what they do, and everything that was tried.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::figures::{Measure, Unit};
use super::plan::{Goal, Reading};

/// The folder of Hadoop's files, within that of the results.
pub const CONF: &str = "conf";
/// The scenario that runs them.
pub const SCENARIO: &str = "scenario.json";

/// What `yarnsim tune` found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// The version of this format.
    pub format_version: u32,
    /// The scenario's name.
    pub name: String,
    /// The answer in a sentence.
    pub answer: String,
    /// Whether it meets the goals, wherever it was run. A miss that only shows a kept-back workload to be harder is excused.
    pub met: bool,
    /// Whether its gain and the goals hold on what was not tuned on, if there was any such.
    pub holds: Option<bool>,
    /// That in a sentence.
    pub check: String,
    /// The queues that get worse, in words.
    pub losers: Option<String>,
    /// What a trial gained by harming such a queue more than is allowed, if that beat the answer.
    pub held_back: Option<String>,
    /// The figure to bring down.
    pub objective: String,
    /// The objective's.
    pub unit: Unit,
    /// What must hold.
    pub goals: Vec<Goal>,
    /// The answer itself.
    pub changes: Vec<Change>,
    /// What it does to the scenario as given.
    pub effect: Effect,
    /// What it does to the workloads that were kept back.
    pub checks: Vec<Effect>,
    /// What it does to each leaf of the scenario as given, those that get worse first.
    pub queues: Vec<QueueEffect>,
    /// The names of the workloads that the trials ran.
    pub tuned_on: Vec<String>,
    /// The runs that the search made.
    pub runs: u32,
    /// If the clock stopped the search: the `--rounds` that repeat it.
    pub timed_out_after_rounds: Option<u32>,
    /// In order. The first changes nothing.
    pub trials: Vec<Trial>,
    /// The folder of results, as it was named.
    pub folder: String,
    /// The configuration and the scenario that were written there.
    pub files: Vec<String>,
    /// Whether the input, with `--conf` of the new files, gives the tuned run.
    pub conf_is_enough: bool,
    /// What the reader must know before trusting the answer.
    pub notes: Vec<String>,
    /// The untouched scenario, with the command line's choices applied.
    #[serde(deserialize_with = "crate::model::deep_json::deserialize")]
    pub scenario: serde_json::Value,
}

/// A setting's new value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// As `--set` takes it.
    pub key: String,
    /// None if it was not set.
    pub before: Option<String>,
    /// The new value.
    pub after: String,
    /// Which of [`Tuning::files`] has it.
    pub file: String,
}

/// One workload without the changes and with them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// Such as `seed 2`.
    pub name: String,
    /// The objective, and then each goal.
    pub before: Vec<Reading>,
    /// The same, with the changes.
    pub after: Vec<Reading>,
    /// The kinds of undone work that grew, and the queue that was harmed more than is allowed, in words.
    pub harms: Vec<String>,
}

/// One leaf without the changes and with them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueEffect {
    /// Its full name.
    pub name: String,
    /// Whether a goal names it or a queue above it.
    pub has_goal: bool,
    /// Figures, by their columns' names.
    pub before: BTreeMap<String, f64>,
    /// The same, with the changes.
    pub after: BTreeMap<String, f64>,
    /// The figure that got worse by most, if any did to speak of.
    pub worse: Option<String>,
}

impl QueueEffect {
    /// A figure before and after, as people read it.
    pub(crate) fn shown(&self, measure: &Measure) -> [String; 2] {
        [&self.before, &self.after]
            .map(|values| shown(measure.figure().unit, values.get(&measure.name()).copied()))
    }
}

/// One set of changes that was tried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The trials of one round run side by side.
    pub round: u32,
    /// Keys and their values.
    pub changes: BTreeMap<String, String>,
    /// How it did.
    pub fate: Fate,
    /// If it ran to its end: the objective's mean, and then each goal's worst figure.
    pub values: Vec<Option<f64>>,
}

/// How a trial did, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It met every goal.
    Met,
    /// It missed one.
    Missed,
    /// A queue that no goal names got worse than is allowed.
    Harmful,
    /// It left more work undone than the untouched settings do.
    Undone,
    /// It was given up as hopeless.
    Stopped,
    /// YARN would not take its settings.
    Refused,
}

/// A figure, which has no value if the apps that decide it were never served.
pub(crate) fn shown(unit: Unit, value: Option<f64>) -> String {
    value.filter(|value| value.is_finite()).map_or("never".to_owned(), |value| unit.show(value))
}
