//! `yarnsim plan`: the smallest cluster that meets some goals.

mod config;
mod growth;
mod obstacles;
mod question;
mod search;
mod shape;
mod sizing;
mod trial;
mod trials;

use itertools::Itertools;

use self::config::{Condition, Config};
pub use self::growth::Growth;
pub use self::question::Question;
use self::shape::Shape;
use self::trial::Runner;
use super::goals::Goal;
use super::parallel::in_parallel;
use super::rereading::require_rereadable;
use super::{Run, RunOptions};
use crate::input::scenario::Scenario;
use crate::model::figures::{count, counted, number};
use crate::model::{Error, Result};
use crate::policy::Registry;
use crate::record::Summary;
use crate::record::plan::{self as stored, Plan};

/// A question that has been checked against its scenario, as far as that goes without a run.
pub struct Planner<'a> {
    scenario: &'a Scenario,
    registry: &'a Registry,
    config: Config,
}

impl<'a> Planner<'a> {
    /// Checks a question.
    pub fn new(scenario: &'a Scenario, registry: &'a Registry, question: &Question) -> Result<Self> {
        require_rereadable(scenario)?;
        let config = Config::new(scenario, question)?;
        for shape in &config.shapes {
            let hardest = config.scenario(shape, &config.conditions[config.conditions.len() - 1])?;
            let first = config.sized(&hardest, config.first_size);
            Run::prepare(&first, registry, &RunOptions::default())?;
        }
        Ok(Self { scenario, registry, config })
    }

    /// Searches on the threads of rayon's current pool, and calls `on_run` after each run.
    pub fn search(&self, on_run: &(dyn Fn() + Sync)) -> Result<Plan> {
        let Self { scenario, registry, config } = self;
        let search = |shape: &Shape| sizing::of(shape, &Runner::new(config, registry, shape, on_run)?);
        let (shapes, notes): (Vec<_>, Vec<_>) = in_parallel(&config.shapes, search)?.into_iter().unzip();
        let outlay = |index: usize| Some((index, shapes[index].cost.or(shapes[index].nodes.map(f64::from))?));
        let best =
            (0..shapes.len()).filter_map(outlay).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index);
        Ok(Plan {
            format_version: Summary::FORMAT_VERSION,
            name: scenario.name(),
            answer: self.answer(&shapes, best),
            best,
            goals: config.goals.iter().map(Goal::stored).collect(),
            conditions: config.conditions.iter().map(Condition::name).collect(),
            shapes,
            notes: config.notes.iter().chain(notes.iter().flatten()).unique().cloned().collect(),
            scenario: serde_json::to_value(scenario).map_err(Error::new)?,
        })
    }

    fn answer(&self, shapes: &[stored::Shape], best: Option<usize>) -> String {
        let Some((shape, nodes)) = best.and_then(|index| Some((&shapes[index], shapes[index].nodes?))) else {
            let largest = counted((*self.config.sizes.end()).into(), "node");
            let obstacle = shapes[0].obstacles.first().map(|obstacle| format!(": {obstacle}"));
            return format!("No size up to {largest} meets the goals{}.", obstacle.unwrap_or_default());
        };
        let superlative = if shape.cost.is_some() && shapes.len() > 1 { "cheapest" } else { "smallest" };
        let cost =
            shape.cost.map(|cost| format!(", at a cost of {} an hour", number(cost))).unwrap_or_default();
        let hardest = self.config.conditions.last().filter(|_| self.config.conditions.len() > 1);
        let even = hardest.map(|hardest| format!(", also with {},", hardest.name().replace(", ", " and ")));
        let nodes = match best.and_then(|index| self.config.shapes[index].size_text.as_ref()) {
            Some(size) => format!("{} x {} ({size})", count(nodes.into()), shape.name),
            None => format!("{} of {}", counted(nodes.into(), "node"), shape.name),
        };
        let even = String::from_iter(even);
        let seeds = counted(shape.by_seed.len() as u64, "seed");
        let chance = match shape.range().map(|ends| ends.map(|nodes| count(nodes.into()))) {
            None => String::new(),
            Some([least, most]) if least == most => {
                format!(" That holds on all {seeds} tried, and each alone needs {most}.")
            }
            Some([least, most]) => {
                format!(" That holds on all {seeds} tried, which alone need from {least} to {most}.")
            }
        };
        format!("The {superlative} cluster that meets the goals{even} is {nodes}{cost}.{chance}")
    }
}
