//! How much more work there is to be: `1.5`, `etl=2` or `1.2,etl=2`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::input::scenario::{Scenario, multiplied};
use crate::model::queue_names::full;
use crate::model::{Error, Result};
use crate::study::values::parse_factor;

const ROOT: &str = "root";

/// Factors on the number of apps, for all of them or by queue. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Growth(BTreeMap<String, f64>);

impl Growth {
    pub(super) fn is_none(&self) -> bool {
        self.0.values().all(|factor| *factor == 1.0)
    }

    /// A guess at how hard it is on a cluster: the factor of all apps, and then the largest.
    pub(super) fn weight(&self) -> (f64, f64) {
        (self.0.get(ROOT).copied().unwrap_or(1.0), self.0.values().copied().fold(1.0, f64::max))
    }

    pub(super) fn apply(&self, scenario: &mut Scenario) -> Result<()> {
        match self.0.get(ROOT) {
            Some(&factor) if self.0.len() == 1 => {
                scenario.load = multiplied(scenario.load, factor).map_err(|error| error.within("load"))?;
            }
            _ if self.0.is_empty() => {}
            _ if scenario.queue_load.is_empty() => scenario.queue_load.clone_from(&self.0),
            _ => return Err(Error::new("growth by queue cannot be laid over the scenario's `queue_load`")),
        }
        Ok(())
    }
}

impl FromStr for Growth {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut factors = BTreeMap::new();
        for part in text.split(',') {
            let (queue, factor) = part.rsplit_once('=').unwrap_or((ROOT, part));
            let Some(factor) = parse_factor(factor).filter(|factor| factor.is_finite()) else {
                return Err(Error::new(
                    "expected a factor of at least 1, such as 1.5 for half as many apps again, or QUEUE=FACTOR",
                ));
            };
            if factors.insert(full(queue.trim()).into(), factor).is_some() {
                return Err(Error::new(format!("{} has two factors", full(queue.trim()))));
            }
        }
        Ok(Self(factors))
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(queue, factor): (&String, &f64)| match queue.as_str() {
            ROOT => format!("x{factor}"),
            queue => format!("x{factor} in {queue}"),
        };
        write!(out, "load {}", self.0.iter().map(part).join(", "))
    }
}
