//! The preemption monitor (YARN's `ProportionalCapacityPreemptionPolicy`). Each round chooses
//! containers, and kills those that have been chosen for long enough.

use std::collections::BTreeMap;

use super::queue_manager::{Env, QueueManager};
use super::rules::ideal::{Pending, Round, TempQueue, TempQueues};
use super::rules::victims::{Debts, Selection};
use super::rules::{Amount, QueueView};
use super::{config::PreemptionConfig, leaves::LeafQueues};
use crate::engine::{Actions, PartitionId, QueueId, Table};
use crate::model::{Counter, Millis, Result};

#[derive(Debug, Default)]
pub struct Monitor {
    /// When the last round began, and the index's version then.
    last_round: (Millis, u64),
    /// When each container, by serial, was first chosen.
    marks: BTreeMap<u64, Millis>,
}

impl Monitor {
    /// The next round, unless it could only repeat the last.
    pub fn next_round(&self, config: &PreemptionConfig, version: u64, earliest_ms: Millis) -> Option<Millis> {
        let is_needed = version != self.last_round.1 || !self.marks.is_empty();
        is_needed.then(|| earliest_ms.max(self.last_round.0 + 1).next_multiple_of(config.interval_ms))
    }

    /// `editSchedule`.
    pub fn run<A: Amount>(
        &mut self,
        actions: &mut Actions,
        queues: &QueueManager<A>,
        leaves: &mut LeafQueues<A>,
    ) -> Result<()> {
        let Some(config) = &queues.context().config.preemption else { return Ok(()) };
        let now_ms = actions.now_ms();
        self.last_round = (now_ms, leaves.index().version);
        let Selection { containers, reservations, .. } = select(queues.on(actions), leaves, config);
        if config.observe_only {
            return Ok(());
        }
        for node in reservations {
            actions.unreserve(node).inspect(|held| leaves.unreserve(queues.on(actions), node, held));
        }
        for container in containers {
            let serial = actions.container(container).serial;
            if self.marks.get(&serial).is_some_and(|marked_ms| now_ms - marked_ms >= config.kill_wait_ms) {
                self.marks.remove(&serial);
                actions.preempt(container)?;
            } else {
                self.marks.entry(serial).or_insert(now_ms);
            }
        }
        self.marks.retain(|_, marked_ms| now_ms - *marked_ms <= 2 * config.kill_wait_ms);
        Ok(())
    }
}

fn select<'a, A: Amount>(
    env: Env<'a, A>,
    leaves: &mut LeafQueues<A>,
    config: &PreemptionConfig,
) -> Selection<'a, A> {
    let (cluster, context, mut debts) = (env.cluster, env.queues.context(), Table::<_, Debts<A>>::default());
    let budget = context.cluster.times(config.total_per_round.into());
    for partition in env.queues.partitions() {
        let round = Round { context, config, queues: temp_queues(env, leaves, partition) };
        for (leaf, debt) in round.debts(cluster.queues(), &context.totals[partition], &budget) {
            debts.entry(leaf).push((partition, debt));
        }
    }
    let mut selection = Selection { context, cluster, budget, containers: vec![], reservations: vec![] };
    let view = |id| env.queues.view(id, PartitionId::DEFAULT);
    let may_owe = |queue: &QueueView<A>| queue.config.is_leaf && !queue.config.preemption_disabled;
    for leaf in cluster.queues().depth_first().into_iter().map(view).filter(may_owe) {
        leaves.take_snapshots(env, leaf.id);
        if !debts.entry(leaf.id).is_empty() {
            let apps: Vec<_> = leaves.index().apps.active(leaf.id, true).collect();
            selection.select(leaf, &apps, &mut debts[leaf.id]);
        }
    }
    selection
}

/// `cloneQueues`: every queue's figures in one partition.
fn temp_queues<A: Amount>(env: Env<A>, leaves: &mut LeafQueues<A>, partition: PartitionId) -> TempQueues<A> {
    let mut temp = Table::<QueueId, _>::default();
    for id in env.cluster.queues().ids().rev() {
        env.cluster.work().count(Counter::QUEUE_VISITS);
        let view = env.queues.view(id, partition);
        let own = leaves.users().has_active_attempts(id).then(|| pending(env, leaves, view));
        let used = leaves.index().queues.used(id, partition).clone();
        *temp.entry(id) = TempQueue::new(view, used, own.unwrap_or_default(), &temp, env.cluster.queues());
    }
    temp
}

/// What a leaf's active apps ask for, within their users' limits.
fn pending<A: Amount>(env: Env<A>, leaves: &mut LeafQueues<A>, leaf: QueueView<A>) -> Pending<A> {
    leaves.update_user_limit(leaf);
    let (index, users) = (&leaves.index().apps, leaves.users());
    let of_app = |app| {
        env.cluster.work().count(Counter::APPS_SCANNED);
        let requests = env.requests(app, leaf.id, leaf.partition);
        let gross = requests.fold(A::default(), |sum, request| sum.plus(&A::of(&request.pending())));
        let net = gross.minus(&index.reserved_in(env, app, leaf.partition)).at_least_zero();
        (leaves.attempt(app).user, Pending { gross, net })
    };
    let mut apps: Vec<_> = index.active(leaf.id, false).map(of_app).collect();
    apps.sort_unstable_by_key(|&(user, _)| user);
    apps.chunk_by(|a, b| a.0 == b.0).fold(Pending::default(), |sum, apps| {
        let (user, asked) = (apps[0].0, apps.iter().fold(Pending::default(), |sum, app| sum.plus(&app.1)));
        sum.plus(&asked.within(&users.limit(user, leaf).minus(users.used(user, leaf.partition))))
    })
}
