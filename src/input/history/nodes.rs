//! The cluster that a log describes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::records::{NodeLine, NodeNews, Size};
use crate::model::{Catalog, Event, EventKind, Millis, Name, NodeSpec, Origin, Result};

#[derive(Default)]
struct Host<'a> {
    size: Option<&'a Size>,
    rack: Option<&'a Name>,
    /// That of the NodeManager that came last.
    port: Option<u64>,
    /// From when on it has which size, or is absent.
    changes: Vec<(Millis, Option<&'a Size>)>,
}

impl<'a> Host<'a> {
    fn change(&mut self, at_ms: Millis, size: Option<&'a Size>) {
        self.changes.pop_if(|(last_ms, _)| *last_ms == at_ms);
        if self.changes.last().and_then(|(_, size)| *size) != size {
            self.changes.push((at_ms, size));
        }
    }
}

/// The nodes' comings and goings while the apps ran. What happened earlier happens at the start.
pub fn events(lines: &[NodeLine], span_ms: RangeInclusive<Millis>, catalog: &Catalog) -> Result<Vec<Event>> {
    let mut hosts = BTreeMap::<&Name, Host<'_>>::new();
    for line in lines.iter().take_while(|line| line.at_ms <= *span_ms.end()) {
        let (host, at_ms) = (hosts.entry(&line.host).or_default(), line.at_ms.max(*span_ms.start()));
        if !matches!(line.news, NodeNews::Removed) {
            host.port = line.port.or(host.port);
        }
        match &line.news {
            // A NodeManager that crashed is given up minutes after the next one has come, on another port.
            NodeNews::Removed if line.port.zip(host.port).is_some_and(|(gone, last)| gone != last) => {}
            NodeNews::Rack(rack) => host.rack = Some(rack),
            NodeNews::Registered(size) => {
                host.size = Some(size);
                host.change(at_ms, host.size);
            }
            NodeNews::Seen(size) if host.size.is_none() => {
                host.size = Some(size);
                host.change(*span_ms.start(), host.size);
            }
            NodeNews::Added | NodeNews::Seen(_) => host.change(at_ms, host.size),
            NodeNews::Removed => host.change(at_ms, None),
        }
    }
    let mut events = Vec::new();
    for (name, host) in hosts {
        for (index, &(at_ms, size)) in host.changes.iter().enumerate() {
            let mut push = |kind| events.push(Event { at_ms, origin: Origin::default(), kind });
            if index > 0 && host.changes[index - 1].1.is_some() {
                push(EventKind::NodeRemove { node: name.clone() });
            }
            if let Some(size) = size {
                let mut node = NodeSpec::new(name.clone(), size.resolve(catalog)?);
                node.rack = host.rack.cloned().unwrap_or(node.rack);
                push(EventKind::NodeAdd(Box::new(node)));
            }
        }
    }
    events.sort_by_key(|event| event.at_ms);
    Ok(events)
}
