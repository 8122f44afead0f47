//! Trying one set of changes on the workloads that are tuned on.

use super::aims::{Aims, Measured, untimed};
use super::harm::Harm;
use super::keys::{Changes, changed};
use super::space::Point;
use crate::input::scenario::Scenario;
use crate::model::{Ending, Error, ErrorKind, Result};
use crate::policy::Registry;
use crate::record::tuning::Fate;
use crate::study::Run;
use crate::study::goals::{Goal, Judge};

/// A run stops once its objective is sure to be so many times the best so far, or a goal's figure so many times
/// its bound. Nearer misses run to their end, since they tell the search where the edge is.
const HOPELESS_OBJECTIVE: f64 = 3.0;
const HOPELESS_GOAL: f64 = 1.5;
/// Where a stopped run is taken to have ended up, past its limit, in logarithms.
const OVERSHOOT: f64 = 0.2;
/// How far a count that keeps to its bound is from missing it, and the other way round.
const CLEAR: f64 = 0.5;

/// A scenario to tune or check on, and how it does untouched.
#[derive(Clone)]
pub struct Workload {
    pub name: String,
    pub scenario: Scenario,
    pub before: Measured,
}

#[derive(Clone, Debug)]
pub struct Trial {
    pub point: Point,
    pub changes: Changes,
    pub round: u32,
    pub fate: Fate,
    /// If it ran to its end: the objective's mean over the workloads, and each goal's worst figure.
    pub values: Vec<f64>,
    /// What is known, in logarithms: the objective; how far over its bound each goal is, and the harm;
    /// and last, above 0 if it left work undone or was refused.
    pub marks: Vec<Option<f64>>,
    /// The worst on any workload.
    pub harm: Option<Harm>,
    /// Of its decisions, on the first workload.
    pub digest: String,
    pub refusal: Option<String>,
    pub runs: u32,
}

impl Trial {
    pub fn objective(&self) -> f64 {
        self.marks[0].unwrap_or(f64::INFINITY)
    }

    /// How far it is from meeting the goals.
    pub fn shortfall(&self) -> f64 {
        match self.fate {
            Fate::Met => 0.0,
            Fate::Missed => self.marks[1..].iter().flatten().map(|mark| mark.max(f64::EPSILON)).sum(),
            Fate::Harmful | Fate::Undone | Fate::Stopped | Fate::Refused => f64::INFINITY,
        }
    }
}

pub struct Runner<'a> {
    pub aims: &'a Aims,
    pub registry: &'a Registry,
    pub workloads: &'a [Workload],
    pub on_run: &'a (dyn Fn() + Sync),
}

enum Ran {
    Whole(Box<Measured>),
    /// For this aim, which was sure to pass this limit.
    Stopped(usize, f64),
}

impl Runner<'_> {
    fn blank(&self, point: Point, changes: Changes, round: u32) -> Trial {
        let marks = vec![None; self.aims.goals().end + 2];
        let (values, harm, digest) = Default::default();
        Trial {
            point,
            changes,
            round,
            fate: Fate::Refused,
            values,
            marks,
            harm,
            digest,
            refusal: None,
            runs: 0,
        }
    }

    /// The trial that changes nothing. Its runs have been made.
    pub fn untouched(&self, origin: Point) -> Trial {
        let runs: Vec<_> = self.workloads.iter().map(|workload| workload.before.clone()).collect();
        self.marked(Trial { runs: runs.len() as u32, ..self.blank(origin, Changes::new(), 0) }, &runs)
    }

    /// Runs each workload in turn, for as long as there is hope of coming near the `best` so far.
    pub fn attempt(&self, point: Point, changes: Changes, round: u32, best: &Trial) -> Result<Trial> {
        let (mut trial, mut runs) = (self.blank(point, changes, round), Vec::new());
        let last = trial.marks.len() - 1;
        for workload in self.workloads {
            // Settings that are refused before the run starts cost nothing.
            let ran = self.prepare(workload, &trial.changes).and_then(|run| {
                trial.runs += 1;
                (self.on_run)();
                self.run(run, workload, best)
            });
            match ran {
                Ok(Ran::Whole(measured)) => {
                    runs.push(*measured);
                    continue;
                }
                Ok(Ran::Stopped(aim, _)) if self.aims.guards().contains(&aim) => {
                    (trial.fate, trial.marks[last]) = (Fate::Undone, Some(CLEAR))
                }
                Ok(Ran::Stopped(aim, limit)) => {
                    (trial.fate, trial.marks[aim]) = (Fate::Stopped, Some(self.mark(aim, limit) + OVERSHOOT));
                }
                Err(error) if matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit) => {
                    (trial.refusal, trial.marks[last]) = (Some(format!("{error:#}")), Some(CLEAR));
                }
                Err(error) => return Err(error),
            }
            return Ok(trial);
        }
        Ok(self.marked(trial, &runs))
    }

    fn prepare(&self, workload: &Workload, changes: &Changes) -> Result<Run> {
        let run = Run::prepare(&changed(&workload.scenario, changes)?, self.registry, &untimed())?;
        let refusals = |notes: &[String]| {
            Vec::from_iter(notes.iter().filter(|note| note.contains(" refuses ")).cloned())
        };
        let (known, found) = (refusals(&workload.before.summary.notes), refusals(&run.catalog().notes()));
        if let Some(note) =
            found.iter().find(|note| !known.contains(note)).filter(|_| found.len() > known.len())
        {
            return Err(Error::new(note));
        }
        Ok(run)
    }

    fn run(&self, run: Run, workload: &Workload, best: &Trial) -> Result<Ran> {
        let limits = self.limits(workload, best);
        let mut referee = Judge::new(&limits, Some(&workload.before.census));
        let (measured, _) = self.aims.observe(run, &mut referee)?;
        Ok(match referee.hopeless {
            Some((aim, _)) => Ran::Stopped(aim, limits[aim].bound),
            None => measured.outcome().require_an_answer().map(|()| Ran::Whole(measured.into()))?,
        })
    }

    /// For each aim, the figure at which a run is given up.
    fn limits(&self, workload: &Workload, best: &Trial) -> Vec<Goal> {
        // The apps that a set end cuts off look overdue, though they are left out.
        let is_cut = workload.before.outcome().ending == Ending::EndEvent;
        let limit = |(aim, goal): (usize, &Goal)| {
            goal.at_most(match aim {
                _ if self.aims.guards().contains(&aim) => workload.before.value(aim),
                _ if is_cut => f64::INFINITY,
                0 if best.fate != Fate::Met => f64::INFINITY,
                0 => libm::exp(best.objective()) * HOPELESS_OBJECTIVE * self.workloads.len() as f64,
                _ => goal.bound.max(best.values[aim]) * HOPELESS_GOAL,
            })
        };
        self.aims.all.iter().enumerate().map(limit).collect()
    }

    fn mark(&self, aim: usize, value: f64) -> f64 {
        let bound = if aim == 0 { 0.0 } else { self.aims.logarithm(aim, self.aims.all[aim].bound) };
        self.aims.logarithm(aim, value) - bound
    }

    fn marked(&self, trial: Trial, runs: &[Measured]) -> Trial {
        let Self { aims, workloads, .. } = *self;
        let figures = |aim| runs.iter().map(move |run| run.value(aim));
        let mean = figures(0).sum::<f64>() / runs.len() as f64;
        let values: Vec<_> =
            [mean].into_iter().chain(aims.goals().map(|aim| figures(aim).fold(0.0, f64::max))).collect();
        let mut pairs = workloads.iter().zip(runs);
        let is_undone = pairs.any(|(workload, run)| aims.more_undone(&workload.before, run).next().is_some());
        let marks = values.iter().enumerate().map(|(aim, &value)| match value {
            0.0 if aim > 0 && aims.all[aim].bound == 0.0 => -CLEAR,
            _ => self.mark(aim, value),
        });
        let harms = workloads.iter().zip(runs).filter_map(|(workload, run)| aims.harm(&workload.before, run));
        let harm = harms.max_by(|a, b| a.factor.total_cmp(&b.factor));
        let excess = harm.as_ref().map_or(-CLEAR, |harm| libm::log(harm.factor / aims.allowed_harm));
        let marks = marks.chain([excess, if is_undone { CLEAR } else { -CLEAR }]).map(Some).collect();
        let fate = match aims.goals().all(|aim| aims.all[aim].allows(values[aim])) {
            _ if is_undone => Fate::Undone,
            _ if excess > 0.0 => Fate::Harmful,
            true => Fate::Met,
            false => Fate::Missed,
        };
        Trial { fate, values, marks, harm, digest: runs[0].outcome().decision_digest.clone(), ..trial }
    }
}
