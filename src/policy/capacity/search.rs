//! Going down the tree for one proposal (YARN's `assignContainers`, of parents and of leaves).

use super::rules::allocator::{Margins, Proposal, Step};
use super::rules::{Amount, QueueView, Reason, limits};
use super::{leaves::LeafQueues, queue_manager::Env};
use crate::engine::{AppId, Cluster, NodeId, PartitionId, QueueId};
use crate::model::Counter;

/// What a search did besides proposing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// If not, it would fail on every node of the partition.
    pub tried_a_request: bool,
    pub moved_last_limit: bool,
    /// Whether a count of missed opportunities moved, and whether one rose that may yet end a delay.
    pub moved_missed: bool,
    pub ran_down_a_delay: bool,
    /// The first app whose request was too large for its leaf's headroom, and so ended that leaf's scan.
    pub blocker: Option<AppId>,
}

impl Effects {
    pub fn move_missed(&mut self, cluster: &Cluster, to: i64) {
        self.moved_missed = true;
        // No delay is longer than the cluster is large.
        self.ran_down_a_delay |= (1..=cluster.node_count() as i64).contains(&to);
    }
}

pub enum Answer<A> {
    Proposal(Proposal),
    Nothing,
    /// A request is too large for this much headroom, which later siblings then cannot have.
    Blocked(A),
}

/// It changes only what YARN's own search changes, and cannot act on the cluster.
pub struct Search<'a, A> {
    pub env: Env<'a, A>,
    pub leaves: &'a mut LeafQueues<A>,
    pub node: NodeId,
    pub effects: &'a mut Effects,
}

impl<A: Amount> Search<'_, A> {
    #[inline]
    pub fn ask_queue(&mut self, queue: QueueView<A>, handed: &A) -> Answer<A> {
        self.env.cluster.work().count(Counter::QUEUE_VISITS);
        let pending = self.leaves.index().queues.usage(queue.id, queue.partition).pending;
        if pending == 0 || !queue.config.may_use(queue.partition) {
            Answer::Nothing
        } else if queue.config.is_leaf {
            self.leaves.take_snapshots(self.env, queue.id);
            let answer = self.ask_apps(queue, handed);
            self.leaves.end_scan(self.env);
            answer
        } else {
            self.ask_children(queue.id, queue.partition, handed)
        }
    }

    fn ask_children(&mut self, id: QueueId, partition: PartitionId, handed: &A) -> Answer<A> {
        let (parent, totals) = (self.env.queues.view(id, partition), &self.leaves.index().queues);
        let (used, reserved) = (totals.used(id, partition), &totals.usage(id, PartitionId::DEFAULT).reserved);
        if limits::check_open(parent, used, &limits::queue_limit(parent, handed), reserved).is_err() {
            return Answer::Nothing;
        }
        let (mut walk, mut blocked) = (self.leaves.walk(self.env, parent), None::<A>);
        while let Some(child) = self.leaves.index().queues.next(&mut walk, parent) {
            let used = self.leaves.index().queues.used_beside(parent, child);
            let taken = blocked.iter().fold(used, |used, blocked| used.plus(blocked));
            let child = self.env.queues.view(child, partition);
            let amount = match self.ask_queue(child, &limits::child_limit(parent, handed, &taken)) {
                Answer::Nothing => continue,
                Answer::Blocked(amount) => amount.greater(&A::default(), &parent.context.cluster),
                proposal => return proposal,
            };
            blocked.get_or_insert_default().add(&amount);
        }
        blocked.map_or(Answer::Nothing, Answer::Blocked)
    }

    #[inline]
    fn ask_apps(&mut self, leaf: QueueView<A>, handed: &A) -> Answer<A> {
        let (Env { cluster, queues }, limit) = (self.env, limits::queue_limit(leaf, handed));
        let used = self.leaves.index().queues.used(leaf.id, leaf.partition).clone();
        let is_open = |reserved: &A| limits::check_open(leaf, &used, &limit, reserved).is_ok();
        // A full leaf is open only to apps with reservations, and the first other app ends the scan, even an
        // idle one. Any other leaf is open to its first app, even one that the scan leaves out.
        let is_full = !is_open(&A::default());
        if !is_full && self.leaves.users().has_active_attempts(leaf.id) {
            self.effects.moved_last_limit |= self.leaves.enter(queues, leaf, handed);
        }
        let mut scan = self.leaves.index().apps.scan(leaf.id, is_full);
        while let Some(app) = self.leaves.index().apps.next(&mut scan) {
            cluster.work().count(Counter::APPS_SCANNED);
            if is_full && !is_open(self.leaves.index().apps.reserved(app)) {
                break;
            }
            self.effects.moved_last_limit |= is_full && self.leaves.enter(queues, leaf, handed);
            self.leaves.see(app);
            // YARN checks the user limit before it learns that an app wants nothing, and that has its cost.
            let excess = self.leaves.user_excess(leaf, app);
            if !self.leaves.index().apps.pending_in(app).contains(&leaf.partition) {
                cluster.work().count(Counter::IDLE_APPS_SCANNED);
                std::hint::black_box(excess.ok());
            } else if let Ok(excess) = excess {
                match self.ask_requests(app, Margins { headroom: limit.minus(&used), excess }) {
                    Answer::Nothing => {}
                    answer => return answer,
                }
            } else if self.leaves.index().apps.refuse_user(&mut scan, self.leaves.attempt(app).user) {
                break;
            }
        }
        Answer::Nothing
    }

    #[inline]
    fn ask_requests(&mut self, app: AppId, margins: Margins<A>) -> Answer<A> {
        for &id in self.env.cluster.app(app).open() {
            let allocator = self.leaves.allocator(self.env, app, id);
            let reserved = |partition| self.leaves.index().apps.reserved_in(self.env, app, partition);
            let outcome = allocator.propose(self.node, &margins, reserved);
            self.effects.tried_a_request |=
                !matches!(outcome, Err(Reason::OtherPartition | Reason::Headroom));
            let proposal = match outcome {
                Err(Reason::OtherPartition | Reason::EnoughReservations) => continue,
                Err(Reason::Headroom) => {
                    self.effects.blocker.get_or_insert(app);
                    return Answer::Blocked(margins.headroom);
                }
                _ => outcome.ok(),
            };
            if let Some(missed) = allocator.new_missed(proposal) {
                self.leaves.counters(app, id).missed = missed;
                self.effects.move_missed(self.env.cluster, missed);
            }
            if let Some(proposal) = proposal {
                if let Step::Swap(_) = proposal.step {
                    self.leaves.update_headroom(self.env.queues, app);
                }
                return Answer::Proposal(proposal);
            } else if !allocator.is_strict() {
                break;
            }
        }
        Answer::Nothing
    }
}
