//! One run of a plan: a shape of node at a size, under a condition, with a seed.

use super::config::Config;
use super::obstacles;
use super::shape::Shape;
use crate::engine::Watch;
use crate::input::{draws_made, scenario::Scenario};
use crate::model::Result;
use crate::model::figures::{count, counted};
use crate::policy::Registry;
use crate::record::plan::{Oversubscription, Point};
use crate::record::{AppCounts, Outcome, Summary};
use crate::study::goals::{Census, Judge};
use crate::study::{Run, RunOptions};

/// What sets one run of a shape apart from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Case {
    pub nodes: u32,
    /// An index into the conditions.
    pub condition: usize,
    /// An index into the seeds.
    pub seed: usize,
}

/// How far a run goes.
#[derive(Clone, Copy)]
pub enum Depth<'a> {
    UntilHopeless(&'a Census),
    Whole,
    /// To its end, with the causes of its waits.
    Explained,
}

#[derive(Clone)]
pub struct Trial {
    pub point: Point,
    /// Only a run that went to its end has one.
    pub census: Option<Census>,
    /// The factor by which its bill is over a goal, 0 if it passed, and infinite if it missed in any other way.
    pub overspent: f64,
    /// If not, every seed gives this same run.
    pub used_seed: bool,
    pub digest: String,
    pub obstacles: Vec<String>,
    pub notes: Vec<String>,
}

/// Makes the runs of one shape.
pub struct Runner<'a> {
    pub config: &'a Config,
    registry: &'a Registry,
    on_run: &'a (dyn Fn() + Sync),
    /// One for each condition.
    scenarios: Vec<Scenario>,
}

impl<'a> Runner<'a> {
    pub fn new(
        config: &'a Config,
        registry: &'a Registry,
        shape: &Shape,
        on_run: &'a (dyn Fn() + Sync),
    ) -> Result<Self> {
        let scenarios = config.conditions.iter().map(|condition| config.scenario(shape, condition));
        Ok(Self { config, registry, on_run, scenarios: scenarios.collect::<Result<_>>()? })
    }

    pub fn run(&self, Case { nodes, condition, seed }: Case, depth: Depth<'_>) -> Result<Trial> {
        let (config, explained) = (self.config, matches!(depth, Depth::Explained));
        let (goals, seed) = (&config.goals, config.seeds[seed]);
        let mut judge =
            Judge::new(goals, if let Depth::UntilHopeless(census) = depth { Some(census) } else { None });
        // Without threads of its own, a run makes all its draws on this one.
        let options =
            RunOptions { untimed: true, explain: explained.then_some(Watch::All), ..RunOptions::default() };
        let (scenario, draws) =
            (Scenario { seed, ..config.sized(&self.scenarios[condition], nodes) }, draws_made());
        let (traits, summary) = Run::prepare(&scenario, self.registry, &options)
            .and_then(|run| Ok((run.traits(), run.execute(&mut judge)?)))
            .map_err(|error| error.about(format!("on {}", counted(nodes.into(), "node"))))?;
        let used_seed = draws_made() != draws || !traits.ignores_seed;
        (self.on_run)();
        let outcome = &summary.outcome;
        let readings = judge.readings(outcome);
        judge.require_apps(&readings, outcome)?;
        let fullest = oversubscription(outcome).filter(|_| traits.counts_memory_only);
        let oversubscribed = fullest.clone().filter(|it| it.peak > config.most_subscribed);
        let mut obstacles = if explained { obstacles::of(goals, &judge, outcome) } else { Vec::new() };
        obstacles.extend(oversubscribed.iter().filter(|_| explained).map(Oversubscription::describe));
        if config.conditions.len() > 1 {
            let condition = config.conditions[condition].name();
            obstacles.iter_mut().for_each(|obstacle| *obstacle = format!("{obstacle} [{condition}]"));
        }
        let mut notes = notes(&judge, &summary, nodes);
        notes.extend(fullest.map(|it| format!("on {}, {}", counted(nodes.into(), "node"), it.describe())));
        let is_whole = judge.hopeless.is_none();
        let missed = goals.iter().zip(&readings).filter(|(_, reading)| reading.met != Some(true));
        let overspent =
            missed.map(|(goal, it)| Some(it.value.filter(|_| goal.figure.is_bill())? / goal.bound));
        let overspent = overspent.chain(oversubscribed.iter().map(|_| None));
        let overspent = overspent.map(|factor| factor.unwrap_or(f64::INFINITY)).fold(0.0, f64::max);
        let point = Point {
            nodes,
            condition,
            seed: Some(seed),
            passed: oversubscribed.is_none() && readings.iter().all(|reading| reading.met == Some(true)),
            stopped_ms: judge.hopeless.map(|(_, at_ms)| at_ms),
            readings,
            oversubscribed,
            node_hours: outcome.node_hours.filter(|_| is_whole),
            cost: outcome.cost.filter(|_| is_whole),
        };
        let (census, digest) = (is_whole.then(|| judge.census(outcome)), outcome.decision_digest.clone());
        Ok(Trial { point, census, overspent, used_seed, digest, obstacles, notes })
    }
}

/// The resource type that was the most oversubscribed, if any was.
fn oversubscription(outcome: &Outcome) -> Option<Oversubscription> {
    let uncounted = outcome.oversubscribed().filter(|(resource, _)| *resource != "memory_mb");
    let (resource, peak) = uncounted.max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Oversubscription { resource: resource.to_owned(), peak })
}

/// What the reader must know if this run is the answer.
fn notes(judge: &Judge<'_>, summary: &Summary, nodes: u32) -> Vec<String> {
    let mut notes = summary.brief_notes();
    if let others @ 1.. = (summary.outcome.nodes as u64).saturating_sub(nodes.into()) {
        notes.push(format!("the scenario has other nodes besides those counted here: {}", count(others)));
    }
    for stopwatch in judge.stopwatches.iter().flatten() {
        if stopwatch.judged(&summary.outcome).len() < stopwatch.laps() {
            let late = "the apps that arrive too near the workload's end to miss it";
            notes.push(format!("`{}` leaves out {late}", stopwatch.goal.stored().text));
        }
        if let killed @ 1.. = stopwatch.killed {
            let (goal, apps) = (stopwatch.goal.stored().text, counted(killed, "app"));
            notes.push(format!(
                "`{goal}` times {apps} only until the trace killed them, too early to finish on this cluster"
            ));
        }
    }
    let AppCounts { killed, expired, never_started, .. } = summary.outcome.apps;
    let undone = [(killed, "killed"), (expired, "expired"), (never_started, "never started")];
    notes.extend(
        undone.iter().filter(|(apps, _)| *apps > 0).map(|(apps, fate)| {
            format!("on {}, apps {fate}: {}", counted(nodes.into(), "node"), count(*apps))
        }),
    );
    notes
}
