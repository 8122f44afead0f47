//! The engine's check of its own bookkeeping, which the harness makes after every step.

use super::cluster::Cluster;
use super::ids::{ContainerId, QueueId, Table};
use super::queues::Load;
use crate::model::{Error, Resources, Result};

/// Checks the running totals against a recount, and that no node is overfilled.
pub(super) fn audit(cluster: &Cluster) -> Result<()> {
    let sum = |containers: &mut dyn Iterator<Item = ContainerId>| {
        containers.fold(Resources::ZERO, |sum, id| &sum + &cluster.containers[id].size)
    };
    for (id, node) in cluster.nodes() {
        let held = sum(&mut cluster.containers_on(id));
        if !(cluster.fits(&held, &node.total) || node.is_resized) || &node.total - &held != node.free {
            return Err(Error::new(format!("node {} is overfilled or miscounted", cluster.node_name(id))));
        }
    }
    let mut loads = Table::<QueueId, Load>::default();
    for (id, app) in cluster.apps() {
        if sum(&mut cluster.containers_of(id)) != app.usage {
            return Err(Error::new(format!("the usage of app {} is miscounted", app.spec.name)));
        }
        loads.entry(app.queue).add(&cluster.load_of(id));
    }
    match cluster.queues.ids().find(|&queue| *loads.entry(queue) != cluster.queues.loads[queue]) {
        Some(queue) => Err(Error::new(format!("the load of {} is miscounted", cluster.queues.name(queue)))),
        None => Ok(()),
    }
}
