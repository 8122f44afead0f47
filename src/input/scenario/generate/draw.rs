//! Numbers and names that may be left to chance.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::json::shapes::{Entries, Form, Many, Weight, amount, positive};
use crate::input::random::{Purpose, Random};
use crate::input::scenario::pattern::Pattern;
use crate::model::units::{Memory, Time};
use crate::model::{Error, Name, Result, limits};

/// A constant or a distribution.
pub type Draw<T> = Form<T, Distribution<T>>;

/// A value drawn at random. Exponential, log-normal and Pareto draws are rounded, and are at least 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields, bound(deserialize = "T: Deserialize<'de> + Display"))]
#[schemars(rename = "Distribution_{T}", bound = "T: JsonSchema + Serialize")]
pub enum Distribution<T> {
    /// Any value from the first to the second, both included.
    Uniform(T, T),
    /// Exponential, with this mean.
    Exponential(T),
    /// A value whose logarithm is normal.
    LogNormal {
        /// Half of the draws are below this.
        median: T,
        /// The standard deviation of the logarithm.
        #[serde(deserialize_with = "amount")]
        sigma: f64,
        /// Larger draws are cut to this.
        #[serde(skip_serializing_if = "Option::is_none")]
        max: Option<T>,
    },
    /// A heavy tail.
    Pareto {
        /// The smallest value.
        min: T,
        /// The lower, the heavier the tail.
        #[serde(deserialize_with = "positive")]
        shape: f64,
        /// Larger draws are cut to this.
        #[serde(skip_serializing_if = "Option::is_none")]
        max: Option<T>,
    },
    /// Values and their weights.
    Choice(Entries<T, Weight>),
}

/// A whole number that can be drawn.
pub trait Quantity: Copy {
    const MOST: f64;

    fn number(self) -> f64;
}

macro_rules! quantity {
    ($kind:ty, $most:expr, $value:ident => $number:expr) => {
        impl Quantity for $kind {
            const MOST: f64 = $most as f64;

            fn number(self) -> f64 {
                let $value = self;
                $number as f64
            }
        }
    };
}

quantity!(Time, limits::TIME_MS, time => time.0);
quantity!(Memory, limits::AMOUNT, memory => memory.0);
quantity!(u64, limits::AMOUNT, amount => amount);
quantity!(u32, limits::STAGE_CONTAINERS, count => count);
quantity!(i32, i32::MAX, priority => priority);

/// Values with running sums of their weights.
struct Weighted<T>(Vec<(T, f64)>);

impl<T> Weighted<T> {
    fn new(weights: impl Iterator<Item = (T, f64)>) -> Result<Self> {
        let sums = weights.filter(|(_, weight)| *weight > 0.0).scan(0.0, |sum, (value, weight)| {
            *sum += weight;
            Some((value, *sum))
        });
        let sums: Vec<_> = sums.collect();
        if sums.is_empty() { Err(Error::new("there is nothing to choose from")) } else { Ok(Self(sums)) }
    }

    /// For the keys of an object, whose order must not change a draw.
    fn sorted<K: Ord>(mut weights: Vec<(T, f64)>, key: fn(&T) -> K) -> Result<Self> {
        weights.sort_by_cached_key(|(value, _)| key(value));
        Self::new(weights.into_iter())
    }

    fn total(&self) -> f64 {
        self.0[self.0.len() - 1].1
    }

    /// The value whose stretch of the total holds `point`, and how far into that stretch it lies.
    fn at(&self, point: f64) -> (&T, f64) {
        let index = self.0.partition_point(|(_, sum)| *sum <= point).min(self.0.len() - 1);
        (&self.0[index].0, point - index.checked_sub(1).map_or(0.0, |before| self.0[before].1))
    }

    fn choose(&self, random: &mut Random) -> &T {
        self.at(random.uniform() * self.total()).0
    }
}

/// Draws whole numbers from a stream of its own.
pub struct Sampler(Box<dyn FnMut() -> i64 + Send>);

impl Sampler {
    fn new<T: Quantity>(draw: &Draw<T>, purpose: Purpose) -> Result<Self> {
        let checked = |value: T| match value.number() {
            number if number > T::MOST => {
                Err(Error::limit(format!("{number} is over the limit of {}", T::MOST)))
            }
            number => Ok(number),
        };
        let distribution = match draw {
            Form::Short(value) => return checked(*value).map(|value| Self(Box::new(move || value as i64))),
            Form::Full(distribution) => distribution,
        };
        let mut random = purpose.random();
        let (typical, max, mut factor): (_, _, Box<dyn FnMut() -> f64 + Send>) = match *distribution {
            Distribution::Uniform(low, high) => {
                let (low, high) = (checked(low)?, checked(high)?);
                if low > high {
                    return Err(Error::new("`uniform` takes its lower end first"));
                }
                return Ok(Self(Box::new(move || {
                    low as i64 + (random.uniform() * (high - low + 1.0)) as i64
                })));
            }
            Distribution::Choice(ref choices) => {
                let choices = choices.0.iter().map(|(value, weight)| Ok((checked(*value)? as i64, weight.0)));
                let choices = Weighted::sorted(choices.collect::<Result<_>>()?, |value| *value)?;
                return Ok(Self(Box::new(move || *choices.choose(&mut random))));
            }
            Distribution::Exponential(mean) => (mean, None, Box::new(move || random.exponential())),
            Distribution::LogNormal { median, sigma, max } => {
                (median, max, Box::new(move || libm::exp(sigma * random.normal())))
            }
            Distribution::Pareto { min, shape, max } => {
                (min, max, Box::new(move || libm::exp(random.exponential() / shape)))
            }
        };
        let (typical, most) = (checked(typical)?, max.map_or(Ok(T::MOST), checked)?);
        if typical <= 0.0 || most < typical {
            return Err(Error::new("a `mean`, `median` or `min` must be above 0 and not above `max`"));
        }
        Ok(Self(Box::new(move || (typical * factor()).round().clamp(1.0, most) as i64)))
    }

    /// A sampler for a field that may be left out; errors name the field.
    pub fn of<T: Quantity>(draw: Option<&Draw<T>>, purpose: Purpose, key: &str) -> Result<Option<Self>> {
        draw.map(|draw| Self::new(draw, purpose.of(key)).map_err(|error| error.within(key))).transpose()
    }

    #[inline]
    pub fn draw(&mut self) -> i64 {
        self.0()
    }
}

/// Names that are taken in turn, or chosen at random.
pub type Names = Form<Many<Pattern>, NameChoice>;

/// A name drawn at random.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NameChoice {
    /// Names and their weights. The names of a pattern share its weight evenly.
    Choice(Entries<Pattern, Weight>),
}

/// Draws names from a stream of its own.
pub struct NameSampler {
    patterns: Weighted<Pattern>,
    random: Option<Box<Random>>,
    turn: u64,
}

impl NameSampler {
    /// A sampler for the field `key`, which its errors name.
    pub fn new(names: &Names, purpose: Purpose, key: &str) -> Result<Self> {
        let patterns = match names {
            Form::Short(Many(patterns)) => {
                Weighted::new(patterns.iter().map(|pattern| (pattern.clone(), pattern.count() as f64)))
            }
            Form::Full(NameChoice::Choice(choices)) => {
                let weights = choices.0.iter().map(|(pattern, weight)| (pattern.clone(), weight.0));
                Weighted::sorted(weights.collect(), Pattern::to_string)
            }
        };
        let random = matches!(names, Form::Full(_)).then(|| Box::new(purpose.of(key).random()));
        Ok(Self { patterns: patterns.map_err(|error| error.within(key))?, random, turn: 0 })
    }

    pub fn draw(&mut self) -> Name {
        let (pattern, index) = if let Some(random) = &mut self.random {
            let pattern = self.patterns.choose(random);
            (pattern, random.uniform() * pattern.count() as f64)
        } else {
            let turn = self.turn;
            self.turn = (turn + 1) % self.patterns.total() as u64;
            self.patterns.at(turn as f64)
        };
        pattern.name(index as u64)
    }
}
