//! How the apps of each queue, or of each user, fare under a variant against the first one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::explanation::governed_by;
use crate::model::figures::counted;
use crate::model::{Cause, Rejection};

/// A variant against the first. Both lists have the worst change first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// All apps together.
    pub all: Change,
    /// A queue whose apps go separate ways has an entry for each way.
    pub queues: Vec<Change>,
    /// Empty unless they were asked for.
    pub users: Vec<Change>,
}

/// Some apps under the first variant and under another. Each pair of figures is in that order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Their user, or their queue under the first variant. `PARENT.*` is a parent's small queues together.
    pub name: String,
    /// Their queue under the other variant, if that is another.
    pub moved_to: Option<String>,
    /// What the change comes to.
    pub verdict: Verdict,
    /// The figure that decided that, unless nothing changed.
    pub decided_by: Option<Figure>,
    /// Why that figure got worse, if it did and the runs tell.
    pub reason: Option<Reason>,
    /// How many apps there are.
    pub apps: [u64; 2],
    /// Those of [`Figure::ALL`] that exist. Times are over the apps that have them under both variants.
    pub figures: BTreeMap<Figure, [f64; 2]>,
}

impl Change {
    /// As in `root.etl`, or `root.default → root.etl`.
    pub fn label(&self) -> String {
        self.moved_to.as_ref().map_or_else(|| self.name.clone(), |queue| format!("{} → {queue}", self.name))
    }

    /// The figure that decided the verdict, and its two values.
    pub fn deciding(&self) -> Option<(Figure, [f64; 2])> {
        self.decided_by.and_then(|figure| Some((figure, *self.figures.get(&figure)?)))
    }
}

/// What a change comes to, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// More apps go unserved, or a time is clearly longer.
    Worse,
    /// They wait clearly longer for their first tasks, and yet finish clearly sooner.
    Mixed,
    /// A time is longer, but the apps are too few to tell.
    Unsure,
    /// Nothing is worse, and something is clearly better.
    Better,
    /// No clear change.
    Same,
}

impl Verdict {
    /// As files and tables have it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Worse => "worse",
            Self::Mixed => "mixed",
            Self::Unsure => "unsure",
            Self::Better => "better",
            Self::Same => "same",
        }
    }
}

/// What a change is judged by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "all but one are as in the catalogue of figures")]
pub enum Figure {
    Rejected,
    Stuck,
    NeverStarted,
    /// Started, and then killed, expired or cut off by the run's end.
    Unfinished,
    WaitMeanMs,
    WaitP95Ms,
    CompletionMeanMs,
    CompletionP95Ms,
}

impl Figure {
    /// The counts of apps, the gravest first, and then the times.
    pub const ALL: [Self; 8] = [
        Self::Rejected,
        Self::Stuck,
        Self::NeverStarted,
        Self::Unfinished,
        Self::WaitMeanMs,
        Self::WaitP95Ms,
        Self::CompletionMeanMs,
        Self::CompletionP95Ms,
    ];

    /// If not, it is a count of apps.
    pub fn is_time(self) -> bool {
        self >= Self::WaitMeanMs
    }

    /// Whether it is a time until the first task.
    pub fn is_wait(self) -> bool {
        matches!(self, Self::WaitMeanMs | Self::WaitP95Ms)
    }

    /// As people read it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Rejected => "rejected",
            Self::Stuck => "stuck",
            Self::NeverStarted => "never started",
            Self::Unfinished => "unfinished",
            Self::WaitMeanMs => "mean wait",
            Self::WaitP95Ms => "p95 wait",
            Self::CompletionMeanMs => "mean completion",
            Self::CompletionP95Ms => "p95 completion",
        }
    }
}

/// Why some apps got worse.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The commonest reason among the apps that are now turned away.
    Rejected(Rejection),
    /// What they are stuck on.
    Stuck(Cause),
    /// The cause whose time grew most.
    Waited {
        /// As `explain` names it.
        cause: Cause,
        /// By how much its kind grew, for the mean app.
        grew_ms: f64,
        /// The queue that had most of the room meanwhile, if it is another.
        went_to: Option<String>,
    },
    /// No cause of waiting accounts for it, but so many more containers were preempted.
    Preempted(u64),
}

impl Reason {
    /// What is in the way.
    pub fn title(&self) -> String {
        match self {
            Self::Rejected(rejection) => rejection.to_string(),
            Self::Waited { cause, went_to: Some(queue), .. } => {
                format!("{}, room went to {queue}", cause.title())
            }
            Self::Stuck(cause) | Self::Waited { cause, .. } => cause.title(),
            Self::Preempted(containers) => format!("{} preempted", counted(*containers, "more container")),
        }
    }

    /// The setting behind it, or what else there is to change.
    pub fn setting(&self) -> &str {
        match self {
            Self::Rejected(rejection) => rejection.remedy(),
            Self::Stuck(cause) | Self::Waited { cause, .. } => governed_by(cause),
            Self::Preempted(_) => "the settings of preemption",
        }
    }
}
