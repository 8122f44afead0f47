//! The figures that a round takes once, at its start (YARN's `cloneQueues`).

use std::collections::BTreeMap;

use itertools::Either;

use super::intra_queue::has_contest;
use crate::engine::{PartitionId, QueueId};
use crate::model::Counter;
use crate::policy::capacity::config::PreemptionConfig;
use crate::policy::capacity::rules::ideal::{self, Pending, TempQueue, TempTree};
use crate::policy::capacity::rules::{Amount, QueueView};
use crate::policy::capacity::{leaves::LeafQueues, queue_manager::Env};

/// Takes the figures of the partitions in which a selector could act, the default one first and the rest by name.
/// The naive form takes those of every queue in every partition.
///
/// YARN works out user limits and reorders apps on the way, which shows in later decisions. So that is done
/// even where nobody can owe anything.
pub fn take<'a, A: Amount>(
    env: Env<'a, A>,
    leaves: &mut LeafQueues<A>,
    config: &PreemptionConfig,
) -> Vec<TempTree<'a, A>> {
    let (Env { cluster, queues }, is_naive) = (env, leaves.index().scans_all());
    let mut visited: Vec<_> = match is_naive {
        true => cluster.queues().depth_first().into_iter().filter(|&id| queues.config(id).is_leaf).collect(),
        false => leaves.users().occupied_leaves().collect(),
    };
    for &leaf in &visited {
        cluster.work().count(Counter::QUEUE_VISITS);
        if leaves.users().has_active_attempts(leaf) {
            leaves.update_user_limits(queues, leaf);
        }
        if !queues.config(leaf).preemption_disabled {
            leaves.take_snapshots(env, leaf);
        }
    }
    leaves.update_demand(env);
    let (leaves, mut members) = (&*leaves, BTreeMap::<_, Vec<_>>::new());
    let partitions_of = |leaf| match is_naive {
        true => Either::Left(queues.partitions()),
        false => Either::Right(leaves.index().queues.partitions_in_use(leaf)),
    };
    for &leaf in &visited {
        for partition in
            partitions_of(leaf).filter(|&own| is_naive || may_act(env, leaves, config, leaf, own))
        {
            members.entry(partition).or_default();
        }
    }
    if members.is_empty() {
        return Vec::new();
    }
    visited.retain(|&leaf| partitions_of(leaf).any(|partition| members.contains_key(&partition)));
    visited.sort_unstable_by(|&one, &other| cluster.queues().order(one, other));
    for leaf in visited {
        for partition in partitions_of(leaf) {
            members.entry(partition).and_modify(|members| members.push(leaf));
        }
    }
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_unstable_by_key(|&(partition, _)| cluster.partition_name(partition));
    members.into_iter().map(|(partition, members)| tree(env, leaves, partition, members)).collect()
}

/// Whether a leaf could owe something in a partition, or its apps could take from each other.
fn may_act<A: Amount>(
    env: Env<A>,
    leaves: &LeafQueues<A>,
    config: &PreemptionConfig,
    leaf: QueueId,
    partition: PartitionId,
) -> bool {
    let (view, used) = (env.queues.view(leaf, partition), leaves.index().queues.used(leaf, partition));
    ideal::may_owe(view, used, config)
        || config.intra_queue.as_ref().is_some_and(|intra| has_contest(leaves, view, intra))
}

/// The tree above some leaves, which come depth first.
fn tree<'a, A: Amount>(
    env: Env<'a, A>,
    leaves: &LeafQueues<A>,
    partition: PartitionId,
    members: Vec<QueueId>,
) -> TempTree<'a, A> {
    let (mut temp, mut above, mut path) = (Vec::new(), Vec::<(QueueId, usize)>::new(), Vec::new());
    for leaf in members {
        path.clear();
        path.extend(env.path(leaf));
        above.truncate(above.iter().zip(path.iter().rev()).take_while(|(known, id)| known.0 == **id).count());
        for &id in path.iter().rev().skip(above.len()) {
            env.cluster.work().count(Counter::QUEUE_VISITS);
            let (parent, used) =
                (above.last().map(|parent| parent.1), leaves.index().queues.used(id, partition));
            let view = env.queues.view(id, partition);
            let own = if id == leaf { pending(leaves, view) } else { Pending::default() };
            above.push((id, temp.len()));
            temp.push(TempQueue::new(view, parent, used.clone(), own));
        }
    }
    let (context, has_quota) = (env.queues.context(), |id| env.queues.config(id).quota(partition).is_some());
    let lends = context.lends(partition);
    // The root has nothing to share out under a label that no queue has a key for.
    let is_unowned = lends
        && !env.cluster.queues().ids().filter(|&id| !env.cluster.queues().is_removed(id)).any(has_quota);
    TempTree::new(temp, if is_unowned { A::default() } else { context.totals[partition].clone() }, lends)
}

/// What a leaf's active apps ask for, within their users' limits.
fn pending<A: Amount>(leaves: &LeafQueues<A>, leaf: QueueView<A>) -> Pending<A> {
    let (users, mut sum) = (leaves.users(), Pending::default());
    for (user, asked) in leaves.index().demand.of(leaf.id, leaf.partition) {
        sum.add(&asked.within(&users.limit(user, leaf).minus(users.used(user, leaf.partition))));
    }
    sum
}
