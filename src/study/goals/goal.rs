//! A goal: a figure of a run, and its bound.

use crate::model::queue_names;
use crate::model::units::Time;
use crate::record::figures::{self, FIGURES, Unit};
use crate::record::plan as stored;

/// An upper bound on one figure of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    pub figure: Figure,
    pub bound: f64,
    pub unit: Unit,
    /// Whether the bound itself is a miss.
    pub strict: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Figure {
    Time(Timing),
    /// One of the catalogue's figures of a whole run, by its word. Of several resource types, the busiest counts.
    OfRun(&'static str),
}

impl Figure {
    pub const REJECTED: Self = Self::OfRun("rejected");
    pub const STUCK: Self = Self::OfRun("stuck");
    pub const PREEMPTED: Self = Self::OfRun("preempted");
    pub const COST: Self = Self::OfRun("cost");

    /// Whether it is what the nodes cost, in money or in hours.
    pub fn is_bill(&self) -> bool {
        matches!(self, Self::OfRun("cost" | "node-hours"))
    }

    /// Its entry in the catalogue, unless it is a time.
    pub fn listed(&self) -> Option<&'static figures::Figure> {
        FIGURES.iter().find(|figure| figure.goal_word.is_some_and(|word| *self == Self::OfRun(word)))
    }
}

/// A statistic of the times that some apps take.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    pub span: Span,
    /// None for the mean.
    pub percentile: Option<f64>,
    /// A full name; the apps are those in it and below.
    pub queue: Option<String>,
}

/// What is measured of each app.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    Wait,
    FullStart,
    Completion,
    /// Its completion, in units of its run time alone.
    Slowdown,
}

impl Span {
    pub(super) const ALL: [Self; 4] = [Self::Wait, Self::FullStart, Self::Completion, Self::Slowdown];

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Wait => "wait",
            Self::FullStart => "full-start",
            Self::Completion => "completion",
            Self::Slowdown => "slowdown",
        }
    }
}

impl Timing {
    pub fn covers(&self, queue: &str) -> bool {
        self.queue.as_ref().is_none_or(|top| queue_names::is_within(queue, top))
    }
}

impl Goal {
    /// The same figure with another bound.
    pub fn at_most(&self, bound: f64) -> Self {
        Self { bound, strict: false, ..self.clone() }
    }

    /// The goal that none of something happens.
    pub fn none(figure: Figure) -> Self {
        Self { figure, bound: 0.0, unit: Unit::Count, strict: false }
    }

    pub fn allows(&self, value: f64) -> bool {
        value < self.bound || !self.strict && value == self.bound
    }

    /// An amount in this goal's unit, in which a count of apps may be a part of all `apps`.
    pub fn in_unit(&self, amount: f64, apps: u64) -> f64 {
        let is_converted = self.figure.listed().is_some_and(|figure| figure.unit != self.unit);
        if is_converted { amount / apps.max(1) as f64 } else { amount }
    }

    /// The goal as `plan.json` has it.
    pub fn stored(&self) -> stored::Goal {
        let figure = match &self.figure {
            Figure::Time(Timing { span, percentile, queue }) => {
                let statistic = match percentile {
                    None => "mean".to_owned(),
                    Some(100.0) => "max".to_owned(),
                    Some(percent) => format!("p{percent}"),
                };
                let span = span.word();
                let scope = queue.as_ref().map(|queue| format!(" in {queue}")).unwrap_or_default();
                format!("{statistic} {span}{scope}")
            }
            Figure::OfRun(word) => (*word).to_owned(),
        };
        let bound = match self.unit {
            Unit::Ms => Time(self.bound as u64).to_string(),
            Unit::Part => format!("{}%", (self.bound * 100.0) as f32),
            _ => self.bound.to_string(),
        };
        let sign = match self.strict {
            true => "<",
            false if self.bound == 0.0 => "=",
            false => "<=",
        };
        let text = if self.bound.is_finite() { format!("{figure} {sign} {bound}") } else { figure.clone() };
        stored::Goal { text, figure, unit: self.unit, bound: self.bound }
    }
}
