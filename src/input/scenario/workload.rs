//! A scenario's sources, as one stream of events.

use std::collections::BTreeSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

use super::Scenario;
use super::generate::apps::Generator;
use super::generate::{Context, Purpose, within};
use super::replay::{Replay, is_about_a_node, open_trace};
use super::shape::{Form, Many, many};
use crate::input::trace::{self, Trace};
use crate::model::units::Time;
use crate::model::{
    Catalog, Configuration, Error, Event, EventKind, Events, Millis, Origin, Place, Resources, Result,
};

/// Where work comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A trace.
    #[serde(deserialize_with = "replay")]
    #[schemars(with = "Form<Many<PathBuf>, Replay>")]
    Trace(Box<Replay>),
    /// Synthetic apps.
    Generate(Box<Generator>),
    /// Events as in the event trace, in any order. `at` may stand for `at_ms`, with a time like "10m".
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<InlineEvent>")]
    Events(Vec<InlineEvent>),
}

fn replay<'de, D: Deserializer<'de>>(input: D) -> Result<Box<Replay>, D::Error> {
    Ok(Box::new(Form::<Many<PathBuf>, _>::deserialize(input)?.into_full()))
}

impl From<PathBuf> for Source {
    fn from(file: PathBuf) -> Self {
        Self::Trace(Box::new(Many(vec![file]).into()))
    }
}

/// One object of the event trace.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct InlineEvent(Map<String, Value>);

impl InlineEvent {
    fn read(&self, origin: Origin, catalog: &Catalog) -> Result<Event> {
        let mut fields = self.0.clone();
        if let Some(at) = fields.remove("at") {
            let Time(at_ms) = Time::deserialize(at).map_err(Error::new)?;
            if fields.insert("at_ms".into(), at_ms.into()).is_some() {
                return Err(Error::new("give `at` or `at_ms`, not both"));
            }
        }
        let (at_ms, kind) = trace::parse_event(&Value::Object(fields).to_string(), catalog)
            .map_err(|error| trace::explain_json(&error, &Place::default()))?;
        Ok(Event { at_ms, origin, kind })
    }
}

impl<'de> Deserialize<'de> for InlineEvent {
    /// Tries the event at once, while its line is known.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let event = Self(Map::deserialize(input)?);
        event.read(Origin::default(), &Catalog::default()).map_err(de::Error::custom)?;
        Ok(event)
    }
}

/// Everything that happens to the cluster in a run.
pub struct Workload {
    /// Nodes and apps, in order of time.
    pub events: Events,
    /// About when the last app arrives, or when the run is stopped; for a progress bar.
    pub last_ms: Option<Millis>,
}

/// The sources that have been opened so far.
#[derive(Default)]
struct Sources {
    streams: Vec<Events>,
    last_ms: Vec<Option<Millis>>,
    has_nodes: bool,
    has_traced_nodes: bool,
    node_size: Option<Resources>,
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
        self.open(takes_constraints, configuration, catalog).map_err(|error| error.at(&self.home.place()))
    }

    fn open(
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
            origin: Origin { file: catalog.file(&self.home.place()), line: 0 },
            catalog,
        };
        if self.workload.is_empty() {
            return Err(
                Error::new("there is no `workload`").help("`yarnsim init` writes a scenario to start from")
            );
        }
        let has_nodes = self.cluster.iter().any(|group| !group.files.is_empty() || group.count != Some(0));
        let mut sources = Sources { has_nodes, ..Sources::default() };
        for (index, (source, name)) in self.workload.iter().zip(self.source_names()?).enumerate() {
            self.add_source(&mut sources, source, index, name.as_deref(), &context)?;
        }
        if !sources.has_nodes {
            return Err(Error::new("the cluster has no nodes")
                .help("give `--nodes COUNT` or `--nodes FILE`, or a `cluster` in the scenario"));
        }
        let mut streams = self.node_events(configuration, sources.node_size, &context)?;
        streams.append(&mut sources.streams);
        if let Some(at_ms) = context.end_ms {
            streams.push(Box::new(std::iter::once(Ok(Event {
                at_ms,
                origin: context.origin,
                kind: EventKind::End,
            }))));
        }
        let last_ms = sources.last_ms.into_iter().try_fold(0, |latest, last_ms| Some(last_ms?.max(latest)));
        Ok(Workload { events: trace::merge(streams), last_ms: context.end_ms.or(last_ms) })
    }

    /// What each source puts before its apps' names, to keep them apart. A lone trace needs nothing.
    fn source_names(&self) -> Result<Vec<Option<String>>> {
        let alone = self.workload.iter().filter(|source| !matches!(source, Source::Events(_))).count() == 1;
        let name = |(index, source): (usize, &Source)| match source {
            Source::Trace(replay) => replay.name.clone().or((!alone).then(|| format!("trace{index}"))),
            Source::Generate(generator) => {
                generator.name.clone().or(Some(if alone { "app".into() } else { format!("app{index}") }))
            }
            Source::Events(_) => None,
        };
        let names: Vec<_> = self.workload.iter().enumerate().map(name).collect();
        let mut seen = BTreeSet::new();
        match names.iter().flatten().find(|name| !seen.insert(*name)) {
            Some(name) => Err(Error::new(format!("two sources of the workload are named `{name}`"))),
            None => Ok(names),
        }
    }

    fn add_source(
        &self,
        sources: &mut Sources,
        source: &Source,
        index: usize,
        name: Option<&str>,
        context: &Context<'_>,
    ) -> Result<()> {
        let seeded = Purpose::new(self.seed).of("workload");
        // A named source keeps its draws when others are put before it.
        let purpose = |given: &Option<String>| seeded.of(given.as_deref().unwrap_or(&index.to_string()));
        let (events, last_ms) = match source {
            Source::Trace(replay) => {
                let mut trace = self.open_replay(replay, sources, context)?;
                let reshaped = replay.reshape(&mut trace, name, context.load, purpose(&replay.name));
                reshaped.map_err(|error| within(format!("workload.{index}.trace"), &error))?;
                (trace.events, trace.last_ms)
            }
            Source::Generate(generator) => {
                let (events, last_ms) = generator
                    .events(name.unwrap_or_default(), purpose(&generator.name), context)
                    .map_err(|error| within(format!("workload.{index}.generate"), &error))?;
                (events, Some(last_ms))
            }
            Source::Events(inline) => {
                let events = inline.iter().map(|event| event.read(context.origin, context.catalog));
                let mut events = events.collect::<Result<Vec<_>>>()?;
                events.sort_by_key(|event| event.at_ms);
                sources.has_nodes |= events.iter().any(|event| matches!(event.kind, EventKind::NodeAdd(_)));
                let last_ms = events.last().map_or(0, |event| event.at_ms);
                (Box::new(events.into_iter().map(Ok)) as Events, Some(last_ms))
            }
        };
        sources.streams.push(events);
        sources.last_ms.push(last_ms);
        Ok(())
    }

    /// Opens a trace. Its own nodes count only where neither the cluster nor an earlier trace has any.
    fn open_replay(&self, replay: &Replay, sources: &mut Sources, context: &Context<'_>) -> Result<Trace> {
        let (mut model, catalog) = (replay.model.clone(), context.catalog);
        model.constraints.get_or_insert(context.takes_constraints);
        let mut trace = open_trace(&replay.files, replay.format, &model, self.seed, catalog)?;
        if trace.has_nodes && (!self.cluster.is_empty() || sources.has_traced_nodes) {
            let name = replay.files[0].file_name().unwrap_or_default().display();
            catalog.note(format!("the nodes of {name} are left out, since the cluster is given elsewhere"));
            trace.events = Box::new(trace.events.filter(|event| !event.as_ref().is_ok_and(is_about_a_node)));
        } else if trace.has_nodes {
            (sources.has_nodes, sources.has_traced_nodes) = (true, true);
        }
        let sizes = sources.node_size.take().into_iter().chain(trace.node_size.take());
        sources.node_size = sizes.reduce(|a, b| a.max_each(&b));
        Ok(trace)
    }
}
