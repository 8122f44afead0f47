//! Catches a misspelt queue in a property that a scenario or a flag sets. Hadoop's own files are left
//! alone, as they often keep the keys of queues that are gone.

use super::translate::CAPACITY;
use crate::model::{Error, Properties, Result};

/// The first parts of a queue's keys that have several.
const KEY_GROUPS: [&str; 7] = [
    "accessible-node-labels",
    "user-settings",
    "ordering-policy",
    "intra-queue-preemption",
    "leaf-queue-template",
    CREATES[0],
    CREATES[1],
];
const CREATES: [&str; 2] = ["auto-create-child-queue", "auto-queue-creation-v2"];

/// Refuses the key of a Capacity Scheduler queue that is neither declared nor made on demand.
pub fn check_queue_of(key: &str, properties: &Properties) -> Result<()> {
    let mut path = format!("{CAPACITY}.root");
    let below = key.strip_prefix(&path).and_then(|rest| rest.strip_prefix('.')?.rsplit_once('.'));
    for (level, name) in below.into_iter().flat_map(|(above_last, _)| above_last.split('.')).enumerate() {
        let own = |key: &str| properties.get(&format!("{path}.{key}")).map(|set| set.value.trim());
        let listed = own("queues").unwrap_or(if level == 0 { "default" } else { "" });
        let children = listed.split(',').map(str::trim).filter(|child| !child.is_empty());
        if !children.clone().any(|child| child == name) {
            let is_on =
                |group| own(&format!("{group}.enabled")).is_some_and(|on| on.eq_ignore_ascii_case("true"));
            if name == "*" || KEY_GROUPS.contains(&name) || CREATES.into_iter().any(is_on) {
                break;
            }
            let queue = format!("{}.{name}", &path[CAPACITY.len() + 1..]);
            return Err(Error::new(format!("there is no queue `{queue}`")).expecting(name, children));
        }
        path = format!("{path}.{name}");
    }
    Ok(())
}
