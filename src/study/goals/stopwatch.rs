//! Measuring each app that a goal covers.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::goal::{Figure, Goal, Span, Timing};
use crate::model::{AppOutcome, AppState, Cause, Ending, Millis, Name};
use crate::record::Outcome;

/// Times the apps of one goal.
pub struct Stopwatch<'a> {
    pub goal: &'a Goal,
    pub timing: &'a Timing,
    /// The apps that it covers and that have not ended. One that is moved stays with the queue that accepted it.
    pub live: FxHashMap<Name, Live>,
    apps: u64,
    laps: Vec<Lap>,
    /// Whether an app started with only a master, as an uber job does.
    pub saw_work_in_master: bool,
    /// Over the finite laps.
    misses: u64,
    sum: f64,
    /// The apps that were timed until they were killed.
    pub killed: u64,
    /// What the apps that missed the bound lost their time to, if the run explains waits. The time in
    /// which they had all that they asked for has no cause.
    pub causes_ms: BTreeMap<Option<Cause>, Millis>,
}

pub struct Live {
    submitted_ms: Millis,
    /// When it first got a container that a task could run in. A gang starts later than that.
    served_ms: Option<Millis>,
}

struct Lap {
    submitted_ms: Millis,
    /// The time that counts as 1: a millisecond or, for a slowdown, the app's run time alone.
    unit_ms: Millis,
    /// Infinite if the app never got there.
    value: f64,
}

/// How many of `count` values are at or below a percentile.
fn rank(percent: f64, count: u64) -> u64 {
    ((percent * count as f64 / 100.0).ceil() as u64).min(count)
}

/// When an app was done, unless it was starved: then it must not pass for a quick one. An app that is killed
/// is done if it had all that it asked for, and could not have finished by then even alone.
fn done_ms(app: &AppOutcome<'_>) -> Option<Millis> {
    let (ended_ms, was_served) = (app.ended_ms?, app.fully_started_ms.is_some());
    let is_done = match app.state {
        AppState::Finished => was_served || !app.is_open_ended,
        AppState::Killed => was_served && app.alone_ms.is_none_or(|it| it > ended_ms - app.submitted_ms),
        _ => false,
    };
    is_done.then_some(ended_ms)
}

impl<'a> Stopwatch<'a> {
    pub fn new(goal: &'a Goal) -> Option<Self> {
        let Figure::Time(timing) = &goal.figure else { return None };
        let (live, laps, causes_ms, misses, sum, killed) = Default::default();
        Some(Self {
            goal,
            timing,
            live,
            apps: 0,
            laps,
            saw_work_in_master: false,
            misses,
            sum,
            killed,
            causes_ms,
        })
    }

    pub fn start(&mut self, app: &str, at_ms: Millis) {
        self.live.insert(app.into(), Live { submitted_ms: at_ms, served_ms: None });
        self.apps += 1;
    }

    /// Notes that an app has got a container that a task could run in.
    pub fn serve(&mut self, app: &str, at_ms: Millis) {
        if self.timing.span == Span::Wait
            && let Some(live) = self.live.get_mut(app)
        {
            live.served_ms.get_or_insert(at_ms);
        }
    }

    pub fn end(&mut self, app: &AppOutcome<'_>) {
        let Some(Live { submitted_ms, served_ms }) = self.live.remove(app.name) else { return };
        let span = self.timing.span;
        self.saw_work_in_master |= span == Span::Wait && app.started_ms.is_some() && served_ms.is_none();
        let reached_ms = match span {
            Span::Wait | Span::FullStart if app.started_ms.is_none() => done_ms(app),
            Span::Wait => app.started_ms,
            Span::FullStart => app.fully_started_ms,
            Span::Completion | Span::Slowdown => done_ms(app),
        };
        let unit_ms = match (span, app.alone_ms) {
            (Span::Slowdown, None) if reached_ms.is_some() => return,
            (Span::Slowdown, alone_ms) => alone_ms.unwrap_or(0).max(AppOutcome::SHORTEST_RUN_MS),
            _ => 1,
        };
        let is_to_the_end = matches!(span, Span::Completion | Span::Slowdown);
        self.killed += u64::from(is_to_the_end && reached_ms.is_some() && app.state == AppState::Killed);
        let time_ms = reached_ms.map(|at_ms| at_ms - submitted_ms);
        let least = if span == Span::Slowdown { 1.0 } else { 0.0 };
        let value = time_ms.map(|time_ms| (time_ms as f64 / unit_ms as f64).max(least));
        self.laps.push(Lap { submitted_ms, unit_ms, value: value.unwrap_or(f64::INFINITY) });
        self.sum += value.unwrap_or(0.0);
        if value.is_some_and(|value| self.goal.allows(value)) {
            return;
        }
        self.misses += u64::from(value.is_some());
        let mut unexplained_ms = time_ms.unwrap_or(0);
        for part in app.causes {
            let lost_ms = part.wait_ms + if span == Span::Wait { 0 } else { part.pending_ms };
            *self.causes_ms.entry(Some(part.cause.clone())).or_default() += lost_ms;
            unexplained_ms = unexplained_ms.saturating_sub(lost_ms);
        }
        *self.causes_ms.entry(None).or_default() += unexplained_ms;
    }

    /// Whether the goal is missed even if each of up to `most_apps` that is not done yet is done now.
    pub fn is_hopeless(&self, now_ms: Millis, most_apps: u64) -> bool {
        // An app's full start and its run time alone are told only at its end.
        let is_known = matches!(self.timing.span, Span::Wait | Span::Completion);
        let so_far_ms = self
            .live
            .values()
            .filter(|_| is_known)
            .map(|app| app.served_ms.unwrap_or(now_ms) - app.submitted_ms);
        match self.timing.percentile {
            Some(percent) => {
                let overdue = so_far_ms.filter(|time_ms| !self.goal.allows(*time_ms as f64)).count() as u64;
                self.misses + overdue > most_apps - rank(percent, most_apps)
            }
            None => {
                let live_ms = so_far_ms.map(u128::from).sum::<u128>() as f64;
                self.sum + live_ms > self.goal.bound * most_apps as f64
            }
        }
    }

    /// The apps that it covers.
    pub fn apps(&self) -> u64 {
        self.apps
    }

    /// How many of those have the goal's figure. An app without a run time alone has no slowdown.
    pub fn laps(&self) -> usize {
        self.laps.len()
    }

    /// The values that count. If a set end cut some apps off before their time was up, nobody knows how
    /// they would have done; leaving out only those would favour the quick, so all late comers go.
    pub fn judged(&self, outcome: &Outcome) -> Vec<f64> {
        let is_late = |lap: &Lap| {
            self.goal.allows(outcome.end_ms.saturating_sub(lap.submitted_ms) as f64 / lap.unit_ms as f64)
        };
        let cut = outcome.ending == Ending::EndEvent
            && self.laps.iter().any(|lap| is_late(lap) && lap.value.is_infinite())
            && !self.laps.iter().all(is_late);
        self.laps.iter().filter(|lap| !(cut && is_late(lap))).map(|lap| lap.value).collect()
    }

    pub fn value(&self, outcome: &Outcome) -> f64 {
        let mut values = self.judged(outcome);
        let count = values.len();
        match self.timing.percentile {
            _ if count == 0 => f64::INFINITY,
            Some(percent) => {
                let index = (rank(percent, count as u64) as usize).saturating_sub(1);
                *values.select_nth_unstable_by(index, f64::total_cmp).1
            }
            None => values.iter().sum::<f64>() / count as f64,
        }
    }
}
