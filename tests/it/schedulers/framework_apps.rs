//! MapReduce, Spark and elastic apps under each policy, over random configurations and workloads.
//! `YARNSIM_SEEDS=100000` searches further.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use yarnsim::engine::{AppContext, Call, EngineOptions, Master, News};
use yarnsim::harness::{Features, Harness, Workload};
use yarnsim::model::{
    AppOutcome, AppSpec, AppState, Bookkeeping, Configuration, Defaults, EventKind, Framework,
    Implementation, Millis, Name, NodeSpec, Observer, Resources, Result, StageLabel,
};
use yarnsim::policy::Registry;

use super::random::{Maker, capacity, fair};

const POLICIES: [&str; 6] = ["fair", "drf", "fifo", "capacity", "capacity-fair", "constrained"];

/// Each policy has seeds of its own.
fn runs() -> impl Iterator<Item = (u64, &'static str)> {
    let seeds = std::env::var("YARNSIM_SEEDS").map_or(120, |count| count.parse().unwrap());
    (0..seeds).zip(POLICIES.into_iter().cycle())
}

#[test]
fn naive_is_incremental_and_skipping_is_not_skipping() {
    let mut unseen = vec!["release", "preempt", "lose", "reserve", "finish"];
    for (seed, policy) in runs() {
        let (configuration, features) = match policy {
            "constrained" => {
                (Configuration::default(), Features { constraints: true, ..Features::default() })
            }
            "capacity" | "capacity-fair" => capacity(Maker::new(seed)),
            _ => fair(Maker::new(seed)),
        };
        let workload = Workload::random(seed, &Features { framework_apps: true, ..features });
        let replay = Harness::new(Registry::default(), policy).check(&workload, &configuration);
        unseen.retain(|action| !replay.decisions.iter().any(|row| row.contains(&format!(",{action},"))));
    }
    assert!(unseen.is_empty(), "no run came to {unseen:?}, so the test is too weak");
}

#[test]
fn the_same_holds_on_a_large_workload() {
    for (policy, (configuration, features)) in
        [("fair", fair(Maker::large(0))), ("capacity", capacity(Maker::large(1)))]
    {
        let workload = Workload::random(7, &Features { framework_apps: true, ..features });
        let replay = Harness::new(Registry::default(), policy).check(&workload, &configuration);
        assert!(
            replay.outcome.apps.finished > 0,
            "{policy}: no container ended, so no node's heartbeats moved"
        );
    }
}

/// For each app, the maps' containers that ran to their ends.
type Completed = Arc<Mutex<BTreeMap<Name, usize>>>;

struct Counting(Box<dyn Master>, Completed);

impl Master for Counting {
    fn notify(&mut self, context: &mut AppContext<'_>, news: News) -> Result<bool> {
        if matches!(news, News::Completed(id) if context.cluster().container(id).stage == StageLabel::Stage(0))
        {
            *self.1.lock().unwrap().entry(context.app().spec.name.clone()).or_default() += 1;
        }
        self.0.notify(context, news)
    }

    fn call(&mut self, call: &mut Call<'_>) -> Result<()> {
        self.0.call(call)
    }
}

/// Each app's state, completion time and MB-milliseconds.
#[derive(Default)]
struct Outcomes(BTreeMap<Name, (AppState, Option<Millis>, i128)>);

impl Observer for Outcomes {
    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        let completion_ms = app.ended_ms.map(|ended_ms| ended_ms - app.submitted_ms);
        self.0.insert(app.name.into(), (app.state, completion_ms, app.consumption.memory_mb_ms));
        Ok(())
    }
}

/// The framework apps and the failing nodes of a random workload, and after a minute a node with room for all.
fn finishable(seed: u64) -> (Workload, Vec<AppSpec>) {
    let (mut events, mut apps) = (Vec::new(), Vec::new());
    for mut event in Workload::random(seed, &Features { framework_apps: true, ..Features::default() }).events
    {
        match &mut event.kind {
            EventKind::AppSubmit(app) if app.behaviour.is_some() => {
                app.lifetime_ms = None;
                apps.push((**app).clone());
            }
            EventKind::NodeAdd(_) | EventKind::NodeRemove { .. } => {}
            _ => continue,
        }
        events.push((event.at_ms, event.kind));
    }
    events.push((60_000, EventKind::NodeAdd(Box::new(NodeSpec::new("big", Resources::new(1 << 20, 1000))))));
    (Workload::of(events), apps)
}

#[test]
fn every_app_ends_and_does_all_its_work() {
    let configuration = Configuration { defaults: Defaults::Permissive, ..Configuration::default() };
    for (seed, policy) in runs() {
        let (completed, mut outcomes) = (Completed::default(), Outcomes::default());
        let shared = completed.clone();
        let registry = Registry::default().with_master(move |context| {
            Ok(Box::new(Counting(yarnsim::master::launch(context)?, shared.clone())))
        });
        let ((workload, apps), bookkeeping) =
            (finishable(seed), Bookkeeping::of(Implementation::Incremental));
        let harness = Harness::new(registry, policy);
        harness
            .replay(&workload, &configuration, bookkeeping, EngineOptions::default(), &mut outcomes)
            .unwrap();
        for app in apps {
            let (behaviour, about) = (app.behaviour.unwrap(), format!("{policy}, seed {seed}, {}", app.name));
            let (state, completion_ms, held_mb_ms) = outcomes.0[&app.name];
            assert_eq!(state, AppState::Finished, "{about}");
            assert!(completion_ms >= Some(behaviour.startup_ms + behaviour.tail_ms), "{about}");
            match &behaviour.framework {
                Framework::MapReduce(job) if job.is_uber => continue,
                Framework::MapReduce(job) => {
                    let maps = completed.lock().unwrap().get(&app.name).copied().unwrap_or(0);
                    assert_eq!(maps, job.maps_ms.len() + job.failed_maps.len(), "{about}");
                }
                _ => {}
            }
            let work = behaviour
                .work_ms()
                .map(|(size, ms, sharing)| size.memory_mb() as f64 * ms / f64::from(sharing));
            assert!(held_mb_ms as f64 >= work.sum(), "{about}");
        }
    }
}
