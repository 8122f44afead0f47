use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};

/// A name for all [`Bookkeeping`] switches at one end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Implementation {
    /// Sorts, recounts and rebuilds, as the original schedulers did.
    Naive,
    /// Keeps its state up to date.
    #[default]
    Incremental,
}

/// How a policy keeps its state. No switch changes a decision, only the work done to reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bookkeeping {
    /// The end from which the switches were set. A policy with no switches of its own follows this.
    pub base: Implementation,
    /// Sort members on each attempt, in place of an ordered set.
    pub sorts: bool,
    /// Make new objects for each weight that is read.
    pub allocates_weights: bool,
    /// Make a new object for each app's usage that is read.
    pub allocates_usage: bool,
    /// Sum a queue's usage through the tree on each read, in place of running totals.
    pub recounts_usage: bool,
    /// Visit every app and queue, in place of those that could take the node.
    pub scans_all: bool,
    /// Recompute every demand and share on each update, in place of those that changed.
    pub updates_all: bool,
    /// Keep a job's attribute counts between rounds, in place of rebuilding them.
    pub keeps_attribute_counts: bool,
    /// When rebuilding, do it only if a limit constraint asks for a count.
    pub defers_attribute_counts: bool,
}

/// A named choice of [`Bookkeeping`].
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    /// As written in `--switch NAME=VALUE`.
    pub name: &'static str,
    /// Its values, from naive to incremental.
    pub values: &'static [&'static str],
    apply: fn(&mut Bookkeeping, usize),
}

/// Every switch.
pub const SWITCHES: [Switch; 7] = [
    Switch { name: "order", values: &["sorted", "kept"], apply: |b, value| b.sorts = value == 0 },
    Switch {
        name: "weights",
        values: &["fresh", "reused"],
        apply: |b, value| b.allocates_weights = value == 0,
    },
    Switch {
        name: "app-usage",
        values: &["copied", "shared"],
        apply: |b, value| b.allocates_usage = value == 0,
    },
    Switch {
        name: "queue-usage",
        values: &["recounted", "kept"],
        apply: |b, value| b.recounts_usage = value == 0,
    },
    Switch { name: "scan", values: &["all", "waiting"], apply: |b, value| b.scans_all = value == 0 },
    Switch { name: "update", values: &["all", "changed"], apply: |b, value| b.updates_all = value == 0 },
    Switch {
        name: "attribute-counts",
        values: &["rebuilt", "lazy", "kept"],
        apply: |b, value| (b.defers_attribute_counts, b.keeps_attribute_counts) = (value >= 1, value == 2),
    },
];

impl Bookkeeping {
    /// Every switch at one end.
    pub fn of(base: Implementation) -> Self {
        let naive = base == Implementation::Naive;
        Self {
            base,
            sorts: naive,
            allocates_weights: naive,
            allocates_usage: naive,
            recounts_usage: naive,
            scans_all: naive,
            updates_all: naive,
            keeps_attribute_counts: !naive,
            defers_attribute_counts: !naive,
        }
    }

    /// Sets one of the [`SWITCHES`] by name.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let switch = SWITCHES.iter().find(|switch| switch.name == name).ok_or_else(|| {
            Error::new(format!("no switch is named `{name}`"))
                .expecting(name, SWITCHES.map(|switch| switch.name))
        })?;
        let index = switch.values.iter().position(|known| *known == value).ok_or_else(|| {
            Error::new(format!("the switch `{name}` cannot be `{value}`"))
                .expecting(value, switch.values.iter().copied())
        })?;
        (switch.apply)(self, index);
        Ok(())
    }
}
