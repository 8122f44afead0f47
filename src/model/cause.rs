//! Why apps wait.

use serde::{Deserialize, Serialize};

use super::figures::counted;
use super::refusal::Refusal;
use super::scalars::Millis;

/// What is in an app's way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause {
    /// The kind of obstacle.
    pub refusal: Refusal,
    /// The queue whose limit it is, or empty.
    pub queue: String,
    /// The setting that governs it, or empty.
    pub setting: String,
}

impl Cause {
    /// As in `queue maximum of root.etl`.
    pub(crate) fn title(&self) -> String {
        let Self { refusal, queue, .. } = self;
        if queue.is_empty() { refusal.to_string() } else { format!("{refusal} of {queue}") }
    }
}

impl std::fmt::Display for Cause {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let setting = if self.setting.is_empty() { String::new() } else { format!(" ({})", self.setting) };
        write!(out, "{}{setting}", self.title())
    }
}

/// The time that an app lost to one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitPart {
    /// The cause.
    #[serde(flatten)]
    pub cause: Cause,
    /// Before its first task.
    pub wait_ms: Millis,
    /// After its first task.
    pub pending_ms: Millis,
}

impl WaitPart {
    /// Before and after the first task together.
    pub fn lost_ms(&self) -> Millis {
        self.wait_ms.saturating_add(self.pending_ms)
    }
}

/// Apps that still missed containers at the end of a run, for one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unserved {
    /// The cause.
    #[serde(flatten)]
    pub cause: Cause,
    /// How many apps.
    pub apps: u64,
    /// The first of them.
    pub first_app: String,
    /// The size that it asks for.
    pub first_request: String,
}

impl Unserved {
    /// Who is stuck, and on what.
    pub(crate) fn describe(&self) -> String {
        let (Self { cause, first_app, first_request, .. }, apps) = (self, counted(self.apps, "app"));
        let first = format!("The first, `{first_app}`, asks for {first_request}");
        format!("{apps} can never get what they wait for: {cause}. {first}")
    }
}
