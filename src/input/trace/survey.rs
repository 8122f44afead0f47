//! Puts a file's apps in order of time without holding them all.
//!
//! A first pass learns how far any app is out of place. The second pass holds
//! back only that stretch, which for a sorted file is nothing. Short files and pipes are read once and kept.

use std::collections::BTreeMap;

use super::amounts::{make_room, make_room_for_app};
use super::file::{HELD_EVENTS, TraceFile};
use super::format::Format;
use super::merge::until_error;
use super::nodes::{Nodes, split_host};
use crate::model::{
    AppSpec, Catalog, Durations, Error, ErrorKind, Event, EventKind, Events, Millis, Name, Origin, Recorded,
    Resources, Result, Zone,
};

/// An app as a reader found it.
pub struct Arrival {
    pub at_ms: Millis,
    pub origin: Origin,
    pub app: Box<AppSpec>,
}

/// An app with no stages yet. An empty queue or user is the default one.
#[inline]
pub fn new_app(name: impl Into<Name>, queue: &str, user: &str) -> Box<AppSpec> {
    let mut app = Box::new(AppSpec::new(name));
    for (field, written) in [(&mut app.queue, queue), (&mut app.user, user)] {
        if !written.is_empty() {
            *field = written.into();
        }
    }
    app
}

/// Keeps the name that a trace gives an app beside its id.
#[inline]
pub fn record_name(app: &mut AppSpec, name: &str) {
    if !name.is_empty() {
        app.recorded = Some(Box::new(Recorded { name: Some(name.into()), ..Recorded::default() }));
    }
}

/// Gives the apps of a file in the file's order.
pub type Reader = Box<dyn FnMut(&mut Pass) -> Result<Option<Arrival>> + Send>;

/// How far a file's apps spread.
#[derive(Default)]
pub struct Extent {
    pub apps: u64,
    pub first_ms: Millis,
    pub last_ms: Millis,
    /// Room for any app's master and any one of its tasks.
    pub largest: Resources,
    /// The zone in which the file wrote its dates, if it did not count from 1970.
    pub zone: Option<Zone>,
    /// The date of its time 0, counted from 1970, if it names one.
    pub epoch_ms: Option<Millis>,
    /// The most by which an app is earlier than one before it in the file.
    disorder_ms: Millis,
}

impl Extent {
    #[inline]
    fn add(&mut self, at_ms: Millis) {
        self.first_ms = if self.apps == 0 { at_ms } else { self.first_ms.min(at_ms) };
        self.apps += 1;
        self.last_ms = self.last_ms.max(at_ms);
        self.disorder_ms = self.disorder_ms.max(self.last_ms - at_ms);
    }
}

/// Takes what a reader finds besides apps. Only the first pass keeps any of it.
#[derive(Default)]
pub struct Pass {
    pub catalog: Catalog,
    pub extent: Extent,
    nodes: Option<Nodes>,
    /// The file has proved too long to keep, so the rest of this pass only measures it.
    measuring: bool,
}

impl Pass {
    /// Counts a row that cannot be used.
    pub fn skip(&self, reason: &str, origin: Origin) {
        if self.nodes.is_some() {
            self.catalog.skip(reason, origin);
        }
    }

    /// The same for a row that would have been an app.
    pub fn skip_app(&self, reason: &str, origin: Origin) -> Result<Option<Arrival>> {
        self.skip(reason, origin);
        Ok(None)
    }

    /// Adds to the cluster.
    pub fn nodes(&mut self, origin: Origin, add: impl FnOnce(&mut Nodes) -> Result<()>) -> Result<()> {
        self.nodes.as_mut().map_or(Ok(()), add).map_err(|error| error.at(&self.catalog.place(origin)))
    }

    /// The host of the `/rack/host` that a task prefers, which is thus part of the cluster.
    pub fn preferred_host<'a>(&mut self, path: Option<&'a str>, origin: Origin) -> Result<Option<&'a str>> {
        let Some(path) = path else { return Ok(None) };
        self.nodes(origin, |nodes| nodes.name(path, origin)).map(|()| Some(split_host(path).1))
    }

    /// Offers an app's time and the room that it needs. If that is all that this pass wants, the reader
    /// can go on to the next row without building the app.
    #[inline]
    pub fn only_measures(&mut self, at_ms: Millis, room: &Resources) -> bool {
        if self.measuring {
            self.extent.add(at_ms);
            make_room(&mut self.extent.largest, room);
        }
        self.measuring
    }
}

/// What the first pass over a group of files found.
pub struct Survey {
    pub format: Format,
    pub extent: Extent,
    again: Reader,
    catalog: Catalog,
}

impl Survey {
    pub fn take(
        mut group: Vec<TraceFile>,
        start: &dyn Fn(&mut [TraceFile]) -> Result<Reader>,
        nodes: &mut Nodes,
        catalog: &Catalog,
    ) -> Result<Self> {
        let may_reread = group.iter().all(|source| source.rereadable);
        let mut pass =
            Pass { catalog: catalog.clone(), nodes: Some(std::mem::take(nodes)), ..Pass::default() };
        let (mut read, mut held, mut held_tasks) = (start(&mut group)?, Vec::new(), 0);
        while let Some(arrival) = read(&mut pass)? {
            pass.extent.add(arrival.at_ms);
            make_room_for_app(&mut pass.extent.largest, &arrival.app);
            if !pass.measuring {
                held_tasks += listed_tasks(&arrival.app);
                held.push(arrival);
                pass.measuring = may_reread && held.len() + held_tasks / 16 > HELD_EVENTS;
            }
        }
        let Pass { catalog, mut extent, nodes: found, measuring } = pass;
        *nodes = found.unwrap_or_default();
        let again: Reader = if measuring {
            start(&mut group)?
        } else {
            held.sort_by_key(|arrival| arrival.at_ms);
            extent.disorder_ms = 0;
            let mut held = held.into_iter();
            Box::new(move |_| Ok(held.next()))
        };
        Ok(Self { format: group[0].content.format(), extent, again, catalog })
    }

    /// Of apps that are all at hand, in order of time.
    pub fn of(format: Format, apps: Vec<Arrival>, catalog: &Catalog) -> Self {
        let mut extent = Extent::default();
        for arrival in &apps {
            extent.add(arrival.at_ms);
            make_room_for_app(&mut extent.largest, &arrival.app);
        }
        let mut apps = apps.into_iter();
        Self { format, extent, again: Box::new(move |_| Ok(apps.next())), catalog: catalog.clone() }
    }

    /// The apps by time, counted from `start_ms`. Those of one time keep the file's order.
    pub fn into_events(mut self, start_ms: Millis) -> Events {
        let mut pass = Pass { catalog: self.catalog, ..Pass::default() };
        let (mut waiting, mut read, mut latest_ms, mut ended) = (BTreeMap::new(), 0, 0, false);
        let event = move |Arrival { at_ms, origin, app }| Event {
            at_ms: at_ms.saturating_sub(start_ms),
            origin,
            kind: EventKind::AppSubmit(app),
        };
        Box::new(until_error(move || {
            loop {
                let due = |(at_ms, _): &(Millis, u64)| ended || at_ms + self.extent.disorder_ms <= latest_ms;
                if ended || waiting.first_key_value().is_some_and(|(key, _)| due(key)) {
                    return Ok(waiting.pop_first().map(|(_, arrival)| event(arrival)));
                }
                let Some(arrival) = (self.again)(&mut pass)? else {
                    if read != self.extent.apps {
                        return Err(
                            Error::new("a trace file changed while it was being read").of_kind(ErrorKind::Io)
                        );
                    }
                    ended = true;
                    continue;
                };
                read += 1;
                if self.extent.disorder_ms == 0 {
                    return Ok(Some(event(arrival)));
                }
                latest_ms = latest_ms.max(arrival.at_ms);
                waiting.insert((arrival.at_ms, read), arrival);
            }
        }))
    }
}

/// The tasks whose run times the app spells out, as a measure of its memory.
fn listed_tasks(app: &AppSpec) -> usize {
    let listed = app.stages.iter().filter(|stage| matches!(stage.durations, Durations::Each(_)));
    let framework = app.behaviour.as_ref().map_or(0, |behaviour| behaviour.tasks() as usize);
    framework + listed.map(|stage| stage.count as usize).sum::<usize>()
}
