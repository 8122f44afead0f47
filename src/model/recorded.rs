//! What a cluster's history says of an app. It is only reported, and no decision hangs on it.

use serde::{Deserialize, Serialize};

use super::scalars::{Millis, Name};

/// An app as a real cluster ran it.
#[serde_with::apply(Option => #[serde(skip_serializing_if = "Option::is_none")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recorded {
    /// The name that its user gave it.
    pub name: Option<Name>,
    /// YARN's application type, such as `MAPREDUCE`.
    #[serde(rename = "type")]
    pub app_type: Option<Name>,
    /// When it was submitted, counted from the start of 1970 in UTC.
    pub date_ms: Option<Millis>,
    /// How much the history told of it.
    pub detail: Option<Detail>,
    /// From its submission to its first container besides the master's.
    pub wait_ms: Option<Millis>,
    /// From its submission to its finish.
    pub completion_ms: Option<Millis>,
    /// YARN's final status, such as `SUCCEEDED`.
    pub status: Option<Name>,
}

/// What an app's model was made from, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// Its tasks, from a job history file or a Spark event log.
    Tasks,
    /// Its containers, from the ResourceManager's log.
    Containers,
    /// Its totals, from a summary line or a REST response.
    Totals,
}
