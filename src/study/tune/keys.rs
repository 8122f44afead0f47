//! Settings by their keys: changing them in a scenario, and finding them in a configuration.

use std::collections::BTreeMap;

use crate::input::scenario::{Edit, Scenario};
use crate::model::{Configuration, Element, MasterKey, Result};

pub const CAPACITY: &str = "yarn.scheduler.capacity";

/// Keys as `--set` takes them, and their new values.
pub type Changes = BTreeMap<String, String>;

pub fn changed(scenario: &Scenario, changes: &Changes) -> Result<Scenario> {
    changes
        .iter()
        .try_fold(scenario.clone(), |scenario, (key, value)| scenario.with_edit(&Edit::new(key, value)))
}

/// Where in Hadoop's files a key is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home<'a> {
    Property(&'a str),
    /// By its path in the allocation file.
    Element(&'a str),
    /// It is the scenario's own.
    Scenario,
}

pub fn home(key: &str) -> Home<'_> {
    match key.split_once('.') {
        Some(("allocations", path)) => Home::Element(path),
        Some(("settings", name)) => Home::Property(name),
        Some(("yarn" | "yarnsim", _)) if MasterKey::find(key).is_none() => Home::Property(key),
        _ => Home::Scenario,
    }
}

/// The elements that declare a queue. If `root` is not spelt out, the top one stands for it.
pub fn elements_of<'a>(configuration: &'a Configuration, queue: &str) -> Vec<&'a Element> {
    queue.split('.').enumerate().fold(
        configuration.allocations.iter().collect(),
        |parents: Vec<_>, (level, name)| {
            let is_named = |it: &&Element| it.is_queue() && it.attribute("name").map(str::trim) == Some(name);
            let found: Vec<_> = parents.iter().flat_map(|parent| &parent.children).filter(is_named).collect();
            if found.is_empty() && level == 0 { parents } else { found }
        },
    )
}

/// What a configuration itself says for a key.
pub fn value_in<'a>(configuration: &'a Configuration, key: &str) -> Option<&'a str> {
    let text = match home(key) {
        Home::Property(name) => &configuration.properties.get(name)?.value,
        Home::Element(path) => {
            let (parents, tag) = match path.rsplit_once('.') {
                Some((queue, tag)) => (elements_of(configuration, queue), tag),
                None => (configuration.allocations.iter().collect(), path),
            };
            let mut elements = parents.into_iter().flat_map(|parent| &parent.children);
            &elements.rfind(|element| element.tag.replace("Mode", "Policy") == tag)?.text
        }
        Home::Scenario => return None,
    };
    Some(text.trim())
}

/// A plain percentage, kept exact so that sums are.
pub fn thousandths(percent: &str) -> Option<i64> {
    let percent: f64 = percent.trim_end_matches('%').trim().parse().ok()?;
    (percent.abs() <= 100.0).then(|| (percent * 1000.0).round() as i64)
}
