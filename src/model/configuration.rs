use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::Place;

/// A scheduler's settings in Hadoop's own terms, not yet interpreted. Real XML files and a
/// scenario's inline queues both become one of these, so each policy has a single parser.
#[derive(Clone, Debug, Default)]
pub struct Configuration {
    /// `yarn-site.xml`, `resource-types.xml`, `capacity-scheduler.xml` and any others, later over
    /// earlier, with `${}` variables expanded.
    pub properties: Properties,
    /// The `<allocations>` element of `fair-scheduler.xml`.
    pub allocations: Option<Element>,
    /// What applies where nothing is set.
    pub defaults: Defaults,
    /// Admit every user to every queue.
    pub ignore_acls: bool,
    /// Whether the queues are translated from a scenario's own, so that they mean what the scenario says.
    pub has_scenario_queues: bool,
    /// What stays when the scheduler's file is replaced.
    pub site: SiteSettings,
}

impl Configuration {
    /// The key that names the scheduler.
    pub const SCHEDULER_CLASS: &str = "yarn.resourcemanager.scheduler.class";
    /// The memory of the largest container, by Hadoop's default.
    pub const LARGEST_MB: i64 = 8192;
    /// Its vcores.
    pub const LARGEST_VCORES: i64 = 4;
}

/// The properties that do not come from `capacity-scheduler.xml`, with their variables unexpanded.
#[derive(Clone, Debug, Default)]
pub struct SiteSettings {
    /// Those that the scheduler's file overrides are here too.
    pub properties: Properties,
    /// The names that it cannot override.
    pub finals: BTreeSet<String>,
}

/// What applies where a configuration sets nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Defaults {
    /// Any trace runs: sizes are not rounded or capped, queues are made on demand, and a node takes
    /// all the work that fits.
    #[default]
    Permissive,
    /// Hadoop's own defaults.
    Yarn,
}

/// Hadoop properties by name.
pub type Properties = BTreeMap<String, Property>;

/// The value of a Hadoop property.
#[derive(Clone, Debug, Default)]
pub struct Property {
    /// As written, not trimmed: blanks matter in an ACL.
    pub value: String,
    /// Where it was set.
    pub place: Place,
}

impl Property {
    /// Whether it stands in one of Hadoop's files. A scenario's settings and flags have no line.
    pub fn is_from_hadoop(&self) -> bool {
        self.place.line > 0
    }
}

/// An XML element.
#[derive(Clone, Debug, Default)]
pub struct Element {
    /// Its tag.
    pub tag: String,
    /// Its attributes.
    pub attributes: Vec<(String, String)>,
    /// Its own text, not trimmed.
    pub text: String,
    /// The elements inside it.
    pub children: Vec<Element>,
    /// Whether there is a comment among them.
    pub has_comment: bool,
    /// Where it starts.
    pub place: Place,
}

impl Element {
    /// The settings that a queue of an allocation file can hold.
    pub const QUEUE_TAGS: [&str; 14] = [
        "weight",
        "minResources",
        "maxResources",
        "maxChildResources",
        "maxContainerAllocation",
        "maxRunningApps",
        "maxAMShare",
        "schedulingPolicy",
        "aclSubmitApps",
        "aclAdministerApps",
        "allowPreemptionFrom",
        "minSharePreemptionTimeout",
        "fairSharePreemptionTimeout",
        "fairSharePreemptionThreshold",
    ];

    /// An element that holds only text.
    pub fn new(tag: &str, text: impl ToString, place: &Place) -> Self {
        Self { tag: tag.into(), text: text.to_string(), place: place.clone(), ..Self::default() }
    }

    /// A queue of an allocation file.
    pub fn queue(name: &str, children: Vec<Self>, place: &Place) -> Self {
        Self { attributes: vec![("name".into(), name.into())], children, ..Self::new("queue", "", place) }
    }

    /// Whether it declares a queue in an allocation file.
    pub fn is_queue(&self) -> bool {
        self.tag == "queue" || self.tag == "pool"
    }

    /// The value of an attribute.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}
