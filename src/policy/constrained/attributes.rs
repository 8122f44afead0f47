//! Attribute names and values as numbers.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::Name;

pub(super) const DEDICATED_NAME: &str = "dedicated";

/// An attribute's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Attribute(u32);

impl Attribute {
    pub const DEDICATED: Self = Self(0);
}

/// One value of one attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Pair {
    pub attribute: Attribute,
    value: u32,
}

/// A host's pairs, sorted, each once.
pub(super) type Pairs = SmallVec<[Pair; 4]>;

#[derive(Default)]
struct Values {
    numbers: FxHashMap<Name, u32>,
    /// For each value, how many present hosts have it.
    hosts: Vec<u32>,
    most_on_one_host: usize,
}

/// Every name and value met so far.
#[derive(Default)]
pub(super) struct Attributes {
    numbers: FxHashMap<Name, u32>,
    values: Vec<Values>,
}

fn number(numbers: &mut FxHashMap<Name, u32>, name: &str) -> u32 {
    let next = numbers.len() as u32;
    numbers.get(name).copied().unwrap_or_else(|| *numbers.entry(name.into()).or_insert(next))
}

impl Attributes {
    pub fn new() -> Self {
        let mut attributes = Self::default();
        attributes.attribute(DEDICATED_NAME);
        attributes
    }

    pub fn attribute(&mut self, name: &str) -> Attribute {
        let attribute = Attribute(number(&mut self.numbers, name));
        self.values.resize_with(self.numbers.len(), Values::default);
        attribute
    }

    /// Names and values as a set of pairs.
    pub fn pairs<'a>(&mut self, written: impl Iterator<Item = (&'a Name, &'a Name)>) -> Pairs {
        let pair = |(name, value): (&Name, &Name)| {
            let attribute = self.attribute(name);
            let values = &mut self.values[attribute.0 as usize];
            let value = number(&mut values.numbers, value);
            values.hosts.resize(values.numbers.len(), 0);
            Pair { attribute, value }
        };
        let mut pairs: Pairs = written.map(pair).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// Notes that a host with these pairs came (1) or went (-1).
    pub fn count_host(&mut self, pairs: &[Pair], change: i32) {
        for same in pairs.chunk_by(|a, b| a.attribute == b.attribute) {
            let values = &mut self.values[same[0].attribute.0 as usize];
            values.most_on_one_host = values.most_on_one_host.max(same.len());
            for pair in same {
                let hosts = &mut values.hosts[pair.value as usize];
                *hosts = hosts.wrapping_add_signed(change);
            }
        }
    }

    /// How many present hosts have a pair.
    pub fn hosts_with(&self, pair: Pair) -> u32 {
        self.values[pair.attribute.0 as usize].hosts[pair.value as usize]
    }

    /// The values of an attribute that present hosts have, unless there may be more than `most`.
    pub fn values_in_use(&self, attribute: Attribute, most: usize) -> Option<impl Iterator<Item = Pair>> {
        let hosts = &self.values[attribute.0 as usize].hosts;
        let in_use = (0..).zip(hosts).filter(|(_, hosts)| **hosts > 0);
        (hosts.len() <= most).then(|| in_use.map(move |(value, _)| Pair { attribute, value }))
    }

    /// The most values of an attribute that this many tasks can sit on.
    pub fn most_values(&self, attribute: Attribute, tasks: usize) -> usize {
        let values = &self.values[attribute.0 as usize];
        values.hosts.len().min(tasks.saturating_mul(values.most_on_one_host))
    }
}
