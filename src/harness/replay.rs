//! One run of a workload, kept so that it can be set against another.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::model::{AppOutcome, Catalog, Decision, Error, Millis, Observer, Result, RunEnd};
use crate::record::{Outcome, Tally};

/// What one run came to.
#[derive(Clone, Debug)]
pub struct Replay {
    /// The rows of the decision log, by time and then by text.
    pub decisions: Vec<String>,
    /// Its figures.
    pub outcome: Outcome,
    /// The work counters over all operations.
    pub work: BTreeMap<String, u64>,
    /// The work counters over heartbeats, or rounds, alone.
    pub heartbeat_work: BTreeMap<String, u64>,
}

impl Replay {
    /// An error that shows the first decision, or else the first figure, in which `other` differs.
    pub fn same_as(&self, other: &Self) -> Result<()> {
        let (ours, theirs) = (&self.decisions, &other.decisions);
        if let Some(index) = (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at)) {
            let [ours, theirs] = [ours, theirs].map(|rows| rows.get(index).map_or("nothing", String::as_str));
            return Err(Error::new(format!(
                "decision {} differs\n  expected: {ours}\n  found:    {theirs}",
                index + 1
            )));
        }
        let (ours, theirs): (Value, Value) = (json!(self.outcome), json!(other.outcome));
        match ours.as_object().into_iter().flatten().find(|&(key, value)| theirs[key] != *value) {
            None => Ok(()),
            Some((key, value)) => Err(Error::new(format!(
                "the decisions are the same but `{key}` differs\n  expected: {value}\n  found:    {}",
                theirs[key]
            ))),
        }
    }
}

/// Keeps a run's decisions, and checks its explanations.
pub(super) struct Recorder {
    pub explained: bool,
    pub decisions: Vec<(Millis, String)>,
}

impl Recorder {
    pub fn finish(mut self, tally: Tally, end: RunEnd, catalog: &Catalog) -> Replay {
        // The order of the rows within a millisecond means nothing.
        self.decisions.sort_unstable();
        let decisions = self.decisions.into_iter().map(|(_, row)| row).collect();
        let [work, heartbeat_work] = tally.work(&end.totals);
        Replay { decisions, outcome: tally.outcome(end, catalog), work, heartbeat_work }
    }
}

impl Observer for Recorder {
    fn decision(&mut self, decision: &Decision<'_>) -> Result<()> {
        self.decisions.push((decision.time_ms, decision.to_string()));
        Ok(())
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        let parts_ms =
            app.causes.iter().fold((0, 0), |sum, part| (sum.0 + part.wait_ms, sum.1 + part.pending_ms));
        if self.explained && parts_ms != (app.wait_ms, app.pending_ms) {
            return Err(Error::new(format!(
                "app `{}` waited {} ms and was pending for {} ms, but the causes add up to {} and {}",
                app.name, app.wait_ms, app.pending_ms, parts_ms.0, parts_ms.1
            )));
        }
        Ok(())
    }
}
