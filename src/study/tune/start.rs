//! Where a tuning starts: the untouched run, and the settings that are open.

use itertools::Itertools;
use serde_json::{Value, json};

use super::aims::Aims;
use super::deploy::reloads_own_queues;
use super::keys::{changed, value_in};
use super::scheduler::{Scheduler, overrides_ordering};
use super::space::{Knob, Space};
use super::survey::Survey;
use super::trial::Workload;
use super::{knobs, named, scenario_knobs};
use crate::input::scenario::Scenario;
use crate::model::figures::time_ms;
use crate::model::{Catalog, Configuration, Error, Result};
use crate::policy::Registry;

pub struct Start {
    pub aims: Aims,
    pub whole: Workload,
    pub survey: Survey,
    pub space: Space,
    pub notes: Vec<String>,
}

impl Start {
    /// `named` are the keys to vary; without any, those that matter are.
    pub fn new(scenario: &Scenario, registry: &Registry, mut aims: Aims, named: &[String]) -> Result<Self> {
        let (mut scenario, mut notes) = (scenario.clone(), Vec::new());
        let (mut survey, mut before) = Survey::of(&scenario, registry, &aims)?;
        let policy = before.summary.policy.clone();
        // A tenth of the run, or half of it if the objective's apps take longer than that.
        let mut left_out_ms = None;
        for span_ms in [10, 2].map(|parts| (before.outcome().end_ms / parts).max(1)) {
            if (left_out_ms.is_none() || before.value(0).is_infinite())
                && aims.leave_out_the_end(before.outcome(), span_ms)
            {
                (before, left_out_ms) = (aims.measure(&scenario, registry)?, Some(span_ms));
            }
        }
        notes.extend(left_out_ms.map(|span_ms| {
            format!(
                "where the set end cuts apps off, the objective leaves out those of the last {}",
                time_ms(span_ms as f64)
            )
        }));
        let scheduler = Scheduler::of(&policy);
        let declared = scheduler.and_then(|scheduler| with_queues_declared(&scenario, scheduler, &survey));
        if let Some(declared) = declared {
            notes.push(
                "no queues are declared, so those that apps ran in are taken, each with a weight of 1".into(),
            );
            scenario = declared;
            (survey, before) = Survey::of(&scenario, registry, &aims)?;
        }
        let (configuration, queues) = (scenario.configuration(&Catalog::default())?, survey.busy_queues());
        let mut knobs = knobs::of_scheduler(&policy, &configuration, &queues);
        if !named.is_empty() {
            knobs = named::knobs(named, &scenario, &configuration, &knobs)?;
        } else {
            leave_reloaded(&mut knobs, &scenario, &configuration)?;
            if aims.all[0].figure.is_bill() {
                let of_nodes =
                    scenario_knobs::of_nodes(&serde_json::to_value(&scenario).map_err(Error::new)?);
                knobs.splice(0..0, of_nodes.into_iter().filter_map(|knob| without_refused(knob, &scenario)));
            }
            let is_undeclared =
                |queue: &&str| scheduler.is_some_and(|it| !it.declares(&configuration, queue));
            let undeclared = queues.iter().map(|(queue, _)| queue.as_str()).filter(is_undeclared).join(", ");
            notes.extend((!undeclared.is_empty()).then(|| {
                format!("queues that are made on demand have no settings of their own to tune: {undeclared}")
            }));
        }
        if knobs.is_empty() {
            return Err(Error::new(format!("no settings are known to matter under the policy `{policy}`"))
                .help("name those to search with --vary KEY=VALUES"));
        }
        if !scenario.reloads.is_empty() {
            notes.push(
                "only the configuration that the scenario starts with is tuned; what a reload sets stays"
                    .into(),
            );
        }
        if overrides_ordering(&policy) {
            notes.push(format!(
                "the policy `{policy}` overrides the ordering that the files give; a cluster would not"
            ));
        }
        let whole = Workload { name: format!("seed {}", scenario.seed), scenario, before };
        Ok(Self { aims, whole, survey, space: Space { knobs, configuration }, notes })
    }
}

/// A knob with only the values that the scenario takes, if there are any. An autoscaler's policy bounds its own.
fn without_refused(knob: Knob, scenario: &Scenario) -> Option<Knob> {
    let is_taken = |value: &&String| {
        value.is_empty() || changed(scenario, &[(knob.key.clone(), (*value).clone())].into()).is_ok()
    };
    let values: Vec<_> = knob.values.iter().filter(is_taken).cloned().collect();
    let origin = values.iter().position(String::is_empty)?;
    (values.len() > 1).then_some(Knob { values, origin, ..knob })
}

/// A scenario that says nothing of queues, with those in which its apps ran.
fn with_queues_declared(scenario: &Scenario, scheduler: Scheduler, survey: &Survey) -> Option<Scenario> {
    let configuration = scenario.configuration(&Catalog::default()).ok()?;
    (scenario.conf.is_empty() && scheduler.children(&configuration, "root").is_empty()).then_some(())?;
    let mut root = json!({});
    for leaf in survey.leaves() {
        *leaf.split('.').skip(1).fold(&mut root, |parent: &mut Value, name| &mut parent["queues"][name]) =
            json!({});
    }
    let declared = scenario.with("queues", root["queues"].take()).ok()?;
    declared.configuration(&Catalog::default()).ok().map(|_| declared)
}

/// Drops the knobs that would hide what a reload does to the scenario's own queues.
fn leave_reloaded(knobs: &mut Vec<Knob>, scenario: &Scenario, configuration: &Configuration) -> Result<()> {
    for reload in scenario.reloads.iter().filter(|_| reloads_own_queues(scenario)) {
        let reloaded =
            reload.set.iter().try_fold(scenario.clone(), |it, (key, value)| it.with(key, value.clone()))?;
        let reloaded = reloaded.configuration(&Catalog::default())?;
        let stays = |key: &String| value_in(&reloaded, key) == value_in(configuration, key);
        knobs.retain(|knob| knob.donors.iter().chain([&knob.key]).all(stays));
    }
    Ok(())
}
