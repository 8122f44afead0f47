//! Random workloads under random settings. The placements are judged from the decision log alone, by
//! code that shares nothing with the policy.

use std::collections::BTreeMap;

use yarnsim::engine::EngineOptions;
use yarnsim::harness::{Changes, Features};
use yarnsim::model::{
    Action, Bookkeeping, ConstraintRule, Decision, HostMode, Implementation, Observer, Result, StageLabel,
};

use super::*;

const SEEDS: u64 = 30;

fn features(seed: u64) -> Features {
    let resource_types = vec!["disk_mb".to_owned(); seed as usize % 2];
    Features { constraints: true, resource_types, ..Features::default() }
}

fn workload(seed: u64) -> Workload {
    Workload::random(seed, &features(seed))
}

fn settings(seed: u64) -> Configuration {
    let choices: [&[&str]; 8] = [
        &["max-back-off=0", "max-back-off=0", "max-back-off=40ms", "max-back-off=2s"],
        &["reoffer-delay=0", "reoffer-delay=0", "reoffer-delay=700ms"],
        &["offer-order=random", "offer-order=cpu,memory", "offer-order=revocable-cpu,disk,random"],
        &["batch-size=1", "batch-size=5"],
        &["attempts-per-second=0", "attempts-per-second=40"],
        &["first-delay=1", "first-delay=0"],
        &["keep-used-reservation=true", "keep-used-reservation=false"],
        &["reservation-time=4s", "reservation-time=4s", "preemption=false"],
    ];
    let mut digits = (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
    let chosen = choices.map(|values| {
        let value = values[digits % values.len()];
        digits /= values.len();
        value
    });
    configuration(&format!("preemption-delay=2s preemption-interval=1s {}", chosen.join(" ")))
}

#[test]
fn the_three_forms_decide_alike_and_skipping_changes_nothing() {
    let mut preempted = 0;
    for seed in 0..SEEDS {
        let (workload, settings) = (workload(seed), settings(seed));
        let kept = harness().check(&workload, &settings);
        let mut lazy = Bookkeeping::of(Implementation::Incremental);
        lazy.set("attribute-counts", "lazy").unwrap();
        let lazy = harness().replay(&workload, &settings, lazy, EngineOptions::default(), &mut ()).unwrap();
        kept.same_as(&lazy).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        preempted += kept.outcome.containers.preempted;
    }
    assert!(preempted > SEEDS / 2, "only {preempted} tasks were preempted");
}

#[test]
fn that_holds_while_the_cluster_changes() {
    let seeds = std::env::var("YARNSIM_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let mut decommissioned = 0;
    for seed in 0..seeds {
        let features = Features { changes: Changes::all(), framework_apps: seed % 3 == 0, ..features(seed) };
        let rows = harness().check(&Workload::random(seed, &features), &settings(seed)).decisions;
        decommissioned += rows.iter().filter(|row| row.contains(",decommission,")).count() as u64;
    }
    assert!(decommissioned > seeds / 2, "only {decommissioned} nodes were decommissioned");
}

/// Without audits, which try each parked group on each host after each step, and would take minutes.
#[test]
fn on_large_workloads_too_the_forms_decide_alike_and_skipping_changes_nothing() {
    for seed in 0..2 {
        let workload = Workload::random(seed, &Features { large: true, ..features(seed) });
        let replay = |form, every_heartbeat| {
            let options = EngineOptions { every_heartbeat, ..EngineOptions::default() };
            harness().replay(&workload, &settings(seed), Bookkeeping::of(form), options, &mut ()).unwrap()
        };
        let kept = replay(Implementation::Incremental, false);
        for other in [replay(Implementation::Naive, false), replay(Implementation::Incremental, true)] {
            kept.same_as(&other).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        }
        let allocated = kept.outcome.containers.allocated;
        assert!(allocated > 100, "seed {seed}: only {allocated} tasks were placed");
    }
}

struct Task<'a> {
    app: &'a AppSpec,
    stage: StageLabel,
    host: NodeSpec,
    /// It surely runs until then, unless the log says that it was taken away.
    until_ms: Millis,
}

struct Judge<'a> {
    workload: &'a Workload,
    tasks: Vec<Task<'a>>,
    limits_judged: u64,
}

impl<'a> Judge<'a> {
    fn submitted(&self, name: &str) -> &'a AppSpec {
        let mut apps = self.workload.events.iter().filter_map(|event| match &event.kind {
            EventKind::AppSubmit(app) => Some(app),
            _ => None,
        });
        apps.find(|app| app.name == name).unwrap()
    }

    fn host(&self, name: &str, now_ms: Millis) -> NodeSpec {
        let mut hosts = BTreeMap::new();
        for event in self.workload.events.iter().take_while(|event| event.at_ms <= now_ms) {
            match &event.kind {
                EventKind::NodeAdd(node) => drop(hosts.insert(node.name.as_str(), (**node).clone())),
                EventKind::NodeMaintenance { node, mode, outage_at_ms } => {
                    let host = hosts.get_mut(node.as_str()).unwrap();
                    (host.mode, host.outage_at_ms) = (*mode, *outage_at_ms);
                }
                _ => {}
            }
        }
        hosts.remove(name).unwrap()
    }

    fn judge(&mut self, row: &Decision<'_>, stage: StageLabel) {
        let (app, host, now_ms) = (self.submitted(row.app), self.host(row.place, row.time_ms), row.time_ms);
        let spec = match stage {
            StageLabel::Stage(index) => Some(&app.stages[index as usize]),
            StageLabel::Master => None,
        };
        let constraints = spec.map_or(&[][..], StageSpec::constraints);
        let about = format!("seed {}: {row}", self.workload.seed);
        assert!(matches!(host.mode, HostMode::None | HostMode::Scheduled), "{about}");
        assert!(host.outage_at_ms.is_none_or(|at_ms| at_ms >= now_ms + 6 * MINUTE_MS), "{about}");
        let dedicated = host.attributes.iter().any(|(name, _)| name == "dedicated");
        assert_eq!(dedicated, constraints.iter().any(|rule| rule.attribute == "dedicated"), "{about}");
        let same_job = |other: &AppSpec| {
            other.name == app.name || app.job.is_some() && (&other.job, &other.user) == (&app.job, &app.user)
        };
        for Constraint { attribute, rule } in constraints {
            let pairs: Vec<_> = host.attributes.iter().filter(|(name, _)| name == attribute).collect();
            match rule {
                ConstraintRule::Values { negated, values } => {
                    assert_ne!(pairs.iter().any(|(_, value)| values.contains(value)), *negated, "{about}");
                }
                ConstraintRule::Limit(limit) => {
                    let running =
                        || self.tasks.iter().filter(|task| task.until_ms >= now_ms && same_job(task.app));
                    let on =
                        |pair| running().filter(|task| task.host.attributes.contains(pair)).count() as i64;
                    let most = pairs.into_iter().map(on).max();
                    assert!(most.is_some_and(|most| most < *limit), "{about}");
                    self.limits_judged += u64::from(most > Some(0));
                }
            }
        }
        let duration_ms =
            spec.and_then(|spec| (0..spec.count).filter_map(|task| spec.durations.of(task)).min());
        let until_ms = duration_ms.map_or(Millis::MAX, |duration_ms| now_ms + duration_ms);
        self.tasks.push(Task { app, stage, host, until_ms });
    }
}

impl Observer for Judge<'_> {
    fn decision(&mut self, row: &Decision<'_>) -> Result<()> {
        match (row.action, row.container) {
            (Action::Allocate, Some((stage, ..))) => self.judge(row, stage),
            (Action::Preempt | Action::Lose, Some((stage, ..))) => {
                // The log does not say which of several like tasks went, so the youngest is dropped.
                let like = |task: &Task| {
                    (&*task.app.name, task.stage, &*task.host.name) == (row.app, stage, row.place)
                };
                self.tasks.remove(self.tasks.iter().rposition(like).unwrap());
            }
            (Action::Finish, _) => self.tasks.retain(|task| task.app.name != row.app),
            _ => {}
        }
        Ok(())
    }
}

#[test]
fn no_placement_breaks_a_constraint() {
    let mut limits_judged = 0;
    for seed in 0..8 * SEEDS {
        let workload = workload(seed);
        let mut judge = Judge { workload: &workload, tasks: Vec::new(), limits_judged: 0 };
        let bookkeeping = Bookkeeping::of(Implementation::Incremental);
        harness()
            .replay(&workload, &settings(seed), bookkeeping, EngineOptions::default(), &mut judge)
            .unwrap();
        limits_judged += judge.limits_judged;
    }
    assert!(limits_judged > 500, "only {limits_judged} placements came near a limit");
}
