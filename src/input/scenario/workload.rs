//! A scenario's sources, as one stream of events.

use std::collections::BTreeSet;

use super::cluster::node_events;
use super::definition::Scenario;
use super::generate::context::Context;
use super::replay::{Replay, is_about_a_node};
use super::source::Source;
use crate::input::random::Purpose;
use crate::input::trace::{self, Trace};
use crate::model::{
    Catalog, Configuration, Error, Event, EventKind, Events, Millis, Origin, Resources, Result,
};

/// Everything that happens to the cluster in a run.
pub struct Workload {
    /// Nodes and apps, in order of time.
    pub events: Events,
    /// About when the last app arrives, or when the run is stopped; for a progress bar.
    pub last_ms: Option<Millis>,
}

impl Scenario {
    /// Opens the cluster and the workload. Within a millisecond, the cluster's events go first and
    /// then each source's in turn.
    pub fn events(&self, configuration: &Configuration, catalog: &Catalog) -> Result<Workload> {
        self.events_for(true, configuration, catalog)
    }

    /// The same for a policy. One that takes no constraints gets none from traces, and its generated
    /// nodes get no `host` and `rack` attributes.
    pub fn events_for(
        &self,
        takes_constraints: bool,
        configuration: &Configuration,
        catalog: &Catalog,
    ) -> Result<Workload> {
        let context = Context {
            takes_constraints,
            scale: self.scale.unwrap_or(1.0),
            load: self.load.unwrap_or(1.0),
            end_ms: self.end.map(|end| end.0),
            origin: Origin { file: catalog.file(&self.place()), line: 0 },
            catalog,
        };
        open(self, configuration, &context).map_err(|error| self.locate(error))
    }
}

fn open(scenario: &Scenario, configuration: &Configuration, context: &Context<'_>) -> Result<Workload> {
    if scenario.workload.is_empty() {
        return Err(
            Error::new("there is no `workload`").help("`yarnsim init` writes a scenario to start from")
        );
    }
    let mut sources = Sources {
        seed: scenario.seed,
        has_nodes: scenario.cluster.iter().any(|group| !group.files.is_empty() || group.count != Some(0)),
        takes_traced_nodes: scenario.cluster.is_empty(),
        ..Sources::default()
    };
    for (index, (source, name)) in scenario.workload.iter().zip(names(&scenario.workload)?).enumerate() {
        sources.add(source, index, name.as_deref(), context)?;
    }
    if !sources.has_nodes {
        return Err(Error::new("the cluster has no nodes")
            .help("give `--nodes COUNT` or `--nodes FILE`, or a `cluster` in the scenario"));
    }
    let mut streams = node_events(scenario, configuration, sources.node_size, context)?;
    streams.append(&mut sources.streams);
    if let Some(at_ms) = context.end_ms {
        let end = Event { at_ms, origin: context.origin, kind: EventKind::End };
        streams.push(Box::new(std::iter::once(Ok(end))));
    }
    let last_ms = sources.last_ms.into_iter().try_fold(0, |latest, last_ms| Some(last_ms?.max(latest)));
    Ok(Workload { events: trace::merge(streams), last_ms: context.end_ms.or(last_ms) })
}

/// What each source puts before its apps' names, to keep them apart. A lone trace needs nothing.
fn names(sources: &[Source]) -> Result<Vec<Option<String>>> {
    let alone = sources.iter().filter(|source| !matches!(source, Source::Events(_))).count() == 1;
    let name = |(index, source): (usize, &Source)| match source {
        Source::Trace(replay) => replay.name.clone().or((!alone).then(|| format!("trace{index}"))),
        Source::Generate(generator) => {
            generator.name.clone().or(Some(if alone { "app".into() } else { format!("app{index}") }))
        }
        Source::Events(_) => None,
    };
    let names: Vec<_> = sources.iter().enumerate().map(name).collect();
    let mut seen = BTreeSet::new();
    match names.iter().flatten().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::new(format!("two sources of the workload are named `{name}`"))),
        None => Ok(names),
    }
}

/// The sources that have been opened so far.
#[derive(Default)]
struct Sources {
    seed: u64,
    streams: Vec<Events>,
    last_ms: Vec<Option<Millis>>,
    has_nodes: bool,
    /// A trace's own nodes count only where neither the cluster nor an earlier trace has any.
    takes_traced_nodes: bool,
    node_size: Option<Resources>,
}

impl Sources {
    fn add(
        &mut self,
        source: &Source,
        index: usize,
        name: Option<&str>,
        context: &Context<'_>,
    ) -> Result<()> {
        let seeded = Purpose::new(self.seed).of("workload");
        // A named source keeps its draws when others are put before it.
        let purpose = |given: &Option<String>| seeded.of(given.as_deref().unwrap_or(&index.to_string()));
        let within = |kind| move |error: Error| error.within(format!("workload.{index}.{kind}"));
        let (events, last_ms) = match source {
            Source::Trace(replay) => {
                let mut trace = self.open_replay(replay, context)?;
                replay
                    .reshape(&mut trace, name, context.load, purpose(&replay.name))
                    .map_err(within("trace"))?;
                (trace.events, trace.last_ms)
            }
            Source::Generate(generator) => {
                let made = generator.events(name.unwrap_or_default(), purpose(&generator.name), context);
                made.map(|(events, last_ms)| (events, Some(last_ms))).map_err(within("generate"))?
            }
            Source::Events(_) => {
                let events =
                    source.inline_events(context.origin, context.catalog).map_err(within("events"))?;
                self.has_nodes |= events.iter().any(|event| matches!(event.kind, EventKind::NodeAdd(_)));
                let last_ms = events.last().map_or(0, |event| event.at_ms);
                (Box::new(events.into_iter().map(Ok)) as Events, Some(last_ms))
            }
        };
        self.streams.push(events);
        self.last_ms.push(last_ms);
        Ok(())
    }

    fn open_replay(&mut self, replay: &Replay, context: &Context<'_>) -> Result<Trace> {
        let (mut model, catalog) = (replay.model.clone(), context.catalog);
        model.constraints.get_or_insert(context.takes_constraints);
        let mut trace = trace::open(&replay.files, replay.format, &model, self.seed, catalog)?;
        if trace.has_nodes && self.takes_traced_nodes {
            (self.has_nodes, self.takes_traced_nodes) = (true, false);
        } else if trace.has_nodes {
            let name = replay.files[0].file_name().unwrap_or_default().display();
            catalog.note(format!("the nodes of {name} are left out, since the cluster is given elsewhere"));
            trace.events = Box::new(trace.events.filter(|event| !event.as_ref().is_ok_and(is_about_a_node)));
        }
        let sizes = self.node_size.take().into_iter().chain(trace.node_size.take());
        self.node_size = sizes.reduce(|a, b| a.max_each(&b));
        Ok(trace)
    }
}
