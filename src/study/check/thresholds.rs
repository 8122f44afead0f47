//! How much worse than the baseline will do. Tolerances are parts of 1.

use std::time::Duration;

use crate::model::{Error, Result};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Thresholds")]
pub(crate) struct Thresholds {
    /// How far every counter, or the named one, may grow; may be repeated [default: 5%]
    #[arg(long, value_name = "[COUNTER=]PERCENT", value_parser = tolerance)]
    pub tolerance: Vec<(Option<String>, f64)>,
    /// How far the scheduler's whole time, and mean latency, may grow [default: 15%, or 10% with --against]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub latency_tolerance: Option<f64>,
    /// A budget for the p99 of heartbeat latency, such as 50us
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub max_p99: Option<Duration>,
    /// A budget for heap allocations per heartbeat, on average
    #[arg(long, value_name = "N", value_parser = amount)]
    pub max_allocations: Option<f64>,
}

fn amount(text: &str) -> Result<f64> {
    let amount = text.trim().parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or_else(|| Error::new("expected a number of 0 or more"))
}

/// Without the sign, 0.5 could be half or half a percent.
fn percentage(text: &str) -> Result<f64> {
    let number = text.trim().strip_suffix('%').or((text == "0").then_some(text));
    Ok(amount(number.ok_or_else(|| Error::new("expected a percentage with its sign, such as 5%"))?)? / 100.0)
}

fn tolerance(text: &str) -> Result<(Option<String>, f64)> {
    let (counter, part) = text.split_once('=').unzip();
    Ok((counter.map(String::from), percentage(part.unwrap_or(text))?))
}
