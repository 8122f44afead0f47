//! Running totals, orders and bounds, in a naive and an incremental form. All of it follows from the
//! cluster, the queues and the attempts. To change an attempt's leaf or priority, detach it, change it
//! and attach it. After a change to the queues' settings, rebuild.

mod apps;
mod demand;
mod failures;
mod lanes;
mod order_set;
mod queues;
mod retries;
mod shelves;

use self::demand::{Demand, Share};
pub use self::order_set::OrderSet;
pub use self::shelves::{Offer, Shelf, Shelving};
use self::{apps::AppIndex, failures::Failures, queues::QueueIndex, retries::Retries};
pub use self::{apps::Scan, failures::Failure, queues::Rest, queues::Walk};
use super::attempt::{Attempt, Partitions, Phase};
use super::rules::{Amount, Context, ideal::Pending};
use super::{queue_manager::Env, users::UsersManager};
use crate::engine::{AppId, Id, Node, NodeId, PartitionId, QueueId};
use crate::model::{Bookkeeping, Counter, Error, Result};

#[derive(Debug)]
pub struct Index<A> {
    pub queues: QueueIndex<A>,
    pub apps: AppIndex<A>,
    /// It is kept only under preemption.
    pub demand: Demand<A>,
    pub retries: Retries,
    bookkeeping: Bookkeeping,
    /// Rises with each change that could alter a decision.
    pub version: u64,
    /// Rises with the version, and whenever else a search may go otherwise than the last: a delay has moved, or the
    /// last limits have begun to alternate.
    pub epoch: u64,
    failures: Failures<A>,
    /// The epoch in which a search was known to fail on every node.
    nothing_schedulable_at: u64,
}

impl<A: Amount> Index<A> {
    pub fn new(env: Env<A>, attempts: &[Attempt<A>], bookkeeping: Bookkeeping) -> Self {
        let mut index = Self {
            queues: QueueIndex::new(bookkeeping),
            apps: AppIndex::new(bookkeeping.scans_all),
            demand: Demand::default(),
            bookkeeping,
            retries: Retries::default(),
            version: 0,
            epoch: 1,
            failures: Failures::default(),
            nothing_schedulable_at: 0,
        };
        index.update_queues(env, env.cluster.queues().ids());
        live(attempts).for_each(|attempt| index.attach(env, attempt));
        index
    }

    pub fn rebuild(&mut self, env: Env<A>, attempts: &[Attempt<A>]) {
        *self =
            Self { version: self.version, epoch: self.epoch, ..Self::new(env, attempts, self.bookkeeping) };
    }

    /// Checks this index against one that is built anew, and against what the users have.
    pub fn audit(&self, env: Env<A>, attempts: &[Attempt<A>], users: &UsersManager<A>) -> Result<()> {
        let (anew, tree) = (Self::new(env, attempts, self.bookkeeping), env.cluster.queues());
        let agrees = |id, partition| {
            self.queues.figures(id, partition) == anew.queues.figures(id, partition)
                && (!env.queues.config(id).is_leaf
                    || users.add_up(id, partition, self.queues.used(id, partition)))
        };
        let queue = tree.ids().find(|&id| !env.queues.partitions().all(|partition| agrees(id, partition)));
        let app = live(attempts).find(|attempt| self.apps.figures(attempt) != anew.apps.figures(attempt));
        let root = (self.retries.all() != anew.retries.all()).then_some(QueueId::ROOT);
        let wrong = queue.or(app.map(|attempt| attempt.leaf)).or(root).map(|queue| tree.name(queue));
        wrong.map_or(Ok(()), |name| Err(Error::new(format!("the totals of {name} differ from a recount"))))
    }

    /// Follows queues that are new, or whose capacities are.
    pub fn update_queues(&mut self, env: Env<A>, changed: impl IntoIterator<Item = QueueId>) {
        self.apps.grow(env.queues.count());
        self.queues.update(env, changed);
        self.retries.wake_all();
    }

    /// Takes in an attempt, with all that it has and asks for.
    pub fn attach(&mut self, env: Env<A>, attempt: &Attempt<A>) {
        self.apps.make_room(attempt);
        self.count_usage(env, attempt, true);
        self.update_requests(env, attempt);
    }

    /// Undoes [`attach`](Self::attach).
    pub fn detach(&mut self, env: Env<A>, attempt: &Attempt<A>) {
        self.set_pending(env, attempt, Partitions::new());
        self.count_usage(env, attempt, false);
        self.apps.remove(env, attempt);
        self.follow_app(env, attempt.app);
    }

    fn count_usage(&mut self, env: Env<A>, attempt: &Attempt<A>, adds: bool) {
        for (node, size) in env.holdings(attempt.app) {
            self.add_used(env, attempt, env.partition(node), &size.signed(adds));
        }
        for (node, size) in env.reservations(attempt.app) {
            self.add_reserved(env, attempt, node, &size.signed(adds));
        }
    }

    /// Follows a request of an attempt opening or closing.
    pub fn update_requests(&mut self, env: Env<A>, attempt: &Attempt<A>) {
        let mut partitions = Partitions::new();
        for (_, request) in env.cluster.app(attempt.app).open_requests() {
            let partition = env.queues.context().request_partition(request);
            if let Err(at) = partitions.binary_search(&partition) {
                partitions.insert(at, partition);
            }
        }
        self.set_pending(env, attempt, partitions);
        self.apps.place(env, attempt);
        self.follow_app(env, attempt.app);
    }

    /// Follows an attempt that has become active.
    pub fn follow_activation(&mut self, env: Env<A>, attempt: &Attempt<A>) {
        self.queues.wake(env, attempt.leaf);
        self.apps.place(env, attempt);
        self.follow_app(env, attempt.app);
    }

    /// Follows an attempt getting room or, if `change` is negative, giving it up.
    #[inline]
    pub fn add_used(&mut self, env: Env<A>, attempt: &Attempt<A>, partition: PartitionId, change: &A) {
        self.queues.add_used(env, attempt.leaf, partition, change);
        self.follow_app(env, attempt.app);
    }

    /// Follows a change in what an app has or asks for.
    #[inline(always)]
    fn follow_app(&mut self, env: Env<A>, app: AppId) {
        self.retries.wake_app(env.cluster, app);
        if env.queues.context().config.preemption.is_some() {
            self.demand.mark(app);
        }
    }

    /// Brings the demand up to date. The naive form counts every app again.
    pub fn update_demand(&mut self, env: Env<A>, attempts: &[Attempt<A>]) {
        if self.scans_all() {
            live(attempts).for_each(|attempt| self.demand.mark(attempt.app));
        }
        let apps = &self.apps;
        self.demand.update(|app| {
            env.cluster.work().count(Counter::APPS_SCANNED);
            let Attempt { leaf, user, phase, .. } = attempts[app.index()];
            apps.pending_in(app).iter().filter(move |_| phase == Phase::Active).map(move |&partition| {
                let gross = env.pending(app, partition);
                let net = gross.minus(&apps.reserved_in(env, app, partition)).at_least_zero();
                Share { leaf, user, partition, pending: Pending { gross, net } }
            })
        });
    }

    fn set_pending(&mut self, env: Env<A>, attempt: &Attempt<A>, now: Partitions) {
        self.queues.wake(env, attempt.leaf);
        let before = self.apps.pending_in(attempt.app);
        for (these, others, more) in [(before, &now[..], false), (&now[..], before, true)] {
            let changed = these.iter().filter(|partition| !others.contains(partition));
            changed.for_each(|&partition| self.queues.count_pending(env, attempt.leaf, partition, more));
        }
        self.apps.set_pending_in(attempt.app, now);
    }

    /// Follows one reservation being made or, if `change` is negative, filled or dropped.
    pub fn add_reserved(&mut self, env: Env<A>, attempt: &Attempt<A>, node: NodeId, change: &A) {
        self.apps.add_reserved(env, attempt, env.partition(node), change);
        self.follow_app(env, attempt.app);
        self.queues.add_reserved(env, attempt.leaf, env.partition(node), change);
        if env.queues.context().config.modes.goes_through_nodes() {
            self.retries.count(env.cluster, node, change.any_positive());
        }
    }

    /// Whether this is the naive form, which goes through everything.
    pub fn scans_all(&self) -> bool {
        self.bookkeeping.scans_all
    }

    #[inline]
    pub fn changed(&mut self) {
        self.version += 1;
        self.epoch += 1;
    }

    pub fn note_failure(&mut self, context: &Context<A>, partition: PartitionId, failure: Failure<A>) {
        let has_own = |partition| self.queues.usage(QueueId::ROOT, partition).pending > 0;
        let borrowed =
            context.lending.iter().filter(|&&lent| has_own(PartitionId::DEFAULT) && !has_own(lent));
        let is_wanted = has_own(partition) || borrowed.clone().any(|&lent| lent == partition);
        let wanted = self.queues.pending_partitions + borrowed.count() as u32;
        if !self.scans_all() && self.failures.note(self.epoch, partition, failure, is_wanted) == wanted {
            self.nothing_schedulable_at = self.epoch;
        }
    }

    /// Whether a search is known to fail on a node of this partition, and to do nothing on the side.
    #[inline]
    pub fn would_fail(&self, partition: PartitionId, node: &Node) -> bool {
        self.failures.would_fail(self.epoch, partition, node)
    }

    /// Marks the partitions on all of whose nodes that is known.
    #[inline]
    pub fn hopeless_partitions(&self) -> &[bool] {
        self.failures.hopeless(self.epoch)
    }

    /// Whether no search could find anything.
    pub fn is_idle(&self) -> bool {
        self.queues.pending_partitions == 0 || self.nothing_schedulable_at == self.epoch
    }
}

fn live<A>(attempts: &[Attempt<A>]) -> impl Iterator<Item = &Attempt<A>> {
    attempts.iter().filter(|attempt| attempt.phase != Phase::Ended)
}
