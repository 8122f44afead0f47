//! The main selector, which balance runs a second time (YARN's `FifoCandidatesSelector`): each leaf pays its
//! debts with the containers of its last apps.

use std::cmp::Reverse;

use super::selection::{Debts, Selection, Target, Victim, deduct};
use crate::engine::{AppId, PartitionId, QueueId};
use crate::model::Counter;
use crate::policy::capacity::rules::{Amount, ideal::TempTree};
use crate::policy::capacity::{leaves::LeafQueues, queue_manager::Env};

/// The trees have their debts. What is chosen already comes off those first.
pub fn select<A: Amount>(
    env: Env<A>,
    leaves: &LeafQueues<A>,
    trees: &mut [TempTree<A>],
    is_conservative: bool,
    selection: &mut Selection<A>,
) {
    let (chosen, mut debtors) = (selection.sizes(), Vec::new());
    for queue in trees.iter_mut().flat_map(|tree| &mut tree.queues).filter(|queue| !queue.debt.is_zero()) {
        let (leaf, partition) = (queue.view.id, queue.view.partition);
        deduct(&mut queue.debt, chosen.get(&(leaf, partition)), queue.view.total());
        if queue.debt.is_positive(&queue.view.context.cluster) {
            debtors.push((leaf, (partition, queue.debt.clone())));
        }
    }
    debtors.sort_by(|one, other| env.cluster.queues().order(one.0, other.0));
    for debts in debtors.chunk_by(|one, other| one.0 == other.0) {
        let (leaf, owed) = (debts[0].0, debts.iter().map(|debt| debt.1.clone()).collect());
        let mut debtor = Debtor { env, leaf, debts: Debts { owed, is_conservative }, selection };
        if debts.iter().any(|(_, (partition, _))| env.queues.context().lends(*partition)) {
            debtor.return_borrowed(leaves.index().apps.all(leaf));
        }
        debtor.pay(&leaves.index().apps.active(leaf).collect::<Vec<_>>());
    }
}

struct Debtor<'a, 'b, A> {
    env: Env<'a, A>,
    leaf: QueueId,
    debts: Debts<A>,
    selection: &'b mut Selection<A>,
}

impl<A: Amount> Debtor<'_, '_, A> {
    fn try_victim(&mut self, victim: &Victim<A>) -> bool {
        self.selection.try_victim(self.env, &mut self.debts, victim)
    }

    /// Tries what the leaf has on labelled nodes for requests that name no label, masters included.
    fn return_borrowed(&mut self, apps: impl Iterator<Item = AppId>) {
        let (env @ Env { cluster, queues }, leaf, mut borrowed) = (self.env, self.leaf, Vec::new());
        for app in apps {
            cluster.work().count(Counter::APPS_SCANNED);
            let requests = &cluster.app(app).requests;
            let is_borrowed = |request, node| {
                env.partition(node) != PartitionId::DEFAULT
                    && queues.context().request_partition(&requests[request]) == PartitionId::DEFAULT
            };
            for (id, own) in cluster.containers_of(app).map(|id| (id, cluster.container(id))) {
                if is_borrowed(own.request, own.node) {
                    let victim = Victim::container(env, leaf, id);
                    // YARN's list of what is borrowed still has the reservation in place of its container.
                    let (target, size) = (Target::Nothing, A::of(&requests[own.request].size));
                    borrowed.push(if own.number == own.serial {
                        victim
                    } else {
                        Victim { target, size, ..victim }
                    });
                }
            }
            for node in cluster.reservations_of(app) {
                if cluster.node(node).reservation.as_ref().is_some_and(|held| is_borrowed(held.request, node))
                {
                    borrowed.extend(Victim::reservation(env, leaf, node));
                }
            }
        }
        borrowed.sort_unstable_by_key(|victim| Reverse((victim.app_order, victim.number)));
        borrowed.iter().for_each(|victim| _ = self.try_victim(victim));
    }

    /// Goes through the leaf's active apps from the last, and through their masters after all else.
    fn pay(&mut self, apps: &[AppId]) {
        let (env, mut masters) = (self.env, Vec::new());
        for &app in apps.iter().rev() {
            if self.debts.owed.is_empty() {
                return;
            }
            env.cluster.work().count(Counter::APPS_SCANNED);
            self.drop_reservations(app);
            for victim in Victim::containers_of(env, self.leaf, app) {
                if !victim.is_master {
                    self.try_victim(&victim);
                } else if !self.selection.has(&victim) {
                    masters.push(victim);
                }
            }
        }
        let mut spared = masters.iter().fold(A::default(), |sum, master| sum.plus(&master.size));
        let leaf = env.queues.view(self.leaf, PartitionId::DEFAULT);
        let allowed = leaf.capacities.guarantee.times(leaf.config.master_part(leaf.partition).into());
        for master in masters {
            if allowed.is_below(&spared, &leaf.context.cluster) && self.try_victim(&master) {
                spared = spared.minus(&master.size);
            }
        }
    }

    /// Every reservation that is tried is dropped, whether or not it paid anything.
    fn drop_reservations(&mut self, app: AppId) {
        let cluster = self.env.cluster;
        let mut nodes: Vec<_> = cluster.reservations_of(app).collect();
        nodes.sort_by_cached_key(|&node| {
            let request =
                cluster.node(node).reservation.as_ref().map(|held| &cluster.app(app).requests[held.request]);
            // One that moves in this round is its request's newest.
            (
                request.map(|request| request.rank()),
                self.selection.moves.iter().position(|moved| moved.0 == node),
            )
        });
        for node in nodes {
            if let Some(victim) = Victim::reservation(self.env, self.leaf, node)
                && !self.debts.owed.is_empty()
                && !self.selection.has(&victim)
            {
                self.try_victim(&victim);
                self.selection.dropped.push(node);
            }
        }
    }
}
