//! The selector that takes containers from some apps of a leaf for others (YARN's `IntraQueueCandidatesSelector`).

use rustc_hash::{FxHashMap, FxHashSet};

use super::selection::{Debts, Selection, Victim, deduct};
use crate::engine::{AppId, PartitionId, QueueId};
use crate::model::Counter;
use crate::policy::capacity::config::{IntraQueuePreemption, OrderingPolicy};
use crate::policy::capacity::rules::ideal::{TempQueue, TempTree};
use crate::policy::capacity::rules::intra_queue::{AppFigures, Contest, TempUser, is_busy_enough};
use crate::policy::capacity::rules::{Amount, LimitKind, QueueView, ordering::AppKey};
use crate::policy::capacity::{leaves::LeafQueues, queue_manager::Env, users::LeafUserId};

/// The trees have the debts that the selectors between queues left.
pub fn select<A: Amount>(
    env: Env<A>,
    leaves: &mut LeafQueues<A>,
    trees: &[TempTree<A>],
    config: &IntraQueuePreemption,
    selection: &mut Selection<A>,
) {
    let listed = trees.iter().flat_map(|tree| tree.listed.iter().map(|&at| &tree.queues[at]));
    let contested: Vec<_> = listed.filter(|queue| has_contest(leaves, queue.view, config)).collect();
    contested.iter().for_each(|queue| leaves.update_user_limit(queue.view.of_kind(LimitKind::AllUsers)));

    let places = contested.iter().map(|queue| (queue.view.id, queue.view.partition)).collect();
    let mut chosen = FxHashMap::<_, A>::default();
    for (Victim { app_order, partition, size, .. }, _) in &selection.victims {
        chosen.entry((*app_order, *partition)).or_default().add(size);
    }
    let selector = Selector { env, leaves, config, contested: places, chosen };
    let (sizes, mut debtors) = (selection.sizes(), Vec::new());
    for queue in contested.into_iter().filter(|queue| selector.may_take(queue.view)) {
        let mut takes = selector.takes(queue, &selection.budget);
        let sizes = sizes.get(&(queue.view.id, queue.view.partition));
        takes.iter_mut().for_each(|(_, take)| deduct(take, sizes, queue.view.total()));
        debtors.push((queue.view, takes));
    }
    debtors.iter().for_each(|(leaf, takes)| selector.collect(*leaf, takes, selection));
}

/// Whether the apps of a leaf may take from each other.
pub fn has_contest<A: Amount>(
    leaves: &LeafQueues<A>,
    leaf: QueueView<A>,
    config: &IntraQueuePreemption,
) -> bool {
    let used = leaves.index().queues.used(leaf.id, leaf.partition);
    leaves.users().attempts_in(leaf.id) > 1 && is_busy_enough(leaf, used, config)
}

struct Selector<'a, A> {
    env: Env<'a, A>,
    leaves: &'a LeafQueues<A>,
    config: &'a IntraQueuePreemption,
    /// Where YARN has worked out the users' limits in this round.
    contested: FxHashSet<(QueueId, PartitionId)>,
    /// What the earlier selectors chose from each app, by its order, in each partition.
    chosen: FxHashMap<(u32, PartitionId), A>,
}

impl<A: Amount> Selector<'_, A> {
    /// Whether any app of a leaf could take from another. It spares most rounds a walk through the waiting apps.
    fn may_take(&self, leaf @ QueueView { id, config, partition, context, .. }: QueueView<A>) -> bool {
        let (env, index, users) = (self.env, self.leaves.index(), self.leaves.users());
        if config.preemption_disabled || config.intra_queue_preemption_disabled {
            return false;
        } else if index.scans_all() || index.queues.usage(id, partition).pending == 0 {
            return index.scans_all();
        }
        let priority = |app| self.leaves.attempt(app).priority;
        let highest = index.apps.active(id).chain(index.apps.waiting(id).next()).map(priority).max();
        let mut seen = index.queues.usage(id, partition).reserved.clone();
        let may_give = |app| {
            env.cluster.work().count(Counter::APPS_SCANNED);
            let (user, used) = (self.leaves.attempt(app).user, self.used(app, leaf));
            let has_rivals = users.attempts(user) < users.attempts_in(id);
            let gives_to_others = || self.user(user, leaf).gives_to_others(self.config, &context.cluster);
            seen.add(&used);
            !used.is_zero() && (Some(priority(app)) < highest || has_rivals && gives_to_others())
        };
        // An app that has moved here may wait with its containers running.
        index.apps.active(id).any(may_give) || seen != *index.queues.used(id, partition)
    }

    fn user(&self, user: LeafUserId, leaf: QueueView<A>) -> TempUser<A> {
        let (users, partition) = (self.leaves.users(), leaf.partition);
        let limit = users.limit(user, leaf.of_kind(LimitKind::AllUsers));
        TempUser::new(&limit, users.used(user, partition), users.charged(user, partition).user)
    }

    /// An app's running containers in a partition, together.
    fn used(&self, app: AppId, QueueView { id, partition, .. }: QueueView<A>) -> A {
        let cluster = self.env.cluster;
        if self.leaves.index().queues.partitions_in_use(id).eq([partition]) {
            return A::of(&cluster.app(app).usage);
        }
        let containers = cluster.containers_of(app).map(|id| cluster.container(id));
        let here = containers.filter(|own| self.env.partition(own.node) == partition);
        here.fold(A::default(), |sum, own| sum.plus(&A::of(&own.size)))
    }

    /// What each app of a leaf is to give.
    fn takes(&self, &TempQueue { view: leaf, ref debt, .. }: &TempQueue<A>, budget: &A) -> Vec<(AppId, A)> {
        let (env, leaves, index) = (self.env, self.leaves, self.leaves.index());
        let (used, mut places) = (index.queues.used(leaf.id, leaf.partition), FxHashMap::default());
        let tasks = used.minus(leaves.users().charged_to_leaf(leaf.id, leaf.partition));
        let mut contest = Contest::new(leaf, self.config, tasks.minus(debt));
        let mut place_of = |contest: &mut Contest<A>, app| {
            env.cluster.work().count(Counter::APPS_SCANNED);
            let user = leaves.attempt(app).user;
            *places.entry(user).or_insert_with(|| contest.add_user(self.user(user, leaf)))
        };
        if leaf.config.ordering != OrderingPolicy::Fifo || index.scans_all() {
            let apps = index
                .apps
                .all(leaf.id)
                .map(|app| self.figures(leaf, app, place_of(&mut contest, app)))
                .collect();
            contest.sorted(apps).into_iter().for_each(|app| contest.add_app(app));
            return contest.takes(debt, budget);
        }
        // The leaf's own order is that of the contest, in which an app that has and gets nothing plays no part.
        let mut not_met = used.minus(&index.queues.usage(leaf.id, leaf.partition).reserved);
        for app in index.apps.all_by_key(leaf.id) {
            let (has_turn, user) = (contest.has_any_left(), place_of(&mut contest, app));
            let was_chosen = || self.chosen.contains_key(&(env.cluster.app(app).order, leaf.partition));
            if !has_turn && not_met.is_zero() {
                break;
            } else if has_turn && (contest.is_below_cap(user) || was_chosen())
                || !env.cluster.app(app).usage.is_zero()
            {
                let figures = self.figures(leaf, app, user);
                not_met = not_met.minus(&figures.used);
                contest.add_app(figures);
            }
        }
        contest.takes(debt, budget)
    }

    fn figures(
        &self,
        leaf @ QueueView { partition, .. }: QueueView<A>,
        id: AppId,
        user: usize,
    ) -> AppFigures<A> {
        let (app, attempt) = (self.env.cluster.app(id), self.leaves.attempt(id));
        let has_master = !app.awaits_master && attempt.charge.partition == partition;
        AppFigures {
            app: id,
            user,
            priority: attempt.priority,
            submission: app.order,
            fifo: AppKey::fifo(id, app, attempt.priority),
            fair: AppKey::fair(id, app, attempt.snapshot),
            used: self.used(id, leaf),
            pending: self.env.pending(id, partition),
            master: if has_master { attempt.charge.size.clone() } else { A::default() },
            chosen: self.chosen.get(&(app.order, partition)).cloned().unwrap_or_default(),
        }
    }

    /// Chooses containers for the sum of the takes. One app may pay more than its own.
    fn collect(&self, leaf: QueueView<A>, takes: &[(AppId, A)], selection: &mut Selection<A>) {
        let (env, users) = (self.env, self.leaves.users());
        let owed = vec![(leaf.partition, takes.iter().fold(A::default(), |sum, (_, take)| sum.plus(take)))];
        let (mut debts, mut left) =
            (Debts { owed, is_conservative: self.config.is_conservative }, FxHashMap::default());
        for &(app, _) in takes {
            let user = self.leaves.attempt(app).user;
            let left = left.entry(user).or_insert_with(|| users.used(user, leaf.partition).clone());
            for victim in Victim::containers_of(env, leaf.id, app).filter(|victim| !victim.is_master) {
                if debts.owed.is_empty() {
                    return;
                } else if selection.has(&victim) {
                    continue;
                }
                let (after, there) = (left.minus(&victim.size), env.queues.view(leaf.id, victim.partition));
                if self.config.user_limit_first
                    && self.contested.contains(&(leaf.id, victim.partition))
                    && !users
                        .limit(user, there.of_kind(LimitKind::AllUsers))
                        .is_below(&after, &leaf.context.cluster)
                {
                    break;
                }
                if selection.try_victim(env, &mut debts, &victim) {
                    *left = after;
                }
            }
        }
    }
}
