//! `yarnsim plan`.

use std::num::{NonZeroU32, NonZeroUsize};

use super::flags::{Destination, Source};
use super::{progress, screen, sweep};
use crate::model::units::Time;
use crate::model::{Error, Result, limits};
use crate::policy::Registry;
use crate::study::plan::{Goal, Planner, Question};
use crate::view;

const EXAMPLES: &str = "\
Goals bound one of: mean|median|max|pNN wait|completion [in QUEUE], rejected, stuck, preempted, utilisation.
Unless a goal allows it, no app may be rejected or stuck.

Examples:
  yarnsim plan quickstart --goal 'p95 wait in root.etl under 2 minutes, and nothing rejected'
  yarnsim plan --trace jobs.csv --conf /etc/hadoop/conf --goal 'p99 completion < 1h' \\
      --shape 'small: 64 GiB, 16 vcores, price 1' --shape 'big: 256 GiB, 64 vcores, price 3.6' \\
      --growth 1.5 --lose-rack --nodes-per-rack 20

Exit codes: 0 a size meets the goals, 1 none does, 2 bad input.";

/// Find the smallest cluster that meets your goals
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What must hold, such as 'p95 wait in root.etl < 2m'; may be repeated
    #[arg(long, required = true)]
    goal: Vec<String>,
    /// A node on offer, such as 'big: 256 GiB, 64 vcores, price 3.6'; may be repeated [default: the scenario's]
    #[arg(long)]
    shape: Vec<String>,
    /// The goals must also hold with this many times the apps; may be repeated
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    growth: Vec<f64>,
    /// The goals must also hold without the largest rack, from the start or from TIME on
    #[arg(long, value_name = "TIME", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    lose_rack: Option<Time>,
    /// Fill racks of this many nodes [default: the scenario's racks]
    #[arg(long, value_name = "N")]
    nodes_per_rack: Option<NonZeroU32>,
    /// The group of nodes to size, if the scenario has several
    #[arg(long, value_name = "NAME|INDEX")]
    group: Option<String>,
    /// The smallest size to consider
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = nodes())]
    min_nodes: u32,
    /// The largest size to consider
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = nodes())]
    max_nodes: u32,
    /// Try every one of this many sizes on each side of the answer
    #[arg(long, value_name = "N", default_value_t = 3)]
    neighbours: u32,
    /// Runs at once; the answer is the same for any number [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    destination: Destination,
}

fn nodes() -> impl clap::builder::TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(1..=limits::NODES as i64)
}

fn factor(text: &str) -> Result<f64> {
    let factor = text
        .trim()
        .trim_matches(['x', 'X'])
        .parse::<f64>()
        .ok()
        .filter(|factor| (1.0..f64::MAX).contains(factor));
    factor
        .ok_or_else(|| Error::new("expected a factor of at least 1, such as 1.5 for half as many apps again"))
}

/// Whether a size meets the goals.
pub fn execute(args: Args, registry: Registry) -> Result<bool> {
    let question = Question {
        goals: args.goal.iter().map(|text| Goal::parse_all(text)).collect::<Result<Vec<_>>>()?.concat(),
        shapes: args.shape.iter().map(|text| text.parse()).collect::<Result<_>>()?,
        growth: args.growth,
        lose_rack: args.lose_rack,
        nodes_per_rack: args.nodes_per_rack,
        group: args.group,
        nodes: args.min_nodes..=args.max_nodes,
        neighbours: args.neighbours,
    };
    let (scenario, registry) = args.source.open(registry)?;
    let planner = Planner::new(&scenario, &registry, question)?;
    let folder = args.destination.claim(&format!("{}-plan", scenario.name()))?;
    let bar = progress::runs(None);
    let plan = sweep::threads(args.jobs)?.install(|| planner.search(&|| bar.inc(1)))?;
    drop(bar);
    folder.write_json("plan.json", &plan)?;
    screen::show(&view::plan::document(&plan))?;
    args.destination.finish(folder)?;
    Ok(plan.best.is_some())
}
