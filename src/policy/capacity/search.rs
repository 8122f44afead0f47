//! Going down the tree for one proposal (YARN's `assignContainers`, of parents and of leaves).

use smallvec::SmallVec;

use super::index::{Offer, Rest, Scan};
use super::rules::allocator::{Allocator, Counters, Margins, Proposal, Step};
use super::rules::{Amount, LimitKind, QueueView, Reason, limits};
use super::{lasting, leaves::LeafQueues, queue_manager::Env, roster::Roster, steady::Trace};
use crate::engine::{AppId, Id, NodeId, PartitionId, QueueId};
use crate::model::Counter;

/// What a search or a retry did on the side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// Whether it tried a request, and whether it met one that names places. With neither, it would fail on every
    /// node of the partition.
    pub tried_a_request: bool,
    pub met_places: bool,
    /// Whether it showed for the first time that the last limits alternate.
    pub began_to_alternate: bool,
    /// Whether the counter of a delay moved, and whether one rose that may yet end that delay.
    pub moved_a_delay: bool,
    pub ran_down_a_delay: bool,
    /// Whether a reservation's retries rose, and whether enough of them will let its request reserve another node.
    pub counted_a_retry: bool,
    pub nears_a_reservation: bool,
    /// The first app whose request was too large for its leaf's headroom, and so ended that leaf's scan.
    pub blocker: Option<AppId>,
}

impl Effects {
    pub fn follow_delays<A>(&mut self, allocator: &Allocator<A>, before: Counters) {
        let Counters { missed, waited, .. } = allocator.counters;
        self.moved_a_delay |= (missed, waited) != (before.missed, before.waited);
        // No delay is longer than the cluster is large.
        let runs_down = |from, to| from < to && (from as usize) < allocator.cluster.node_count();
        self.ran_down_a_delay |= runs_down(before.missed, missed)
            || runs_down(before.waited, waited) && !allocator.context.lending.is_empty();
    }
}

/// The nodes on offer.
#[derive(Clone, Copy, Debug)]
pub enum Nodes {
    One(NodeId),
    /// A partition's candidates, of which this was added first.
    Many(NodeId),
}

impl Nodes {
    pub fn first(self) -> NodeId {
        let (Self::One(node) | Self::Many(node)) = self;
        node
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
    pub roster: &'a Roster,
    pub traces: &'a mut Vec<Trace<A>>,
    pub nodes: Nodes,
    pub effects: &'a mut Effects,
    /// The least of each type among the requests that it has tried and the node has no room for.
    pub least_unfit: Option<A>,
}

impl<A: Amount> Search<'_, A> {
    #[inline]
    pub fn ask_queue(&mut self, queue: QueueView<A>, handed: &A) -> Answer<A> {
        self.env.cluster.work().count(Counter::QUEUE_VISITS);
        let pending = self.leaves.index().queues.usage(queue.id, queue.served()).pending;
        if pending == 0 || !(queue.lends() || queue.config.may_use(queue.partition)) {
            Answer::Nothing
        } else if queue.config.is_leaf {
            self.leaves.take_snapshots(self.env, queue.id);
            let answer = self.ask_apps(queue, handed);
            self.leaves.end_scan(self.env, queue.id);
            answer
        } else {
            self.ask_children(queue.id, queue.partition, queue.kind, handed)
        }
    }

    fn ask_children(
        &mut self,
        id: QueueId,
        partition: PartitionId,
        kind: LimitKind,
        handed: &A,
    ) -> Answer<A> {
        let (parent, totals) =
            (self.env.queues.view(id, partition).of_kind(kind), &self.leaves.index().queues);
        let (used, reserved) = (totals.used(id, partition), &totals.usage(id, PartitionId::DEFAULT).reserved);
        if limits::check_open(parent, used, &limits::queue_limit(parent, handed), reserved).is_err() {
            return Answer::Nothing;
        }
        let (used, mut walk) = (used.clone(), self.leaves.walk(self.env, parent));
        let (mut answer, mut blocked, mut resting) =
            (Answer::Nothing, A::default(), SmallVec::<[_; 4]>::new());
        let has_nothing_left =
            |blocked: &A| !limits::child_limit(parent, handed, &used.plus(blocked)).any_positive();
        let mut is_full = has_nothing_left(&blocked);
        while let Some(child) = self.leaves.index().queues.next(&mut walk, parent, is_full) {
            let taken = self.leaves.index().queues.used_beside(parent, child).plus(&blocked);
            let child = self.env.queues.view(child, partition).of_kind(kind);
            match self.ask_queue(child, &limits::child_limit(parent, handed, &taken)) {
                Answer::Nothing => resting.extend(self.rest_for(child, is_full).map(|rest| (child.id, rest))),
                Answer::Blocked(amount) => {
                    blocked.add(&amount.greater(&A::default(), &parent.context.cluster));
                    (answer, is_full) = (Answer::Blocked(blocked.clone()), has_nothing_left(&blocked));
                }
                proposal => {
                    answer = proposal;
                    break;
                }
            }
        }
        resting.iter().for_each(|&(child, rest)| self.leaves.rest(self.env, child, partition, rest));
        answer
    }

    /// How a child that has proposed nothing is to rest, if otherwise than it does.
    #[inline(never)]
    fn rest_for(&self, child: QueueView<A>, is_parent_full: bool) -> Option<Rest> {
        let totals = &self.leaves.index().queues;
        let rest = (totals.lets_rest() && !child.lends())
            .then(|| lasting::of_queue(self.leaves, child, is_parent_full));
        rest.flatten().filter(|&rest| totals.usage(child.id, child.partition).rest != Some(rest))
    }

    #[inline]
    fn ask_apps(&mut self, leaf: QueueView<A>, handed: &A) -> Answer<A> {
        let (cluster, limit) = (self.env.cluster, limits::queue_limit(leaf, handed));
        let used = self.leaves.index().queues.used(leaf.id, leaf.partition).clone();
        let is_open = |reserved: &A| limits::check_open(leaf, &used, &limit, reserved).is_ok();
        // A full leaf is open only to apps with reservations, and the first other app ends the scan, even an
        // idle one. Any other leaf is open to its first app, even one that the scan leaves out.
        let is_full = !is_open(&A::default());
        if !is_full && self.leaves.users().has_active_attempts(leaf.id) {
            self.enter(leaf, handed);
        }
        let (mut scan, headroom) = (self.leaves.index().apps.scan(leaf.id, is_full), limit.minus(&used));
        if !is_full && self.leaves.index().apps.has_shelved(leaf.id) {
            self.add_shelved(&mut scan, leaf, &headroom);
        }
        while let Some(app) = self.leaves.index().apps.next(&mut scan) {
            cluster.work().count(Counter::APPS_SCANNED);
            if is_full && !is_open(self.leaves.index().apps.reserved(app)) {
                break;
            }
            if is_full {
                self.enter(leaf, handed);
            }
            self.leaves.see(app);
            // YARN checks the user limit before it learns that an app wants nothing, and that has its cost.
            let excess = self.leaves.user_excess(leaf, app);
            let is_pending = self.leaves.index().apps.pending_in(app).contains(&leaf.served());
            let is_over_limit = is_pending && excess.is_err();
            if !is_pending {
                cluster.work().count(Counter::IDLE_APPS_SCANNED);
                std::hint::black_box(excess.ok());
            } else if let Ok(excess) = excess {
                match self.ask_requests(leaf, app, Margins { headroom: headroom.clone(), excess }) {
                    Answer::Nothing => {}
                    answer => return answer,
                }
            }
            if !is_full && self.leaves.index().apps.may_shelve(app) {
                let shelving = match is_over_limit {
                    true => lasting::over_user_limit(self.leaves, leaf, app),
                    false => lasting::of_requests(self.env, self.leaves, leaf.served(), app),
                };
                shelving.into_iter().for_each(|shelving| self.leaves.shelve_later(app, shelving));
            }
        }
        Answer::Nothing
    }

    #[inline(never)]
    fn add_shelved(&mut self, scan: &mut Scan, leaf: QueueView<A>, headroom: &A) {
        let node = match self.nodes {
            Nodes::One(node) => Some((node, self.env.cluster.node(node).rack)),
            Nodes::Many(_) => None,
        };
        self.leaves.add_shelved(scan, leaf, Offer { served: leaf.served(), node, headroom });
        self.effects.met_places |= self.leaves.index().apps.has_shelved_strict(leaf.id);
    }

    #[inline(always)]
    fn enter(&mut self, leaf: QueueView<A>, handed: &A) {
        self.effects.began_to_alternate |= self.leaves.enter(self.env.queues, leaf, handed);
        let last_limits = self.leaves.last_limits();
        if last_limits.alternate(self.leaves.index().version) {
            self.traces.push(Trace::LastLimit(leaf.id, last_limits.of(leaf.id).clone()));
        }
    }

    #[inline]
    fn ask_requests(&mut self, leaf: QueueView<A>, app: AppId, margins: Margins<A>) -> Answer<A> {
        for &id in self.env.cluster.app(app).open() {
            let mut allocator = self.leaves.allocator(self.env, app, id);
            let reserved = || self.leaves.index().apps.reserved_in(self.env, app, leaf.partition);
            let before = allocator.counters;
            let outcome = match (allocator.check(leaf, &margins, reserved), self.nodes) {
                (Err(Reason::OtherPartition), _) => continue,
                (Err(Reason::MasterStays), _) => break,
                (Err(Reason::Headroom), _) => {
                    self.effects.blocker.get_or_insert(app);
                    return Answer::Blocked(margins.headroom);
                }
                (Err(reason @ Reason::EnoughReservations), _) => Err(reason),
                (Ok(()), Nodes::Many(first)) => self.walk(&mut allocator, first, leaf.kind, &margins),
                (checked, nodes) => {
                    let outcome =
                        checked.and_then(|()| allocator.propose(nodes.first(), leaf.kind, &margins));
                    if allocator.counts_nodes() {
                        allocator.count_node(&outcome, false);
                    }
                    outcome
                }
            };
            self.effects.tried_a_request = true;
            self.effects.met_places |= allocator.request.places.is_some();
            if allocator.counters != before {
                *self.leaves.counters(app, id) = allocator.counters;
                self.effects.follow_delays(&allocator, before);
                self.leaves.follow_counters(self.env.cluster, app);
            }
            if outcome.is_err() {
                self.note_unfit(A::of(&allocator.request.size));
            }
            match outcome {
                Ok(proposal) => {
                    if let Step::Swap(_) = proposal.step {
                        self.leaves.update_headroom(self.env.queues, app);
                    }
                    return Answer::Proposal(proposal);
                }
                Err(Reason::EnoughReservations | Reason::NoNodes) => {}
                Err(reason) if reason != Reason::TooSoonToBorrow && allocator.is_strict() => {}
                Err(_) => break,
            }
        }
        Answer::Nothing
    }

    fn note_unfit(&mut self, size: A) {
        if !size.fits_in(&A::of(&self.env.cluster.node(self.nodes.first()).free)) {
            self.least_unfit =
                Some(self.least_unfit.as_ref().map_or(size.clone(), |least| least.min_each(&size)));
        }
    }

    /// Tries a request on each node of its list. Only the last can be reserved.
    #[inline(never)]
    fn walk(
        &self,
        allocator: &mut Allocator<A>,
        first: NodeId,
        kind: LimitKind,
        margins: &Margins<A>,
    ) -> Result<Proposal, Reason> {
        let (cluster, modes) = (self.env.cluster, &allocator.context.config.modes);
        let skips_reserved = modes.multi_node.as_ref().is_some_and(|mode| mode.skips_reserved);
        let (list, is_heard) = (self.roster.list(allocator.leaf, first), |index| {
            !self.roster.is_silent(cluster, NodeId::at(index))
        });
        let last = list.as_ref().map_or(Some(first), |list| list.last(is_heard).map(NodeId::at));
        let last = last.ok_or(Reason::NoNodes)?;
        // Unless the request counts the nodes, all those with room give one answer, and the others none.
        let (tries_all, size) =
            (self.roster.visits_all() || allocator.counts_nodes(), &allocator.request.size);
        let mut try_node = |node| {
            let outcome = allocator.propose(node, kind, margins);
            let passed_by = node != last && outcome.is_ok_and(|proposal| proposal.step == Step::Reserve);
            allocator.count_node(&outcome, passed_by);
            if passed_by { Err(Reason::NoRoom) } else { outcome }
        };
        let mut found = None;
        let ends_walk = |index| {
            let (id, node) = (NodeId::at(index), cluster.node(NodeId::at(index)));
            cluster.work().count(Counter::NODES_EXAMINED);
            let is_tried = id != last
                && is_heard(index)
                && (tries_all || cluster.fits(size, &node.free))
                && !(skips_reserved && node.reservation.is_some());
            found = is_tried.then(|| try_node(id).ok()).flatten();
            found.is_some() || is_tried && !tries_all
        };
        list.and_then(|list| list.find(None, |room, _| tries_all || room.may_hold(size), ends_walk));
        cluster.work().add(Counter::NODES_EXAMINED, found.is_none().into());
        found.map_or_else(|| try_node(last), Ok)
    }
}
