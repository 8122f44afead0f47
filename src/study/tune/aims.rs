//! What a tuning wants of a run, and runs measured against that.

use super::harm::{self, Harm};
use super::question::Question;
use crate::input::scenario::Scenario;
use crate::model::{AppOutcome, Both, Ending, Millis, Observer, Result};
use crate::policy::Registry;
use crate::record::figures::Unit;
use crate::record::plan::Reading;
use crate::record::{Outcome, Summary};
use crate::study::goals::{self, Census, Figure, Goal, Judge, Span};
use crate::study::{Run, RunOptions};

/// The ways of leaving work undone.
const UNDONE: [Figure; 4] =
    [Figure::REJECTED, Figure::STUCK, Figure::OfRun("expired"), Figure::OfRun("never-started")];

const USUAL_ALLOWED_HARM: f64 = 2.0;

#[derive(Clone)]
pub struct Aims {
    /// The objective, the user's goals, and then the undone work that no goal bounds.
    pub all: Vec<Goal>,
    goals: usize,
    /// How many times worse a leaf may do that neither the objective nor a goal names.
    pub allowed_harm: f64,
}

/// A whole run.
#[derive(Clone)]
pub struct Measured {
    /// One for each aim.
    pub readings: Vec<Reading>,
    pub census: Census,
    /// How many apps each aim about times covers.
    pub covered: Vec<u64>,
    pub summary: Summary,
}

impl Measured {
    /// An aim's figure, which is infinite if the apps that decide it were never served.
    pub fn value(&self, aim: usize) -> f64 {
        self.readings[aim].value.unwrap_or(f64::INFINITY)
    }

    pub fn outcome(&self) -> &Outcome {
        &self.summary.outcome
    }
}

pub fn untimed() -> RunOptions {
    RunOptions { untimed: true, ..RunOptions::default() }
}

impl Aims {
    pub fn new(question: &Question) -> Result<Self> {
        let mut all = vec![goals::parse_figure(&question.minimize)?];
        for text in &question.goals {
            all.extend(goals::parse_all(text)?);
        }
        let goals = all.len() - 1;
        let unbounded =
            UNDONE.into_iter().filter(|figure| all[1..].iter().all(|goal| goal.figure != *figure));
        let guards: Vec<_> = unbounded.map(Goal::none).collect();
        let allowed_harm = question.allow_worse.unwrap_or(USUAL_ALLOWED_HARM);
        Ok(Self { all: [all, guards].concat(), goals, allowed_harm })
    }

    /// The indexes of the user's goals.
    pub fn goals(&self) -> std::ops::Range<usize> {
        1..self.goals + 1
    }

    /// The indexes of the kinds of undone work, of which there may be no more than before.
    pub fn guards(&self) -> std::ops::Range<usize> {
        self.goals + 1..self.all.len()
    }

    /// If a set end cuts late apps off, has the objective leave out those of the run's last `span_ms`, and says so.
    pub fn leave_out_the_end(&mut self, outcome: &Outcome, span_ms: Millis) -> bool {
        let Figure::Time(timing) = &self.all[0].figure else { return false };
        let unit_ms = if timing.span == Span::Slowdown { AppOutcome::SHORTEST_RUN_MS } else { 1 };
        let is_cut = outcome.ending == Ending::EndEvent;
        if is_cut {
            self.all[0] = self.all[0].at_most(span_ms as f64 / unit_ms as f64);
        }
        is_cut
    }

    /// A figure on a scale on which equal steps are equal factors. A second more or less is nothing.
    pub fn logarithm(&self, aim: usize, value: f64) -> f64 {
        libm::log(value + if self.all[aim].unit == Unit::Ms { 1000.0 } else { 0.01 })
    }

    /// Makes a run, which `observer` may watch or stop. The judge has seen it too.
    pub fn observe(&self, run: Run, observer: &mut dyn Observer) -> Result<(Measured, Judge<'_>)> {
        let mut judge = Judge::new(&self.all, None);
        let summary = run.execute(&mut Both(&mut judge, observer))?;
        let (readings, census) = (judge.readings(&summary.outcome), judge.census(&summary.outcome));
        let covered = judge.stopwatches.iter().flatten().map(|stopwatch| stopwatch.apps()).collect();
        Ok((Measured { readings, census, covered, summary }, judge))
    }

    pub fn measure(&self, scenario: &Scenario, registry: &Registry) -> Result<Measured> {
        Ok(self.observe(Run::prepare(scenario, registry, &untimed())?, &mut ())?.0)
    }

    /// The most that any leaf loses, of those that are left to [`Self::allowed_harm`].
    pub fn harm(&self, before: &Measured, after: &Measured) -> Option<Harm> {
        self.allowed_harm.is_finite().then(|| harm::worst(&self.all, before.outcome(), after.outcome()))?
    }

    /// The kinds of undone work of which a run has more than another.
    pub fn more_undone<'a>(
        &self,
        before: &'a Measured,
        after: &'a Measured,
    ) -> impl Iterator<Item = usize> + 'a {
        self.guards().filter(|&aim| after.value(aim) > before.value(aim))
    }
}
