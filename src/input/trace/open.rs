//! Several files, of any formats, as one trace.

use std::path::{Path, PathBuf};

use super::file::TraceFile;
use super::format::Content::{self, Main};
use super::format::{Format, Trace};
use super::merge::merge;
use super::model::Model;
use super::nodes::Nodes;
use super::survey::{Reader, Survey};
use super::{alibaba, detect, events, google, history, job_table, names, rumen, sls, swf, swim, synth};
use crate::input::text::is_rereadable;
use crate::model::{AppSpec, Calendar, Catalog, Error, Millis, Result, Zone};

/// A trace that starts later than this, ten years, counts from 1970 and not from its own start.
const EPOCH_FROM_MS: Millis = 10 * 365 * 86_400_000;

/// Opens files as one trace. Each file's format is recognised from its content, unless one is given.
/// Only SYNTH specs and random heartbeat offsets use the seed.
pub fn open(
    files: &[PathBuf],
    format: Option<Format>,
    model: &Model,
    seed: u64,
    catalog: &Catalog,
) -> Result<Trace> {
    model.check()?;
    if files.is_empty() {
        return Err(Error::new("no trace file is given"));
    }
    let (of_history, sources) = history::part(files, format, catalog)?;
    let mut format = sources.first().map_or(Format::History, |source| source.content.format());
    let (mut responses, mut responses_place) = (Vec::new(), 0);
    let (mut native, mut surveys, mut machines, mut nodes) =
        (Vec::new(), Vec::new(), Vec::new(), Nodes::default());
    let start = |group: &mut [TraceFile]| reader(group, model, seed, catalog);
    for mut group in detect::groups(sources) {
        match group[0].content {
            Main(Format::Events) => native.push(events::open(&mut group[0], catalog)?),
            Content::GoogleMachines => machines = group,
            Main(Format::YarnRest) => (responses, responses_place) = (group, surveys.len()),
            _ => surveys.push(Survey::take(group, &start, &mut nodes, catalog)?),
        }
    }
    let (mut logged_nodes, mut inventory) = (Vec::new(), None);
    if !(of_history.is_empty() && responses.is_empty()) {
        let survey;
        (survey, logged_nodes, inventory) =
            history::survey(&of_history, responses, &model.rest, &mut nodes, catalog)?;
        surveys.insert(responses_place, survey);
    }
    surveys.retain(|survey| survey.extent.apps > 0);
    format = surveys.first().map_or(format, |survey| survey.format);

    // Files that share a clock keep their offsets from one another.
    let clock = |survey: &Survey| match survey.format {
        Format::Google => Some(Format::Google),
        _ => (survey.extent.first_ms >= EPOCH_FROM_MS).then_some(Format::Events),
    };
    let start_ms = |own: &Survey| {
        let sharing = surveys.iter().filter(|other| clock(own).is_some() && clock(other) == clock(own));
        sharing.map(|survey| survey.extent.first_ms).min().unwrap_or(0)
    };
    let starts_ms: Vec<_> = surveys.iter().map(start_ms).collect();
    let of_survey = |survey: &Survey| match clock(survey) {
        Some(Format::Events) => {
            let mut sharing = surveys.iter().filter(|other| clock(other) == clock(survey));
            let zone = sharing.find_map(|other| other.extent.zone.clone());
            Some(Calendar::new(start_ms(survey), zone.unwrap_or(Zone::UTC)))
        }
        _ => Some(Calendar::new(survey.extent.epoch_ms?, survey.extent.zone.clone().unwrap_or(Zone::UTC))),
    };
    let calendars = surveys.iter().map(of_survey).chain(native.iter().map(|trace| trace.calendar.clone()));
    let calendars: Vec<_> = calendars.flatten().map(|it| it.in_zone(model.zone.as_ref())).collect();
    let calendar = Calendar::shared(&calendars).unwrap_or_else(|dates| {
        catalog.note(format!(
            "no dates are shown, since the files begin on {dates} and all are replayed from time 0"
        ));
        None
    });
    if !machines.is_empty() {
        let tasks = surveys.iter().find(|survey| survey.format == Format::Google);
        let tasks_ms = tasks.map(|tasks| tasks.extent.first_ms..=tasks.extent.last_ms);
        native.insert(0, google::machines(machines, tasks_ms, model, catalog)?);
    }

    if !logged_nodes.is_empty() {
        let apps = surveys.iter().position(|survey| survey.format == Format::History);
        native.insert(0, history::node_trace(logged_nodes, apps.map(|index| starts_ms[index])));
    }

    let mut sizes: Vec<_> = native
        .iter()
        .filter(|trace| surveys.is_empty() || !trace.has_nodes)
        .filter_map(|trace| trace.node_size.clone())
        .collect();
    for survey in &surveys {
        sizes.push(model.node_size(survey.format, &survey.extent.largest, catalog)?);
    }
    let node_size = sizes.into_iter().reduce(|a, b| a.max_each(&b));
    let others_have_nodes = native.iter().any(|trace| trace.has_nodes);
    let unsized_node = node_size.clone().map_or_else(|| model.sls.node.resolve(catalog), Ok)?;
    let nodes = nodes.into_events(others_have_nodes, &unsized_node, &model.sls, seed);
    let ends_ms =
        surveys.iter().zip(&starts_ms).map(|(survey, start_ms)| Some(survey.extent.last_ms - start_ms));
    let last_ms =
        ends_ms.chain(native.iter().map(|trace| trace.last_ms)).try_fold(0, |last, end| Some(end?.max(last)));

    let has_nodes = others_have_nodes || !nodes.is_empty();
    let mut streams: Vec<_> = native.into_iter().map(|trace| trace.events).collect();
    if !surveys.is_empty() {
        let apps = surveys.into_iter().zip(starts_ms).map(|(survey, start_ms)| survey.into_events(start_ms));
        streams.push(names::made_unique(merge(apps.collect()), catalog));
    }
    let mut events = merge(streams);
    if !nodes.is_empty() {
        events = Box::new(nodes.into_iter().map(Ok).chain(events));
    }
    Ok(Trace { format, events, last_ms, calendar, has_nodes, node_size, history: inventory })
}

/// The file, if it is an event trace and no pipe. A run reports what cannot be read.
fn event_trace(path: &Path, format: Option<Format>) -> Option<TraceFile> {
    let source = is_rereadable(path).then(|| detect::open(path, format, &Catalog::default()).ok()).flatten();
    source.filter(|source| source.content == Main(Format::Events))
}

/// The files that such a trace reloads.
pub fn reloaded_files(path: &Path, format: Option<Format>) -> Vec<PathBuf> {
    event_trace(path, format).map(|mut source| events::reloaded_files(&mut source)).unwrap_or_default()
}

/// The first app of an event trace that is no pipe.
pub fn first_app(path: &Path) -> Option<Box<AppSpec>> {
    events::first_app(&mut event_trace(path, Some(Format::Events))?)
}

/// The configuration that such a trace was imported with.
pub fn imported_conf(path: &Path, format: Option<Format>) -> Vec<PathBuf> {
    event_trace(path, format).map(|mut source| events::imported_conf(&mut source)).unwrap_or_default()
}

/// Starts a pass over a group of files.
fn reader(group: &mut [TraceFile], model: &Model, seed: u64, catalog: &Catalog) -> Result<Reader> {
    let source = &mut group[0];
    match source.content {
        Main(Format::Sls) => sls::reader(source, &model.sls, catalog),
        Main(Format::Synth) => synth::reader(source, &model.sls, seed, catalog),
        Main(Format::Rumen) => rumen::reader(source, &model.sls, catalog),
        Main(Format::Swim) => swim::reader(source, &model.swim, catalog),
        Main(Format::Swf) => swf::reader(source, &model.swf),
        Main(Format::Google) => google::task_reader(group, model, catalog),
        Content::GoogleJobs => google::job_reader(source),
        Main(Format::Alibaba) => alibaba::pod_reader(source, model, catalog),
        Content::AlibabaNodes => alibaba::node_reader(source, &model.alibaba, catalog),
        Main(Format::Csv) => job_table::reader(source, &model.csv, model.zone.as_ref(), catalog),
        Main(Format::Events | Format::YarnRest | Format::History) | Content::GoogleMachines => {
            unreachable!("these are read in one pass")
        }
    }
}
