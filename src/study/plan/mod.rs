//! `yarnsim plan`: the smallest cluster that meets some goals.

mod config;
mod goal;
mod judge;
mod obstacles;
mod question;
mod search;
mod shape;
mod trials;

use rayon::prelude::*;

use self::config::{Condition, Config};
use self::goal::Figure;
pub use self::goal::Goal;
pub use self::question::Question;
pub use self::shape::Shape;
use self::trials::Trials;
use super::{Run, RunOptions};
use crate::input::scenario::Scenario;
use crate::model::figures::{count, counted, number};
use crate::model::{Error, Result};
use crate::policy::Registry;
use crate::record::plan::{self as stored, Plan};

/// A question that has been checked against its scenario, as far as that goes without a run.
pub struct Planner<'a> {
    scenario: &'a Scenario,
    registry: &'a Registry,
    question: Question,
    config: Config,
}

impl<'a> Planner<'a> {
    /// Checks a question.
    pub fn new(scenario: &'a Scenario, registry: &'a Registry, mut question: Question) -> Result<Self> {
        let config = Config::new(scenario, &question)?;
        question.nodes = config.least_nodes.max(*question.nodes.start())..=*question.nodes.end();
        if question.nodes.is_empty() {
            let (least, most) = question.nodes.into_inner();
            return Err(Error::new(format!("there is no size from {least} up to {most} nodes"))
                .help("raise --max-nodes"));
        }
        for figure in [Figure::REJECTED, Figure::STUCK] {
            if question.goals.iter().all(|goal| goal.figure != figure) {
                question.goals.push(Goal::none(figure));
            }
        }
        if question.shapes.is_empty() {
            question.shapes.push(config.own_shape()?);
        }
        check_shapes(&question.shapes)?;
        for shape in &question.shapes {
            let hardest = config.scenario(shape, config.conditions[config.conditions.len() - 1])?;
            let first = config.sized(&hardest, config.first_size(&question));
            Run::prepare(&first, registry, &RunOptions::default())?;
        }
        Ok(Self { scenario, registry, question, config })
    }

    /// Searches on the threads of rayon's current pool, and calls `on_run` after each run.
    pub fn search(&self, on_run: &(dyn Fn() + Sync)) -> Result<Plan> {
        let search = |shape| Trials::search(&self.question, &self.config, self.registry, shape, on_run);
        let searches: Vec<_> = self.question.shapes.par_iter().map(search).collect();
        let (mut shapes, mut notes) = (Vec::new(), self.config.notes.clone());
        for search in searches {
            let (shape, its_notes) = search?;
            shapes.push(shape);
            for note in its_notes {
                if !notes.contains(&note) {
                    notes.push(note);
                }
            }
        }
        let outlay = |index: usize| Some((index, shapes[index].cost.or(shapes[index].nodes.map(f64::from))?));
        let best =
            (0..shapes.len()).filter_map(outlay).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index);
        Ok(Plan {
            format_version: Plan::FORMAT_VERSION,
            name: self.scenario.name(),
            answer: self.answer(&shapes, best),
            best,
            goals: self.question.goals.iter().map(Goal::stored).collect(),
            conditions: self.config.conditions.iter().map(Condition::name).collect(),
            shapes,
            notes,
            scenario: serde_json::to_value(self.scenario).map_err(Error::new)?,
        })
    }

    fn answer(&self, shapes: &[stored::Shape], best: Option<usize>) -> String {
        let Some((shape, nodes)) = best.and_then(|index| Some((&shapes[index], shapes[index].nodes?))) else {
            let largest = counted((*self.question.nodes.end()).into(), "node");
            let obstacle = shapes[0].obstacles.first().map(|obstacle| format!(": {obstacle}"));
            return format!("No size up to {largest} meets the goals{}.", obstacle.unwrap_or_default());
        };
        let superlative = if shape.cost.is_some() && shapes.len() > 1 { "cheapest" } else { "smallest" };
        let cost = shape.cost.map(|cost| format!(", at a cost of {}", number(cost))).unwrap_or_default();
        let hardest = self.config.conditions.last().filter(|_| self.config.conditions.len() > 1);
        let even = hardest.map(|hardest| format!(", also with {},", hardest.name().replace(", ", " and ")));
        let nodes = match best.and_then(|index| self.question.shapes[index].size_text.as_ref()) {
            Some(size) => format!("{} x {} ({size})", count(nodes.into()), shape.name),
            None => format!("{} of {}", counted(nodes.into(), "node"), shape.name),
        };
        format!(
            "The {superlative} cluster that meets the goals{} is {nodes}{cost}.",
            even.unwrap_or_default()
        )
    }
}

fn check_shapes(shapes: &[Shape]) -> Result<()> {
    for (index, shape) in shapes.iter().enumerate() {
        if shapes[..index].iter().any(|earlier| earlier.name == shape.name) {
            return Err(Error::new(format!("two shapes are named `{}`", shape.name)));
        }
        if shape.price.is_none() && shapes.iter().any(|other| other.price.is_some()) {
            let cause = format!("the shape `{}` has no price, so it cannot be compared", shape.name);
            return Err(Error::new(cause).help("give every shape a price, or none"));
        }
    }
    Ok(())
}
