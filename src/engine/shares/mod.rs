//! What each queue and user is owed, and how fairly they are served. No decision hangs on any of it.

mod division;
mod fairness;
mod parts;
mod tree;
mod users;

use std::ops::Range;

use self::fairness::Fairness;
use self::parts::{Any, Fixed, Parts, Scale, largest};
pub use self::tree::Entitlement;
use self::tree::Tree;
use self::users::Users;
use super::cluster::Cluster;
use super::ids::{AppId, QueueId, Table};
use super::subtotals::Subtotals;
use crate::model::{Millis, Resources};

#[derive(Debug, Default)]
pub(super) struct Shares {
    users: Users,
    /// By queue, as of the last sample.
    owed: Table<QueueId, Resources>,
    among_queues: Fairness,
    among_users: Fairness,
    /// The first of the samples that have left the users for a later one.
    pub put_off_ms: Option<Millis>,
}

impl Shares {
    /// Notes that an app's usage or demand may have changed.
    #[inline(always)]
    pub fn follow(&mut self, cluster: &Cluster, app: AppId) {
        self.users.follow(cluster, app);
    }

    /// Gives what the policy owes each of the queues that `sums` lists. Nothing changes during `span_ms`.
    pub fn sample(
        &mut self,
        cluster: &Cluster,
        span_ms: Range<Millis>,
        sums: &Subtotals,
        entitlement: &mut dyn FnMut(QueueId) -> Entitlement,
    ) -> &Table<QueueId, Resources> {
        let types = if cluster.counts_memory_only { 1 } else { cluster.total().types() };
        let divide = match types {
            1 => Self::divide::<Fixed<1>>,
            2 => Self::divide::<Fixed<2>>,
            _ => Self::divide::<Any>,
        };
        divide(self, cluster, (span_ms, types), sums, entitlement);
        &self.owed
    }

    fn divide<P: Parts>(
        &mut self,
        cluster: &Cluster,
        (Range { start: time_ms, end: until_ms }, types): (Range<Millis>, usize),
        sums: &Subtotals,
        entitlement: &mut dyn FnMut(QueueId) -> Entitlement,
    ) {
        let (queues, scale) = (&cluster.queues, &Scale::<P>::new(cluster.total(), types));
        let active = sums.queues().filter(|&queue| !sums[queue].demand.is_zero());
        let mut tree = Tree::new(queues, scale, active.map(|queue| (queue, entitlement(queue))));

        let could_differ = tree.divide(true);
        sums.queues().for_each(|queue| *self.owed.entry(queue) = Resources::ZERO);
        for (leaf, part) in tree.leaves(queues) {
            let owed = sums[leaf].demand.map(|amount| (amount as f64 * part).round() as i64);
            queues.path(leaf).for_each(|queue| self.owed[queue] += &owed);
        }

        // Fairness is always by dominant share, so that policies can be set against each other.
        if could_differ {
            tree.divide(false);
        }
        let dominant = |amounts| largest(&scale.parts(amounts));
        let shares = tree
            .leaves(queues)
            .map(|(leaf, part)| (dominant(&sums[leaf].usage), dominant(&sums[leaf].demand) * part));
        self.among_queues.sample(time_ms, shares);
        if self.users.are_due(until_ms) {
            // The samples that were put off count half for the index before them, and half for this one.
            let from_ms = self.put_off_ms.take().map_or(time_ms, |first_ms| first_ms.midpoint(time_ms));
            self.among_users.sample(from_ms, self.users.shares((cluster, time_ms), scale, &tree));
        } else {
            self.put_off_ms.get_or_insert(time_ms);
        }
    }

    /// Among queues, and among users.
    pub fn fairness(&self, end_ms: Millis) -> [f64; 2] {
        [&self.among_queues, &self.among_users].map(|fairness| fairness.mean(end_ms))
    }
}
