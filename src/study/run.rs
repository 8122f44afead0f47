use std::time::Instant;

use itertools::Itertools;

use super::disk_guard::{DiskGuard, Outlook};
use super::parts::Parts;
use crate::engine::{
    Cluster, EngineOptions, Launcher, Policy, Simulation, Traits, Watch, counts_allocations,
};
use crate::fleet::Fleet;
use crate::input::read_ahead;
use crate::input::scenario::{Scenario, Workload};
use crate::input::text::is_rereadable;
use crate::model::{
    Both, Calendar, Catalog, Counter, Error, Events, Millis, Observer, OperationKind, Result,
};
use crate::policy::Registry;
use crate::record::{Folder, InputFile, Repeat, Summary, TableChoice, Tables, Tally, on_recorder_thread};

/// How to make a run. None of these changes a decision.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// Deliver the heartbeats and timer ticks that can change nothing, too.
    pub every_heartbeat: bool,
    /// Leave the wall clock alone, which is a little faster. Every latency is then 0.
    pub untimed: bool,
    /// Time the calls into the policy between operations too, for [`Observer::interlude`].
    pub times_interludes: bool,
    /// Read the workload and write the results on threads of their own.
    pub threads: bool,
    /// Split these apps' waits by cause.
    pub explain: Option<Watch>,
    /// The most that the tables of a recorded run may take, in place of what the disk has free.
    pub disk_room_bytes: Option<u64>,
}

/// Runs a scenario and gives its summary.
///
/// ```
/// use yarnsim::{input::scenario::Scenario, policy::Registry, study};
///
/// let scenario = Scenario::load("quickstart".as_ref())?;
/// let summary = study::simulate(&scenario, &Registry::default(), &Default::default(), &mut ())?;
/// assert_eq!(summary.outcome.apps.finished, summary.outcome.apps.submitted);
/// # Ok::<(), yarnsim::model::Error>(())
/// ```
pub fn simulate(
    scenario: &Scenario,
    registry: &Registry,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Summary> {
    Run::prepare(scenario, registry, options)?.execute(observer)
}

/// A run whose configuration has been read and whose workload is open, but which has not begun.
pub struct Run {
    scenario: Scenario,
    options: RunOptions,
    policy_name: String,
    cluster: Cluster,
    policy: Box<dyn Policy>,
    counts_allocations: bool,
    launcher: Launcher,
    workload: Workload,
    started: Instant,
}

impl Run {
    /// Finds whatever is wrong with a scenario that can be found without running it.
    pub fn prepare(scenario: &Scenario, registry: &Registry, options: &RunOptions) -> Result<Self> {
        let (started, catalog) = (Instant::now(), Catalog::default());
        let Parts { policy_name, cluster, policy, mut workload } = Parts::new(scenario, registry, &catalog)?;
        let uncounted = why_allocations_are_uncounted(&policy.traits());
        uncounted.inspect(|why| catalog.note(format!("heap_allocations is not measured: {why}")));
        // On a single core they would only get in the way of the clock.
        let threads =
            options.threads && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        if threads {
            workload.events = read_ahead(workload.events)?;
        }
        Ok(Self {
            scenario: scenario.clone(),
            options: RunOptions { threads, ..options.clone() },
            policy_name,
            cluster,
            policy,
            counts_allocations: uncounted.is_none(),
            launcher: registry.launcher(),
            workload,
            started,
        })
    }

    /// The time of the workload's last event, if that is known without reading it all.
    pub fn last_event_ms(&self) -> Option<Millis> {
        self.workload.last_ms
    }

    /// The date of its time 0, if that is known.
    pub fn calendar(&self) -> Option<&Calendar> {
        self.workload.calendar.as_ref()
    }

    /// Has it explain these apps, in place of what its options say.
    pub fn explain(&mut self, watch: Watch) {
        self.options.explain = Some(watch);
    }

    /// The full names of the declared leaf queues.
    pub fn leaves(&self) -> impl Iterator<Item = &str> {
        let queues = self.cluster.queues();
        queues.ids().filter(|&queue| queues.is_childless(queue)).map(|queue| queues.name(queue))
    }

    /// The fixed facts about its policy.
    pub fn traits(&self) -> Traits {
        self.policy.traits()
    }

    /// The run's names and notes.
    pub fn catalog(&self) -> &Catalog {
        self.cluster.catalog()
    }

    /// Its nodes and apps, in place of a run.
    pub fn into_events(self) -> Events {
        self.workload.events
    }

    /// Runs it, and writes its tables and `summary.json` to a folder.
    pub fn record(
        self,
        folder: &Folder,
        choice: TableChoice,
        observer: &mut dyn Observer,
    ) -> Result<Summary> {
        let mut tables = Tables::create(folder, choice, self.catalog(), self.counts_allocations)?;
        let mut guard = DiskGuard::new(folder, self.options.disk_room_bytes, self.outlook());
        let recorded = self.observed_by(&mut tables, &mut Both(&mut guard, observer));
        let recorded = recorded.and_then(|summary| Ok(Summary { checksums: tables.finish()?, ..summary }));
        let summary = guard.conclude(recorded)?;
        folder.write_json("summary.json", &summary)?;
        Ok(summary)
    }

    fn outlook(&self) -> Option<Outlook> {
        let (scenario, takes_constraints) = (self.scenario.clone(), self.traits().takes_constraints);
        let reopen = move || {
            // A second reader of a pipe would take events from the run.
            scenario.named_files().iter().all(|path| path.is_dir() || is_rereadable(path)).then_some(())?;
            let catalog = Catalog::default();
            let configuration = scenario.configuration(&catalog).ok()?;
            Some(scenario.events_for(takes_constraints, &configuration, &catalog).ok()?.events)
        };
        Some(Outlook { last_event_ms: self.last_event_ms()?, reopen: Box::new(reopen) })
    }

    /// Runs it.
    pub fn execute(self, observer: &mut dyn Observer) -> Result<Summary> {
        self.observed_by(&mut (), observer)
    }

    fn observed_by(
        self,
        tables: &mut (impl Observer + Send),
        observer: &mut dyn Observer,
    ) -> Result<Summary> {
        let Self {
            scenario,
            options,
            policy_name,
            cluster,
            policy,
            counts_allocations,
            launcher,
            workload,
            started,
        } = self;
        let engine_options = EngineOptions {
            every_heartbeat: options.every_heartbeat,
            untimed: options.untimed,
            times_interludes: options.times_interludes,
            never_drains: workload.never_drains,
            groups: workload.groups,
            explain: options.explain,
            schedule: workload.schedule,
            master_heartbeat_ms: scenario.master_heartbeat.map(|interval| interval.0),
            sample_interval_ms: scenario.sample_interval.map(|interval| interval.0),
            work_costs: scenario.work_costs.clone(),
            ..EngineOptions::default()
        };
        let (catalog, mut tally) = (cluster.catalog().clone(), Tally::default());
        let run = |observer: &mut dyn Observer| {
            Simulation::new(cluster, (&policy_name, policy), launcher, engine_options, observer)?
                .provided_by(Fleet::of(workload.rentals))
                .run(workload.events)
        };
        let mut recorders = Both(&mut tally, tables);
        let end = if options.threads {
            on_recorder_thread(&mut recorders, |courier| run(&mut Both(courier, observer)))
        } else {
            run(&mut Both(&mut recorders, observer))
        }?;
        let mut latencies_ns = tally.latencies_ns(&end.totals);
        let [work, heartbeat_work] = tally.work(&end.totals).map(|mut counts| {
            counts.retain(|name, _| counts_allocations || name != Counter::HEAP_ALLOCATIONS_NAME);
            counts
        });
        let outcome = tally.outcome(end, &catalog);
        if let (0, Some(rows)) = (outcome.apps.submitted, catalog.skipped().first()) {
            return Err(Error::new(rows).about("no app of the workload can be used"));
        }
        let inputs =
            scenario.named_files().into_iter().chain(catalog.reloaded()).unique().map(|path| InputFile {
                bytes: path.metadata().map_or(0, |file| file.len()),
                path: path.to_string_lossy().into_owned(),
            });
        Ok(Summary {
            format_version: Summary::FORMAT_VERSION,
            name: scenario.name(),
            policy: policy_name,
            implementation: scenario.implementation,
            seed: scenario.seed,
            calendar: workload.calendar,
            outcome,
            heartbeat_latency_ns: latencies_ns.remove(&OperationKind::Heartbeat).unwrap_or_default(),
            operation_latency_ns: latencies_ns,
            work,
            heartbeat_work,
            wall_ms: started.elapsed().as_micros() as f64 / 1000.0,
            notes: catalog.notes(),
            skipped: catalog.skipped(),
            checksums: Default::default(),
            repeat: Repeat {
                yarnsim_version: env!("CARGO_PKG_VERSION").to_owned(),
                every_heartbeat: options.every_heartbeat,
                inputs: inputs.collect(),
                scenario: serde_json::to_value(&scenario).map_err(Error::new)?,
            },
        })
    }
}

fn why_allocations_are_uncounted(policy: &Traits) -> Option<&'static str> {
    if policy.is_program {
        return Some("the policy is a program, with a heap of its own");
    }
    (!counts_allocations()).then_some("this build lacks the feature `count-allocations`")
}
