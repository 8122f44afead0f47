use std::collections::BTreeMap;
use std::sync::Arc;

use super::settings::Settings;
use super::setup::Setup;
use super::{backfill, capacity, constrained, external, fair};
use crate::engine::{AppContext, Cluster, Launcher, Master, Policy};
use crate::master;
use crate::model::{Bookkeeping, Configuration, Error, Result};

type Builder = Arc<dyn Fn(Setup<'_>) -> Result<Box<dyn Policy>> + Send + Sync>;

/// Policies by name, and what gives apps their masters. The default has the built-in ones.
#[derive(Clone)]
pub struct Registry {
    builders: BTreeMap<String, Builder>,
    launcher: Launcher,
}

impl Default for Registry {
    fn default() -> Self {
        Self { builders: BTreeMap::new(), launcher: Arc::new(master::launch) }
            .with("fair", |setup| fair::build(setup, fair::Flavour::AsConfigured))
            .with("drf", |setup| fair::build(setup, fair::Flavour::Drf))
            .with("fifo", |setup| fair::build(setup, fair::Flavour::Fifo))
            .with("capacity", |setup| capacity::build(setup, false))
            .with("capacity-fair", |setup| capacity::build(setup, true))
            .with("constrained", constrained::build)
            .with("backfill", |setup| backfill::build(setup, true))
            .with("fcfs", |setup| backfill::build(setup, false))
    }
}

impl Registry {
    /// Adds a policy that scenarios and `--policy` can name. `build` is called once for each run.
    #[must_use]
    pub fn with(
        mut self,
        name: &str,
        build: impl Fn(Setup<'_>) -> Result<Box<dyn Policy>> + Send + Sync + 'static,
    ) -> Self {
        self.builders.insert(name.to_owned(), Arc::new(build));
        self
    }

    /// Adds a policy that is a program, started once for each run. `command` is split into words as a
    /// shell would, but no shell reads it. With `unix:PATH`, each run connects to that socket instead.
    /// `docs/own-policy.md` has the protocol.
    #[must_use]
    pub fn with_program(self, name: &str, command: &str) -> Self {
        let command = command.to_owned();
        self.with(name, move |setup| external::build(&command, setup))
    }

    /// Has `launch` make the master of each app. For an app that it has no master of its own for, it can
    /// call [`master::launch`].
    #[must_use]
    pub fn with_master(
        self,
        launch: impl Fn(&mut AppContext<'_>) -> Result<Box<dyn Master>> + Send + Sync + 'static,
    ) -> Self {
        Self { launcher: Arc::new(launch), ..self }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.builders.contains_key(name)
    }

    pub(crate) fn launcher(&self) -> Launcher {
        self.launcher.clone()
    }

    /// The registered name for `wanted` or, without one, the scheduler that the configuration is for.
    pub fn choose(&self, wanted: Option<&str>, configuration: &Configuration) -> Result<&str> {
        let wanted = wanted.map_or_else(|| configured(configuration), Ok)?;
        let names = || self.builders.keys().map(String::as_str);
        names()
            .filter(|name| name.eq_ignore_ascii_case(wanted))
            .min_by_key(|&name| name != wanted)
            .ok_or_else(|| Error::new(format!("no policy is named `{wanted}`")).expecting(wanted, names()))
    }

    /// Builds a policy on an empty cluster. Scheduler settings that it did not read become notes.
    pub(crate) fn build(
        &self,
        name: &str,
        cluster: &mut Cluster,
        configuration: &Configuration,
        bookkeeping: Bookkeeping,
        seed: u64,
    ) -> Result<Box<dyn Policy>> {
        let build = &self.builders[self.choose(Some(name), configuration)?];
        let settings = Settings::new(&configuration.properties);
        let policy = build(Setup { cluster, settings: &settings, configuration, bookkeeping, seed })?;
        settings.note_unread(cluster.catalog());
        Ok(policy)
    }
}

fn configured(configuration: &Configuration) -> Result<&'static str> {
    let properties = &configuration.properties;
    let Some(class) =
        properties.get(Configuration::SCHEDULER_CLASS).filter(|class| !class.value.trim().is_empty())
    else {
        // YARN's default is the Capacity Scheduler, but nobody brings an allocation file for that.
        let has_capacity_queues = properties.contains_key("yarn.scheduler.capacity.root.queues");
        return Ok(if has_capacity_queues && configuration.allocations.is_none() {
            "capacity"
        } else {
            "fair"
        });
    };
    match class.value.trim() {
        name if name.ends_with("FairScheduler") => Ok("fair"),
        name if name.ends_with("CapacityScheduler") => Ok("capacity"),
        name => Err(class
            .place
            .error(format!("the scheduler `{name}` is not modelled"))
            .help("choose one with --policy")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Catalog, Defaults, Implementation, Property};
    use crate::policy::keys::{LOADED, MODELLED_KEYS};

    /// Each kind of queue, with every feature on. `~` stands for the Capacity Scheduler's prefix.
    const ALL_ON: &str = "yarn.acl.enable=true yarn.node-labels.enabled=true
        yarn.scheduler.fair.preemption=true yarn.scheduler.fair.continuous-scheduling-enabled=true
        yarn.resourcemanager.scheduler.monitor.enable=true
        yarn.resourcemanager.scheduler.monitor.policies=ProportionalCapacityPreemptionPolicy,QueueManagementDynamicEditPolicy
        yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled=true
        yarn.resourcemanager.monitor.capacity.preemption.preemption-to-balance-queue-after-satisfied.enabled=true
        ~ordering-policy.priority-utilization.underutilized-preemption.enabled=true
        ~schedule-asynchronously.enable=true ~multi-node-placement-enabled=true
        ~multi-node-sorting.policy.names=vcores ~multi-node-sorting.policy=vcores
        ~multi-node-sorting.policy.vcores.class=ResourceUsageMultiNodeLookupPolicy
        ~root.queues=leaf,managed,flexible,empty ~root.leaf.capacity=100 ~root.leaf.maximum-application-lifetime=9
        ~root.managed.auto-create-child-queue.enabled=true ~root.flexible.auto-queue-creation-v2.enabled=true
        ~root.empty.queues=all ~root.empty.all.capacity=100";

    /// Whether a scheduler reads `key` if that is set, to any value, on top of the others.
    fn reads(policy: &str, others: &str, key: &str) -> bool {
        let text = format!("{key}=1 {others}").replace('~', "yarn.scheduler.capacity.");
        let property =
            |(key, value): (&str, &str)| (key.into(), Property { value: value.into(), ..<_>::default() });
        let properties =
            text.split_whitespace().filter_map(|pair| pair.split_once('=')).map(property).collect();
        let configuration =
            &Configuration { properties, defaults: Defaults::Yarn, ..Configuration::default() };
        let (settings, cluster) =
            (&Settings::new(&configuration.properties), &mut Cluster::new(&Catalog::default()));
        // A value that is refused has been read.
        let _ = Registry::default().builders[policy](Setup {
            cluster,
            settings,
            configuration,
            bookkeeping: Bookkeeping::of(Implementation::Naive),
            seed: 0,
        });
        settings.was_read(key)
    }

    #[test]
    fn every_key_that_is_listed_as_modelled_is_read() {
        let with_json_rules = format!("{ALL_ON} ~mapping-rule-format=json");
        let is_read = |key: &str| {
            [("fair", ALL_ON), ("capacity", ALL_ON), ("capacity", &with_json_rules)]
                .into_iter()
                .any(|(policy, others)| reads(policy, others, key))
        };
        let is_read_in_some_queue = |name: &str| {
            let paths = ["root.leaf", "root.managed", "root.flexible", "root.empty"];
            paths.into_iter().any(|path| is_read(&name.replace("PATH", path).replace('*', "vcores")))
        };
        let unread = MODELLED_KEYS
            .iter()
            .filter(|name| !LOADED.contains(&name.as_str()) && !is_read_in_some_queue(name));
        assert_eq!(unread.collect::<Vec<_>>(), [""; 0]);
        assert!(!is_read("yarn.scheduler.capacity.lazy-preemption-enabled"));
    }
}
