//! Holding a run to the goals, and stopping it once it cannot meet them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::goal::{Figure, Goal, Span, Timing};
use crate::model::{
    Action, AppOutcome, AppState, Cause, Decision, Ending, Millis, Name, Needs, Observer, Result, StageLabel,
};
use crate::record::Outcome;
use crate::record::figures::{self, Scope};
use crate::record::plan::Reading;

/// For each goal, the most apps that it can cover on any cluster. A whole run tells.
pub type Census = Vec<u64>;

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
    /// Looking over the apps that are being timed is paid for by as many decisions.
    decisions_since_review: usize,
    /// The goal that the run was stopped for, and when.
    pub hopeless: Option<(usize, Millis)>,
}

/// Times the apps of one goal.
pub struct Stopwatch<'a> {
    pub goal: &'a Goal,
    pub timing: &'a Timing,
    /// When each app that is still being timed was submitted.
    running: FxHashMap<Name, Millis>,
    /// When each of the others was, and its time: infinite if it never got there.
    laps_ms: Vec<(Millis, f64)>,
    /// Over the finite laps.
    misses: u64,
    sum_ms: f64,
    /// What the apps that missed the bound lost their time to, if the run explains waits. The time in
    /// which they had all that they asked for has no cause.
    pub causes_ms: BTreeMap<Option<Cause>, Millis>,
}

/// How many of `count` values are at or below a percentile.
fn rank(percent: f64, count: u64) -> u64 {
    ((percent * count as f64 / 100.0).ceil() as u64).min(count)
}

impl<'a> Stopwatch<'a> {
    fn new(goal: &'a Goal) -> Option<Self> {
        let Figure::Time(timing) = &goal.figure else { return None };
        let (running, laps_ms, causes_ms) = Default::default();
        Some(Self { goal, timing, running, laps_ms, misses: 0, sum_ms: 0.0, causes_ms })
    }

    fn stop(&mut self, app: &str, at_ms: Option<Millis>) {
        let Some(submitted_ms) = self.running.remove(app) else { return };
        let time_ms = at_ms.map(|at_ms| (at_ms - submitted_ms) as f64);
        self.laps_ms.push((submitted_ms, time_ms.unwrap_or(f64::INFINITY)));
        self.misses += u64::from(time_ms.is_some_and(|time_ms| !self.goal.allows(time_ms)));
        self.sum_ms += time_ms.unwrap_or(0.0);
    }

    fn end(&mut self, app: &AppOutcome<'_>) {
        // An app that was killed or expired before its first task has not completed anything.
        let reached_ms =
            if self.timing.span == Span::Wait { app.started_ms } else { app.started_ms.and(app.ended_ms) };
        self.stop(app.name, reached_ms);
        let time_ms = reached_ms.map(|at_ms| at_ms - app.submitted_ms);
        if !self.timing.covers(app.queue) || time_ms.is_some_and(|time_ms| self.goal.allows(time_ms as f64)) {
            return;
        }
        let mut unexplained_ms = time_ms.unwrap_or(0);
        for part in app.causes {
            let lost_ms = part.wait_ms + if self.timing.span == Span::Wait { 0 } else { part.pending_ms };
            *self.causes_ms.entry(Some(part.cause.clone())).or_default() += lost_ms;
            unexplained_ms = unexplained_ms.saturating_sub(lost_ms);
        }
        *self.causes_ms.entry(None).or_default() += unexplained_ms;
    }

    /// Whether the goal is missed even if each of up to `most_apps` that is not done yet is done now.
    fn is_hopeless(&self, now_ms: Millis, most_apps: u64) -> bool {
        let so_far_ms = self.running.values().map(|submitted_ms| now_ms - submitted_ms);
        match self.timing.percentile {
            Some(percent) => {
                let overdue = so_far_ms.filter(|time_ms| !self.goal.allows(*time_ms as f64)).count() as u64;
                self.misses + overdue > most_apps - rank(percent, most_apps)
            }
            None => {
                let running_ms = so_far_ms.map(u128::from).sum::<u128>() as f64;
                self.sum_ms + running_ms > self.goal.bound * most_apps as f64
            }
        }
    }

    /// The apps that it timed.
    pub fn apps(&self) -> u64 {
        self.laps_ms.len() as u64
    }

    /// The times that count. If a set end cut some apps off before their time was up, nobody knows how
    /// they would have done; leaving out only those would favour the quick, so all late comers go.
    pub fn judged_ms(&self, outcome: &Outcome) -> Vec<f64> {
        let is_late = |submitted_ms| self.goal.allows(outcome.end_ms.saturating_sub(submitted_ms) as f64);
        let laps = || self.laps_ms.iter();
        let cut = outcome.ending == Ending::EndEvent
            && laps().any(|&(submitted_ms, time_ms)| is_late(submitted_ms) && time_ms.is_infinite())
            && !laps().all(|&(submitted_ms, _)| is_late(submitted_ms));
        self.laps_ms.iter().filter(|lap| !(cut && is_late(lap.0))).map(|lap| lap.1).collect()
    }

    fn value_ms(&self, outcome: &Outcome) -> f64 {
        let mut times_ms = self.judged_ms(outcome);
        let count = times_ms.len();
        match self.timing.percentile {
            _ if count == 0 => f64::INFINITY,
            Some(percent) => {
                let index = (rank(percent, count as u64) as usize).saturating_sub(1);
                *times_ms.select_nth_unstable_by(index, f64::total_cmp).1
            }
            None => times_ms.iter().sum::<f64>() / count as f64,
        }
    }
}

impl<'a> Judge<'a> {
    pub fn new(goals: &'a [Goal], census: Option<&'a Census>) -> Self {
        Self { goals, stopwatches: goals.iter().map(Stopwatch::new).collect(), census, ..Self::default() }
    }

    /// What a run that was not stopped tells about all others with its workload.
    pub fn census(&self, outcome: &Outcome) -> Census {
        let most_apps = |stopwatch: &Stopwatch<'_>| stopwatch.apps() + outcome.apps.rejected;
        self.stopwatches.iter().map(|it| it.as_ref().map_or(outcome.apps.submitted, most_apps)).collect()
    }

    /// How the run did against each goal.
    pub fn readings(&self, outcome: &Outcome) -> Vec<Reading> {
        let values = figures::of_outcome(outcome, Scope::Run);
        let reading = |(index, goal): (usize, &Goal)| {
            if let Some((missed, _)) = self.hopeless {
                return Reading { value: None, met: (missed == index).then_some(false) };
            }
            let value = match &self.stopwatches[index] {
                Some(stopwatch) => stopwatch.value_ms(outcome),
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
        let stopwatches = self.stopwatches.iter_mut().flatten();
        match (decision.action, decision.container) {
            (Action::Accept, _) => {
                self.queues.insert(decision.place.into());
                for stopwatch in stopwatches.filter(|stopwatch| stopwatch.timing.covers(decision.place)) {
                    stopwatch.running.insert(decision.app.into(), decision.time_ms);
                }
            }
            (Action::Allocate, Some((StageLabel::Stage(_), ..))) => stopwatches
                .filter(|stopwatch| stopwatch.timing.span == Span::Wait)
                .for_each(|stopwatch| stopwatch.stop(decision.app, Some(decision.time_ms))),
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
        let timed: usize = self.stopwatches.iter().flatten().map(|stopwatch| stopwatch.running.len()).sum();
        let Some(census) = self.census.filter(|_| self.decisions_since_review >= timed) else { return true };
        self.decisions_since_review = 0;
        let is_hopeless = |&index: &usize| match (&self.stopwatches[index], &self.goals[index]) {
            (Some(stopwatch), _) => stopwatch.is_hopeless(now_ms, census[index]),
            (None, goal) => !goal.allows(goal.in_unit(self.count(goal) as f64, census[index])),
        };
        self.hopeless = (0..self.goals.len()).find(is_hopeless).map(|index| (index, now_ms));
        self.hopeless.is_none()
    }
}
