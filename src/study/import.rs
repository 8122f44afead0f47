//! Turns a cluster's history into a trace, and replays that on the same cluster to see how far it can be trusted.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::run::{RunOptions, simulate};
use crate::input::history::{History, Inventory};
use crate::input::scenario::Scenario;
use crate::input::trace::{Format, read_history};
use crate::model::{
    AppOutcome, Both, Calendar, Catalog, Error, Event, EventKind, Framework, Millis, Name, Needs, Observer,
    Result, Skipped, Zone,
};
use crate::policy::Registry;
use crate::record::Fit;

/// The replays that take the waiting out of apps that are known by their totals.
const ROUNDS: usize = 6;
/// They are not worth their time if fewer than one in this many apps is of that kind.
const RARE: usize = 50;
const MINIMUM_KEY: &str = "yarn.scheduler.minimum-allocation-mb";

/// A history, and the cluster that wrote it.
pub struct Request {
    /// Files, folders and zips.
    pub paths: Vec<PathBuf>,
    /// Hadoop's configuration folder, or its files.
    pub conf: Vec<PathBuf>,
    /// A number of nodes or a file of them; by default those of the history.
    pub nodes: Option<String>,
    /// The zone of the trace's dates; by default the log's, or else UTC.
    pub zone: Option<Zone>,
}

/// What an import found.
#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    /// The version of this layout.
    pub format_version: u32,
    /// What the files held and lacked.
    pub history: Inventory,
    /// The first and the last submission, counted from 1970.
    pub span_ms: [Millis; 2],
    /// The date of the trace's time 0, which is the first submission.
    pub calendar: Calendar,
    /// The nodes at the start.
    pub nodes: usize,
    /// The policy of the replay.
    pub policy: String,
    /// The replay against the record; `None` if no app's finish was recorded.
    pub fit: Option<Fit>,
    /// What could not be used, by reason.
    pub skipped: Vec<Skipped>,
    /// Remarks on the files and the replay, and what to supply for more accuracy.
    pub notes: Vec<String>,
}

/// Replaces the content of the trace file.
pub type WriteTrace<'a> = &'a dyn Fn(&mut dyn Iterator<Item = Event>, &Calendar, &Catalog) -> Result<()>;

/// A history that has been read, and not yet replayed.
pub struct Import {
    request: Request,
    history: History,
    span_ms: [Millis; 2],
    calendar: Calendar,
    catalog: Catalog,
}

/// Reads the files. `progress` is told the bytes that are done, and the bytes in all.
pub fn read(request: Request, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Import> {
    let catalog = Catalog::default();
    let configuration = scenario(&request, Path::new("")).configuration(&catalog)?;
    let minimum_mb =
        configuration.properties.get(MINIMUM_KEY).and_then(|it| it.value.trim().parse::<i32>().ok());
    let mut history =
        read_history(&request.paths, minimum_mb.filter(|mb| *mb > 0).map(i64::from), &catalog, progress)?;
    let Some((first, last)) = history.apps.first().zip(history.apps.last()) else {
        let cause = catalog.skipped().first().map(|rows| format!(": {rows}")).unwrap_or_default();
        return Err(Error::new(format!("the files hold no app that can be replayed{cause}")).help(
            "give ResourceManager logs, .jhist files, Spark event logs or REST responses; `convert` takes other traces",
        ));
    };
    if history.nodes.is_empty() && request.nodes.is_none() {
        return Err(Error::new("the history does not say which nodes the cluster had")
            .help("give `--nodes COUNT`, or `--nodes FILE` with the ResourceManager's `nodes` response"));
    }
    let span_ms = [first.at_ms, last.at_ms];
    for event in history.nodes.iter_mut().chain(&mut history.apps) {
        event.at_ms = event.at_ms.saturating_sub(span_ms[0]);
    }
    let calendar =
        Calendar::new(span_ms[0], history.zone.take().unwrap_or(Zone::UTC)).in_zone(request.zone.as_ref());
    Ok(Import { request, history, span_ms, calendar, catalog })
}

fn scenario(request: &Request, trace: &Path) -> Scenario {
    let mut scenario = Scenario::of_traces(vec![trace.to_owned()], Some(Format::Events), None);
    scenario.conf = request.conf.clone();
    scenario
}

impl Import {
    /// Writes the trace to the file `trace` and replays it from there, as often as it takes.
    pub fn replay(
        mut self,
        registry: &Registry,
        trace: &Path,
        write: WriteTrace<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Imported> {
        let (scenario, mut notes) = (scenario(&self.request, trace), self.catalog.notes());
        if let Some(nodes) = &self.request.nodes {
            self.write(write)?;
            self.history.nodes = nodes_of(&scenario.clone().with_nodes(nodes), &self.catalog)?;
        }
        let options = RunOptions { untimed: true, threads: true, ..RunOptions::default() };
        let mut replay = |import: &Self, completions: &mut Completions| {
            import.write(write)?;
            simulate(&scenario, registry, &options, &mut Both(completions, &mut *observer))
        };
        if self.history.totals.len() * RARE >= self.history.apps.len() {
            let mut times_ms = vec![0.0; self.history.totals.len()];
            for _ in 0..ROUNDS {
                let mut completions = Completions(self.shape_totals(&mut times_ms));
                replay(&self, &mut completions)?;
                for (index, correction) in completions.0.into_values() {
                    times_ms[index] *= correction;
                }
            }
            self.shape_totals(&mut times_ms);
        }
        let summary = replay(&self, &mut Completions::default())?;
        let History { inventory, nodes, .. } = self.history;
        notes.extend(summary.notes);
        let rejections = summary.outcome.rejections.iter();
        notes.extend(
            rejections.map(|(reason, apps)| format!("Rejected in the replay: {}", apps.describe(*reason))),
        );
        notes.extend(inventory.advice());
        Ok(Imported {
            format_version: 1,
            history: inventory,
            span_ms: self.span_ms,
            calendar: self.calendar,
            nodes: nodes.iter().filter(|event| event.at_ms == 0).count(),
            policy: summary.policy,
            fit: summary.outcome.fit,
            skipped: self.catalog.skipped(),
            notes: notes.into_iter().unique().collect(),
        })
    }

    fn write(&self, write: WriteTrace<'_>) -> Result<()> {
        let History { nodes, apps, .. } = &self.history;
        let mut events = itertools::merge_join_by(nodes, apps, |node, app| node.at_ms <= app.at_ms)
            .map(|it| it.into_inner().clone());
        write(&mut events, &self.calendar, &self.catalog)
    }

    /// Gives each app that is known by its totals the time that it takes if nothing is withheld.
    fn shape_totals(&mut self, times_ms: &mut [f64]) -> FxHashMap<Name, (usize, f64)> {
        let mut shaped = FxHashMap::default();
        for (index, ((place, work), time_ms)) in self.history.totals.iter().zip(times_ms).enumerate() {
            *time_ms = work.possible_ms(*time_ms);
            if let EventKind::AppSubmit(app) = &mut self.history.apps[*place].kind
                && let Some(behaviour) = &mut app.behaviour
            {
                // Without a recorded finish there is nothing to correct a shorter time by.
                if app.recorded.as_ref().is_some_and(|recorded| recorded.completion_ms.is_some()) {
                    behaviour.framework = Framework::Elastic(work.taking(*time_ms));
                    shaped.insert(app.name.clone(), (index, 1.0));
                }
            }
        }
        shaped
    }
}

/// The nodes that a run of the scenario would have. Their first heartbeats are left to each run's seed.
fn nodes_of(scenario: &Scenario, catalog: &Catalog) -> Result<Vec<Event>> {
    let mut nodes = Vec::new();
    for event in scenario.events_for(false, &scenario.configuration(catalog)?, catalog)?.events {
        let mut event = event?;
        match &mut event.kind {
            EventKind::AppSubmit(_) => continue,
            EventKind::NodeAdd(node) => node.first_heartbeat_ms = None,
            _ => {}
        }
        nodes.push(event);
    }
    Ok(nodes)
}

/// For some apps by name: an index, and their recorded over their simulated completion time.
#[derive(Default)]
struct Completions(FxHashMap<Name, (usize, f64)>);

impl Observer for Completions {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        let times_ms = app.recorded.and_then(|recorded| recorded.completion_ms).zip(app.completion_ms());
        if let Some(((_, correction), (recorded_ms, simulated_ms))) = self.0.get_mut(app.name).zip(times_ms) {
            *correction = recorded_ms as f64 / simulated_ms.max(1) as f64;
        }
        Ok(())
    }
}
