//! A scenario's sources, as one stream of events.

use std::collections::BTreeSet;

use super::cluster::{Nodes, open_nodes};
use super::first_app::{first_app, first_app_of_trace};
use super::framework;
use super::generate::context::Context;
use super::generate::nodes::NodeGroup;
use super::inline::Dates;
use super::reloads::{self, QueueReload, with_files_read};
use super::replicas::with_replicas;
use super::source::{Source, replays};
use crate::input::random::Purpose;
use crate::input::trace::{self, Format, Trace};
use crate::model::rental::Rentals;
use crate::model::{
    Calendar, Configuration, Date, Defaults, Error, Event, EventKind, Events, Group, MasterSettings, Millis,
    Reload, Result, Schedule, When,
};

/// Everything that happens to the cluster in a run.
pub struct Workload {
    /// Nodes and apps, in order of time.
    pub events: Events,
    /// About when the last app arrives, or when the run is stopped; for a progress bar.
    pub last_ms: Option<Millis>,
    /// The date of time 0, if that is known.
    pub calendar: Option<Calendar>,
    /// The reloads that come by the clock. They are not among the events, since they never end.
    pub schedule: Option<Schedule>,
    /// Whether it is known to drain no node.
    pub never_drains: bool,
    /// Whether all its apps are the gangs of traces in the Standard Workload Format.
    pub is_batch_log: bool,
    /// The groups that its nodes name by index.
    pub groups: Vec<Group>,
    /// The groups whose later nodes depend on the run, and so are not among the events.
    pub rentals: Rentals,
}

/// The parts of a scenario that make its workload.
pub struct Parts<'a> {
    pub cluster: &'a [NodeGroup],
    pub sources: &'a [Source],
    pub reloads: Vec<(&'a QueueReload, Reload)>,
    pub master_settings: &'a MasterSettings,
    pub start: Option<Date>,
    pub end: Option<When>,
}

/// Opens the groups of a cluster and the sources of its work.
pub fn open(parts: Parts<'_>, configuration: &Configuration, mut context: Context<'_>) -> Result<Workload> {
    let Parts { cluster, sources, .. } = parts;
    if sources.is_empty() {
        return Err(
            Error::new("there is no `workload`").help("`yarnsim init` writes a scenario to start from")
        );
    }
    let mut has_nodes = cluster
        .iter()
        .any(|group| !group.files.is_empty() || group.count != Some(0) || group.autoscaler.is_some());
    let mut traces = open_traces(&parts, &mut context)?.into_iter();
    context.end_ms = parts.end.map(|end| context.time_ms("end", end, 1)).transpose()?;
    let context = &context;
    let (reloads, schedule) = reloads::timed(parts.reloads, configuration, context)?;
    let (mut work, mut ends_ms, mut node_sizes) = (Vec::new(), Vec::new(), Vec::new());
    let mut may_drain = cluster.iter().any(NodeGroup::may_drain);
    let (mut has_framework_apps, mut may_reload) = (false, !reloads.is_empty());
    let mut may_have_replicas = false;
    let mut is_batch_log = replays(sources).count() > 0;
    let seeded = Purpose::new(context.seed).of("workload");
    for (index, (source, name)) in sources.iter().zip(names(sources)?).enumerate() {
        // A named source keeps its draws when others are put before it.
        let purpose = |given: &Option<String>| seeded.of(given.as_deref().unwrap_or(&index.to_string()));
        let within = |kind| move |error: Error| error.within(format!("workload.{index}.{kind}"));
        let (events, last_ms) = match source {
            Source::Trace(replay) => {
                let mut trace = traces.next().expect("each trace has been opened");
                let first = first_app_of_trace(&replay.files, &mut trace);
                has_framework_apps |= first.has_framework;
                if first.is_recorded
                    && configuration.defaults == Defaults::Permissive
                    && !configuration.has_scenario_queues
                {
                    context.catalog.note(
                        "No --conf is given, so the replay has neither the cluster's scheduler nor its queues' limits.",
                    );
                }
                has_nodes |= trace.has_nodes;
                may_have_replicas |= trace.format == Format::Events;
                is_batch_log &= trace.format == Format::Swf && replay.model.swf.gangs;
                may_drain |= trace.format == Format::Events;
                may_reload |= trace.format == Format::Events;
                node_sizes.extend(trace.node_size.take());
                replay.reshape(trace, name, context.load, purpose(&replay.name)).map_err(within("trace"))?
            }
            Source::Generate(generator) => {
                has_framework_apps |= generator.has_framework();
                may_have_replicas |= generator.has_replicas();
                is_batch_log = false;
                let made = generator.events(&name.unwrap_or_default(), purpose(&generator.name), context);
                made.map(|(events, last_ms)| (events, Some(last_ms))).map_err(within("generate"))?
            }
            Source::Events(_) => {
                let events = source
                    .inline_events(Dates::Of(context.calendar.as_ref()), context.origin, context.catalog)
                    .map_err(within("events"))?;
                has_nodes |= events.iter().any(|event| matches!(event.kind, EventKind::NodeAdd(_)));
                may_drain |= events.iter().any(|event| matches!(event.kind, EventKind::NodeDrain { .. }));
                may_reload |= events.iter().any(|event| matches!(event.kind, EventKind::Reconfigure(_)));
                may_have_replicas = true;
                is_batch_log &= !events.iter().any(|event| matches!(event.kind, EventKind::AppSubmit(_)));
                let last_ms = events.last().map_or(0, |event| event.at_ms);
                let (first, events) = first_app(Box::new(events.into_iter().map(Ok)));
                has_framework_apps |= first.has_framework;
                (events, Some(last_ms))
            }
        };
        work.push(events);
        ends_ms.push(last_ms);
    }
    if !has_nodes {
        return Err(Error::new("the cluster has no nodes")
            .help("give `--nodes COUNT` or `--nodes FILE`, or a `cluster` in the scenario"));
    }
    // Nodes are sized by the same model as the apps that are to run on them.
    let mut model = replays(sources).next().map(|replay| replay.model.clone()).unwrap_or_default();
    model.sls.random_offsets |= has_framework_apps;
    let node_size = node_sizes.into_iter().reduce(|a, b| a.max_each(&b));
    let Nodes { mut streams, groups, rentals } =
        open_nodes(cluster, &model, configuration, node_size, has_framework_apps, context)?;
    if !reloads.is_empty() {
        streams.push(Box::new(reloads.into_iter().map(Ok)));
    }
    streams.append(&mut work);
    if let Some(at_ms) = context.end_ms {
        let end = Event { at_ms, origin: context.origin, kind: EventKind::End };
        streams.push(Box::new(std::iter::once(Ok(end))));
    }
    let last_ms = ends_ms.into_iter().try_fold(0, |latest, last_ms| Some(last_ms?.max(latest)));
    let events = framework::with_settings(trace::merge(streams), parts.master_settings, context.catalog);
    let events = match has_framework_apps {
        true => framework::with_drawn_heartbeats(
            framework::with_labels_of_nodes(events, context.catalog),
            context.seed,
        ),
        false => events,
    };
    let events =
        if may_have_replicas { with_replicas(events, context.seed, context.catalog) } else { events };
    let events = if may_reload { with_files_read(events, configuration, context.catalog) } else { events };
    Ok(Workload {
        events,
        last_ms: context.end_ms.or(last_ms),
        calendar: context.calendar.clone(),
        schedule,
        never_drains: !may_drain,
        is_batch_log,
        groups,
        rentals,
    })
}

/// Opens the traces in turn, and sets the run's calendar by their dates or the scenario's `start`.
fn open_traces(parts: &Parts<'_>, context: &mut Context<'_>) -> Result<Vec<Trace>> {
    let (mut traces, mut calendars) = (Vec::<Trace>::new(), Vec::new());
    for (index, source) in parts.sources.iter().enumerate() {
        let Source::Trace(replay) = source else { continue };
        // A trace's own nodes count only where neither the cluster nor an earlier trace has any.
        let trace =
            replay.open(parts.cluster.is_empty() && !traces.iter().any(|it| it.has_nodes), context)?;
        calendars.extend(
            replay.calendar(&trace).map_err(|error| error.within(format!("workload.{index}.trace")))?,
        );
        traces.push(trace);
    }
    let start = parts.start.map(|start| Calendar::starting(start, context.zone));
    let apart = |dates| format!("the traces begin on {dates}, and all are replayed from time 0");
    let remedy = "give them one date as `from`, or set the scenario's `start`";
    context.calendar = match (start, Calendar::shared(&calendars)) {
        (Some(start), _) => {
            for own in calendars.iter().filter(|own| own.epoch_ms() != start.epoch_ms()) {
                let own = own.show(0);
                context.catalog.note(format!(
                    "dates count from `start`, and are not those of the trace that begins on {own}"
                ));
            }
            Some(start)
        }
        (None, Ok(shared)) => shared,
        (None, Err(dates)) if parts.reloads.iter().any(|(reload, _)| reload.daily.is_some()) => {
            return Err(Error::new(format!("the schedule has no time of day to follow: {}", apart(dates)))
                .help(remedy));
        }
        (None, Err(dates)) => {
            context.catalog.note(format!("no dates are shown, since {}; {remedy}", apart(dates)));
            None
        }
    };
    Ok(traces)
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
