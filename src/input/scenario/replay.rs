//! A trace as a source of work: cut to a window, scaled, and with its names mapped.

use std::path::PathBuf;

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::copies::{self, Copies, MOST_LOAD};
use super::first_app::first_app;
use super::generate::context::Context;
use super::generate::draw::{NameSampler, Names};
use crate::input::bundle::absolute;
use crate::input::json::shapes::{Entries, Many, factor, is_default, many};
use crate::input::random::Purpose;
use crate::input::trace::{self, Format, Model, Trace};
use crate::model::{
    Calendar, Catalog, Error, Event, EventKind, Events, Millis, Name, Result, When, show_time,
};

/// Trace files to replay.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Replay {
    /// The files of one trace.
    #[serde(alias = "file", deserialize_with = "many", serialize_with = "absolute")]
    #[schemars(with = "Many<PathBuf>")]
    pub files: Vec<PathBuf>,
    /// Their format; by default it is recognised from the content.
    pub format: Option<Format>,
    /// What is assumed where the format is silent.
    pub model: Model,
    /// The names of its apps get NAME- in front.
    pub name: Option<String>,
    /// Apps submitted before this are left out, and this becomes time 0.
    pub from: When,
    /// Apps submitted at or after this are left out.
    pub until: Option<When>,
    /// Multiplies the number of apps: below 1 a random part is kept, above 1 apps are copied.
    #[serde(deserialize_with = "factor")]
    pub load: Option<f64>,
    /// For a queue of the trace, or "*" for any other, the queue to ask for in its place.
    queues: Entries<String, Names>,
    /// For a user of the trace, or "*" for any other, the user to submit as in its place.
    users: Entries<String, Names>,
}

impl From<Many<PathBuf>> for Replay {
    fn from(Many(files): Many<PathBuf>) -> Self {
        Self { files, ..Self::default() }
    }
}

/// Whether an event changes the cluster, and not the work.
pub fn is_about_a_node(event: &Event) -> bool {
    event.kind.node().is_some()
}

/// Gives the nodes that a scenario brings for a cluster's history the size of the largest that it started with.
fn size_nodes_as_recorded(trace: &mut Trace, model: &Model, catalog: &Catalog) -> Result<()> {
    if !matches!(trace.format, Format::History | Format::Events) {
        return Ok(());
    }
    let (first, events) = first_app(std::mem::replace(&mut trace.events, Box::new(std::iter::empty())));
    trace.events = events;
    if first.is_recorded {
        let usual = model.rest.node.resolve(catalog)?.max_each(&trace.node_size.take().unwrap_or_default());
        trace.node_size = first.largest_node.or(Some(usual));
    }
    Ok(())
}

impl Replay {
    /// Opens its files, with or without the nodes that they bring.
    pub(super) fn open(&self, with_nodes: bool, context: &Context<'_>) -> Result<Trace> {
        let (mut model, catalog) = (self.model.clone(), context.catalog);
        model.constraints.get_or_insert(context.takes_constraints);
        model.zone = context.zone.cloned().or(model.zone);
        let mut trace = trace::open(&self.files, self.format, &model, context.seed, catalog)?;
        if !with_nodes && model.rest.node == Model::default().rest.node {
            size_nodes_as_recorded(&mut trace, &model, catalog)?;
        }
        if trace.has_nodes && !with_nodes {
            let name = self.files[0].file_name().unwrap_or_default().display();
            catalog
                .note(format!("the nodes of {name} are left out, since this run has a cluster of its own"));
            trace.events = Box::new(trace.events.filter(|event| !event.as_ref().is_ok_and(is_about_a_node)));
            trace.has_nodes = false;
        }
        Ok(trace)
    }

    /// `from` and `until` as times of the trace. `from` is negative for a date before its time 0.
    pub(super) fn window_ms(&self, trace: &Trace) -> Result<(i64, Option<i64>)> {
        let time_ms = |key, when: When, earliest_ms| {
            let undated = || {
                Error::new(format!("`{when}` is a date, but this trace has none"))
                    .help("write a time such as `3h`, which counts from the trace's time 0")
            };
            let is_readable = trace.calendar.is_some() || !matches!(when, When::On(_));
            let time_ms = if is_readable {
                when.signed_ms(trace.calendar.as_ref(), earliest_ms)
            } else {
                Err(undated())
            };
            time_ms.map_err(|error| error.within(key))
        };
        let from_ms = time_ms("from", self.from, 0)?;
        Ok((from_ms, self.until.map(|until| time_ms("until", until, from_ms + 1)).transpose()?))
    }

    /// The date on which the window begins, if the trace has dates.
    pub(super) fn calendar(&self, trace: &Trace) -> Result<Option<Calendar>> {
        let (from_ms, _) = self.window_ms(trace)?;
        Ok(trace.calendar.clone().map(|calendar| calendar.shifted(from_ms)))
    }

    /// The trace's events and its last time, after the window, the load and the maps.
    pub(super) fn reshape(
        &self,
        mut trace: Trace,
        name: Option<String>,
        load: f64,
        purpose: Purpose,
    ) -> Result<(Events, Option<Millis>)> {
        let load = load * self.load.unwrap_or(1.0);
        let (from_ms, until_ms) = self.window_ms(&trace)?;
        if until_ms.is_some_and(|until_ms| until_ms <= from_ms) {
            return Err(Error::new("`from` must be earlier than `until`"));
        }
        if until_ms.is_some_and(|until_ms| until_ms <= 0) {
            let start = show_time(trace.calendar.as_ref(), 0);
            return Err(Error::new(format!("`until` is before the trace's first event, at {start}")));
        }
        let delay_ms = from_ms.min(0).unsigned_abs();
        if delay_ms > 0 {
            trace.events = delayed(trace.events, delay_ms);
            trace.last_ms = trace.last_ms.map(|last_ms| last_ms + delay_ms);
        }
        let (from_ms, until_ms) = (from_ms.max(0) as Millis, until_ms.map(|ms| ms as Millis + delay_ms));
        let mapped = !(self.queues.is_empty() && self.users.is_empty());
        if load == 1.0 && from_ms == 0 && until_ms.is_none() && name.is_none() && !mapped {
            return Ok((trace.events, trace.last_ms));
        }
        if load > MOST_LOAD {
            return Err(Error::limit(format!("the load is over the limit of {MOST_LOAD}")));
        }
        if let Some(last_ms) = trace.last_ms.filter(|last_ms| *last_ms < from_ms) {
            let last = show_time(trace.calendar.as_ref(), last_ms);
            return Err(Error::new(format!("`from` is after the trace's last event, at {last}")));
        }
        let last_ms = trace.last_ms.into_iter().chain(until_ms).min().map(|last_ms| last_ms - from_ms);
        let events = Box::new(Reshaped {
            events: trace.events,
            from_ms,
            until_ms,
            admitted: FxHashSet::default(),
            load,
            luck: purpose.of("load"),
            prefix: name.map(|name| format_compact!("{name}-")),
            queues: NameMap::new(&self.queues, purpose, "queues")?,
            users: NameMap::new(&self.users, purpose, "users")?,
            copies: None,
        });
        Ok((events, last_ms))
    }
}

/// Moves events later, but for the nodes with which they begin.
fn delayed(events: Events, delay_ms: Millis) -> Events {
    let mut has_begun = false;
    Box::new(events.map_ok(move |mut event| {
        has_begun |= event.at_ms > 0 || !matches!(event.kind, EventKind::NodeAdd(_));
        let by_ms = if has_begun { delay_ms } else { 0 };
        event.at_ms = event.at_ms.saturating_add(by_ms);
        move_times(&mut event.kind, by_ms as i64, delay_ms as i64);
        event
    }))
}

/// Moves the times that an event states besides its own.
fn move_times(event: &mut EventKind, heartbeat_by_ms: i64, outage_by_ms: i64) {
    let moved =
        |time_ms: &mut Option<Millis>, by_ms| *time_ms = time_ms.map(|ms| ms.saturating_add_signed(by_ms));
    match event {
        EventKind::NodeAdd(node) => {
            moved(&mut node.first_heartbeat_ms, heartbeat_by_ms);
            moved(&mut node.outage_at_ms, outage_by_ms);
        }
        EventKind::NodeMaintenance { outage_at_ms, .. } => moved(outage_at_ms, outage_by_ms),
        _ => {}
    }
}

struct NameMap(FxHashMap<Name, NameSampler>);

impl NameMap {
    fn new(entries: &Entries<String, Names>, purpose: Purpose, key: &str) -> Result<Self> {
        let entry = |(from, to): &(String, _)| {
            Ok((from.into(), NameSampler::new(to, purpose, &format!("{key}.{from}"))?))
        };
        entries.0.iter().map(entry).collect::<Result<_>>().map(Self)
    }

    /// Whether the name was replaced.
    fn apply(&mut self, name: &mut Name) -> bool {
        let key = if self.0.contains_key(name) { name.as_str() } else { "*" };
        let replacement = self.0.get_mut(key).map(NameSampler::draw);
        replacement.map(|replacement| *name = replacement).is_some()
    }
}

struct Reshaped {
    events: Events,
    from_ms: Millis,
    until_ms: Option<Millis>,
    /// The apps of a window that ends: an event about one of these may come after its end.
    admitted: FxHashSet<Name>,
    load: f64,
    luck: Purpose,
    prefix: Option<Name>,
    queues: NameMap,
    users: NameMap,
    /// Those of the last event read that are still to come.
    copies: Option<Copies>,
}

impl Reshaped {
    /// Moves an event into the window, if it belongs there. What happened to nodes and queues before it
    /// happens at its start, and after its end the cluster stays as it is.
    fn cut(&mut self, mut event: Event) -> Option<Event> {
        let early = event.at_ms < self.from_ms;
        let late = self.until_ms.is_some_and(|until_ms| event.at_ms >= until_ms);
        let shift_ms = self.from_ms.min(event.at_ms);
        event.at_ms -= shift_ms;
        move_times(&mut event.kind, -(shift_ms as i64), -(self.from_ms as i64));
        let kept = match &mut event.kind {
            EventKind::AppSubmit(_) if early || late => false,
            EventKind::AppSubmit(app) => {
                self.admitted.extend(self.until_ms.map(|_| app.name.clone()));
                true
            }
            EventKind::End => true,
            other => match other.app_mut() {
                Some(app) => !early && (!late || self.admitted.contains(app)),
                None => !late,
            },
        };
        kept.then_some(event)
    }

    /// Maps an event's names, and gives it and its copies for the load.
    fn multiply(&mut self, mut event: Event) -> Option<Event> {
        if let EventKind::AppSubmit(app) = &mut event.kind {
            self.queues.apply(&mut app.queue);
            if self.users.apply(&mut app.user) {
                app.groups.clear();
            }
            if let Some((predecessor, prefix)) = app.predecessor.as_mut().zip(self.prefix.as_ref()) {
                predecessor.app.insert_str(0, prefix);
            }
        } else if let EventKind::AppMove { queue, .. } = &mut event.kind {
            self.queues.apply(queue);
        }
        let Some(name) = event.kind.app_mut() else { return Some(event) };
        let count = copies::count(self.load, self.luck, name);
        if let Some(prefix) = &self.prefix {
            name.insert_str(0, prefix);
        }
        self.copies = Copies::of(&event, count, '~');
        (count > 0).then_some(event)
    }
}

impl Iterator for Reshaped {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Result<Event>> {
        let mut next = self.copies.as_mut().and_then(Iterator::next).map(Ok);
        while next.is_none() {
            let read = self.events.next()?;
            next = read.map(|event| self.cut(event).and_then(|event| self.multiply(event))).transpose();
        }
        next
    }
}
