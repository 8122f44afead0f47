//! `yarnsim compare`.

use std::num::NonZeroU16;
use std::path::PathBuf;

use super::flags::{Destination, Source};
use super::{progress, screen};
use crate::model::{Error, Result};
use crate::policy::Registry;
use crate::record::comparison_sheets;
use crate::study::compare::{Method, Study};
use crate::view;

const EXAMPLES: &str = "\
Examples:
  yarnsim compare quickstart                                naive against incremental
  yarnsim compare slowdowns/yarn-6947 --growth              the scenario's own variants, at four sizes
  yarnsim compare quickstart --policies fair,drf,fifo
  yarnsim compare quickstart --variant heavier:queues.etl.weight=6
  yarnsim compare --trace jobs.csv --nodes 200 --confs today proposed --skip-idle

Exits 1 if variants that differ only in bookkeeping decide differently.";

const GROWTH_SCALES: [f64; 4] = [0.125, 0.25, 0.5, 1.0];

/// Run variants on the same workload, and set their decisions and their cost side by side
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    destination: Destination,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What to compare [default: the scenario's variants, or naive and incremental]")]
struct Choice {
    /// Changes as for --set or --switch; or `naive`, `incremental` or a variant's name. May be repeated
    #[arg(long, value_name = "NAME:KEY=VALUE,...")]
    variant: Vec<String>,
    /// A variant for each of these policies
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with = "policy")]
    policies: Vec<String>,
    /// A variant for each of these Hadoop configurations
    #[arg(long, value_name = "DIR|FILE", num_args = 1..)]
    confs: Vec<PathBuf>,
    /// Timed runs of each variant [default: up to 30, as fit in a few seconds]
    #[arg(long, value_name = "N")]
    repeats: Option<NonZeroU16>,
    /// Measure growth, at 1/8, 1/4, 1/2 and all of the scenario's size
    #[arg(long, conflicts_with = "scales")]
    growth: bool,
    /// Measure growth, at these factors on the scenario's size
    #[arg(long, value_name = "FACTOR,...", value_delimiter = ',')]
    scales: Vec<f64>,
    /// Skip the heartbeats that can change nothing; the decisions are the same, and long traces far quicker
    #[arg(long)]
    skip_idle: bool,
}

/// Whether the variants that had to decide alike did.
pub fn execute(args: Args, registry: Registry) -> Result<bool> {
    let (base, registry) = args.source.open(registry)?;
    let Choice { variant: variants, policies, confs, repeats, growth, scales, skip_idle } = args.choice;
    let scales = if growth { GROWTH_SCALES.into() } else { scales };
    let study =
        Study::new(&base, &registry, Method { variants, policies, confs, repeats, scales, skip_idle })?;
    let implementation = args.source.changes.implementation;
    if implementation.is_some() && study.contenders.iter().map(|one| &one.name).eq(["naive", "incremental"]) {
        return Err(Error::new("--impl would have no effect, since both implementations are compared")
            .help("leave it out, or say what to compare with --variant, --policies or --confs"));
    }
    let (folder, bar) = (args.destination.claim(&base.name())?, progress::runs(None));
    let comparison = study.run(&|name| {
        bar.set_message(name.escape_debug().to_string());
        bar.inc(1);
    })?;
    drop(bar);
    let document = view::comparison::document(&comparison);
    folder.write_json("compare.json", &comparison)?;
    folder.write("compare.md", view::text::markdown(&document) + "\n")?;
    comparison_sheets::write(&folder, &comparison)?;
    screen::show(&document)?;
    args.destination.finish(folder)?;
    for (contender, variant) in study.contenders.iter().zip(&comparison.variants) {
        variant.outcome.require_admissions().map_err(|error| contender.blame(error))?;
    }
    Ok(!document.failed)
}
