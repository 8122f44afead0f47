//! `yarnsim run`.

use super::flags::{Compression, Destination, DiskRoom, Source};
use super::progress::Clock;
use crate::engine::Watch;
use crate::model::{Both, Result};
use crate::policy::Registry;
use crate::record::TableChoice;
use crate::record::explanation::Explanation;
use crate::study::explain::Explainer;
use crate::study::{Run, RunOptions};
use crate::view;

const EXAMPLES: &str = "\
Examples:
  yarnsim run quickstart
  yarnsim run scenario.json --out results --report
  yarnsim run --trace jobs.csv --nodes 200 --conf /etc/hadoop/conf --decisions";

/// Run a scenario or replay a trace, and write the results to a folder
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    compression: Compression,
    #[command(flatten)]
    disk_room: DiskRoom,
    /// Write decisions.csv, the log of every decision
    #[arg(long)]
    decisions: bool,
    /// Deliver and time the heartbeats that can change nothing, too
    #[arg(long)]
    every_heartbeat: bool,
    /// Do not write heartbeats.csv
    #[arg(long)]
    no_heartbeats: bool,
}

pub fn execute(args: Args, registry: Registry) -> Result<()> {
    let (scenario, registry) = args.source.open(registry)?;
    let mut explainer = args.destination.report.then(|| Explainer::new(Watch::All));
    let options = RunOptions {
        every_heartbeat: args.every_heartbeat,
        threads: true,
        explain: explainer.as_ref().map(Explainer::watch),
        disk_room_bytes: args.disk_room.bytes(),
        ..RunOptions::default()
    };
    let run = Run::prepare(&scenario, &registry, &options)?;
    let folder = args.destination.claim(&scenario.name())?.compressing(args.compression.compress);
    let choice = TableChoice { heartbeats: !args.no_heartbeats, decisions: args.decisions };
    let mut clock = Clock::new(run.last_event_ms());
    let summary = match &mut explainer {
        Some(explainer) => run.record(&folder, choice, &mut Both(&mut clock, explainer))?,
        None => run.record(&folder, choice, &mut clock)?,
    };
    drop(clock);
    if let Some(explainer) = explainer {
        folder.write_json(Explanation::FILE, &explainer.finish(&summary)?)?;
    }
    args.destination.printer.show(&view::run::document(&summary))?;
    args.destination.finish(folder)?;
    // To whoever asks for the decisions, a log of rejections is an answer.
    if args.decisions { summary.outcome.require_an_end() } else { summary.outcome.require_an_answer() }
}
