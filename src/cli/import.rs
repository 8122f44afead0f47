//! `yarnsim import`: a cluster's history as an event trace, and how far to trust it.

use std::path::PathBuf;

use super::trace_file::Draft;
use super::{progress, screen};
use crate::input::trace::Preamble;
use crate::model::{Calendar, Result, Zone};
use crate::policy::Registry;
use crate::study::import::{self, Request};
use crate::view;

/// Make a trace of a cluster's own history, and check it against what happened
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    yarnsim import rm-logs/ done/ spark-events/ --conf /etc/hadoop/conf --out week.jsonl\n  \
    yarnsim run --trace week.jsonl --conf proposed-conf --nodes 80")]
pub struct Args {
    /// ResourceManager logs, .jhist and _conf.xml files, Spark event logs or REST responses; folders or zips of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The configuration folder of the cluster that wrote the history, or one of its XML files; may be repeated
    #[arg(long, value_name = "DIR|FILE")]
    conf: Vec<PathBuf>,
    /// That cluster: a number of nodes, or a file of them [default: the nodes in the history]
    #[arg(long, value_name = "COUNT|FILE")]
    nodes: Option<String>,
    /// Show dates in this time zone, such as Europe/Berlin or +02:00, and read those that name none in it
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    zone: Option<Zone>,
    /// The event trace to write, compressed if it ends in .gz or .zst
    #[arg(long, short, value_name = "TRACE")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(args: Args, registry: Registry) -> Result<()> {
    let draft = Draft::begin(&args.out, &args.paths, args.force)?;
    let request = Request { paths: args.paths, conf: args.conf.clone(), nodes: args.nodes, zone: args.zone };
    let bar = progress::bytes();
    let history = import::read(request, &|done_bytes, all_bytes| {
        bar.set_length(all_bytes);
        bar.set_position(done_bytes);
    })?;
    drop(bar);
    let mut clock = progress::Clock::new(None);
    let write = |events: &mut dyn Iterator<Item = _>, calendar: &Calendar, catalog: &_| {
        draft.write(
            events.map(Ok),
            &Preamble::new(Some(calendar.clone()), &args.conf, Some(&args.out)),
            catalog,
        )
    };
    let imported = history.replay(&registry, draft.path(), &write, &mut clock)?;
    drop(clock);
    draft.finish()?;
    if args.json {
        screen::json(&imported)
    } else {
        screen::show(&view::import::document(&imported, &args.out))
    }
}
