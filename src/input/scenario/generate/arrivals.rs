//! When apps or nodes arrive.

use std::f64::consts::TAU;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::json::shapes::Form;
use crate::input::random::{Purpose, Random};
use crate::model::units::{Time, parse_duration_ms};
use crate::model::{Error, Millis, Result, limits};

const DAY_MS: Millis = 86_400_000;
/// A daily cycle's rate changes this often in a period: every quarter of an hour.
const STEPS_PER_CYCLE: u32 = 96;
/// Below this, finding the next arrival would mean walking through a great many empty cycles.
const LEAST_ARRIVALS_PER_CYCLE: f64 = 0.01;
/// Arrivals from one generator.
const MOST_ARRIVALS: f64 = 1e10;

/// How often, such as "120/h", "0.5/s" or "3/10m".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Rate {
    written: String,
    count: f64,
    period_ms: f64,
}

impl TryFrom<String> for Rate {
    type Error = Error;

    fn try_from(written: String) -> Result<Self> {
        let parts = written.split_once('/').and_then(|(count, period)| {
            let bare_unit = period.trim().starts_with(char::is_alphabetic);
            let period_ms =
                parse_duration_ms(&format!("{}{period}", if bare_unit { "1" } else { "" })).ok()?;
            let count = count.trim().parse().ok().filter(|count| (0.0..=1e12).contains(count))?;
            (period_ms > 0).then_some((count, period_ms as f64))
        });
        let (count, period_ms) = parts
            .ok_or_else(|| Error::new(format!("`{written}` is not a rate like \"120/h\" or \"3/10m\"")))?;
        Ok(Self { written, count, period_ms })
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        rate.written
    }
}

impl Rate {
    fn per_ms(&self) -> f64 {
        self.count / self.period_ms
    }
}

/// All at once, or one by one.
pub type Arrivals = Form<AtOnce, Process>;

/// All arrive at the start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AtOnce {
    AtOnce,
}

/// How arrivals are spread over time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Process {
    /// Evenly spaced, the first at the start.
    Steady(Rate),
    /// Independent of each other.
    Poisson(Rate),
    /// Poisson, in calm spells and bursts of exponential length.
    Bursty {
        /// The rate between bursts.
        calm: Rate,
        /// The rate in a burst.
        burst: Rate,
        /// The mean time between bursts.
        calm_for: Time,
        /// The mean length of a burst.
        burst_for: Time,
    },
    /// Poisson, at a rate that follows a cosine.
    Daily {
        /// The highest rate.
        peak: Rate,
        /// The lowest rate, half a period later.
        trough: Rate,
        /// When the rate is highest; by default half a period after time 0.
        #[serde(skip_serializing_if = "Option::is_none")]
        peak_at: Option<Time>,
        /// The length of the cycle; by default 24 hours.
        #[serde(skip_serializing_if = "Option::is_none")]
        period: Option<Time>,
    },
}

/// Which arrivals of a process are wanted.
pub struct Span {
    pub start_ms: Millis,
    /// No arrival is at or after this.
    pub until_ms: Option<Millis>,
    pub count: Option<u64>,
    /// Multiplies every rate.
    pub pace: f64,
}

pub type Times = Box<dyn Iterator<Item = Millis> + Send>;

/// The times of the arrivals, in order, and about when the last will be.
pub fn times(arrivals: Option<&Arrivals>, span: &Span, purpose: Purpose) -> Result<(Times, Millis)> {
    let &Span { start_ms, until_ms, count, pace } = span;
    let end_ms = until_ms.unwrap_or(limits::TIME_MS);
    if end_ms <= start_ms {
        return Err(Error::new("`at` must be earlier than `until`"));
    }
    let (all, mean_per_ms): (Times, _) = match arrivals {
        Some(Form::Full(process)) => process.times(start_ms, pace, purpose)?,
        _ if count.is_some() => (Box::new(std::iter::repeat(start_ms)), f64::INFINITY),
        _ => return Err(Error::new("give a `count`, or `arrivals` and `until`")),
    };
    if mean_per_ms <= 0.0 {
        return Ok((Box::new(std::iter::empty()), start_ms));
    }
    let expected = match (count, until_ms) {
        (None, None) => return Err(Error::new("the arrivals never stop").help("give `count` or `until`")),
        _ => (mean_per_ms * (end_ms - start_ms) as f64).min(count.unwrap_or(u64::MAX) as f64),
    };
    if expected > MOST_ARRIVALS {
        return Err(Error::limit(format!("this makes more than {MOST_ARRIVALS} arrivals")));
    }
    if expected.min(mean_per_ms) > limits::LIVE_APPS as f64 {
        return Err(Error::limit(format!("more than the limit of {} arrive at once", limits::LIVE_APPS)));
    }
    let count = count.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX);
    let last_ms = start_ms + (expected / mean_per_ms) as Millis;
    Ok((Box::new(all.take(count).take_while(move |at_ms| *at_ms < end_ms)), last_ms))
}

impl Process {
    /// Endless arrivals, and their mean rate.
    fn times(&self, start_ms: Millis, pace: f64, purpose: Purpose) -> Result<(Times, f64)> {
        let gaps = purpose.of("gaps").random();
        let (times, mean_per_ms, cycle_ms): (Times, _, _) = match self {
            Self::Steady(rate) => {
                let (count, period_ms) = (rate.count * pace, rate.period_ms);
                let at_ms =
                    move |index: u64| start_ms.saturating_add((index as f64 * period_ms / count) as Millis);
                return Ok((Box::new((0..).map(at_ms)), count / period_ms));
            }
            Self::Poisson(rate) => {
                let per_ms = rate.per_ms() * pace;
                return Ok((poisson(start_ms, gaps, move || (per_ms, f64::MAX)), per_ms));
            }
            Self::Bursty { calm, burst, calm_for, burst_for } => {
                let mut spells = [(burst, burst_for), (calm, calm_for)]
                    .map(|(rate, mean)| (rate.per_ms() * pace, mean.0 as f64));
                let cycle_ms = spells[0].1 + spells[1].1;
                let per_cycle = spells[0].0 * spells[0].1 + spells[1].0 * spells[1].1;
                let mut lengths = purpose.of("bursts").random();
                let next_spell = move || {
                    spells.reverse();
                    (spells[0].0, spells[0].1 * lengths.exponential())
                };
                (poisson(start_ms, gaps, next_spell), per_cycle / cycle_ms, cycle_ms)
            }
            Self::Daily { peak, trough, peak_at, period } => {
                let (peak, trough) = (peak.per_ms() * pace, trough.per_ms() * pace);
                let period_ms = period.map_or(DAY_MS, |period| period.0) as f64;
                let step_ms = period_ms / f64::from(STEPS_PER_CYCLE);
                let peak_ms = peak_at.map_or(period_ms / 2.0, |at| at.0 as f64);
                let mut since_peak_ms = start_ms as f64 - peak_ms - step_ms / 2.0;
                let next_spell = move || {
                    since_peak_ms = libm::fmod(since_peak_ms + step_ms, period_ms);
                    let height = (1.0 + libm::cos(TAU * since_peak_ms / period_ms)) / 2.0;
                    (trough + (peak - trough) * height, step_ms)
                };
                (poisson(start_ms, gaps, next_spell), (peak + trough) / 2.0, period_ms)
            }
        };
        if cycle_ms == 0.0 || mean_per_ms * cycle_ms < LEAST_ARRIVALS_PER_CYCLE {
            let cause = format!("a cycle brings fewer than {LEAST_ARRIVALS_PER_CYCLE} arrivals");
            return Err(Error::new(cause).help("raise the rates or lengthen the cycle"));
        }
        Ok((times, mean_per_ms))
    }
}

/// Poisson arrivals whose rate is constant in spells. `next_spell` gives a rate per ms and a length in ms.
fn poisson(
    start_ms: Millis,
    mut gaps: Random,
    mut next_spell: impl FnMut() -> (f64, f64) + Send + 'static,
) -> Times {
    let (mut elapsed_ms, mut per_ms, mut left_ms) = (0.0, 0.0, 0.0);
    Box::new(std::iter::repeat_with(move || {
        // The gap is in expected arrivals, so it carries over from one spell into the next.
        let mut gap = gaps.exponential();
        while gap >= per_ms * left_ms {
            gap -= per_ms * left_ms;
            elapsed_ms += left_ms;
            if elapsed_ms > limits::TIME_MS as f64 {
                return Millis::MAX;
            }
            (per_ms, left_ms) = next_spell();
        }
        elapsed_ms += gap / per_ms;
        left_ms = f64::max(left_ms - gap / per_ms, 0.0);
        start_ms.saturating_add(elapsed_ms as Millis)
    }))
}
