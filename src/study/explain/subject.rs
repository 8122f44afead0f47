//! Finding the app or the queue that was asked about, or else the name that was probably meant.

use std::collections::BTreeSet;

use crate::engine::Watch;
use crate::model::queue_names::{full, is_within, parents};
use crate::model::{AppOutcome, AppState, Error, Result, suggestion};

/// How many names an error offers when none is close.
const EXAMPLES: usize = 5;

#[derive(Debug)]
pub(super) struct Search {
    /// Without its window.
    pub watch: Watch,
    found: bool,
    /// Until it is found: every queue that held an app, or the first few apps and each closer one.
    others: BTreeSet<String>,
    closest_app: Option<String>,
}

fn last_part(queue: &str) -> &str {
    queue.rsplit('.').next().unwrap_or(queue)
}

impl Search {
    pub fn new(watch: Watch) -> Self {
        let watch = match watch {
            Watch::Queue(name) => Watch::Queue(full(&name).into()),
            other => other,
        };
        Self { found: watch == Watch::All, watch, others: BTreeSet::new(), closest_app: None }
    }

    /// `is_named` says whether the run took the app for one that answers to the name.
    pub fn matches(&mut self, app: &AppOutcome<'_>, is_named: bool) -> bool {
        let matches = match &self.watch {
            Watch::All | Watch::During(..) => true,
            Watch::App(_) => is_named,
            // A rejected app has the queue that it asked for, as the trace spelt it.
            Watch::Queue(name) if matches!(app.state, AppState::Rejected(_)) => {
                is_within(&full(app.queue), name)
            }
            Watch::Queue(name) => is_within(app.queue, name),
        };
        self.found |= matches;
        if !self.found {
            self.remember(app);
        }
        matches
    }

    fn remember(&mut self, app: &AppOutcome<'_>) {
        if let Watch::App(wanted) = &self.watch {
            if self.others.len() < EXAMPLES {
                self.others.insert(app.name.to_owned());
            }
            let given = app.recorded.and_then(|recorded| recorded.name.as_deref());
            let rivals = [Some(app.name), given, self.closest_app.as_deref()];
            self.closest_app = suggestion(wanted, rivals.into_iter().flatten()).map(str::to_owned);
        } else if !self.others.contains(app.queue) {
            self.others.extend(parents(app.queue).chain([app.queue]).map(str::to_owned));
        }
    }

    pub fn require_found(&self) -> Result<()> {
        let others = || self.others.iter().map(String::as_str);
        let (error, closest) = match &self.watch {
            Watch::App(name) if !self.found => {
                (Error::new(format!("the run has no app named `{name}`")), self.closest_app.as_deref())
            }
            Watch::Queue(name) if !self.found => {
                // Full names all begin alike, so only their last parts tell them apart.
                let part = suggestion(last_part(name), others().map(last_part));
                let closest = others().find(|queue| Some(last_part(queue)) == part);
                (Error::new(format!("no app ran in a queue named `{name}`")), closest)
            }
            _ => return Ok(()),
        };
        let examples: Vec<_> = others().take(EXAMPLES).collect();
        Err(error.help(match closest {
            Some(name) => format!("did you mean `{name}`?"),
            None if examples.is_empty() => "the workload has no apps".to_owned(),
            None => format!("try one such as: {}", examples.join(", ")),
        }))
    }
}
