//! `yarnsim convert`: any trace, or the nodes and apps of a scenario, as an event trace.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::inspect::TraceArgs;
use super::screen;
use super::trace_file::{self, Draft};
use crate::input::scenario::{NodeGroup, Scenario, find_bundled};
use crate::input::trace::Preamble;
use crate::input::trace::is_scenario;
use crate::model::{Calendar, Catalog, Error, Event, EventKind, Events, Reload, Result};
use crate::policy::Registry;
use crate::study::{Run, RunOptions};
use crate::view;

/// Write any trace, or the nodes and apps of a scenario, as an event trace
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: TraceArgs,
    /// Change any value of the scenario, as in load=2; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The file to write, compressed if it ends in .gz or .zst [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "out")]
    force: bool,
}

pub fn execute(args: Args, registry: &Registry) -> Result<()> {
    let scenario = scenario(&args)?;
    let inputs = scenario.as_ref().map_or_else(|| args.input.files.clone(), Scenario::input_files);
    let out = args.out.as_deref().filter(|path| *path != Path::new("-"));
    let draft = out.map(|path| Draft::begin(path, &inputs, args.force)).transpose()?;
    let (events, calendar, catalog) = match scenario {
        Some(scenario) => workload(scenario, registry)?,
        None => {
            let catalog = Catalog::default();
            let trace = args.input.open(&catalog)?;
            (trace.events, trace.calendar, catalog)
        }
    };
    let conf = Scenario::of_traces(args.input.files.clone(), None, None).imported_conf();
    let (preamble, folder) = (&Preamble::new(calendar, &conf, out), out.map(|path| path.with_file_name("")));
    let events = events.inspect(|event| {
        if let Ok(Event { kind: EventKind::Reconfigure(reload), .. }) = event {
            note_lost_file(reload, folder.as_deref(), &catalog);
        }
    });
    match draft {
        Some(draft) => draft.write(events, preamble, &catalog).and_then(|()| draft.finish())?,
        None => trace_file::print(events, preamble, &catalog)?,
    }
    catalog.skipped().iter().for_each(|rows| screen::remark("skipped", view::inputs::skipped(rows)));
    catalog.notes().iter().for_each(|note| screen::remark("note", note));
    Ok(())
}

/// The scenario that the arguments name in place of traces, with their changes.
fn scenario(Args { input, set, .. }: &Args) -> Result<Option<Scenario>> {
    let names_one = |file: &Path| if file.exists() { is_scenario(file) } else { find_bundled(file).is_ok() };
    let mut scenario = match &input.files[..] {
        [file] if input.format.is_none() && names_one(file) => Scenario::load(file)?,
        _ if set.is_empty() => return Ok(None),
        _ => {
            return Err(
                Error::new("--set changes a scenario, and this is none").help("for a trace, use --model")
            );
        }
    };
    scenario.seed = input.seed.unwrap_or(scenario.seed);
    scenario.zone = input.zone.clone().or(scenario.zone);
    let changed = set.iter().try_fold(scenario, |scenario, assignment| scenario.with_text(assignment));
    changed?.with_model(&input.model).map(Some)
}

/// The events that a run of the scenario would get, with a note on what only a scenario can say.
fn workload(mut scenario: Scenario, registry: &Registry) -> Result<(Events, Option<Calendar>, Catalog)> {
    const HELD: [&str; 12] = [
        "format_version",
        "description",
        "seed",
        "cluster",
        "workload",
        "end",
        "scale",
        "load",
        "queue_load",
        "start",
        "zone",
        "master_settings",
    ];
    let written = serde_json::to_value(&scenario).map_err(Error::new)?;
    let keys = written.as_object().into_iter().flat_map(|object| object.keys());
    let is_held = |key: &str| {
        HELD.contains(&key) && !(key == "cluster" && scenario.cluster.iter().any(NodeGroup::is_rented))
    };
    let left_out = keys.filter(|key| !is_held(key)).map(|key| format!("`{key}`")).join(", ");
    scenario.reloads.clear();
    let run = Run::prepare(&scenario, registry, &RunOptions::default())?;
    let (calendar, catalog) = (run.calendar().cloned(), run.catalog().clone());
    if !left_out.is_empty() {
        catalog.note(format!(
            "a trace cannot hold the scenario's {left_out}: give them again when you replay it"
        ));
    }
    let boots =
        |event: &Result<Event>| matches!(event, Ok(Event { kind: EventKind::NodesBooting { .. }, .. }));
    Ok((Box::new(run.into_events().filter(move |event| !boots(event))), calendar, catalog))
}

/// A reload's path stays as written, since the decision log shows it. So its file must lie beside the new trace.
fn note_lost_file(Reload { name, .. }: &Reload, folder: Option<&Path>, catalog: &Catalog) {
    if !folder.unwrap_or(Path::new("")).join(name).is_file() {
        catalog.note(format!("the trace reloads `{name}`, which is not beside the new one: copy it there"));
    }
}
