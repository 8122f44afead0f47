//! What a scenario does for framework apps: it overrides their settings, fits their labels to its nodes, and draws
//! those nodes' first heartbeats.

use std::collections::BTreeSet;

use crate::input::random::Purpose;
use crate::model::{Catalog, Event, EventKind, Events, MasterSettings, Name, NodeSpec};

/// Gives each node that states no first heartbeat one within its first interval, by the seed and its name.
pub fn with_drawn_heartbeats(events: Events, seed: u64) -> Events {
    let purpose = Purpose::new(seed).of("first heartbeat");
    Box::new(events.map(move |mut event| {
        if let Ok(Event { at_ms, kind: EventKind::NodeAdd(node), .. }) = &mut event {
            let NodeSpec { name, heartbeat_ms, first_heartbeat_ms, .. } = &mut **node;
            let offset_ms = (purpose.fraction_for(name) * *heartbeat_ms as f64) as u64;
            first_heartbeat_ms.get_or_insert(at_ms.saturating_add(offset_ms));
        }
        event
    }))
}

/// Takes from each app of a history the labels that no node has had, so that it can run on another cluster.
pub fn with_labels_of_nodes(events: Events, catalog: &Catalog) -> Events {
    let (catalog, mut known, mut lacked) =
        (catalog.clone(), BTreeSet::from([Name::default()]), BTreeSet::new());
    Box::new(events.map(move |mut event| {
        match &mut event {
            Ok(Event { kind: EventKind::NodeAdd(node), .. }) => _ = known.insert(node.partition.clone()),
            Ok(Event { kind: EventKind::AppSubmit(app), .. }) if app.recorded.is_some() => {
                let labels = app.partition.iter_mut().chain(&mut app.master_partition);
                for label in labels.filter(|label| !known.contains(*label)) {
                    if lacked.insert(label.clone()) {
                        catalog.note(format!(
                            "no node has the label `{label}`, so the history's apps run without it"
                        ));
                    }
                    label.clear();
                }
            }
            _ => {}
        }
        event
    }))
}

/// Lays settings over those of each framework app.
pub fn with_settings(mut events: Events, settings: &MasterSettings, catalog: &Catalog) -> Events {
    if settings.is_empty() {
        return events;
    }
    let (settings, catalog, mut is_used) = (settings.clone(), catalog.clone(), false);
    Box::new(std::iter::from_fn(move || {
        let mut event = events.next();
        match &mut event {
            Some(Ok(Event { kind: EventKind::AppSubmit(app), .. })) => {
                app.behaviour.iter_mut().for_each(|behaviour| is_used |= behaviour.overlay(&settings));
            }
            None if !is_used => {
                catalog.note("`master_settings` changes nothing: no app has a master that reads them")
            }
            _ => {}
        }
        event
    }))
}
