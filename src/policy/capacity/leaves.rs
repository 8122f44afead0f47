//! The apps in every leaf (YARN's `AbstractLeafQueue`). All changes to attempts, users and the index go
//! through here, which keeps the three in step.

use std::cell::OnceCell;

use super::activation::{Activation, Budget};
use super::attempt::{Attempt, Phase};
use super::config::OrderingPolicy;
use super::index::{Failure, Index, Offer, Rest, Scan, Shelving, Walk};
use super::last_limits::LastLimits;
use super::queue_manager::{Env, QueueManager};
use super::rules::allocator::{Allocator, Counters};
use super::rules::{Amount, Context, QueueView, Reason, limits, masters::MasterLimits, ordering::Snapshot};
use super::users::{LeafUserId, UsersManager};
use crate::engine::{AppId, Cluster, NodeId, PartitionId, QueueId, RequestId, Reservation, Table};
use crate::model::{Bookkeeping, Result, prefetch};

#[derive(Debug)]
pub struct LeafQueues<A> {
    attempts: Table<AppId, Attempt<A>>,
    users: UsersManager<A>,
    index: Index<A>,
    last_limits: LastLimits<A>,
    budget: Budget,
    /// Each leaf's apps that are [`Attempt::to_reorder`], and perhaps some that have left.
    to_reorder: Table<QueueId, Vec<AppId>>,
    /// Apps that get their new places once the present scan is over, as placing one voids a scan.
    to_place: Vec<AppId>,
}

impl<A: Amount> LeafQueues<A> {
    /// It is ready for apps after the first [`refresh`](Self::refresh).
    pub fn new(env: Env<A>, bookkeeping: Bookkeeping) -> Self {
        let (attempts, users, last_limits, budget, to_reorder, to_place) = Default::default();
        let index = Index::new(env, &[], bookkeeping);
        Self { attempts, users, index, last_limits, budget, to_reorder, to_place }
    }

    pub fn attempt(&self, app: AppId) -> &Attempt<A> {
        &self.attempts[app]
    }

    pub fn users(&self) -> &UsersManager<A> {
        &self.users
    }

    pub fn index(&self) -> &Index<A> {
        &self.index
    }

    pub fn master_limits<'a>(&self, leaf: QueueView<'a, A>) -> MasterLimits<'a, A> {
        MasterLimits::new(leaf, self.last_limits.of(leaf.id))
    }

    pub fn last_limits(&self) -> &LastLimits<A> {
        &self.last_limits
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// By how much an app's user is over its limit, if the app may go on all the same.
    #[inline(always)]
    pub fn user_excess(&self, leaf: QueueView<A>, app: AppId) -> Result<A, Reason> {
        self.users.excess(self.attempts[app].user, leaf, self.index.apps.reserved(app))
    }

    #[inline]
    pub fn allocator<'a>(&self, env: Env<'a, A>, app: AppId, id: RequestId) -> Allocator<'a, A> {
        let (attempt, Env { cluster, queues }) = (&self.attempts[app], env);
        let (leaf, request) = (queues.config(attempt.leaf), &cluster.app(app).requests[id]);
        let counters = attempt.counters.get(id).copied().unwrap_or_default();
        let (context, partition) = (queues.context(), queues.context().request_partition(request));
        Allocator {
            context,
            cluster,
            leaf,
            app,
            id,
            request,
            partition,
            counters,
            starvation_rate: OnceCell::new(),
        }
    }

    /// What YARN tells an app's master that it could still have.
    pub fn headroom(&self, queues: &QueueManager<A>, app: AppId) -> A {
        let (attempt, totals) = (&self.attempts[app], &self.index.queues);
        let (leaf, record) = attempt.seen_in.unwrap_or((attempt.leaf, self.users.record(attempt.user)));
        attempt.headroom_partitions().iter().fold(A::default(), |sum, &partition| {
            let (view, last_limit) = (queues.view(leaf, partition), self.last_limits.of(leaf));
            let user_room = self.users.room(record, view);
            let (used, all_used) = (totals.used(leaf, partition), totals.used(QueueId::ROOT, partition));
            sum.plus(&limits::headroom(view, last_limit, &user_room, used, all_used))
        })
    }

    pub fn prefetch(&self, app: AppId) {
        self.attempts.get(app).inspect(|attempt| prefetch(*attempt));
        self.index.apps.prefetch(app);
    }

    pub fn audit(&self, env: Env<A>) -> Result<()> {
        self.index.audit(env, &self.attempts, &self.users)
    }

    // Following the queues and the nodes.

    /// Follows a change of any kind in the queues.
    pub fn rebuild(&mut self, env: Env<A>) {
        self.index.rebuild(env, &self.attempts);
    }

    /// `updateClusterResource`: works out the capacities anew, and all that hangs on them.
    #[cold]
    pub fn refresh(&mut self, cluster: &Cluster, queues: &mut QueueManager<A>) {
        queues.refresh(cluster);
        self.follow_capacities(queues.on(cluster), QueueId::ROOT, cluster.queues().ids());
    }

    /// The same for what lies below one queue, as if the whole cluster were open to that.
    #[cold]
    pub fn refresh_below(&mut self, cluster: &Cluster, queues: &mut QueueManager<A>, top: QueueId) {
        if top == QueueId::ROOT {
            return self.refresh(cluster, queues);
        }
        let subtree = cluster.queues().subtree(top);
        queues.refresh_below(&subtree);
        self.follow_capacities(queues.on(cluster), top, subtree);
    }

    fn follow_capacities(&mut self, env: Env<A>, top: QueueId, changed: impl IntoIterator<Item = QueueId>) {
        self.users.grow(env.queues.count());
        self.index.update_queues(env, changed);
        self.index.changed();
        self.refresh_queue(env, top, &env.queues.context().cluster);
    }

    /// Follows a reload, which ends with a refresh. The `emptied` queues are new, gone or of another kind.
    #[cold]
    pub fn reconfigure(&mut self, cluster: &Cluster, queues: &mut QueueManager<A>, emptied: &[QueueId]) {
        self.users.grow(queues.count());
        self.users
            .reconfigure(emptied, |leaf, user| queues.config(leaf).user_weight(cluster.user_name(user)));
        self.attempts.iter_mut().for_each(|attempt| attempt.to_reorder = false);
        self.to_reorder.iter_mut().for_each(Vec::clear);
        self.rebuild(queues.on(cluster));
        self.refresh(cluster, queues);
    }

    /// Follows a new leaf that has the capacities of its `twin`.
    pub fn add_twin(&mut self, env: Env<A>, leaf: QueueId, twin: QueueId) {
        self.users.grow(env.queues.count());
        self.index.update_queues(env, [leaf]);
        self.refresh_queue(env, leaf, &self.last_limits.of(twin).clone());
    }

    fn refresh_queue(&mut self, env: Env<A>, id: QueueId, handed: &A) {
        let view = env.queues.view(id, PartitionId::DEFAULT);
        for &child in env.cluster.queues().children(id) {
            let taken = self.index.queues.used_beside(view, child);
            self.refresh_queue(env, child, &limits::child_limit(view, handed, &taken));
        }
        if !view.config.is_leaf {
            return;
        }
        self.last_limits.set(id, limits::last_limit(view, handed));
        self.to_reorder.entry(id);
        self.index.apps.clear_shelves(env, id);
        self.users.recount_ratios(view.context, id);
        self.activation(env).activate(id);
        self.users.void_limits(id);
        if self.users.has_active_attempts(id) {
            self.users.update_limit(view);
        }
        let mut scan = self.index.apps.scan(id, false);
        while let Some(app) = self.index.apps.next(&mut scan).filter(|_| self.index.apps.has_unseen(id)) {
            self.see(app);
        }
        self.end_scan(env, id);
    }

    // The life of an attempt.

    /// The app's user in a leaf.
    pub fn enrol(&mut self, env: Env<A>, app: AppId, leaf: QueueId) -> LeafUserId {
        let app = env.cluster.app(app);
        self.users.enrol(leaf, app.user, || env.queues.config(leaf).user_weight(&app.spec.user))
    }

    pub fn add_app(&mut self, attempt: Attempt<A>) {
        let app = attempt.app;
        *self.attempts.entry(app) = attempt;
    }

    /// A new attempt is held until it is [submitted](Self::submit).
    pub fn start_attempt(&mut self, env: Env<A>, app: AppId) {
        self.attempts[app].restart();
        self.index.attach(env, &self.attempts[app]);
    }

    /// `submitApplicationAttempt`.
    pub fn submit(&mut self, env: Env<A>, app: AppId) {
        self.attempts[app].phase = Phase::Waiting;
        self.index.apps.place(env, &self.attempts[app]);
        self.users.count_attempts(self.attempts[app].user, 1, 0);
        if env.cluster.node_count() > 0 {
            let leaf = self.attempts[app].leaf;
            self.activation(env).activate(leaf);
        }
    }

    /// `finishApplicationAttempt`.
    pub fn end_attempt(&mut self, env: Env<A>, app: AppId) {
        self.index.detach(env, &self.attempts[app]);
        self.activation(env).follow_end(app);
    }

    fn activation<'a>(&'a mut self, env: Env<'a, A>) -> Activation<'a, A> {
        let Self { attempts, users, index, last_limits, budget, .. } = self;
        Activation { env, attempts, users, index, last_limits, budget }
    }

    /// `moveApplication`: an attempt takes all that it has to another leaf. It waits there if it `runs`, even if it
    /// was active, and is held if not.
    pub fn move_attempt(&mut self, env: Env<A>, app: AppId, to: QueueId, runs: bool) {
        let Attempt { leaf: from, user: old, asking, .. } = self.attempts[app];
        let (record, user) = (self.users.record(old), self.enrol(env, app, to));
        for (node, size) in env.holdings(app) {
            self.users.add_used(env.queues.context(), old, env.partition(node), &size.signed(false));
            self.users.add_used(env.queues.context(), user, env.partition(node), &size);
        }
        self.end_attempt(env, app);
        let attempt = &mut self.attempts[app];
        if std::mem::take(&mut attempt.seen) {
            attempt.seen_in = Some((from, record));
        }
        (attempt.leaf, attempt.user, attempt.phase) = (to, user, Phase::Held);
        (attempt.to_reorder, attempt.asking) = (false, false);
        self.index.attach(env, attempt);
        if runs {
            self.submit(env, app);
        }
        if asking {
            self.users.count_asking(old, false);
        }
        self.set_asking(app, !env.cluster.app(app).open().is_empty());
    }

    /// `updateApplicationPriority`. YARN compares with the priority at submission, so a change cannot be undone.
    pub fn prioritize(&mut self, env: Env<A>, app: AppId, priority: i32) {
        let attempt = &mut self.attempts[app];
        if priority != *attempt.first_priority.get_or_insert(attempt.priority) {
            (attempt.priority, attempt.to_reorder) = (priority, false);
            self.index.apps.place(env, attempt);
        }
    }

    pub fn set_asking(&mut self, app: AppId, asking: bool) {
        if self.attempts[app].asking != asking && self.users.count_asking(self.attempts[app].user, asking) {
            self.attempts[app].asking = asking;
        }
    }

    /// Follows requests that were made, changed, filled or cancelled.
    pub fn update_requests(&mut self, env: Env<A>, app: AppId) {
        let open = env.cluster.app(app).open().len() as u32;
        let before = std::mem::replace(&mut self.attempts[app].open_requests, open);
        if open > before || open == 0 && before > 0 {
            self.set_asking(app, open > 0);
        }
        self.index.update_requests(env, &self.attempts[app]);
        let asked_in = &mut self.attempts[app].asked_in;
        for partition in self.index.apps.pending_in(app) {
            asked_in.extend((!asked_in.contains(partition)).then_some(*partition));
        }
    }

    // Following containers and reservations.

    /// Voids all that was concluded from the present state.
    pub fn changed(&mut self) {
        self.index.changed();
    }

    /// `allocateResource` or, if `change` is negative, `releaseResource`.
    #[inline(always)]
    pub fn add_used(&mut self, env: Env<A>, app: AppId, node: NodeId, change: &A) {
        let (attempt, partition) = (&self.attempts[app], env.partition(node));
        self.users.add_used(env.queues.context(), attempt.user, partition, change);
        self.index.add_used(env, attempt, partition, change);
        self.index.changed();
    }

    /// Follows an app giving up room on a node.
    #[inline(always)]
    pub fn release(&mut self, env: Env<A>, app: AppId, node: NodeId, amount: &A) {
        self.add_used(env, app, node, &amount.signed(false));
        self.reorder(env.queues, app);
    }

    /// Follows a reservation being made or, if `change` is negative, filled or dropped.
    pub fn add_reserved(&mut self, env: Env<A>, app: AppId, request: RequestId, node: NodeId, change: &A) {
        self.counters(app, request).re_reservations = 0;
        self.index.add_reserved(env, &self.attempts[app], node, change);
    }

    /// Follows a reservation being dropped.
    pub fn unreserve(&mut self, env: Env<A>, node: NodeId, held: &Reservation) {
        self.add_reserved(env, held.app, held.request, node, &A::of(&held.size).signed(false));
        self.release(env, held.app, node, &A::of(&held.size));
    }

    /// Follows a reservation that has moved within its partition. Its request's counters stay.
    pub fn move_reservation(&mut self, env: Env<A>, from: NodeId, to: NodeId) {
        let Some(held) = &env.cluster.node(to).reservation else { return };
        for (node, adds) in [(from, false), (to, true)] {
            self.index.add_reserved(env, &self.attempts[held.app], node, &A::of(&held.size).signed(adds));
        }
        self.index.changed();
    }

    pub fn counters(&mut self, app: AppId, request: RequestId) -> &mut Counters {
        self.attempts[app].counters.entry(request)
    }

    /// `entityRequiresReordering`.
    #[inline(always)]
    pub fn reorder(&mut self, queues: &QueueManager<A>, app: AppId) {
        let Attempt { leaf, ref mut to_reorder, .. } = self.attempts[app];
        if queues.config(leaf).ordering != OrderingPolicy::Fifo && !std::mem::replace(to_reorder, true) {
            self.to_reorder[leaf].push(app);
        }
    }

    // What YARN does on the side, as it looks for an app to serve.

    /// Starts a walk through a parent's children.
    pub fn walk(&mut self, env: Env<A>, parent: QueueView<A>) -> Walk {
        self.index.queues.walk(env, parent)
    }

    /// `reorderScheduleEntities`, which comes before each reading of a leaf's order.
    #[inline]
    pub fn take_snapshots(&mut self, env: Env<A>, leaf: QueueId) {
        while let Some(app) = self.to_reorder[leaf].pop() {
            let attempt = &mut self.attempts[app];
            let is_due = attempt.leaf == leaf && std::mem::take(&mut attempt.to_reorder);
            if is_due && attempt.phase == Phase::Active {
                attempt.snapshot = Snapshot::of(env.cluster.app(app), env.queues.config(leaf).ordering);
                self.index.apps.place(env, attempt);
            }
        }
    }

    /// An app finds its leaf open. Gives whether that shows for the first time that the last limits alternate.
    #[inline(always)]
    pub fn enter(&mut self, queues: &QueueManager<A>, leaf: QueueView<A>, handed: &A) -> bool {
        self.users.update_limit(leaf);
        let limit = limits::last_limit(queues.view(leaf.id, PartitionId::DEFAULT), handed);
        self.last_limits.follow_scan(leaf.id, limit, self.index.version)
    }

    pub fn set_last_limit(&mut self, leaf: QueueId, limit: A) {
        self.last_limits.set(leaf, limit);
    }

    pub fn update_user_limit(&mut self, leaf: QueueView<A>) {
        self.users.update_limit(leaf);
    }

    /// The same in every partition.
    pub fn update_user_limits(&mut self, queues: &QueueManager<A>, leaf: QueueId) {
        if self.index.scans_all() {
            queues.partitions().for_each(|partition| self.users.update_limit(queues.view(leaf, partition)));
        } else {
            self.users.keep_limits(leaf, queues.context().totals.len());
        }
    }

    /// YARN works out an app's headroom now, and with it the user limits.
    #[inline(always)]
    pub fn update_headroom(&mut self, queues: &QueueManager<A>, app: AppId) {
        for &partition in self.attempts[app].headroom_partitions() {
            self.users.update_limit(queues.view(self.attempts[app].headroom_leaf(), partition));
        }
    }

    /// A scan comes by an app. Call [`end_scan`](Self::end_scan) after the last.
    pub fn see(&mut self, app: AppId) {
        if !std::mem::replace(&mut self.attempts[app].seen, true) {
            self.attempts[app].seen_in = None;
            self.to_place.extend(self.index.apps.see(&self.attempts[app]).then_some(app));
        }
    }

    #[inline]
    pub fn end_scan(&mut self, env: Env<A>, leaf: QueueId) {
        self.index.apps.end_scan(env, leaf);
        while let Some(app) = self.to_place.pop() {
            self.index.apps.place(env, &self.attempts[app]);
        }
    }

    // What the index learns from a search, and from a round of preemption.

    pub fn add_shelved(&mut self, scan: &mut Scan, leaf: QueueView<A>, offer: Offer<A>) {
        self.index.apps.add_shelved(scan, offer, |user| self.users.excess(user, leaf, &A::default()).is_ok());
    }

    pub fn shelve_later(&mut self, app: AppId, shelving: Shelving<A>) {
        self.index.apps.shelve_later(app, shelving);
    }

    /// Follows a search that has moved the counters of an app's request.
    pub fn follow_counters(&mut self, cluster: &Cluster, app: AppId) {
        self.index.apps.shelve_later(app, Shelving::default());
        self.index.retries.wake_app(cluster, app);
    }

    /// Follows a retry that did nothing.
    pub fn rest_reservation(&mut self, cluster: &Cluster, app: AppId, node: NodeId) {
        if !self.index.scans_all() {
            self.index.retries.rest(cluster, app, node);
        }
    }

    pub fn wake_reservation(&mut self, cluster: &Cluster, node: NodeId) {
        self.index.retries.wake_node(cluster, node);
    }

    pub fn rest(&mut self, env: Env<A>, child: QueueId, partition: PartitionId, rest: Rest) {
        self.index.queues.rest(env, child, partition, rest);
    }

    pub fn note_failure(&mut self, context: &Context<A>, partition: PartitionId, failure: Failure<A>) {
        self.index.note_failure(context, partition, failure);
    }

    pub fn start_epoch(&mut self) {
        self.index.epoch += 1;
    }

    pub fn update_demand(&mut self, env: Env<A>) {
        self.index.update_demand(env, &self.attempts);
    }

    #[cfg(test)]
    pub fn reattach(&mut self, env: Env<A>, app: AppId) {
        self.index.detach(env, &self.attempts[app]);
        self.index.attach(env, &self.attempts[app]);
    }
}
