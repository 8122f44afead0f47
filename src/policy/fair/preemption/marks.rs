use std::collections::VecDeque;

use crate::engine::{Actions, AppId, Cluster, ContainerId, Table};
use crate::model::{Millis, Resources, Result};

/// The containers that are to be preempted once `waitTimeBeforeKill` has passed.
#[derive(Debug, Default)]
pub struct Marks {
    /// For each container slot, the serial of the last one there that was marked.
    serials: Table<ContainerId, u64>,
    /// Each attempt's running containers that are marked, summed.
    pub of_attempt: Table<AppId, Resources>,
    kills: VecDeque<(Millis, ContainerId, u64)>,
}

impl Marks {
    pub fn has(&self, cluster: &Cluster, id: ContainerId) -> bool {
        self.serials.get(id) == Some(&cluster.container(id).serial)
    }

    pub fn add(&mut self, cluster: &Cluster, id: ContainerId, kill_ms: Millis) {
        let victim = cluster.container(id);
        self.of_attempt[victim.app] += &victim.size;
        *self.serials.entry(id) = victim.serial;
        self.kills.push_back((kill_ms, id, victim.serial));
    }

    pub fn released(&mut self, cluster: &Cluster, id: ContainerId) {
        if self.has(cluster, id) {
            let container = cluster.container(id);
            self.of_attempt[container.app] -= &container.size;
        }
    }

    pub fn next_kill_ms(&self) -> Option<Millis> {
        self.kills.front().map(|kill| kill.0)
    }

    pub fn kill_due(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        while let Some((_, container, serial)) = self.kills.pop_front_if(|kill| kill.0 <= actions.now_ms()) {
            if actions.is_running(container, serial) {
                actions.preempt(container)?;
            }
        }
        Ok(())
    }
}
