//! Tells the user of each setting that does not do here what they may expect.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::catalogue::{ALL_KEYS, CAPACITY, Feature, LOADED, MODELLED_KEYS, is_among};
use super::queue_paths::{QueueKey, QueuePaths, Standing, is_on};
use super::spelling;
use crate::model::{Catalog, Properties, Property, figures, suggestion};

/// Of unknown keys, of missing queues and of idle keys, so many are named.
const MOST_NAMED: usize = 20;

/// `read` holds the keys that the policy has read, and `claimed` the prefixes that it calls its own.
pub fn review(properties: &Properties, read: &BTreeSet<String>, claimed: &[String], catalog: &Catalog) {
    let runs_capacity = claimed.iter().any(|prefix| prefix == CAPACITY);
    let queues = LazyCell::new(|| QueuePaths::read(properties));
    let (mut unknown, mut missing, mut idle) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (key, property) in properties.iter().filter(|(_, property)| !property.value.trim().is_empty()) {
        let is_read = read.contains(key);
        // Of a large tree's many keys, only those that are left over need a look.
        if is_read && key.starts_with("yarn.scheduler.capacity.root.") {
            continue;
        }
        let is_claimed = claimed.iter().any(|prefix| key.starts_with(prefix));
        let of_queue = QueueKey::known(key);
        let listed = of_queue.as_ref().map_or(key.clone(), QueueKey::listed);
        let standing = of_queue.as_ref().filter(|_| runs_capacity).map(|key| queues.standing(key));
        if let Some(Standing::Missing(path, siblings)) = standing {
            missing.entry(path).or_insert((key, property, siblings));
        } else if let Some(feature) = Feature::of(&listed) {
            let applies = if feature.is_capacitys { runs_capacity } else { !is_read };
            if applies && feature.switch.is_none_or(|switch| is_on(properties, switch)) {
                note_feature(feature, key, property, catalog);
            }
        } else if is_read {
            continue;
        } else if is_among(&MODELLED_KEYS, &listed) {
            let counts_later = matches!(standing, Some(Standing::OnDemand)) || LOADED.contains(&key.as_str());
            idle.extend((is_claimed && !counts_later).then_some(key.as_str()));
        } else if !spelling::is_schedulers(key) {
            idle.extend(is_claimed.then_some(key.as_str()));
        } else if !is_among(&ALL_KEYS, &listed) {
            unknown.push((key, property));
        }
    }
    for (key, property) in unknown.iter().take(MOST_NAMED) {
        note(
            property,
            &format!("unknown setting, which is ignored: {key}"),
            spelling::meant(key, &queues),
            catalog,
        );
    }
    for (path, (key, property, siblings)) in missing.iter().take(MOST_NAMED) {
        let (parent, name) = path.rsplit_once('.').unwrap_or_default();
        let sibling = suggestion(name, siblings.iter().copied()).map(|name| format!("{parent}.{name}"));
        // A slip in the first part of a queue's key makes that part look like a queue.
        let has_as_many_parts = |meant: &String| meant.split('.').count() == key.split('.').count();
        let meant = sibling.or_else(|| spelling::meant(key, &queues).filter(has_as_many_parts));
        note(property, &format!("there is no queue {path}, so YARN ignores its settings"), meant, catalog);
    }
    for (count, what) in
        [(unknown.len(), "unknown settings"), (missing.len(), "missing queues with settings")]
    {
        if count > MOST_NAMED {
            catalog.note(format!("there are {count} {what}, of which the first {MOST_NAMED} are named"));
        }
    }
    if !idle.is_empty() {
        catalog.note(format!("these settings have no effect here: {}", figures::listed(&idle, MOST_NAMED)));
    }
}

fn note_feature(feature: &Feature, key: &str, property: &Property, catalog: &Catalog) {
    let asked = feature.asked_by(&property.value).join(",");
    if !asked.is_empty() {
        let text =
            format!("not modelled, so results may differ from YARN's: {} ({key} = {asked})", feature.name);
        note(property, &text, None, catalog);
    }
}

fn note(property: &Property, text: &str, meant: Option<String>, catalog: &Catalog) {
    let place = if property.is_from_hadoop() { format!("{}: ", property.place) } else { String::new() };
    let hint = meant.map(|meant| format!(" (did you mean {meant}?)")).unwrap_or_default();
    catalog.note(format!("{place}{text}{hint}"));
}
