//! Running totals, ordered sets and bounds on what is asked, in a naive and an incremental form behind one
//! face. Only this knows the [`Bookkeeping`] switches and what is stale. It changes no decision.

mod ask_bound;
mod bounds;
mod dormant;
mod forest;
mod holdouts;
mod marked;
mod node_order;
mod orders;
mod peers;
mod repeats;
mod stale;
mod strict;
mod usage;
mod watch;

use std::borrow::Cow;

pub use self::ask_bound::Offer;
use self::ask_bound::{ANY, Ask, AskBound, fits, least, size_of};
use self::forest::{Cursor, Found};
use self::holdouts::Holdouts;
pub use self::node_order::{NodeOrder, Standing};
use self::orders::{Orders, attempt_key};
use self::peers::Peers;
pub use self::repeats::NextReservation;
use self::stale::Stale;
use self::strict::StrictPlaces;
use self::usage::Usage;
use self::watch::Changes;
pub use self::watch::{Finding, Watch};
use super::config::SchedulingPolicy;
use super::rules::{locality, order};
use super::state::{State, View};
use crate::engine::{AppId, Cluster, Container, Id, NodeId, QueueId, Request, RequestId};
use crate::model::{Bookkeeping, Counter, Resources};

#[derive(Debug)]
pub struct Index {
    usage: Usage,
    orders: Orders,
    strict: StrictPlaces,
    pub holdouts: Holdouts,
    pub peers: Peers,
    pub stale: Stale,
    /// What the next round of preemption must look at, if it `preempts`.
    pub changes: Changes,
    preempts: bool,
    /// Only memory to work in.
    bound: AskBound,
    /// No node has ever had less of any type.
    smallest_node: Resources,
    /// That and the limit on reservations, as the attempts' bounds have assumed them.
    assumed: (Resources, u32),
    /// Whether bounds are kept, and whatever they rule out is passed over.
    prunes: bool,
    /// Nodes often come in their thousands, so following them is put off until it matters.
    nodes_changed: bool,
    next_reservation: Option<NextReservation>,
    /// Whether any answer in the present heartbeat hung on where the node is.
    node_mattered: bool,
}

/// An offer of a node to a queue's members, in order. Asking for the next says that the last one declined.
pub struct Scan<'a> {
    queue: QueueId,
    pub offer: &'a Offer,
    cursor: Cursor,
    last: Option<AppId>,
}

/// The nodes that an offer may find a taker for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Nothing,
    /// Those with so much of the first three types free.
    Room([i64; 3]),
    AnyNode,
}

/// Keeping up with the state.
impl Index {
    pub fn new(bookkeeping: Bookkeeping, preempts: bool) -> Self {
        Self {
            usage: Usage::new(bookkeeping),
            orders: Orders::new(bookkeeping),
            strict: StrictPlaces::default(),
            changes: Changes::default(),
            preempts,
            bound: AskBound::default(),
            smallest_node: Resources::UNLIMITED,
            assumed: (Resources::UNLIMITED, 0),
            holdouts: Holdouts::default(),
            peers: Peers::default(),
            stale: Stale::new(bookkeeping.updates_all),
            prunes: !bookkeeping.scans_all,
            nodes_changed: false,
            next_reservation: None,
            node_mattered: false,
        }
    }

    /// Takes in a new queue, which gets its place among its siblings with [`queue_changed`](Self::queue_changed).
    /// One that was deleted is known already, and as empty as a new one.
    pub fn add_queue(&mut self, view: View<'_>, id: QueueId) {
        if self.orders.queues.get(id).is_none() {
            self.usage.add_queue();
            self.orders.add_queue();
            self.peers.add_queue(view, id);
            self.stale.add_queue();
        } else {
            self.stale.mark_all_queues();
        }
        self.mark_leaf(id);
    }

    /// Takes an attempt into its leaf, with whatever it holds.
    pub fn attach(&mut self, view: View<'_>, app: AppId) {
        self.orders.attempts.entry(app).is_attached = true;
        let usage = &view.cluster.app(app).usage;
        if !usage.is_zero() {
            self.usage_changed(view, app, |total| *total += usage);
        }
        if view.attempt(app).runnable {
            self.requests_changed(view, app);
        }
    }

    /// Takes an attempt out of its leaf, with whatever it holds.
    pub fn detach(&mut self, view: View<'_>, id: AppId) {
        self.orders.attempts[id].is_attached = false;
        let app = view.cluster.app(id);
        if !app.usage.is_zero() {
            self.usage_changed(view, id, |total| *total -= &app.usage);
        }
        self.stale.mark_demand(app.queue);
        self.attempt_changed(view, id);
    }

    /// Follows a leaf gaining or losing a runnable attempt.
    pub fn runnable_changed(&mut self, view: View<'_>, leaf: QueueId) {
        let changed = std::iter::successors(Some(leaf), |&queue| self.peers.follow_running(view, queue));
        changed.for_each(|queue| self.stale.mark_shares(queue));
    }

    /// Follows a detached attempt having moved out of a leaf, which a recount of usage shows only now.
    pub fn moved_out(&mut self, view: View<'_>, leaf: QueueId) {
        view.cluster.queues().path(leaf).for_each(|queue| self.queue_changed(view, queue));
        view.cluster.queues().path(leaf).for_each(|queue| self.renew_queue(view, queue));
    }

    /// Ranks every queue anew and renews its bound. So it does with the attempts, if the settings have been
    /// `reloaded` or the nodes matter to them.
    #[cold]
    pub fn rebuild(&mut self, view: View<'_>, reloaded: bool) {
        self.stale.mark_all_queues();
        self.next_reservation = None;
        self.holdouts.void();
        let limit = view.state.reservation_limit;
        let (smallest, old_limit) = std::mem::replace(&mut self.assumed, (self.smallest_node.clone(), limit));
        let all = reloaded || limit > old_limit || smallest != self.smallest_node;
        for id in view.cluster.queues().ids() {
            if all || view.queue(id).config.policy == SchedulingPolicy::Drf {
                view.attempts_in(id).for_each(|app| self.attempt_changed(view, app));
            }
            self.queue_changed(view, id);
            self.limits_changed(view, id);
        }
    }

    /// Follows a node that has come, gone or changed its size.
    pub fn node_changed(&mut self, size: &Resources) {
        (self.nodes_changed, self.next_reservation) = (true, None);
        self.holdouts.void();
        self.smallest_node = self.smallest_node.min_each(size);
        self.stale.mark_all_queues();
    }

    /// Whether a [`rebuild`](Self::rebuild) is owed for that.
    #[inline]
    pub fn take_nodes_changed(&mut self) -> bool {
        std::mem::take(&mut self.nodes_changed)
    }

    /// Follows a change in what a queue is ordered by.
    #[inline(always)]
    pub fn queue_changed(&mut self, view: View<'_>, id: QueueId) {
        if let Some(parent) = view.cluster.queues().parent(id) {
            self.orders.rank_queue(view, &self.usage, id, parent);
        }
    }

    /// Follows a change in an attempt's demand, weight or standing.
    #[inline]
    pub fn attempt_changed(&mut self, view: View<'_>, app: AppId) {
        let leaf = view.cluster.app(app).queue;
        let was_empty = self.orders.is_empty(leaf);
        if self.orders.rank_attempt(view, &self.usage, app) {
            self.holdouts.void();
        }
        if self.orders.is_empty(leaf) != was_empty {
            view.cluster.queues().path(leaf).for_each(|queue| self.queue_changed(view, queue));
        }
        self.next_reservation = None;
        self.mark_attempt(app, leaf);
        self.renew_attempt(view, app);
    }

    /// Follows a change in what an attempt asks for, or in whether it may ask.
    #[inline]
    pub fn requests_changed(&mut self, view: View<'_>, app: AppId) {
        self.stale.mark_attempt(app);
        self.holdouts.void();
        if self.prunes {
            self.strict.follow_requests(view, app);
        }
        self.attempt_changed(view, app);
    }

    /// Follows a change that the app's own usage shows already. Gives whether it has come to want nodes by it.
    #[inline]
    fn usage_changed(&mut self, view: View<'_>, app: AppId, change: impl Fn(&mut Resources)) -> bool {
        let (leaf, has_joined) =
            (view.cluster.app(app).queue, self.orders.rank_attempt(view, &self.usage, app));
        for queue in view.cluster.queues().path(leaf) {
            self.usage.adjust(view, queue, &change);
            self.queue_changed(view, queue);
        }
        self.next_reservation = None;
        self.mark_attempt(app, leaf);
        if has_joined {
            self.holdouts.void();
        }
        has_joined
    }

    #[inline]
    pub fn allocated(&mut self, view: View<'_>, container: &Container) {
        let request = &view.cluster.app(container.app).requests[container.request];
        // A request that has run out no longer hides those behind it, and one with places may hold out again.
        if self.usage_changed(view, container.app, |usage| *usage += &container.size)
            || request.missing == 0
            || request.places.is_some()
        {
            self.renew_attempt(view, container.app);
        }
    }

    #[inline]
    pub fn released(&mut self, view: View<'_>, container: &Container) {
        self.stale.mark_attempt(container.app);
        self.usage_changed(view, container.app, |usage| *usage -= &container.size);
        self.renew_attempt(view, container.app);
        let path = view.cluster.queues().path(view.cluster.app(container.app).queue);
        for queue in path.take_while(|&queue| view.queue(queue).config.under_max) {
            if view.queue(queue).config.has_max {
                self.renew_queue(view, queue);
            }
        }
    }

    #[inline(always)]
    pub fn unreserved(&mut self, view: View<'_>, app: AppId) {
        if self.orders.attempts[app].wants {
            self.next_reservation = None;
            self.renew_attempt(view, app);
        }
    }

    /// Follows a change in a leaf's share, its attempts' equal share or what its masters hold.
    pub fn limits_changed(&mut self, view: View<'_>, leaf: QueueId) {
        self.next_reservation = None;
        self.mark_leaf(leaf);
        self.orders.queues[leaf].starved_usage = bounds::starved_usage(view, view.queue(leaf));
        self.renew_queue(view, leaf);
    }

    /// Works out an attempt's bound again, as it must be after a change that may let it take more.
    #[inline(always)]
    pub fn renew_attempt(&mut self, view: View<'_>, app: AppId) {
        if self.prunes && self.orders.attempts[app].wants {
            self.renew_wanting(view, app);
        }
    }

    #[inline(never)]
    fn renew_wanting(&mut self, view: View<'_>, app: AppId) {
        bounds::of_attempt(view, app, &self.smallest_node, &mut self.bound);
        if self.orders.attempts[app].slot.is_some_and(|slot| self.orders.forest.set_bound(slot, &self.bound))
        {
            self.renew_queue(view, view.cluster.app(app).queue);
        }
    }

    /// The same for a queue, and for its ancestors as far as that widens theirs.
    #[inline(never)]
    pub fn renew_queue(&mut self, view: View<'_>, from: QueueId) {
        let Self { orders: Orders { forest, queues, .. }, usage, bound, prunes, .. } = self;
        for id in view.cluster.queues().path(from).take_while(|_| *prunes) {
            bounds::of_queue(
                view,
                usage,
                id,
                (forest.bound(queues[id].members), queues[id].starved_usage),
                bound,
            );
            if !forest.set_bound(queues[id].slot, bound) {
                return;
            }
        }
    }

    #[inline(always)]
    fn mark_attempt(&mut self, app: AppId, leaf: QueueId) {
        if self.preempts {
            self.changes.attempts.mark(app);
            self.changes.leaves.mark(leaf);
        }
    }

    #[inline(always)]
    fn mark_leaf(&mut self, leaf: QueueId) {
        if self.preempts {
            self.changes.leaves.mark(leaf);
        }
    }

    pub fn prefetch(&self, app: AppId) {
        let slot = self.orders.attempts.get(app).filter(|entry| entry.wants).and_then(|entry| entry.slot);
        slot.inspect(|&slot| self.orders.forest.prefetch(slot));
        self.stale.prefetch(app);
    }
}

/// Reading it.
impl Index {
    #[inline]
    pub fn usage(&self, view: View<'_>, queue: QueueId) -> Cow<'_, Resources> {
        self.usage.of_queue(view, queue)
    }

    pub fn is_usage_right(&self, view: View<'_>, queue: QueueId) -> bool {
        *self.usage(view, queue) == self.usage.recount(view, queue)
    }

    #[inline(always)]
    fn root_bound(&self) -> &AskBound {
        self.orders.forest.bound(self.orders.queues[QueueId::ROOT].slot)
    }

    #[inline]
    pub fn reach(&self, view: View<'_>) -> Reach {
        if self.orders.wanting == 0 {
            return Reach::Nothing;
        } else if !self.prunes || self.nodes_changed {
            return Reach::AnyNode;
        }
        let (cluster, mut smallest) = (view.cluster, None);
        let offered = || bounds::cluster_terms(view, cluster.total().vcores() - cluster.usage().vcores());
        let is_met = |ask: &&Ask| ask.least.terms == [ANY; 4] || fits(ask.least.terms, offered());
        let asks = self.root_bound().asks().iter();
        let mut of_full_nodes = asks.clone().filter(|ask| ask.when_full).filter(is_met);
        if of_full_nodes.any(|ask| fits(ask.least.size, size_of(cluster.largest_node()))) {
            return Reach::AnyNode;
        }
        for ask in asks.filter(is_met) {
            smallest = Some(smallest.map_or(ask.least.size, |smallest| least(smallest, ask.least.size)));
        }
        smallest.map_or(Reach::Nothing, |size| Reach::Room([size[0], size[1], size[2]].map(i64::from)))
    }

    /// A node as it is offered to the root, unless that is known to decline it.
    #[inline]
    pub fn offer(&mut self, view: View<'_>, node: NodeId, available: &Resources) -> Option<Offer> {
        view.cluster.work().count(Counter::QUEUE_VISITS);
        let mut offer = bounds::offer_of(view, node, available);
        if !self.strict.is_empty() {
            self.strict.locate(view, &self.orders, node, &mut offer);
        }
        (!self.prunes || self.root_bound().covers(&offer)).then_some(offer)
    }

    /// What is left of an offer to a queue for its members, if that is less.
    #[inline(always)]
    pub fn pass_down(
        &self,
        view: View<'_>,
        id: QueueId,
        offer: &Offer,
        available: &Resources,
    ) -> Option<Offer> {
        let limits = (available, self.orders.queues[id].starved_usage);
        self.prunes.then(|| bounds::pass_down(view, &self.usage, id, limits, offer)).flatten()
    }

    /// Makes an offer to a queue's members. The naive form yields them all.
    #[inline(always)]
    pub fn scan<'a>(&mut self, view: View<'_>, queue: QueueId, offer: &'a Offer) -> Scan<'a> {
        self.orders.settle(view, &self.usage, queue);
        Scan { queue, offer, cursor: Cursor::at(self.orders.queues[queue].members), last: None }
    }

    #[inline(always)]
    fn next_member(&mut self, view: View<'_>, scan: &mut Scan<'_>, visits: Counter) -> Option<usize> {
        let (offer, work) = (self.prunes.then_some(scan.offer), view.cluster.work());
        match self.orders.forest.next(&mut scan.cursor, offer, (work, visits)) {
            Found::Member(member) => return Some(member),
            Found::Nothing { may_be_stale: true } => self.renew_queue(view, scan.queue),
            Found::Nothing { may_be_stale: false } => {}
        }
        None
    }

    #[inline(always)]
    pub fn next_child(&mut self, view: View<'_>, scan: &mut Scan<'_>) -> Option<QueueId> {
        self.next_member(view, scan, Counter::QUEUE_VISITS).map(QueueId::at)
    }

    /// The next attempt that wants containers.
    #[inline(always)]
    pub fn next_attempt(&mut self, view: View<'_>, scan: &mut Scan<'_>) -> Option<AppId> {
        // One that counts offers declines them by the thousand, and is owed the next all the same.
        if let Some(declined) = scan.last.filter(|&app| !locality::counts_every_offer(view, app)) {
            self.renew_attempt(view, declined);
        }
        loop {
            let app = AppId::at(self.next_member(view, scan, Counter::APPS_SCANNED)?);
            if self.orders.attempts[app].wants {
                return Some(*scan.last.insert(app));
            }
            view.cluster.work().count(Counter::IDLE_APPS_SCANNED);
        }
    }

    /// The next leaf that a round of preemption must survey.
    pub fn next_leaf(&mut self, watch: &mut Watch, state: &mut State, cluster: &Cluster) -> Option<QueueId> {
        let Self { changes, orders, usage, .. } = self;
        watch.next_leaf(state, cluster, changes, |view, app| {
            let is_runnable = orders.attempts[app].is_attached && view.attempt(app).runnable;
            (is_runnable && order::has_demand(view, app)).then(|| attempt_key(view, usage, app))
        })
    }

    /// The request that would reserve this node, if that is known without an offer.
    #[inline]
    pub fn known_reservation(&self, view: View<'_>, id: NodeId) -> Option<NextReservation> {
        self.next_reservation.filter(|next| next.repeats_on(view, id, self.root_bound()))
    }

    /// Counts a heartbeat that every attempt is known to decline for its locality delay.
    #[inline(always)]
    pub fn count_declined(&mut self, view: View<'_>, node: NodeId) -> bool {
        self.holdouts.decline(view, node, self.orders.wanting)
    }

    /// Hears that a heartbeat has changed no container, reservation or claim.
    #[inline(always)]
    pub fn declined(&mut self, view: View<'_>) {
        if self.holdouts.has_noted() && self.prunes {
            self.holdouts.foresee(view, self.orders.wanting, &self.smallest_node);
        }
    }

    #[inline]
    pub fn begin_offers(&mut self) {
        (self.next_reservation, self.node_mattered) = (None, false);
    }

    /// Hears that a request did not get the node.
    #[inline]
    pub fn passed_over(&mut self, request: &Request) {
        self.node_mattered |= request.places.is_some();
    }

    /// Hears that a request is about to reserve a node.
    #[inline]
    pub fn reserving(
        &mut self,
        view: View<'_>,
        (app, id): (AppId, RequestId),
        node: NodeId,
        stays_valid: bool,
    ) {
        let repeats = self.prunes && !self.node_mattered && self.strict.is_empty() && !self.preempts;
        self.next_reservation = repeats.then(|| NextReservation::new(view, (app, id), node, stays_valid));
    }
}
