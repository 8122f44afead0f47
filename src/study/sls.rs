//! Standing in for Hadoop's Scheduler Load Simulator: its inputs and `sls-runner.xml` as a scenario.

use std::path::PathBuf;

use crate::input::scenario::{Scenario, Setting, Source};
use crate::input::trace::{Format, ModelSize, SlsModel};
use crate::model::units::{Memory, Time};
use crate::model::{Catalog, Defaults, Millis, Result};
use crate::policy::{Registry, Settings};

const PREFIX: &str = "yarn.sls.";
const USUAL_INTERVAL_MS: Millis = 1000;
const CAPACITY_MONITOR: &str = "yarn.resourcemanager.scheduler.monitor.enable";

/// The scenario that SLS would run on these traces, topology and configuration folder.
pub fn scenario(
    traces: Vec<PathBuf>,
    format: Format,
    nodes: Option<&str>,
    conf: Option<PathBuf>,
    registry: &Registry,
) -> Result<Scenario> {
    let mut scenario = Scenario::of_traces(traces, Some(format), nodes);
    scenario.conf = conf.into_iter().collect();
    let catalog = Catalog::default();
    let configuration = scenario.configuration(&catalog)?;
    let settings = Settings::new(&configuration.properties);
    let interval = |name: &str| {
        let given =
            settings.parsed(&format!("{PREFIX}{name}.interval.ms"), "a whole number above 0", |text| {
                text.parse::<u32>().ok().filter(|&ms| ms > 0)
            });
        given.map(|given| Time(given.map_or(USUAL_INTERVAL_MS, Millis::from)))
    };
    let size = |prefix: &str, memory_key: &str, usual: ModelSize| -> Result<ModelSize> {
        let amount = |name: &str| settings.integer::<u32>(&format!("{PREFIX}{prefix}.{name}"));
        let mut size = ModelSize {
            memory: amount(memory_key)?.map_or(usual.memory, |memory_mb| Memory(memory_mb.into())),
            vcores: amount("vcores")?.unwrap_or(usual.vcores),
            ..usual
        };
        for name in &catalog.resource_names()[2..] {
            size.resources.extend(amount(name)?.map(|amount| (name.to_string(), amount)));
        }
        Ok(size)
    };
    let usual = SlsModel::default();
    let model = SlsModel {
        node: size("nm", "memory.mb", usual.node)?,
        task: size("container", "memory.mb", usual.task)?,
        master: size("am.container", "memory", usual.master)?,
        heartbeat: interval("nm.heartbeat")?,
        random_offsets: true,
        rumen_sizes: false,
        ..usual
    };
    if let [Source::Trace(replay)] = &mut scenario.workload[..] {
        replay.model.sls = model;
    }
    (scenario.master_heartbeat, scenario.sample_interval) =
        (Some(interval("am.heartbeat")?), Some(interval("metrics.record")?));
    // SLS runs the Capacity Scheduler with preemption, whatever the files say.
    if configuration.defaults == Defaults::Yarn && registry.choose(None, &configuration)? == "capacity" {
        scenario.settings.0.push((CAPACITY_MONITOR.into(), Setting("true".into())));
    }
    Ok(scenario)
}
