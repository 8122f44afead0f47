//! What became of each app of a run, kept small until the other variants have run too.

use std::collections::BTreeMap;

use crate::model::{AppOutcome, AppState, Cause, Millis, Name, Needs, Observer, Rejection, Result, Unserved};
use crate::record::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Finished,
    Rejected(Rejection),
    Stuck,
    NeverStarted,
    Unfinished,
}

/// The time that an app lost to one cause.
#[derive(Debug)]
pub struct Loss {
    /// An index into its run's causes.
    pub cause: usize,
    pub wait_ms: Millis,
    pub pending_ms: Millis,
    /// Who had most of the room meanwhile, or empty.
    pub rival: Name,
}

#[derive(Debug)]
pub struct App {
    pub name: Name,
    pub submitted_ms: Millis,
    /// As asked for, if it was rejected.
    pub queue: Name,
    pub user: Name,
    pub fate: Fate,
    pub wait_ms: Option<Millis>,
    pub completion_ms: Option<Millis>,
    pub preempted: u64,
    pub losses: Box<[Loss]>,
    /// It was live at the run's end, and was not simply running on as a service does.
    may_be_stuck: bool,
}

impl App {
    pub fn is_rejected(&self) -> bool {
        matches!(self.fate, Fate::Rejected(_))
    }
}

/// Watches a run that explains all its apps' waits.
#[derive(Debug, Default)]
pub struct AppCollector {
    apps: Vec<App>,
    indexes: BTreeMap<Cause, usize>,
    causes: Vec<Cause>,
}

/// A run's apps, by name and then by time of submission.
#[derive(Debug)]
pub struct RunApps {
    pub seed: u64,
    pub apps: Vec<App>,
    pub causes: Vec<Cause>,
    /// The largest group first.
    pub stuck: Vec<Unserved>,
}

impl AppCollector {
    pub fn finish(self, run: &Summary) -> RunApps {
        let (Self { mut apps, causes, .. }, stuck) = (self, run.outcome.stuck.clone());
        apps.iter_mut()
            .filter(|app| app.may_be_stuck && !stuck.is_empty())
            .for_each(|app| app.fate = Fate::Stuck);
        apps.sort_by(|a, b| (&a.name, a.submitted_ms).cmp(&(&b.name, b.submitted_ms)));
        RunApps { seed: run.seed, apps, causes, stuck }
    }

    fn index(&mut self, cause: &Cause) -> usize {
        self.indexes.get(cause).copied().unwrap_or_else(|| {
            self.indexes.insert(cause.clone(), self.causes.len());
            self.causes.push(cause.clone());
            self.causes.len() - 1
        })
    }
}

impl Observer for AppCollector {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        let fate = match app.state {
            AppState::Finished => Fate::Finished,
            AppState::Rejected(reason) => Fate::Rejected(reason),
            _ if app.never_started() => Fate::NeverStarted,
            _ => Fate::Unfinished,
        };
        let losses = app.causes.iter().map(|part| Loss {
            cause: self.index(&part.cause),
            wait_ms: part.wait_ms,
            pending_ms: part.pending_ms,
            rival: part.went_to.iter().next().map(|rival| rival.name.as_str().into()).unwrap_or_default(),
        });
        let losses = losses.collect();
        self.apps.push(App {
            name: app.name.into(),
            submitted_ms: app.submitted_ms,
            queue: app.queue.into(),
            user: app.user.into(),
            fate,
            wait_ms: matches!(fate, Fate::Finished | Fate::Unfinished).then_some(app.wait_ms),
            completion_ms: app.completion_ms(),
            preempted: app.consumption.preempted,
            losses,
            may_be_stuck: app.ended_ms.is_none() && !(app.is_open_ended && app.fully_started_ms.is_some()),
        });
        Ok(())
    }
}

/// An app under the first variant and under another. One of the two may not have it.
pub type Pair<'a> = [Option<&'a App>; 2];
