//! The two schedulers whose settings are known, and the queues that their files declare.

use std::cmp::Reverse;

use itertools::Itertools;

use super::keys::{CAPACITY, elements_of, thousandths, value_in};
use crate::model::Configuration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    Fair,
    Capacity,
}

impl Scheduler {
    /// The one behind a policy's name.
    pub fn of(policy: &str) -> Option<Self> {
        match policy {
            "fair" | "drf" | "fifo" => Some(Self::Fair),
            "capacity" | "capacity-fair" => Some(Self::Capacity),
            _ => None,
        }
    }

    /// The names of the queues that a configuration declares right below one.
    pub fn children(self, configuration: &Configuration, queue: &str) -> Vec<String> {
        let names: Vec<_> = match self {
            Self::Fair => (elements_of(configuration, queue).into_iter().flat_map(|parent| &parent.children))
                .filter_map(|child| child.attribute("name").filter(|_| child.is_queue()))
                .collect(),
            Self::Capacity => value_in(configuration, &format!("{CAPACITY}.{queue}.queues"))
                .unwrap_or("")
                .split(',')
                .collect(),
        };
        let names = names.into_iter().map(str::trim).filter(|name| !name.is_empty()).unique();
        names.map(|name| format!("{queue}.{name}")).collect()
    }

    pub fn declares(self, configuration: &Configuration, queue: &str) -> bool {
        self.children(configuration, parent(queue)).iter().any(|child| child == queue)
    }
}

/// Whether a policy orders apps in its own way, whatever the files say.
pub fn overrides_ordering(policy: &str) -> bool {
    matches!(policy, "drf" | "fifo" | "capacity-fair")
}

pub fn parent(queue: &str) -> &str {
    queue.rsplit_once('.').map_or("", |(parent, _)| parent)
}

/// The keys of the other percentages that must add up with this one.
pub fn sibling_percentages(configuration: &Configuration, key: &str) -> Vec<String> {
    let queue = key.strip_prefix(CAPACITY).and_then(|key| key.strip_prefix('.')?.strip_suffix(".capacity"));
    let share = |key: &str| thousandths(value_in(configuration, key)?);
    let siblings = queue
        .filter(|_| share(key).is_some())
        .map(|it| Scheduler::Capacity.children(configuration, parent(it)));
    let keys = siblings.into_iter().flatten().map(|sibling| format!("{CAPACITY}.{sibling}.capacity"));
    keys.filter(|other| other != key && share(other) > Some(0))
        .sorted_by_key(|other| Reverse(share(other)))
        .collect()
}
