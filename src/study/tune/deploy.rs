//! Writing an answer out: Hadoop's files with its changes, and a scenario that runs them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::keys::{Changes, Home, changed, home, value_in};
use super::scheduler::Scheduler;
use crate::input::hadoop::Files;
use crate::input::scenario::Scenario;
use crate::model::{Catalog, Configuration, Defaults, Error, Result};
use crate::record::Folder;
use crate::record::tuning::{CONF, SCENARIO};

#[derive(Default)]
pub struct Deployed {
    /// Every file written, from the folder of results.
    pub files: Vec<String>,
    /// The file that holds each change.
    pub homes: BTreeMap<String, String>,
    /// Whether the input with `--conf` of the new files is the tuned scenario.
    pub conf_is_enough: bool,
    pub notes: Vec<String>,
}

/// Whether a reload changes the scenario's own queues, which must then stay.
pub fn reloads_own_queues(scenario: &Scenario) -> bool {
    scenario.reloads.iter().flat_map(|reload| reload.set.keys()).any(|key| key.starts_with("queues"))
}

pub fn write(scenario: &Scenario, policy: &str, changes: &Changes, folder: &Folder) -> Result<Deployed> {
    let (mut deployed, mut runner) =
        (Deployed::default(), Scenario { variants: Vec::new(), ..scenario.clone() });
    let tuned = changed(scenario, changes)?.configuration(&Catalog::default())?;
    let files = match Scheduler::of(policy) {
        _ if scenario.queues.is_empty() && !scenario.conf.is_empty() => {
            Some(deployed.copies(scenario, changes)?)
        }
        Some(scheduler) => Some(deployed.fresh(&tuned, scheduler == Scheduler::Fair, changes)),
        None => None,
    };
    for (name, bytes) in files.iter().map(Files::finish).flatten_ok().collect::<Result<Vec<_>>>()? {
        deployed.write(folder, &Path::new(CONF).join(name), &bytes)?;
    }
    let runs_files = files.is_some() && !reloads_own_queues(scenario);
    if runs_files {
        (runner.conf, runner.queues) = (vec![folder.path().join(CONF)], Default::default());
    }
    // What the files do not hold, or the scenario overrides, is set in the scenario.
    let read = runner.configuration(&Catalog::default())?;
    let is_in_force =
        |key: &str| deployed.homes.contains_key(key) && value_in(&read, key) == value_in(&tuned, key);
    let mut rest = changes.clone();
    rest.retain(|key, _| !(runs_files && is_in_force(key)));
    deployed.conf_is_enough = runs_files && rest.is_empty();
    for key in rest.keys() {
        deployed.homes.entry(key.clone()).or_insert(SCENARIO.to_owned());
        if runs_files && home(key) != Home::Scenario {
            deployed.notes.push(format!(
                "{SCENARIO} sets `{key}` over {CONF}, since the files alone do not put it in force"
            ));
        }
    }
    let mut json = serde_json::to_value(changed(&runner, &rest)?).map_err(Error::new)?;
    if runs_files {
        json["conf"] = CONF.into();
    }
    deployed.write(folder, SCENARIO.as_ref(), format!("{json:#}\n").as_bytes())?;
    Ok(deployed)
}

fn slashed(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).join("/")
}

impl Deployed {
    fn write(&mut self, folder: &Folder, name: &Path, bytes: &[u8]) -> Result<()> {
        let (path, name) = (folder.path().join(name), slashed(name));
        let failed = |error| Error::io(&path, error);
        path.parent().map(std::fs::create_dir_all).transpose().map_err(failed)?;
        folder.file(&name)?.write_all(bytes).map_err(failed)?;
        self.files.push(name);
        Ok(())
    }

    fn lives_in(&mut self, key: &str, file: impl AsRef<Path>) {
        self.homes.insert(key.to_owned(), slashed(&Path::new(CONF).join(file)));
    }

    fn copies(&mut self, scenario: &Scenario, changes: &Changes) -> Result<Files> {
        let (mut files, mut properties) = (Files::copied(&scenario.conf)?, BTreeMap::new());
        // `null` removes a scenario's value, and is no value for a file.
        for (key, value) in changes.iter().filter(|(_, value)| *value != "null") {
            let value = value.trim_matches('"');
            match home(key) {
                Home::Property(name) => _ = properties.insert(name, (key, value)),
                Home::Element(path) => {
                    files.set_element(path, value).into_iter().for_each(|it| self.lives_in(key, it))
                }
                Home::Scenario => {}
            }
        }
        let settings: Vec<_> = properties.iter().map(|(name, (_, value))| (*name, *value)).collect();
        let placed: Vec<(_, PathBuf)> = files.set_properties(&settings);
        placed.into_iter().for_each(|(name, file)| self.lives_in(properties[name].0, file));
        let outside = |file: &PathBuf| {
            format!("{} is named by its full path, so it is read there and not copied", file.display())
        };
        self.notes.extend(files.left_behind.iter().map(outside));
        let own = scenario.settings.0.iter().chain(&scenario.allocations.0).map(|(key, _)| key.as_str());
        let own = own.chain(scenario.preemption.map(|_| "preemption")).join(", ");
        if !own.is_empty() {
            self.notes.push(format!("the scenario or --set lays these over the files, and {CONF} has them only if they were tuned: {own}"));
        }
        Ok(files)
    }

    fn fresh(&mut self, tuned: &Configuration, is_fair: bool, changes: &Changes) -> Files {
        for key in changes.keys() {
            match home(key) {
                Home::Property(name) => self.lives_in(key, Files::usual_name(Some(name), is_fair)),
                Home::Scenario if !key.starts_with("queues.") => {}
                _ => self.lives_in(key, Files::usual_name(None, is_fair)),
            }
        }
        if tuned.defaults == Defaults::Permissive {
            self.notes.push(format!(
                "{CONF} is made from the scenario, and what it leaves out has yarnsim's permissive defaults; to tune for a real cluster, give its files with --conf"
            ));
        }
        Files::fresh(tuned, is_fair)
    }
}
