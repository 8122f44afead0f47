//! What a tuning is asked.

use std::num::NonZeroU32;

use crate::model::units::Time;
use crate::study::values::parse_factor;

/// What to look for: the flags of `yarnsim tune`.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Question {
    /// The figure to bring down, such as 'p95 wait in adhoc' or 'cost'
    #[arg(long, alias = "minimise", value_name = "FIGURE")]
    pub minimize: String,
    /// What must hold, such as 'p95 completion in etl < 45m'; may be repeated
    #[arg(long = "goal", value_name = "GOAL")]
    pub goals: Vec<String>,
    /// How many times longer a queue that no goal names may take to complete its apps, or `any` [default: 2]
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    pub allow_worse: Option<f64>,
    /// Search only this key, over round values or those given: 1,2,4 or 10..50:10; may be repeated
    #[arg(long, value_name = "KEY[=VALUES]")]
    pub vary: Vec<String>,
    /// The most runs that the search may make [default: 120 for each seed; 1,000 with --time or --rounds]
    #[arg(long, value_name = "N")]
    pub runs: Option<NonZeroU32>,
    /// Answer in about this long; the answer then hangs on the machine's speed
    #[arg(long, value_name = "TIME", value_parser = time_with_unit)]
    pub time: Option<Time>,
    /// Stop after so many rounds, to repeat a search that --time stopped
    #[arg(long, value_name = "N", conflicts_with = "time")]
    pub rounds: Option<u32>,
    /// Tune on this many seeds, or on those listed; the goals must hold on each [default: 1]
    #[arg(long, value_name = "N|LIST")]
    pub seeds: Option<String>,
    /// Tune on the whole trace, and check the answer on nothing else
    #[arg(long)]
    pub no_check: bool,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    parse_factor(if text == "any" { "inf" } else { text })
        .ok_or("write a factor from 1 up, like 2.5, or `any`")
}

fn time_with_unit(text: &str) -> Result<Time, String> {
    match text.trim().parse::<f64>() {
        Ok(_) => Err(format!("it has no unit; write {text}s or {text}m")),
        Err(_) => text.parse().map_err(|error| format!("{error}")),
    }
}
