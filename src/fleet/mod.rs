//! Nodes that are rented while a run goes on: autoscalers, boots and spot interruptions. The fleet reads the
//! cluster and yields node events.

mod autoscaler;
mod dataproc;
mod emr;
mod pool;

use self::autoscaler::Autoscaler;
use self::dataproc::Dataproc;
use self::emr::Emr;
use self::pool::Pool;
use crate::engine::{Cluster, NodeId, Provider};
use crate::model::rental::{Rentals, Scaling};
use crate::model::{EventKind, Millis};

pub(crate) struct Fleet {
    /// In the order of their groups.
    pools: Vec<Pool>,
    autoscalers: Vec<Box<dyn Autoscaler>>,
}

impl Fleet {
    /// None if nothing is rented.
    pub fn of(Rentals { groups, autoscalers }: Rentals) -> Option<Self> {
        let pools: Vec<_> = groups.into_iter().map(Pool::new).collect();
        let pool = |group| pools.partition_point(|pool| pool.group() < group);
        let build = |scaling| -> Box<dyn Autoscaler> {
            match scaling {
                Scaling::Dataproc { policy, primary, secondary } => {
                    Box::new(Dataproc::new(&policy, pool(primary), secondary.map(pool)))
                }
                Scaling::Emr { policy, group } => Box::new(Emr::new(policy, pool(group))),
            }
        };
        let autoscalers = autoscalers.into_iter().map(build).collect();
        (!pools.is_empty()).then_some(Self { pools, autoscalers })
    }
}

impl Provider for Fleet {
    fn next_ms(&self, earliest_ms: Millis, skips_idle: bool) -> Option<Millis> {
        let awake = self.autoscalers.iter().filter(|autoscaler| !skips_idle || !autoscaler.is_idle());
        let evaluations = awake.map(|autoscaler| autoscaler.next_ms(earliest_ms, skips_idle));
        self.pools
            .iter()
            .filter_map(Pool::next_ms)
            .chain(evaluations)
            .min()
            .map(|next_ms| next_ms.max(earliest_ms))
    }

    fn has_plans(&self) -> bool {
        self.pools.iter().any(Pool::has_plans)
            || self.autoscalers.iter().any(|autoscaler| !autoscaler.is_idle())
    }

    fn note_change(&mut self, earliest_ms: Millis) {
        self.autoscalers.iter_mut().for_each(|autoscaler| autoscaler.note_change(earliest_ms));
    }

    fn follow_node(&mut self, cluster: &Cluster, node: NodeId) {
        let found =
            cluster.node(node).group.map(|group| self.pools.binary_search_by_key(&group, Pool::group));
        if let Some(Ok(pool)) = found {
            self.pools[pool].follow_node(cluster, node);
        }
    }

    fn act(&mut self, cluster: &Cluster) -> Vec<EventKind> {
        self.pools.iter_mut().for_each(|pool| pool.advance(cluster.now_ms()));
        self.autoscalers.iter_mut().for_each(|autoscaler| autoscaler.act(cluster, &mut self.pools));
        self.pools.iter_mut().flat_map(Pool::take_events).collect()
    }
}
