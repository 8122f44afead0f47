//! What a plan is asked.

use std::num::NonZeroU32;

use super::growth::Growth;
use crate::model::units::Time;
use crate::model::{Error, Result, limits};
use crate::study::values::parse_factor;

/// What to look for: the flags of `yarnsim plan`.
#[derive(Clone, Debug, clap::Args)]
pub struct Question {
    /// What must hold, such as 'p95 wait in root.etl < 2m'; may be repeated
    #[arg(long = "goal", value_name = "GOAL", required = true)]
    pub goals: Vec<String>,
    /// A node on offer and its price by the hour, such as 'big: 256 GiB, 64 vcores, price 3.6'; may be repeated [default: the scenario's]
    #[arg(long = "shape", value_name = "SHAPE")]
    pub shapes: Vec<String>,
    /// Let a policy that counts only memory fill the other resources to FACTOR times their size, or without
    /// limit [default: 1 with --shape, and otherwise no limit]
    #[arg(long, value_name = "FACTOR", num_args = 0..=1, require_equals = true, default_missing_value = "inf", value_parser = factor)]
    pub oversubscribe: Option<f64>,
    /// The goals must also hold with this many times the apps: 1.5, etl=2 or 1.2,etl=2; may be repeated
    #[arg(long, value_name = "[QUEUE=]FACTOR,...")]
    pub growth: Vec<Growth>,
    /// How many seeds to try where chance plays a part, or the seeds as a list or range
    #[arg(long, value_name = "N|LIST", default_value = "5")]
    pub seeds: String,
    /// The goals must also hold without the largest rack, from the start or from TIME on
    #[arg(long, value_name = "TIME", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    pub lose_rack: Option<Time>,
    /// Fill racks of this many nodes [default: the scenario's racks]
    #[arg(long, value_name = "N")]
    pub nodes_per_rack: Option<NonZeroU32>,
    /// The group of nodes to size, if the scenario has several
    #[arg(long, value_name = "NAME|INDEX")]
    pub group: Option<String>,
    /// The smallest size to consider
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = nodes())]
    pub min_nodes: u32,
    /// The largest size to consider
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = nodes())]
    pub max_nodes: u32,
    /// Try every one of this many sizes on each side of the answer
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub neighbours: u32,
}

fn nodes() -> impl clap::builder::TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(1..=limits::NODES as i64)
}

fn factor(text: &str) -> Result<f64> {
    parse_factor(text).ok_or_else(|| Error::new("expected a factor of at least 1, such as 2 or 150%"))
}
