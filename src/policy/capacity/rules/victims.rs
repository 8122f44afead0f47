//! The second half of a preemption round (YARN's `FifoCandidatesSelector`): choosing the containers
//! that pay the debts.

use std::cmp::Reverse;

use super::amount::Amount;
use super::context::{Context, QueueView};
use crate::engine::{AppId, Cluster, Container, ContainerId, NodeId, PartitionId};
use crate::model::{Counter, Resources};

/// What a leaf owes in each partition.
pub type Debts<A> = Vec<(PartitionId, A)>;

/// What one round has chosen, and what it may still take.
pub struct Selection<'a, A> {
    pub context: &'a Context<A>,
    pub cluster: &'a Cluster,
    pub budget: A,
    pub containers: Vec<ContainerId>,
    /// Every reservation that was tried is dropped, whether or not it paid anything.
    pub reservations: Vec<NodeId>,
}

impl<A: Amount> Selection<'_, A> {
    /// Goes through a leaf's apps from the last, and through their masters after all else. `leaf` is in
    /// the default partition.
    pub fn select(&mut self, leaf: QueueView<A>, apps: &[AppId], debts: &mut Debts<A>) {
        let (cluster, mut masters) = (self.cluster, Vec::new());
        for &app in apps.iter().rev() {
            if debts.is_empty() {
                return;
            }
            cluster.work().count(Counter::APPS_SCANNED);
            let requests = &cluster.app(app).requests;
            let held = |node| Some((node, cluster.node(node).reservation.as_ref()?));
            let mut reserved: Vec<_> = cluster.reservations_of(app).filter_map(held).collect();
            reserved.sort_by_key(|(_, held)| requests[held.request].rank());
            for (node, held) in reserved {
                if !debts.is_empty() {
                    self.pays(debts, node, &held.size);
                    self.reservations.push(node);
                }
            }
            let mut containers: Vec<_> =
                cluster.containers_of(app).map(|id| (id, cluster.container(id))).collect();
            containers.sort_unstable_by_key(|(_, own)| Reverse((requests[own.request].rank(), own.number)));
            for (id, container) in containers {
                if container.is_master() {
                    masters.push((id, container));
                } else if self.pays(debts, container.node, &container.size) {
                    self.containers.push(id);
                }
            }
        }
        let mut spared = masters.iter().fold(A::default(), |sum, (_, master)| sum.plus(&A::of(&master.size)));
        let allowed = leaf.capacities.guarantee.times(leaf.config.master_part(leaf.partition).into());
        for (id, Container { node, size, .. }) in masters {
            if allowed.is_below(&spared, &self.context.cluster) && self.pays(debts, *node, size) {
                self.containers.push(id);
                spared = spared.minus(&A::of(size));
            }
        }
    }

    /// Takes a size off the debt in a node's partition and off the budget, if it lowers the one and
    /// fits in the other.
    fn pays(&mut self, debts: &mut Debts<A>, node: NodeId, size: &Resources) -> bool {
        let (partition, cluster) = (self.context.node_partition(self.cluster, node), &self.context.cluster);
        let Some(index) = debts.iter().position(|debt| debt.0 == partition) else { return false };
        let (debt, size) = (&mut debts[index].1, A::of(size));
        *debt = debt.map(|amount| if amount == 0 { -1 } else { amount });
        let after = debt.minus(&size);
        if !size.fits_in(&self.budget) || !after.at_least_zero().is_below(&debt.at_least_zero(), cluster) {
            return false;
        }
        (self.budget, *debt) = (self.budget.minus(&size), after);
        if !debt.is_positive(cluster) {
            debts.remove(index);
        }
        true
    }
}
