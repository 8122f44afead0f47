//! A scenario's own queues.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::generate::size::Size;
use super::pattern::Pattern;
use crate::input::json::shapes::{Entries, Form, Weight, is_default};
use crate::model::units::Time;

/// Queues by name. A name may be a pattern, for many queues alike.
pub type Queues = Entries<Pattern, Queue>;

/// A queue. One with no `queues` of its own is a leaf.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Queue {
    /// Its share, against its siblings' weights; by default 1.
    pub weight: Option<Weight>,
    /// What it is guaranteed: a percentage of its parent's, or a size.
    pub capacity: Option<Form<Percent, Size>>,
    /// The Fair Scheduler serves it first while it has less than this.
    pub min: Option<Size>,
    /// The most that it may use: a percentage of the cluster, or a size.
    pub max: Option<Form<Percent, Size>>,
    /// The most apps that run at once in it and below it.
    pub max_running_apps: Option<u32>,
    /// On `root` only: the most apps that one user runs at once.
    pub max_running_apps_per_user: Option<u32>,
    /// How it and the queues below it order their members; `fifo` applies to leaves only.
    pub ordering: Option<Ordering>,
    /// The part of each leaf's share that masters may take.
    #[serde(deserialize_with = "part")]
    pub master_share: Option<Percent>,
    /// Capacity Scheduler: the part of each leaf that a user can count on when others want it too.
    pub min_user_share: Option<Percent>,
    /// Capacity Scheduler: how many times each leaf's capacity one user may take; -1 is no limit.
    pub user_limit_factor: Option<f64>,
    /// Capacity Scheduler: node labels that it may use, and its percentage of its parent's part of each.
    pub partitions: Entries<String, Percent>,
    /// If false, nothing is preempted from it or from the queues below it.
    pub preemptable: Option<bool>,
    /// Fair Scheduler: it preempts after this long below its `min`.
    pub min_share_preemption_timeout: Option<Time>,
    /// Fair Scheduler: it preempts after this long below the threshold of its fair share.
    pub fair_share_preemption_timeout: Option<Time>,
    /// Fair Scheduler: that threshold; by default 50%.
    #[serde(deserialize_with = "part")]
    pub fair_share_preemption_threshold: Option<Percent>,
    /// The queues below it.
    pub queues: Queues,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ordering {
    /// Least memory for its weight first.
    Fair,
    /// Least dominant share for its weight first.
    Drf,
    /// Oldest first.
    Fifo,
}

/// A percentage such as "25%".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value", into = "String")]
#[schemars(with = "String", extend("type" = ["string", "number"]))]
pub struct Percent(pub f64);

impl TryFrom<Value> for Percent {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let text = written.as_str().and_then(|text| text.trim().strip_suffix('%')?.trim().parse().ok());
        // A bare 0.5 might be meant as a half.
        let number = text.or(written.as_f64().filter(|number| *number == 0.0 || *number > 1.0));
        let percent = number.filter(|number| (0.0..=100.0).contains(number));
        percent
            .map(Self)
            .ok_or_else(|| format!("expected a percentage from \"0%\" to \"100%\", not {written}"))
    }
}

/// Reads a percentage for a setting that Hadoop writes as a fraction, or that fraction.
fn part<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Percent>, D::Error> {
    let written = Value::deserialize(input)?;
    match written.as_f64() {
        Some(fraction @ 0.0..=1.0) => Ok(Some(Percent(fraction * 100.0))),
        _ => Percent::try_from(written).map(Some).map_err(de::Error::custom),
    }
}

impl From<Percent> for String {
    fn from(percent: Percent) -> Self {
        format!("{}%", percent.0)
    }
}

impl Queue {
    pub fn count(&self) -> u64 {
        let below = self.queues.0.iter().map(|(names, queue)| names.count().saturating_mul(queue.count()));
        below.fold(1, u64::saturating_add)
    }

    /// How many levels of queues lie below it.
    pub fn levels(&self) -> usize {
        self.queues.0.iter().map(|(_, queue)| queue.levels() + 1).max().unwrap_or(0)
    }

    pub fn has_drf(&self) -> bool {
        self.ordering == Some(Ordering::Drf) || self.queues.0.iter().any(|(_, queue)| queue.has_drf())
    }

    pub fn weight(&self) -> f64 {
        self.weight.map_or(1.0, |weight| weight.0)
    }
}
