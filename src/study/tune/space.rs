//! The settings that a search may change, and the values that each can take.

use std::collections::BTreeMap;

use super::keys::{Changes, thousandths, value_in};
use crate::model::Configuration;

/// A percentage is round if it is a multiple of 5.
const ROUND_THOUSANDTHS: i64 = 5000;

/// For each knob, the index of one of its values.
pub type Point = Vec<usize>;

/// What a setting does to apps, which says what causes of waiting it can remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lever {
    Share,
    Maximum,
    Masters,
    RunningApps,
    UserFactor,
    UserMinimum,
    Ordering,
    Preemption,
    Heartbeat,
    Locality,
    /// The number of nodes, or how they are scaled.
    Nodes,
    /// Whatever the user named.
    Named,
}

/// One setting.
#[derive(Clone, Debug)]
pub struct Knob {
    pub key: String,
    pub lever: Lever,
    /// The full name of the queue that it belongs to, or `root`.
    pub queue: String,
    /// From the least to the most, if they have an order.
    pub values: Vec<String>,
    pub is_ordered: bool,
    /// The index that stands for leaving it as it is.
    pub origin: usize,
    /// The keys of the percentages that give up what this one gains.
    pub donors: Vec<String>,
    /// A flag without which it does nothing, and which is turned on with it.
    pub switch: Option<&'static str>,
}

impl Knob {
    /// A knob over values with their sizes. `now` is the size of the value in force.
    pub fn ordered(key: String, now: f64, values: impl IntoIterator<Item = (f64, String)>) -> Self {
        let mut values: Vec<_> = values.into_iter().filter(|(size, _)| *size != now).collect();
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        values.dedup_by(|a, b| a.1 == b.1);
        let origin = values.partition_point(|(size, _)| *size < now);
        let mut values: Vec<_> = values.into_iter().map(|(_, text)| text).collect();
        values.insert(origin, String::new());
        let (lever, queue) = (Lever::Named, "root".to_owned());
        Self { key, lever, queue, values, is_ordered: true, origin, donors: Vec::new(), switch: None }
    }

    /// A knob over values that have no order.
    pub fn choice(key: String, now: &str, values: &[impl AsRef<str>]) -> Self {
        let others = values.iter().map(AsRef::as_ref).filter(|value| !value.eq_ignore_ascii_case(now));
        let others = others.enumerate().map(|(index, value)| (index as f64, value.to_owned()));
        Self { is_ordered: false, ..Self::ordered(key, -1.0, others) }
    }

    /// How far apart two of its values are, from 0 to 1.
    pub fn distance(&self, one: usize, other: usize) -> f64 {
        match self.is_ordered {
            true => one.abs_diff(other) as f64 / (self.values.len() - 1).max(1) as f64,
            false => f64::from(u8::from(one != other)),
        }
    }
}

pub struct Space {
    pub knobs: Vec<Knob>,
    /// What is in force before any change.
    pub configuration: Configuration,
}

impl Space {
    /// The point that changes nothing.
    pub fn origin(&self) -> Point {
        self.knobs.iter().map(|knob| knob.origin).collect()
    }

    /// The knobs that a point turns.
    pub fn turned<'a>(&'a self, point: &'a Point) -> impl Iterator<Item = usize> + 'a {
        (0..point.len()).filter(|&knob| point[knob] != self.knobs[knob].origin)
    }

    /// What a point changes, unless it asks for percentages that cannot be.
    pub fn changes(&self, point: &Point) -> Option<Changes> {
        let (mut changes, mut shares) = (Changes::new(), BTreeMap::new());
        let now = |key: &str| thousandths(value_in(&self.configuration, key)?);
        for index in self.turned(point) {
            let Knob { key, values, donors, switch, .. } = &self.knobs[index];
            let value = &values[point[index]];
            changes.extend(switch.map(|key| (key.to_owned(), "true".to_owned())));
            if donors.is_empty() {
                changes.insert(key.clone(), value.clone());
                continue;
            }
            let gain = thousandths(value)? - now(key)?;
            let held: Vec<_> = donors.iter().map(|donor| now(donor)).collect::<Option<_>>()?;
            let losses = donors.iter().zip(spread(-gain, &held));
            for (key, change) in losses.chain([(key, gain)]) {
                *shares.entry(key).or_insert(now(key)?) += change;
            }
        }
        // Several moves between the same queues can leave a remainder on each.
        let is_odd = |share: &i64| share % ROUND_THOUSANDTHS != 0;
        let is_named = self.knobs.iter().any(|knob| knob.lever == Lever::Named);
        let were_odd = shares.keys().filter_map(|key| now(key)).filter(is_odd).count();
        (is_named || shares.values().copied().filter(is_odd).count() <= were_odd).then_some(())?;
        for (key, share) in shares.into_iter().filter(|(key, share)| Some(*share) != now(key)) {
            // A queue without a capacity takes no apps.
            (share > 0).then_some(())?;
            changes.insert(key.clone(), (share as f64 / 1000.0).to_string());
        }
        changes.keys().all(|key| !self.is_over_its_maximum(key, &changes)).then_some(changes)
    }

    /// Whether these changes lift the capacity of a key's queue over its maximum.
    fn is_over_its_maximum(&self, key: &str, changes: &Changes) -> bool {
        let Some((queue, "capacity" | "maximum-capacity")) = key.rsplit_once('.') else { return false };
        let [capacity, maximum] = ["capacity", "maximum-capacity"].map(|name| {
            let key = format!("{queue}.{name}");
            thousandths(changes.get(&key).map(String::as_str).or(value_in(&self.configuration, &key))?)
        });
        capacity.zip(maximum).is_some_and(|(capacity, maximum)| (0..capacity).contains(&maximum))
    }
}

/// Splits a change in proportion to what each holds, in whole percent. The largest takes what is left.
fn spread(change: i64, held: &[i64]) -> Vec<i64> {
    let total = held.iter().sum::<i64>().max(1);
    let mut parts: Vec<_> = held.iter().map(|own| change * own / total / 1000 * 1000).collect();
    if let Some(largest) = (0..held.len()).max_by_key(|&index| held[index]) {
        parts[largest] += change - parts.iter().sum::<i64>();
    }
    parts
}

#[test]
fn a_spread_change_keeps_its_sum_in_whole_percent() {
    assert_eq!(spread(-10_000, &[30_000, 20_000, 10_000]), [-6000, -3000, -1000]);
    assert_eq!(spread(6666, &[33_333]), [6666]);
}
