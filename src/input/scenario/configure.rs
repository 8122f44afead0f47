//! A scenario's scheduler settings, in Hadoop's terms.

use super::definition::Scenario;
use super::translate;
use crate::input::hadoop::Loader;
use crate::model::{Catalog, Configuration, Defaults, Element, Error, Place, Property, Result};

const PREEMPTION_KEYS: [&str; 2] =
    ["yarn.scheduler.fair.preemption", "yarn.resourcemanager.scheduler.monitor.enable"];
const TOP_TAGS: [&str; 8] = [
    "queueMaxResourcesDefault",
    "queueMaxAppsDefault",
    "queueMaxAMShareDefault",
    "userMaxAppsDefault",
    "defaultQueueSchedulingPolicy",
    "defaultMinSharePreemptionTimeout",
    "defaultFairSharePreemptionTimeout",
    "defaultFairSharePreemptionThreshold",
];

impl Scenario {
    /// The files of `conf`, with `queues`, `preemption`, `allocations` and `settings` laid over them in turn.
    pub fn configuration(&self, catalog: &Catalog) -> Result<Configuration> {
        configure(self, &self.place(), catalog).map_err(|error| self.locate(error))
    }
}

fn configure(scenario: &Scenario, place: &Place, catalog: &Catalog) -> Result<Configuration> {
    let mut loader = Loader::new(catalog);
    scenario.conf.iter().try_for_each(|path| loader.read(path))?;
    let configuration = &mut loader.configuration;
    let usual = if scenario.conf.is_empty() { Defaults::Permissive } else { Defaults::Yarn };
    configuration.defaults = scenario.defaults.unwrap_or(usual);
    configuration.ignore_acls = scenario.ignore_acls;
    if !scenario.queues.is_empty() {
        let declared = configuration.allocations.iter().flat_map(|top| &top.children).any(Element::is_queue);
        if declared || configuration.properties.contains_key("yarn.scheduler.capacity.root.queues") {
            catalog.note("the scenario's `queues` replace those of the configuration files");
        }
        translate::apply(&scenario.queues, place, configuration)?;
    }
    for (path, value) in &scenario.allocations.0 {
        let set = set_element(translate::allocations(configuration, place), path, &value.0, place);
        set.map_err(|error| error.within(path).within("allocations"))?;
    }
    let preemption =
        scenario.preemption.iter().flat_map(|on| PREEMPTION_KEYS.map(|key| (key, on.to_string())));
    for (key, value) in
        preemption.chain(scenario.settings.0.iter().map(|(key, value)| (key.trim(), value.0.clone())))
    {
        configuration.properties.insert(key.to_owned(), Property { value, place: place.clone() });
    }
    loader.finish()
}

/// Puts an element at a path like `root.etl.weight` or `queueMaxAppsDefault`, in place of any that is there.
fn set_element(top: &mut Element, path: &str, text: &str, place: &Place) -> Result<()> {
    let (parent, tag, known) = match path.rsplit_once('.') {
        Some((queue, tag)) => (find_queue(top, queue, place)?, tag, &Element::QUEUE_TAGS[..]),
        None => (top, path, &TOP_TAGS[..]),
    };
    if !known.contains(&tag) {
        return Err(
            Error::new(format!("`allocations` cannot set `{path}`")).expecting(tag, known.iter().copied())
        );
    }
    parent.children.retain(|child| child.tag.replace("Mode", "Policy") != tag);
    parent.children.push(Element::new(tag, text, place));
    Ok(())
}

fn queue_name(element: &Element) -> Option<&str> {
    element.attribute("name").filter(|_| element.is_queue()).map(str::trim)
}

fn find_queue<'a>(top: &'a mut Element, path: &str, place: &Place) -> Result<&'a mut Element> {
    // A file need not spell out `root`, but its settings need an element to go in.
    if !top.children.iter().any(|child| queue_name(child) == Some("root")) {
        let children = top.children.extract_if(.., |child| child.is_queue()).collect();
        top.children.push(Element::queue("root", children, place));
    }
    let below_root = path.split('.').skip(usize::from(path.split('.').next() == Some("root")));
    std::iter::once("root").chain(below_root).try_fold(top, |parent, name| {
        match parent.children.iter().rposition(|child| queue_name(child) == Some(name)) {
            Some(index) => Ok(&mut parent.children[index]),
            None => Err(Error::new(format!("`allocations` names the queue `{path}`, which is not declared"))
                .expecting(name, parent.children.iter().filter_map(queue_name))),
        }
    })
}
