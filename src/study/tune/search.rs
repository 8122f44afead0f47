//! The search, in rounds. What a round tries hangs only on the rounds before, never on threads or the clock.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::aims::Aims;
use super::keys::{Changes, changed};
use super::proposer::{Proposer, with};
use super::question::Question;
use super::space::{Lever, Point, Space};
use super::survey::Survey;
use super::trial::{Runner, Trial};
use crate::model::Result;
use crate::record::tuning::Fate;
use crate::study::parallel::in_parallel;

const USUAL_TRIALS: u32 = 120;
/// The most runs of a search that is bounded by time or by rounds.
const OPEN_RUNS: u32 = 1000;
/// Wide rounds keep more cores busy, and narrow ones learn more from each run.
const LEAST_WIDTH: usize = 2;
const MOST_WIDTH: u32 = 64;
/// An answer with fewer changes wins if its objective is within this of the best, in logarithms.
const TOLERANCE: f64 = 0.02;
/// A knob is probed if it bears on this much of the lost time.
const LEAST_PROMISE: f64 = 0.01;
/// The rounds' worth of time that is kept for dropping changes, checking the answer and writing it.
const CLOSING_ROUNDS: u32 = 3;

pub struct Budget {
    runs: u32,
    /// The trials of one round.
    width: usize,
    rounds: Option<u32>,
    deadline: Option<Instant>,
}

impl Budget {
    pub fn new(question: &Question, workloads: usize, started: Instant) -> Self {
        let workloads = workloads as u32;
        let runs = question.runs.map_or(USUAL_TRIALS.saturating_mul(workloads), |runs| runs.get());
        let is_open = question.runs.is_none() && (question.time.is_some() || question.rounds.is_some());
        Self {
            runs: if is_open { runs.max(OPEN_RUNS) } else { runs },
            width: (runs / workloads / 30 * 2).clamp(LEAST_WIDTH as u32, MOST_WIDTH) as usize,
            rounds: question.rounds,
            deadline: question.time.and_then(|time| started.checked_add(Duration::from_millis(time.0))),
        }
    }
}

pub struct Found {
    /// The first changes nothing.
    pub trials: Vec<Trial>,
    pub answer: usize,
    pub runs: u32,
    /// The rounds after which the clock stopped it, if it did.
    pub timed_out: Option<u32>,
}

impl Found {
    /// The best trial that would have beaten the answer, but for its harm.
    pub fn held_back(&self, aims: &Aims) -> Option<&Trial> {
        let answer = &self.trials[self.answer];
        let harmful = self.trials.iter().filter(|trial| trial.fate == Fate::Harmful);
        harmful
            .filter(|trial| aims.goals().all(|aim| aims.all[aim].allows(trial.values[aim])))
            .filter(|trial| answer.fate != Fate::Met || trial.objective() + TOLERANCE < answer.objective())
            .min_by(|a, b| a.objective().total_cmp(&b.objective()))
    }
}

pub struct Search<'a> {
    runner: &'a Runner<'a>,
    space: &'a Space,
    budget: Budget,
    trials: Vec<Trial>,
    tried: BTreeSet<Changes>,
    /// Each knob and value that has been probed.
    probed: BTreeSet<(usize, usize)>,
    runs: u32,
    round: u32,
}

impl<'a> Search<'a> {
    /// `survey` is that of the untouched configuration.
    pub fn run(runner: &'a Runner<'a>, space: &'a Space, survey: Survey, budget: Budget) -> Result<Found> {
        let untouched = runner.untouched(space.origin());
        let (runs, tried, probed) = (untouched.runs, [Changes::new()].into(), BTreeSet::new());
        let mut search =
            Self { runner, space, budget, trials: vec![untouched], tried, probed, runs, round: 0 };
        let timed_out = search.explore(survey)?;
        search.simplify()?;
        Ok(Found { answer: search.answer(), trials: search.trials, runs: search.runs, timed_out })
    }

    fn trials_left(&self) -> usize {
        // Refused settings use up no runs, but there must be an end to them too.
        let refused = self.trials.iter().filter(|trial| trial.runs == 0).count();
        let spent = self.runs as usize + refused.saturating_sub(self.budget.runs as usize);
        (self.budget.runs as usize).saturating_sub(spent) / self.runner.workloads.len()
    }

    /// The trials, the best first.
    fn ranked(&self) -> Vec<&Trial> {
        let order = |a: &&Trial, b: &&Trial| {
            let by_figures =
                a.shortfall().total_cmp(&b.shortfall()).then(a.objective().total_cmp(&b.objective()));
            a.fate.cmp(&b.fate).then(by_figures).then(a.changes.len().cmp(&b.changes.len()))
        };
        self.trials.iter().sorted_by(order).collect()
    }

    fn is_new(&self, point: &Point) -> bool {
        self.space.changes(point).is_some_and(|changes| !self.tried.contains(&changes))
    }

    /// Each round probes the knobs that the causes point to, and tries what the models like best.
    fn explore(&mut self, mut survey: Survey) -> Result<Option<u32>> {
        let (started, workload) = (Instant::now(), &self.runner.workloads[0].scenario);
        let mut proposer = Proposer::new(self.space, self.trials[0].marks.len(), workload.seed);
        let (mut surveyed, mut surveyed_round) = (self.space.origin(), 0);
        while self.budget.rounds.is_none_or(|most| self.round < most) {
            let closing = started.elapsed() / self.round.max(1) * (CLOSING_ROUNDS + 1);
            if self.budget.deadline.is_some_and(|deadline| Instant::now() + closing > deadline) {
                return Ok(Some(self.round));
            }
            let best = self.ranked()[0].clone();
            // Keep what it takes to try the answer without each of its changes.
            let turned =
                Some(self.space.turned(&best.point).count()).filter(|turned| *turned > 1).unwrap_or(0);
            let kept = if self.budget.width > LEAST_WIDTH { 2 * turned } else { turned };
            let width = self.trials_left().saturating_sub(kept).min(self.budget.width);
            // Lifting one obstacle bares the next.
            if best.point != surveyed
                && self.round >= surveyed_round + 2
                && width == self.budget.width
                && self.has_unopened_knobs()
            {
                (survey, _) =
                    Survey::of(&changed(workload, &best.changes)?, self.runner.registry, self.runner.aims)?;
                (self.runner.on_run)();
                (surveyed, surveyed_round, self.runs) = (best.point.clone(), self.round, self.runs + 1);
            }
            let width = width.min(self.trials_left());
            // Probes have the first third of the runs to themselves, and then half of each round.
            let is_early =
                self.runs < self.budget.runs.min(USUAL_TRIALS * self.runner.workloads.len() as u32) / 3;
            let mut points = self.probes(&survey, &best.point, if is_early { width } else { width / 2 });
            let is_new = |point: &Point| self.is_new(point) && !points.contains(point);
            let open: Vec<_> = self.probed.iter().map(|(knob, _)| *knob).dedup().collect();
            let count = if self.round == 0 && !points.is_empty() { 0 } else { width - points.len() };
            let proposed = proposer.propose(self.space, &self.ranked(), &open, count, is_new);
            points.extend(proposed);
            if points.is_empty() {
                break;
            }
            self.attempt(points)?;
        }
        Ok(None)
    }

    fn has_unopened_knobs(&self) -> bool {
        self.probed.iter().map(|(knob, _)| knob).dedup().count() < self.space.knobs.len()
            && self.space.knobs.iter().any(|knob| knob.lever != Lever::Named)
    }

    /// Bold turns of single knobs from a point, the most promising first. Each is made once.
    fn probes(&mut self, survey: &Survey, from: &Point, count: usize) -> Vec<Point> {
        let mut turns = Vec::new();
        for (index, knob) in self.space.knobs.iter().enumerate() {
            let (origin, last) = (knob.origin, knob.values.len() - 1);
            let values = match knob.is_ordered {
                true => vec![origin + ((last - origin) * 2).div_ceil(3), origin - (origin * 2).div_ceil(3)],
                false => (0..=last).take(4).collect(),
            };
            let values =
                values.into_iter().filter(|&value| value != origin && !self.probed.contains(&(index, value)));
            turns.extend(values.map(|value| (survey.promise(knob, value > origin), index, value)));
        }
        let mut points = Vec::new();
        for (promise, knob, value) in turns.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0)) {
            if points.len() == count || promise < LEAST_PROMISE {
                break;
            }
            self.probed.insert((knob, value));
            // If so bold a turn cannot be, a smaller one may.
            let origin = self.space.knobs[knob].origin;
            let towards_origin =
                (origin.min(value)..=origin.max(value)).sorted_by_key(|own| own.abs_diff(value));
            let mut possible = towards_origin
                .map(|value| with(from, knob, value))
                .filter(|it| self.space.changes(it).is_some());
            points.extend(possible.next().filter(|point| self.is_new(point)));
        }
        points
    }

    fn attempt(&mut self, points: Vec<Point>) -> Result<()> {
        self.round += 1;
        let changes = points.into_iter().filter_map(|point| Some((self.space.changes(&point)?, point)));
        let most = self.trials_left();
        let batch: Vec<_> =
            changes.filter(|(changes, _)| self.tried.insert(changes.clone())).take(most).collect();
        let best = self.ranked()[0];
        let trials = in_parallel(&batch, |(changes, point)| {
            self.runner.attempt(point.clone(), changes.clone(), self.round, best)
        })?;
        self.runs += trials.iter().map(|trial| trial.runs).sum::<u32>();
        self.trials.extend(trials);
        Ok(())
    }

    /// Whether a trial is as good as the best, but for next to nothing.
    fn is_good_enough(trial: &Trial, best: &Trial) -> bool {
        trial.fate == best.fate
            && match best.fate {
                Fate::Met => trial.objective() <= best.objective() + TOLERANCE,
                _ => trial.shortfall() <= best.shortfall() + TOLERANCE,
            }
    }

    /// Of the trials that are good enough, the one with the fewest changes.
    fn answer(&self) -> usize {
        let ranked = self.ranked();
        let good = ranked.iter().filter(|trial| Self::is_good_enough(trial, ranked[0]));
        let simplest = good.min_by_key(|trial| trial.changes.len());
        self.trials
            .iter()
            .position(|trial| Some(&trial.changes) == simplest.map(|it| &it.changes))
            .unwrap_or(0)
    }

    /// Tries the answer without each of its changes, and without all those that it could spare, until none can go.
    fn simplify(&mut self) -> Result<()> {
        let without = |point: &Point, knob: usize| with(point, knob, self.space.knobs[knob].origin);
        while self.trials_left() > 0 {
            let point = self.trials[self.answer()].point.clone();
            let singles: Vec<_> = self
                .space
                .turned(&point)
                .map(|knob| without(&point, knob))
                .filter(|it| self.is_new(it))
                .collect();
            if singles.is_empty() {
                break;
            }
            self.attempt(singles)?;
            let best = self.ranked()[0];
            let is_spare = |knob: &usize| {
                self.trials
                    .iter()
                    .any(|trial| trial.point == without(&point, *knob) && Self::is_good_enough(trial, best))
            };
            let bare = self
                .space
                .turned(&point)
                .filter(is_spare)
                .fold(point.clone(), |point, knob| without(&point, knob));
            if self.is_new(&bare) {
                self.attempt(vec![bare])?;
            }
        }
        Ok(())
    }
}
