//! A scenario's settings, laid over its configuration files.

use std::path::PathBuf;

use super::allocations::set_element;
use super::queues::Queues;
use super::settings::check_queue_of;
use super::translate;
use crate::input::hadoop::Loader;
use crate::input::json::shapes::{Entries, Setting};
use crate::model::{Catalog, Configuration, Defaults, Place, Property, Result};

const PREEMPTION_KEYS: [&str; 2] =
    ["yarn.scheduler.fair.preemption", "yarn.resourcemanager.scheduler.monitor.enable"];

/// The parts of a scenario that make its configuration, later over earlier.
pub struct Layers<'a> {
    pub conf: &'a [PathBuf],
    pub defaults: Option<Defaults>,
    pub ignore_acls: bool,
    pub queues: &'a Queues,
    pub allocations: &'a Entries<String, Setting>,
    pub preemption: Option<bool>,
    pub settings: &'a Entries<String, Setting>,
}

impl Layers<'_> {
    /// `place` is the scenario's file.
    pub fn read(&self, place: &Place, catalog: &Catalog) -> Result<Configuration> {
        let mut loader = Loader::read(self.conf, catalog)?;
        let configuration = &mut loader.configuration;
        let usual = if self.conf.is_empty() { Defaults::Permissive } else { configuration.defaults };
        configuration.defaults = self.defaults.unwrap_or(usual);
        configuration.ignore_acls = self.ignore_acls;
        if !self.queues.is_empty() {
            translate::apply(self.queues, place, configuration, catalog)?;
        }
        for (path, value) in &self.allocations.0 {
            let set = set_element(translate::allocations(configuration, place), path, &value.0, place);
            set.map_err(|error| error.within(path).within("allocations"))?;
        }
        let preemption =
            self.preemption.iter().flat_map(|on| PREEMPTION_KEYS.map(|key| (key, on.to_string())));
        let settings = self.settings.0.iter().map(|(key, value)| (key.trim(), value.0.clone()));
        for (key, value) in preemption.chain(settings) {
            configuration.properties.insert(key.to_owned(), Property { value, place: place.clone() });
        }
        let configuration = loader.finish()?;
        for (key, _) in &self.settings.0 {
            let checked = check_queue_of(key.trim(), &configuration.properties);
            checked.map_err(|error| error.within(key).within("settings"))?;
        }
        Ok(configuration)
    }
}
