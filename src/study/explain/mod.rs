//! Why an app, a queue or a whole run waited.

mod accounts;
mod answer;
mod candidates;
mod subject;
mod window;

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::accounts::Sum;
use self::answer::Fates;
use self::candidates::Candidates;
use self::subject::Search;
pub(crate) use self::window::Window;
use crate::engine::Watch;
use crate::model::{AppOutcome, AppState, Error, Holding, Millis, Name, Needs, Observer, Result, show_span};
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
    window_ms: Option<Range<Millis>>,
    total: Sum,
    queues: FxHashMap<Name, Sum>,
    worst_apps: Vec<Account>,
    fates: Fates,
    /// What the run last said of who held the room.
    holders: Option<Vec<Holding>>,
    candidates: Candidates,
}

impl Explainer {
    /// A queue's name may lack its `root.`.
    pub fn new(watch: Watch) -> Self {
        let (watch, window_ms) = watch.split();
        Self {
            search: Search::new(watch),
            window_ms,
            total: Sum::default(),
            queues: FxHashMap::default(),
            worst_apps: Vec::new(),
            fates: Fates::default(),
            holders: None,
            candidates: Candidates::default(),
        }
    }

    /// The run's [`explain`](super::RunOptions::explain) option must be this.
    pub fn watch(&self) -> Watch {
        let during = |apps, window_ms| Watch::During(window_ms, Box::new(apps));
        self.window_ms.clone().into_iter().fold(self.search.watch.clone(), during)
    }

    /// Sums up the run. It is an error if the app or the queue never turned up.
    pub fn finish(self, run: &Summary) -> Result<Explanation> {
        self.search.require_found()?;
        let calendar = run.calendar.as_ref();
        let end_ms = run.outcome.end_ms;
        if self.window_ms.as_ref().is_some_and(|window_ms| window_ms.start > end_ms) {
            let run = show_span(calendar, 0, end_ms);
            return Err(Error::new(format!("the window begins after the run, which lasts {run}")));
        }
        let window_ms = self.window_ms.map(|window_ms| [window_ms.start, window_ms.end.min(end_ms)]);
        let (subject, name) = match &self.search.watch {
            Watch::Queue(name) => (Subject::Queue, name.as_str()),
            Watch::App(name) => (Subject::App, name.as_str()),
            _ => (Subject::Run, run.name.as_str()),
        };
        let mut explanation = Explanation {
            format_version: Summary::FORMAT_VERSION,
            subject,
            answer: String::new(),
            calendar: calendar.cloned(),
            window_ms,
            life: None,
            holders: self.holders.unwrap_or_default(),
            total: self.total.account(name),
            worst_queues: accounts::worst(self.queues),
            worst_apps: self.worst_apps,
        };
        let (fates, choice) = self.candidates.choose(name, &mut explanation).unwrap_or((self.fates, None));
        let window = window_ms.map(|[from_ms, until_ms]| show_span(calendar, from_ms, until_ms));
        let answer = answer::of(subject, &explanation.total, fates, &run.outcome.stuck, window);
        Ok(Explanation { answer: [answer].into_iter().chain(choice).join(" "), ..explanation })
    }
}

impl Observer for Explainer {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn holders(&mut self, holdings: &[Holding]) {
        self.holders = Some(holdings.to_vec());
    }

    fn app(&mut self, whole: &AppOutcome<'_>) -> Result<()> {
        let holders = self.holders.take();
        if !self.search.matches(whole, holders.is_some()) {
            return Ok(());
        }
        let mut app = *whole;
        if self.window_ms.is_some() {
            app.wait_ms = app.causes.iter().map(|part| part.wait_ms).sum();
            app.pending_ms = app.causes.iter().map(|part| part.pending_ms).sum();
        }
        let is_rejected = matches!(app.state, AppState::Rejected(_));
        if let (Watch::App(asked), Some(holders)) = (&self.search.watch, holders) {
            // In a window, the times tell namesakes apart.
            let is_certain = self.window_ms.is_none() && app.name == asked;
            self.candidates.add(whole, accounts::of_app(&app), holders, is_certain);
            accounts::keep_if_worst(&mut self.worst_apps, &app);
        } else if self.window_ms.as_ref().is_none_or(|window_ms| {
            !app.causes.is_empty() || is_rejected && window_ms.contains(&app.submitted_ms)
        }) {
            self.fates.add(&app);
            if !is_rejected {
                self.total.add(&app);
                self.queues.entry(app.queue.into()).or_default().add(&app);
                accounts::keep_if_worst(&mut self.worst_apps, &app);
            }
        }
        Ok(())
    }

    fn proceed(&mut self, _: Millis) -> bool {
        !self.candidates.is_certain
    }
}
