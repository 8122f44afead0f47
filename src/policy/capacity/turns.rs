//! The turns in which nodes are given out: those of a heartbeat (YARN's `CapacityScheduler.nodeUpdate`), and
//! those of an asynchronous pass (`CapacityScheduler.schedule`). In each, the root is asked for one proposal.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use super::commit::{Commit, Retry};
use super::index::Failure;
use super::roster::Roster;
use super::rules::allocator::{Proposal, Step};
use super::rules::{Amount, LimitKind, Reason};
use super::search::{Answer, Effects, Nodes, Search};
use super::steady::{HeartbeatJournal, PassJournal, Trace, first_turn};
use super::{leaves::LeafQueues, queue_manager::QueueManager};
use crate::engine::{Actions, AppId, Locality, NodeId, PartitionId, QueueId, Table, Wanted};
use crate::model::{Counter, Millis, Result};

/// Refused proposals in one heartbeat, where no setting bounds them and YARN would go on for ever.
const MOST_REFUSALS: u32 = 1000;

/// What is kept from one turn to the next.
#[derive(Debug, Default)]
pub struct TurnState<A> {
    /// The index's version at the last refusal. Until it changes, locality counters may go round in circles.
    refused_at: Option<u64>,
    new_masters: Vec<AppId>,
    /// What the present heartbeat, or the present turn of a pass, has done on the side.
    traces: Vec<Trace<A>>,
    /// For each partition, the app that its last turn got stuck at, why, and the index's version then.
    blockers: Table<PartitionId, Option<(AppId, Reason, u64)>>,
}

impl<A> TurnState<A> {
    /// The app that keeps those behind it from a partition, if nothing has changed since it last did.
    pub fn blocker(&self, partition: PartitionId, version: u64) -> Option<(AppId, Reason)> {
        let (app, reason, _) = self.blockers.get(partition)?.filter(|blocker| blocker.2 == version)?;
        Some((app, reason))
    }
}

/// Whose turn it is.
#[derive(Clone, Copy)]
enum Taker {
    Node(NodeId),
    /// Under multi-node placement.
    Partition(PartitionId),
}

/// A turn's proposal, and whether it was committed.
type Offer = (Proposal, bool);

pub struct Turns<'a, 'b, A> {
    pub actions: &'a mut Actions<'b>,
    pub queues: &'a QueueManager<A>,
    pub leaves: &'a mut LeafQueues<A>,
    pub state: &'a mut TurnState<A>,
    pub roster: &'a mut Roster,
}

impl<'b, A: Amount> Turns<'_, 'b, A> {
    /// `allocateContainersToNode`.
    #[inline]
    pub fn heartbeat(mut self, node: NodeId, journal: &mut HeartbeatJournal<A>) -> Result<()> {
        let (config, epoch) = (&self.queues.context().config, self.leaves.index().epoch);
        let taker = match config.modes.multi_node {
            Some(_) => Taker::Partition(self.queues.on(self.actions).partition(node)),
            None => Taker::Node(node),
        };
        let (mut assignments, mut off_switch, mut refusals) = (0, 0, 0);
        loop {
            let (effects, earlier_traces) = (&mut Effects::default(), self.state.traces.len());
            let epoch_before = self.leaves.index().epoch;
            let Some((proposal, is_committed)) = self.turn(taker, effects)? else { break };
            // With no counter moved, the next turn would be this one again.
            let repeats = !is_committed && !effects.moved_a_delay;
            if proposal.step == Step::Reserve || repeats && !effects.counted_a_retry {
                break;
            }
            let is_off_switch = proposal.locality == Locality::Any;
            let turns_left = (config.max_assignments.saturating_sub(assignments + 1))
                .min(config.max_off_switch.saturating_sub(off_switch + 1).max(if is_off_switch {
                    0
                } else {
                    u32::MAX
                }))
                .min(MOST_REFUSALS - refusals - 1);
            let is_steady = repeats && self.leaves.index().epoch == epoch_before;
            let turns = 1 + if is_steady { self.repeat(earlier_traces, turns_left) } else { 0 };
            refusals += turns * u32::from(!is_committed);
            assignments += turns;
            off_switch += turns * u32::from(is_off_switch);
            let is_enough = assignments >= config.max_assignments || off_switch >= config.max_off_switch;
            if is_enough || refusals == MOST_REFUSALS {
                break;
            }
        }
        if matches!(taker, Taker::Partition(_)) && self.roster.may_fall_silent() {
            // The candidates then change with time alone.
            self.actions.request_heartbeats(Wanted::Counting);
            self.state.traces.clear();
        }
        self.end();
        let (now_ms, traces) = (self.actions.now_ms(), &mut self.state.traces);
        let is_steady = self.leaves.index().epoch == epoch;
        if is_steady && (!traces.is_empty() || journal.is_due(now_ms)) && self.actions.skips_idle() {
            journal.note(now_ms, self.actions.node(node), epoch, traces);
        }
        traces.clear();
        Ok(())
    }

    /// Makes up for turns like the last, which did nothing but count retries, for as long as those have no effect.
    /// Its traces follow the `earlier` ones. Gives how many turns that was.
    #[cold]
    fn repeat(&mut self, earlier: usize, most: u32) -> u32 {
        let (env, traces) = (self.queues.on(self.actions), &mut self.state.traces[earlier..]);
        let retried =
            traces.iter().filter_map(Trace::retried).map(|(app, id)| self.leaves.allocator(env, app, id));
        let waiting = retried.filter(|allocator| !allocator.wants_more());
        let quiet = waiting.map(|it| it.retries_without_effect() / u64::from(it.request.reservations)).min();
        let turns = if self.roster.visits_all() { 0 } else { quiet.unwrap_or(u64::MAX).min(most.into()) };
        for trace in traces {
            trace.repeat(self.leaves, turns);
            if let Trace::Retry(.., retries) = trace {
                *retries += turns;
            }
        }
        turns as u32
    }

    /// Goes once round the nodes or the partitions. The first has the last turn too.
    pub fn pass(mut self, pass_ms: Millis, journal: &mut PassJournal<A>) -> Result<()> {
        let (now_ms, epoch) = (self.actions.now_ms(), self.leaves.index().epoch);
        journal.begin();
        if let Some(first) = first_turn(self.roster, now_ms / pass_ms) {
            for (mut from, to) in [(Included(first), Unbounded), (Unbounded, Included(first))] {
                while let Some((place, taker)) = self.next_taker(from, to) {
                    from = Excluded(place);
                    self.turn(taker, &mut Effects::default())?;
                    // One entry stands for both turns of the first.
                    let is_second = place == first && to != Unbounded;
                    journal.note(place, self.state.traces.drain(..).filter(|_| !is_second));
                }
            }
        }
        self.end();
        let is_steady = self.leaves.index().epoch == epoch;
        journal.end(self.queues.on(self.actions), self.leaves, self.roster, is_steady, pass_ms);
        Ok(())
    }

    /// The next in a pass whose turn may do anything, and its place in the round.
    #[inline]
    fn next_taker(&mut self, mut from: Bound<u32>, to: Bound<u32>) -> Option<(u32, Taker)> {
        if self.queues.context().config.modes.multi_node.is_some() {
            let (place, partition) = self.roster.next_partition(from, to)?;
            return Some((place, Taker::Partition(partition)));
        }
        loop {
            let index = self.leaves.index();
            let reserved = index.retries.due().range((from, to)).next();
            let (until, would_fail) =
                (reserved.map_or(to, |first| Included(first.0)), |own, node: &_| index.would_fail(own, node));
            let searches = !index.is_idle() || self.roster.visits_all();
            let with_room =
                searches.then(|| self.roster.next_with_room(self.actions, (from, until), would_fail));
            let (order, node) = with_room.flatten().or(reserved)?;
            self.actions.work().count(Counter::NODES_EXAMINED);
            if !self.roster.is_silent(self.actions, node) {
                return Some((order, Taker::Node(node)));
            }
            from = Excluded(order);
        }
    }

    #[inline]
    fn turn(&mut self, taker: Taker, effects: &mut Effects) -> Result<Option<Offer>> {
        let nodes = match taker {
            Taker::Node(node) if self.actions.node(node).reservation.is_some() => {
                return self.retry(node, effects).map(|()| None);
            }
            Taker::Node(node) => Nodes::One(node),
            Taker::Partition(partition) => match self.retry_all(partition, effects)? {
                Some(nodes) => nodes,
                None => return Ok(None),
            },
        };
        let is_usable = |node| {
            let node = self.actions.node(node);
            node.reservation.is_none() && self.queues.context().minimum.fits_in(&A::of(&node.free))
        };
        let partition = self.queues.on(self.actions).partition(nodes.first());
        if matches!(nodes, Nodes::One(node) if !is_usable(node))
            || self.leaves.index().would_fail(partition, self.actions.node(nodes.first()))
        {
            return Ok(None);
        }
        let Some(proposal) = self.search(nodes, partition, effects) else { return Ok(None) };
        let verdict = self.commit().accept(proposal);
        if let Err(reason) = verdict {
            let (version, env) = (self.leaves.index().version, self.queues.on(self.actions));
            self.state.refused_at = Some(version);
            if reason == Reason::NodeReserved {
                *self.state.blockers.entry(env.partition(proposal.node)) =
                    Some((proposal.app, reason, version));
            }
        } else {
            self.commit().apply(proposal)?;
            self.roster.follow_usage(self.actions, proposal.node);
        }
        Ok(Some((proposal, verdict.is_ok())))
    }

    /// Retries the reservations of a partition's candidates, and gives the candidates if there are any.
    #[inline(never)]
    fn retry_all(&mut self, partition: PartitionId, effects: &mut Effects) -> Result<Option<Nodes>> {
        let mut from = Unbounded;
        loop {
            let Some((order, node)) = self.leaves.index().retries.due().range((from, Unbounded)).next()
            else {
                break;
            };
            from = Excluded(order);
            let is_here = self.queues.on(self.actions).partition(node) == partition;
            if is_here && !self.roster.is_silent(self.actions, node) {
                self.retry(node, effects)?;
            }
        }
        self.roster.sort_for_use(self.actions);
        let mut candidates = self.roster.candidates(self.actions, partition);
        Ok(candidates.next().map(|first| candidates.next().map_or(Nodes::One(first), |_| Nodes::Many(first))))
    }

    fn retry(&mut self, node: NodeId, effects: &mut Effects) -> Result<()> {
        let mut own = Effects::default();
        match self.commit().retry(node, &mut own)? {
            Retry::Gone => self.roster.follow_usage(self.actions, node),
            Retry::Counted(app, request) => {
                own.counted_a_retry = true;
                self.state.traces.push(Trace::Retry(app, request, 1));
            }
            Retry::Held(app) if !own.moved_a_delay => self.leaves.rest_reservation(self.actions, app, node),
            Retry::Held(_) => {}
        }
        self.follow(&own, effects);
        Ok(())
    }

    /// Asks the root for a proposal. A non-exclusive partition whose own requests make none is lent.
    #[inline]
    fn search(&mut self, nodes: Nodes, partition: PartitionId, effects: &mut Effects) -> Option<Proposal> {
        let (env, own) = (self.queues.on(self.actions), &mut Effects::default());
        let (context, root) = (self.queues.context(), self.queues.view(QueueId::ROOT, partition));
        let (roster, traces) = (&*self.roster, &mut self.state.traces);
        let mut search =
            Search { env, leaves: self.leaves, roster, traces, nodes, effects: own, least_unfit: None };
        let mut answer = search.ask_queue(root, root.total());
        let blocker = search.effects.blocker;
        if context.lends(root.partition) && !matches!(answer, Answer::Proposal(_)) {
            answer =
                search.ask_queue(root.of_kind(LimitKind::Lending), &context.totals[PartitionId::DEFAULT]);
        }
        let least_unfit = search.least_unfit;
        self.follow(own, effects);
        if let Answer::Proposal(proposal) = answer {
            return Some(proposal);
        }
        let version = self.leaves.index().version;
        if let Some(app) = blocker {
            *self.state.blockers.entry(partition) = Some((app, Reason::Headroom, version));
        }
        if !own.moved_a_delay
            && !self.leaves.last_limits().alternate(version)
            && let Some(failure) = self.failure(nodes, own, least_unfit)
        {
            self.leaves.note_failure(context, partition, failure);
        }
        None
    }

    /// Where else a search that has found nothing, and left nothing, would go the same way.
    fn failure(&self, nodes: Nodes, own: &Effects, least_unfit: Option<A>) -> Option<Failure<A>> {
        if !own.tried_a_request && !own.met_places {
            return Some(Failure::Everywhere);
        } else if self.queues.context().config.modes.multi_node.is_some() {
            // Such a search is the same whichever node's heartbeat starts it.
            return (!self.roster.may_fall_silent()).then_some(Failure::Everywhere);
        }
        let total = A::of(&self.actions.node(nodes.first()).total);
        (!own.met_places)
            .then(|| least_unfit.map_or(Failure::Everywhere, |least| Failure::Below { least, total }))
    }

    /// Asks for the heartbeats that one search's or retry's effects call for, and adds those to `all`.
    #[inline]
    fn follow(&mut self, own: &Effects, all: &mut Effects) {
        all.moved_a_delay |= own.moved_a_delay;
        all.counted_a_retry |= own.counted_a_retry;
        let may_circle = || self.state.refused_at == Some(self.leaves.index().version);
        if own.ran_down_a_delay && !may_circle() || own.nears_a_reservation {
            self.actions.request_heartbeats(Wanted::Progress);
        }
        if own.moved_a_delay || own.began_to_alternate {
            self.actions.request_heartbeats(Wanted::Counting);
            self.leaves.start_epoch();
        }
    }

    #[inline]
    fn commit(&mut self) -> Commit<'_, 'b, A> {
        let Self { actions, queues, leaves, state, .. } = self;
        Commit { actions, queues, leaves, new_masters: &mut state.new_masters }
    }

    /// YARN works out the headroom of the apps whose masters were allocated.
    #[inline]
    fn end(&mut self) {
        while let Some(app) = self.state.new_masters.pop() {
            self.leaves.update_headroom(self.queues, app);
        }
    }
}
