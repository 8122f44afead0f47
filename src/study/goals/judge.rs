//! Holding a run to the goals, and stopping it once it cannot meet them.

use std::collections::BTreeSet;

use super::goal::{Figure, Goal};
use super::stopwatch::Stopwatch;
use crate::model::figures::listed;
use crate::model::{
    Action, AppOutcome, AppState, Decision, Error, Millis, Name, Needs, Observer, Result, StageLabel,
};
use crate::record::Outcome;
use crate::record::figures::{self, Scope};
use crate::record::plan::Reading;

const QUEUES_LISTED: usize = 20;

/// What a whole run tells about all others with its workload.
#[derive(Clone)]
pub struct Census {
    /// For each goal, the most apps that it can cover on any cluster.
    most_apps: Vec<u64>,
    /// Whether a master's container can end an app's wait.
    has_work_in_masters: bool,
}

/// Watches one run.
#[derive(Default)]
pub struct Judge<'a> {
    goals: &'a [Goal],
    /// One for each goal; those that are not about times have none.
    pub stopwatches: Vec<Option<Stopwatch<'a>>>,
    /// Without it the run is not stopped.
    census: Option<&'a Census>,
    rejected: u64,
    preempted: u64,
    /// The queues that took an app.
    pub queues: BTreeSet<Name>,
    /// A review goes over all live apps, so it waits for as many decisions.
    decisions_since_review: usize,
    /// The goal that the run was stopped for, and when.
    pub hopeless: Option<(usize, Millis)>,
}

impl<'a> Judge<'a> {
    pub fn new(goals: &'a [Goal], census: Option<&'a Census>) -> Self {
        Self { goals, stopwatches: goals.iter().map(Stopwatch::new).collect(), census, ..Self::default() }
    }

    /// Only for a run that was not stopped.
    pub fn census(&self, outcome: &Outcome) -> Census {
        let most_apps = |stopwatch: &Stopwatch<'_>| stopwatch.apps() + outcome.apps.rejected;
        let most_apps =
            self.stopwatches.iter().map(|it| it.as_ref().map_or(outcome.apps.submitted, most_apps));
        let has_work_in_masters =
            self.masters_work() || self.stopwatches.iter().flatten().any(|it| it.saw_work_in_master);
        Census { most_apps: most_apps.collect(), has_work_in_masters }
    }

    /// How the run did against each goal.
    pub fn readings(&self, outcome: &Outcome) -> Vec<Reading> {
        let values = figures::of_outcome(outcome, Scope::Run);
        let reading = |(index, goal): (usize, &Goal)| {
            if let Some((missed, _)) = self.hopeless {
                return Reading { value: None, met: (missed == index).then_some(false) };
            }
            let value = match &self.stopwatches[index] {
                Some(stopwatch) => stopwatch.value(outcome),
                None => {
                    let name = goal.figure.listed().map(|figure| figure.name);
                    let own = values.iter().filter(|(measure, _)| Some(measure.figure().name) == name);
                    goal.in_unit(own.map(|(_, value)| *value).fold(0.0, f64::max), outcome.apps.submitted)
                }
            };
            Reading { value: value.is_finite().then_some(value), met: Some(goal.allows(value)) }
        };
        self.goals.iter().enumerate().map(reading).collect()
    }

    /// Refuses a goal about no app at all, which anything would meet.
    pub fn require_apps(&self, readings: &[Reading], outcome: &Outcome) -> Result<()> {
        if outcome.apps.submitted == 0 && self.hopeless.is_none() {
            return Err(Error::new("the workload has no apps"));
        }
        if outcome.cost.is_none() && self.goals.iter().any(|goal| goal.figure == Figure::COST) {
            return Err(Error::new("no node has a price, so there is no cost")
                .help("give a group of nodes a `price`, or go by node-hours"));
        }
        // If too many apps were rejected, the missing ones may be among them.
        let mut judged = self.goals.iter().zip(readings);
        if judged.any(|(goal, it)| goal.figure == Figure::REJECTED && it.met != Some(true)) {
            return Ok(());
        }
        let mut idle = self.stopwatches.iter().flatten().filter(|stopwatch| stopwatch.apps() == 0);
        let Some((goal, queue)) = idle.find_map(|it| Some((it.goal, it.timing.queue.as_ref()?))) else {
            return Ok(());
        };
        Err(Error::new(format!("the goal `{}`: no app runs in {queue}", goal.stored().text))
            .help(format!("apps run in {}", listed(&self.queues, QUEUES_LISTED))))
    }

    fn masters_work(&self) -> bool {
        self.census.is_some_and(|census| census.has_work_in_masters)
    }

    /// The part of a goal's figure that has been counted so far.
    fn count(&self, goal: &Goal) -> u64 {
        match goal.figure {
            Figure::REJECTED => self.rejected,
            Figure::PREEMPTED => self.preempted,
            _ => 0,
        }
    }
}

impl Observer for Judge<'_> {
    fn needs(&self) -> Needs {
        Needs { operations: false, decisions: true }
    }

    fn decision(&mut self, decision: &Decision<'_>) -> Result<()> {
        self.decisions_since_review += 1;
        let masters_work = self.masters_work();
        let stopwatches = self.stopwatches.iter_mut().flatten();
        match (decision.action, decision.container) {
            (Action::Accept, _) => {
                self.queues.insert(decision.place.into());
                for stopwatch in stopwatches.filter(|stopwatch| stopwatch.timing.covers(decision.place)) {
                    stopwatch.start(decision.app, decision.time_ms);
                }
            }
            (Action::Allocate, Some((stage, ..))) if stage != StageLabel::Master || masters_work => {
                stopwatches.for_each(|stopwatch| stopwatch.serve(decision.app, decision.time_ms));
            }
            (Action::Preempt, _) => self.preempted += 1,
            _ => {}
        }
        Ok(())
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        match app.state {
            AppState::Rejected(_) => self.rejected += 1,
            _ => self.stopwatches.iter_mut().flatten().for_each(|stopwatch| stopwatch.end(app)),
        }
        Ok(())
    }

    fn proceed(&mut self, now_ms: Millis) -> bool {
        let timed: usize = self.stopwatches.iter().flatten().map(|stopwatch| stopwatch.live.len()).sum();
        let Some(census) = self.census.filter(|_| self.decisions_since_review >= timed) else { return true };
        self.decisions_since_review = 0;
        let is_hopeless = |&index: &usize| match (&self.stopwatches[index], &self.goals[index]) {
            (Some(stopwatch), _) => stopwatch.is_hopeless(now_ms, census.most_apps[index]),
            (None, goal) => !goal.allows(goal.in_unit(self.count(goal) as f64, census.most_apps[index])),
        };
        self.hopeless = (0..self.goals.len()).find(is_hopeless).map(|index| (index, now_ms));
        self.hopeless.is_none()
    }
}
