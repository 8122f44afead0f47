//! What each queue and user is owed, and how fairly they are served. No decision hangs on any of it.

mod division;
mod fairness;
mod tree;
mod users;

use self::division::Scale;
use self::fairness::Fairness;
pub use self::tree::Entitlement;
use self::tree::Tree;
use self::users::Users;
use super::cluster::Cluster;
use super::ids::{AppId, Id, QueueId};
use super::queues::Load;
use crate::model::{Millis, Resources};

#[derive(Debug, Default)]
pub(super) struct Shares {
    tree: Tree,
    users: Users,
    /// By queue, as of the last sample.
    owed: Vec<Resources>,
    among_queues: Fairness,
    among_users: Fairness,
}

impl Shares {
    /// Notes that an app's usage or demand may have changed.
    #[inline]
    pub fn follow(&mut self, cluster: &Cluster, app: AppId) {
        self.users.mark(cluster, app);
    }

    /// Gives what the policy owes each queue now. `sums` has each queue's load with its children's.
    pub fn sample(
        &mut self,
        cluster: &Cluster,
        time_ms: Millis,
        sums: &[Load],
        mut entitlement: impl FnMut(QueueId) -> Entitlement,
    ) -> &[Resources] {
        let (queues, total) = (&cluster.queues, cluster.total());
        let scale = Scale { total, types: if cluster.counts_memory_only { 1 } else { total.types() } };
        let active = queues.ids().filter(|queue| !sums[queue.index()].demand.is_zero());
        self.tree.fill(queues, scale, active.map(|queue| (queue, entitlement(queue))));

        let could_differ = self.tree.divide(queues, scale, true);
        self.owed.clear();
        self.owed.resize(sums.len(), Resources::ZERO);
        for (leaf, part) in self.tree.leaves(queues) {
            let owed = sums[leaf.index()].demand.map(|amount| (amount as f64 * part).round() as i64);
            queues.path(leaf).for_each(|queue| self.owed[queue.index()] += &owed);
        }

        // Fairness is always by dominant share, so that policies can be set against each other.
        if could_differ {
            self.tree.divide(queues, scale, false);
        }
        let shares = self.tree.leaves(queues).map(|(leaf, part)| {
            let Load { usage, demand, .. } = &sums[leaf.index()];
            (scale.dominant(usage), scale.dominant(demand) * part)
        });
        self.among_queues.sample(time_ms, shares);
        self.among_users.sample(time_ms, self.users.shares(cluster, scale, &self.tree));
        &self.owed
    }

    /// Among queues, and among users.
    pub fn fairness(&self, end_ms: Millis) -> [f64; 2] {
        [&self.among_queues, &self.among_users].map(|fairness| fairness.mean(end_ms))
    }
}
