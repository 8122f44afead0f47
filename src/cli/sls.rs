//! `yarnsim sls`.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::flags::{Compression, Destination, DiskRoom};
use super::progress::Clock;
use super::screen;
use crate::input::trace::Format;
use crate::model::{Both, Result};
use crate::policy::Registry;
use crate::record::{SlsFiles, TableChoice};
use crate::study::{Run, RunOptions, sls};
use crate::view;

const EXAMPLES: &str = "\
Examples:
  HADOOP_CONF_DIR=conf yarnsim sls --tracetype=SLS --tracelocation=jobs.json --nodes=nodes.json --output-dir=out
  yarnsim sls --input-rumen=jobs.json --output-dir=out";

/// Stand in for slsrun.sh, with its flags and its result files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("input").required(true))]
pub struct Args {
    /// The kind of the traces
    #[arg(long, ignore_case = true, requires = "tracelocation", value_parser = trace_type())]
    tracetype: Option<Format>,
    /// The traces
    #[arg(long, value_name = "FILE,...", value_delimiter = ',', group = "input", requires = "tracetype")]
    tracelocation: Vec<PathBuf>,
    /// The older way to give SLS traces
    #[arg(long, value_name = "FILE,...", value_delimiter = ',', group = "input")]
    input_sls: Vec<PathBuf>,
    /// The older way to give Rumen traces
    #[arg(long, value_name = "FILE,...", value_delimiter = ',', group = "input")]
    input_rumen: Vec<PathBuf>,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    output_dir: PathBuf,
    /// A topology, in place of the traces' nodes
    #[arg(long, value_name = "FILE")]
    nodes: Option<String>,
    /// Write decisions.csv, which has every container of these jobs and of all others
    #[arg(long, value_name = "ID,...")]
    track_jobs: Option<String>,
    /// Do not write heartbeats.csv
    #[arg(long)]
    no_heartbeats: bool,
    /// Print the scenario before it runs
    #[arg(long)]
    print_simulation: bool,
    /// Hadoop's configuration folder, with sls-runner.xml
    #[arg(long, value_name = "DIR", env = "HADOOP_CONF_DIR")]
    conf: Option<PathBuf>,
    /// Decides every random draw of a SYNTH spec
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Admit every user to every queue
    #[arg(long)]
    ignore_acls: bool,
    /// Replace earlier results in the folder
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    compression: Compression,
    #[command(flatten)]
    disk_room: DiskRoom,
}

fn trace_type() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["SLS", "RUMEN", "SYNTH"]).try_map(|name| Format::from_str(&name, true))
}

pub fn execute(args: Args, registry: Registry) -> Result<()> {
    let (format, traces) = match args.tracetype {
        Some(format) => (format, args.tracelocation),
        None if args.input_sls.is_empty() => (Format::Rumen, args.input_rumen),
        None => (Format::Sls, args.input_sls),
    };
    if args.conf.is_none() {
        let note = "HADOOP_CONF_DIR is not set, so the Fair Scheduler runs with permissive defaults";
        screen::remark("note", note);
    }
    let mut scenario = sls::scenario(traces, format, args.nodes.as_deref(), args.conf, &registry)?;
    (scenario.seed, scenario.ignore_acls) = (args.seed, args.ignore_acls);
    let options =
        RunOptions { threads: true, disk_room_bytes: args.disk_room.bytes(), ..RunOptions::default() };
    let run = Run::prepare(&scenario, &registry, &options)?;
    if args.print_simulation {
        screen::json(&scenario)?;
    }
    let destination = Destination { out: Some(args.output_dir), force: args.force, ..Destination::default() };
    let folder = destination.claim(&scenario.name())?.compressing(args.compression.compress);
    let mut files = SlsFiles::create(&folder, scenario.sample_interval.unwrap_or_default().0, run.leaves())?;
    let choice = TableChoice { heartbeats: !args.no_heartbeats, decisions: args.track_jobs.is_some() };
    let mut clock = Clock::new(run.last_event_ms());
    let summary = run.record(&folder, choice, &mut Both(&mut files, &mut clock))?;
    drop(clock);
    files.finish(summary.outcome.end_ms)?;
    screen::show(&view::run::document(&summary))?;
    destination.finish(folder)?;
    summary.outcome.require_an_answer()
}
