//! Why an app, a queue or a whole run waited.

mod accounts;
mod answer;
mod subject;

use rustc_hash::FxHashMap;

use self::accounts::Sum;
use self::answer::Fates;
use self::subject::Search;
use crate::engine::Watch;
use crate::model::{AppOutcome, AppState, Millis, Name, Needs, Observer, Result};
use crate::record::Summary;
use crate::record::explanation::{Account, Explanation, Subject};

/// Watches a run, and sums its apps' waits by cause.
///
/// ```
/// use yarnsim::{engine::Watch, input::scenario::Scenario, policy::Registry};
/// use yarnsim::study::{RunOptions, explain::Explainer, simulate};
///
/// let mut explainer = Explainer::new(Watch::Queue("adhoc".into()));
/// let options = RunOptions { explain: Some(explainer.watch()), ..RunOptions::default() };
/// let scenario = Scenario::load("quickstart".as_ref())?;
/// let summary = simulate(&scenario, &Registry::default(), &options, &mut explainer)?;
/// let total = explainer.finish(&summary)?.total;
/// assert_eq!(total.wait_ms, total.causes.iter().map(|part| part.wait_ms).sum::<u64>());
/// # Ok::<(), yarnsim::model::Error>(())
/// ```
#[derive(Debug)]
pub struct Explainer {
    search: Search,
    total: Sum,
    queues: FxHashMap<Name, Sum>,
    worst_apps: Vec<Account>,
    fates: Fates,
}

impl Explainer {
    /// A queue's name may lack its `root.`.
    pub fn new(watch: Watch) -> Self {
        Self {
            search: Search::new(watch),
            total: Sum::default(),
            queues: FxHashMap::default(),
            worst_apps: Vec::new(),
            fates: Fates::default(),
        }
    }

    /// The run's [`explain`](super::RunOptions::explain) option must be this.
    pub fn watch(&self) -> Watch {
        self.search.watch.clone()
    }

    /// Sums up the run. It is an error if the app or the queue never turned up.
    pub fn finish(self, run: &Summary) -> Result<Explanation> {
        self.search.require_found()?;
        let (subject, name) = match &self.search.watch {
            Watch::All => (Subject::Run, run.name.as_str()),
            Watch::Queue(name) => (Subject::Queue, name.as_str()),
            Watch::App(name) => (Subject::App, name.as_str()),
        };
        let mut total = self.total.account(name);
        let (mut worst_queues, mut worst_apps) = (accounts::worst(self.queues), self.worst_apps);
        if subject == Subject::App {
            total.queue = worst_apps.pop().and_then(|app| app.queue);
            worst_queues.clear();
        }
        Ok(Explanation {
            format_version: Summary::FORMAT_VERSION,
            subject,
            answer: answer::of(subject, &total, self.fates, &run.outcome.stuck),
            total,
            worst_queues,
            worst_apps,
        })
    }
}

impl Observer for Explainer {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        if !self.search.matches(app) {
            return Ok(());
        }
        if let AppState::Rejected(reason) = app.state {
            self.fates.rejected += 1;
            self.fates.first_rejection.get_or_insert(reason);
            return Ok(());
        }
        self.fates.never_started += u64::from(app.never_started());
        self.fates.unfinished += u64::from(app.ended_ms.is_none());
        self.total.add(app);
        self.queues.entry(app.queue.into()).or_default().add(app);
        accounts::keep_if_worst(&mut self.worst_apps, app);
        Ok(())
    }

    fn proceed(&mut self, _: Millis) -> bool {
        !self.search.is_over()
    }
}
