//! A cluster's history, with any REST responses, as a trace.

use std::path::PathBuf;

use super::detect;
use super::file::TraceFile;
use super::format::{Format, Trace};
use super::model::RestModel;
use super::nodes::Nodes;
use super::rest::Polls;
use super::survey::{Arrival, Survey};
use crate::input::history::{Assumptions, History, Inventory, Records, is_history, looks_like_history};
use crate::input::text::is_rereadable;
use crate::model::{Catalog, Event, EventKind, Millis, NodeSpec, Origin, Place, Result};

/// Parts paths into those of a history and the other files, which it opens.
pub fn part(
    paths: &[PathBuf],
    format: Option<Format>,
    catalog: &Catalog,
) -> Result<(Vec<PathBuf>, Vec<TraceFile>)> {
    let belongs =
        |path: &PathBuf| format.map_or_else(|| is_history(path), |format| format == Format::History);
    let (mut of_history, others): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(belongs);
    let mut sources = Vec::new();
    for path in others {
        match detect::open(&path, format, catalog) {
            // The history's readers count a file that is too damaged to be recognised, and go on.
            Err(_) if format.is_none() && looks_like_history(&path) => of_history.push(path),
            opened => sources.push(opened?),
        }
    }
    Ok((of_history, sources))
}

/// Reads a history from files, folders and zips. The nodes of REST responses take the place of the log's.
/// `progress` is told the bytes that are done, and the bytes in all.
pub fn read_history(
    paths: &[PathBuf],
    minimum_mb: Option<i64>,
    catalog: &Catalog,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<History> {
    let records = Records::read(paths, catalog, progress)?;
    let assumptions = Assumptions { minimum_mb, ..assumptions(&RestModel::default()) };
    let (mut history, listed) = join(records, Polls::default(), assumptions, catalog)?;
    let event = |(node, origin)| Event { at_ms: 0, origin, kind: EventKind::NodeAdd(Box::new(node)) };
    history.nodes.extend(listed.into_iter().map(event));
    Ok(history)
}

fn assumptions(model: &RestModel) -> Assumptions {
    Assumptions { minimum_mb: None, container_vcores: model.container_vcores, has_master: model.master }
}

fn join(
    mut records: Records,
    mut polls: Polls,
    assumptions: Assumptions,
    catalog: &Catalog,
) -> Result<(History, Vec<(NodeSpec, Origin)>)> {
    for path in std::mem::take(&mut records.responses) {
        let read = || polls.read(&mut detect::open(&path, Some(Format::YarnRest), catalog)?);
        if !is_rereadable(&path) || { read }().is_err() {
            let origin = Origin { file: catalog.file(&Place::file(&path)), line: 0 };
            records.note_damage(
                "REST response that is damaged, cut off or not a plain file",
                origin,
                catalog,
            );
        }
    }
    let listed = polls.hand_over(&mut records, catalog)?;
    let mut history = History::of(records, assumptions, catalog)?;
    if !listed.is_empty() {
        history.nodes.clear();
    }
    Ok((history, listed))
}

/// The apps of a history, the nodes of its log, and what it recorded unless it has only responses.
pub fn survey(
    paths: &[PathBuf],
    responses: Vec<TraceFile>,
    model: &RestModel,
    nodes: &mut Nodes,
    catalog: &Catalog,
) -> Result<(Survey, Vec<Event>, Option<Inventory>)> {
    let mut polls = Polls::default();
    responses.into_iter().try_for_each(|mut source| polls.read(&mut source))?;
    let records = Records::read(paths, catalog, &|_, _| {})?;
    let (history, listed) = join(records, polls, assumptions(model), catalog)?;
    if let Some(path) = paths.first()
        && history.inventory.damaged.is_empty()
        && history.inventory.files.keys().all(|kind| *kind == Inventory::OTHER_FILES)
    {
        let error =
            Place::file(path).error("there is no ResourceManager log, job history or Spark event log here");
        return Err(error.help("if a trace of another kind lies beside a log or a zip, name its files"));
    }
    for (node, origin) in listed {
        nodes.list(node, origin).map_err(|error| error.at(&catalog.place(origin)))?;
    }
    if !history.totals.is_empty() {
        catalog.note(
            "Apps that are known by their totals are no faster than they were recorded, even where they had to wait. \
             `yarnsim import` takes that waiting out.",
        );
    }
    let inventory = (!paths.is_empty()).then_some(history.inventory);
    inventory.iter().flat_map(Inventory::advice).for_each(|advice| catalog.note(advice));
    let arrival = |Event { at_ms, origin, kind }| match kind {
        EventKind::AppSubmit(app) => Some(Arrival { at_ms, origin, app }),
        _ => None,
    };
    let format = if paths.is_empty() { Format::YarnRest } else { Format::History };
    let mut survey = Survey::of(format, history.apps.into_iter().filter_map(arrival).collect(), catalog);
    survey.extent.zone = history.zone;
    Ok((survey, history.nodes, inventory))
}

/// The nodes of a log, counted from the start of its apps. Those of its first moment are there from time 0.
pub fn node_trace(mut nodes: Vec<Event>, start_ms: Option<Millis>) -> Trace {
    let start_ms = start_ms.unwrap_or(Millis::MAX);
    nodes.iter_mut().for_each(|event| event.at_ms = event.at_ms.saturating_sub(start_ms));
    let sizes = nodes.iter().filter_map(|event| match &event.kind {
        EventKind::NodeAdd(node) => Some(node.resources.clone()),
        _ => None,
    });
    Trace {
        format: Format::History,
        last_ms: Some(0),
        has_nodes: true,
        node_size: sizes.reduce(|a, b| a.max_each(&b)),
        events: Box::new(nodes.into_iter().map(Ok)),
        history: None,
        calendar: None,
    }
}
