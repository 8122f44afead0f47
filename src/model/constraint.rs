use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::scalars::Name;

/// A condition on one attribute of a host, as in Apache Aurora.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    /// The attribute's name.
    pub attribute: Name,
    /// What must hold for it.
    pub rule: ConstraintRule,
}

/// What a [`Constraint`] demands. It prints in Aurora's syntax.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstraintRule {
    /// The host has one of the values or, if negated, none of them.
    Values {
        /// Written as a leading `!`.
        negated: bool,
        /// Written with commas between them.
        values: Vec<Name>,
    },
    /// The job has fewer tasks than this on each of the host's values.
    Limit(i64),
}

impl Constraint {
    /// Reads Aurora's syntax: `a,b`, `!a,b` or `limit:N`. Nothing is trimmed.
    pub fn parse(attribute: &str, text: &str) -> Result<Self> {
        let rule = if let Some(limit) = text.strip_prefix("limit:") {
            ConstraintRule::Limit(limit.parse().map_err(|_| {
                Error::new(format!("the limit on `{attribute}` must be a whole number, not `{limit}`"))
            })?)
        } else {
            let list = text.strip_prefix('!');
            let values = list.unwrap_or(text).split(',').map(Name::from).collect();
            ConstraintRule::Values { negated: list.is_some(), values }
        };
        Ok(Self { attribute: attribute.into(), rule })
    }
}

impl fmt::Display for ConstraintRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Values { negated, values } => {
                write!(out, "{}{}", if *negated { "!" } else { "" }, values.join(","))
            }
            Self::Limit(limit) => write!(out, "limit:{limit}"),
        }
    }
}

/// A host's maintenance mode, in the order in which hosts are offered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HostMode {
    /// In service.
    #[default]
    #[serde(alias = "NONE")]
    None,
    /// Usable, but tried after the hosts in service.
    #[serde(alias = "SCHEDULED")]
    Scheduled,
    /// Takes no tasks, and its tasks are moved off.
    #[serde(alias = "DRAINING")]
    Draining,
    /// Takes no tasks.
    #[serde(alias = "DRAINED")]
    Drained,
}

/// Whether an app's tasks may be preempted under the constrained policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Gives way only to a higher priority of its own user and tier.
    Preferred,
    /// Gives way to any preferred task.
    #[default]
    Preemptible,
    /// Preemptible, and runs on oversubscribed CPU.
    Revocable,
}
