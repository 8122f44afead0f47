//! One request against one node (YARN's `RegularContainerAllocator`): locality, and whether to
//! allocate, swap or reserve.

use std::cell::OnceCell;

use super::amount::Amount;
use super::context::{Context, LimitKind, QueueView, Reason, require};
use crate::engine::{AppId, Cluster, Locality, NodeId, PartitionId, Request, RequestId};
use crate::policy::capacity::config::QueueConfig;

/// A delay's counter is only ever compared with the number of nodes. It stops at twice that, or at this if that
/// is more, so that a request that stays stuck comes to rest and the cluster still has room to grow.
const LEAST_DELAY_COUNTED: usize = 1024;

/// What YARN counts for each request of an attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Scheduling opportunities missed while waiting for a preferred place.
    pub missed: u32,
    /// Opportunities since it was last offered a node of the default partition. It borrows after enough of them.
    pub waited: u32,
    /// Retries of its reservations since one was last made, filled or dropped.
    pub re_reservations: u64,
}

/// What a request would do with a node (YARN's `ContainerAllocationProposal`).
#[derive(Clone, Copy, Debug)]
pub struct Proposal {
    pub app: AppId,
    pub request: RequestId,
    pub node: NodeId,
    pub kind: LimitKind,
    pub locality: Locality,
    pub step: Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Allocate,
    /// Allocate, and give up the reservation on this other node.
    Swap(NodeId),
    Reserve,
}

/// How an app stands against the limits in one partition.
pub struct Margins<A> {
    /// What its leaf may still use.
    pub headroom: A,
    /// What its user has over its limit.
    pub excess: A,
}

/// A request, with all that the rules need to know of it.
pub struct Allocator<'a, A> {
    pub context: &'a Context<A>,
    pub cluster: &'a Cluster,
    pub leaf: &'a QueueConfig,
    pub app: AppId,
    pub id: RequestId,
    pub request: &'a Request,
    /// The partition that it is for.
    pub partition: PartitionId,
    pub counters: Counters,
    /// A retry asks for it several times.
    pub starvation_rate: OnceCell<f32>,
}

impl<A: Amount> Allocator<'_, A> {
    /// The part of `preCheckForNodeCandidateSet` that is the same on every node of the leaf's partition.
    /// `reserved` gives the app's reservations there.
    #[inline]
    pub fn check(
        &self,
        leaf: QueueView<A>,
        margins: &Margins<A>,
        reserved: impl Fn() -> A,
    ) -> Result<(), Reason> {
        let Self { context, cluster, app, request, .. } = *self;
        let (size, partition) = (A::of(&request.size), leaf.partition);
        require(self.partition == leaf.served(), Reason::OtherPartition)?;
        let must_stay = || cluster.app(app).awaits_master && !context.config.modes.masters_borrow;
        require(!(leaf.lends() && must_stay()), Reason::MasterStays)?;
        require(context.config.continue_looking || self.wants_more(), Reason::EnoughReservations)?;
        let may_swap = || context.config.continue_looking && cluster.app(app).reservations > 0;
        let fits_after_swap = || size.fits_in(&margins.headroom.plus(&reserved()));
        if !(size.fits_in(&margins.headroom) || may_swap() && fits_after_swap()) {
            // Only the permissive defaults accept a size that fits no node, and it must not block other apps.
            let blocks = !context.config.permissive || context.could_ever_hold(cluster, partition, &size);
            return Err(if blocks { Reason::Headroom } else { Reason::NoRoom });
        }
        Ok(())
    }

    /// `assignContainer`, for a request that has passed the [`check`](Self::check).
    #[inline]
    pub fn propose(&self, node: NodeId, kind: LimitKind, margins: &Margins<A>) -> Result<Proposal, Reason> {
        let has_waited = || self.counters.waited as usize + 1 >= self.cluster.node_count();
        require(kind != LimitKind::Lending || has_waited(), Reason::TooSoonToBorrow)?;
        let (locality, size) = (self.locality(node)?, A::of(&self.request.size));
        Ok(Proposal {
            app: self.app,
            request: self.id,
            node,
            kind,
            locality,
            step: self.step(node, &size, margins)?,
        })
    }

    /// `canAssign`: the closest level at which the request takes a node now.
    #[inline]
    fn locality(&self, node: NodeId) -> Result<Locality, Reason> {
        let Some(places) = self.request.preferred() else { return Ok(Locality::Any) };
        let (missed, nodes) = (i64::from(self.counters.missed) + 1, self.cluster.node_count() as i64);
        let has_waited = |more| missed > nodes.min(self.context.config.node_locality_delay + more);
        let spread = || ((places.hosts.len() + places.racks.len()) as f32 / nodes as f32).min(1.0);
        let waited_for_rack = || match self.context.config.rack_additional_delay {
            Some(delay) => has_waited(delay),
            None => missed as f32 > (self.request.missing as f32 * spread()).min(nodes as f32),
        };
        match places.locality(node, self.cluster.node(node)) {
            Locality::Host => Ok(Locality::Host),
            Locality::Rack if has_waited(0) => Ok(Locality::Rack),
            _ => require(!places.strict && waited_for_rack(), Reason::Locality).map(|()| Locality::Any),
        }
    }

    #[inline]
    fn step(&self, node: NodeId, size: &A, margins: &Margins<A>) -> Result<Step, Reason> {
        // By how much the container would pass the leaf's or the user's limit.
        let shortfall = &size.minus(&margins.headroom).greater(&margins.excess, &self.context.cluster);
        let (cluster, node, is_short) = (self.cluster, self.cluster.node(node), shortfall.any_positive());
        let must_swap = self.context.config.continue_looking && (is_short || !self.wants_more());
        if !size.fits_in(&A::of(&node.free)) {
            let may_reserve = !must_swap && size.fits_in(&A::of(&node.total));
            return require(may_reserve, Reason::NoRoom).map(|()| Step::Reserve);
        } else if !must_swap {
            return Ok(Step::Allocate);
        }
        let needed = if is_short { shortfall } else { size };
        let frees_enough = |&other: &NodeId| {
            let reservation = cluster.node(other).reservation.as_ref();
            reservation.is_some_and(|held| held.request == self.id && needed.fits_in(&A::of(&held.size)))
        };
        let otherwise = if margins.excess.any_positive() { Reason::UserLimit } else { Reason::NothingToSwap };
        cluster.reservations_of(self.app).find(frees_enough).map(Step::Swap).ok_or(otherwise)
    }

    /// Whether the request takes only the places that it names.
    pub fn is_strict(&self) -> bool {
        self.request.places.as_ref().is_some_and(|places| places.strict)
    }

    /// Whether trying a node can move a counter of the request.
    #[inline]
    pub fn counts_nodes(&self) -> bool {
        self.request.places.is_some() || self.may_borrow()
    }

    /// Whether there is a partition that it could borrow, or may yet be.
    #[inline]
    fn may_borrow(&self) -> bool {
        let Context { lending, config, .. } = self.context;
        (config.modes.expects_labels || !lending.is_empty()) && self.partition == PartitionId::DEFAULT
    }

    fn one_more(&self, count: u32) -> u32 {
        count + u32::from((count as usize) < LEAST_DELAY_COUNTED.max(2 * self.cluster.node_count()))
    }

    /// Counts what came of a node. An offer that is `passed_by` resets nothing.
    pub fn count_node(&mut self, outcome: &Result<Proposal, Reason>, passed_by: bool) {
        let Counters { missed, waited, .. } = self.counters;
        let offer = outcome.ok().filter(|_| !passed_by);
        if self.may_borrow() {
            let is_at_home = offer.is_some_and(|offer| offer.kind != LimitKind::Lending);
            self.counters.waited = if is_at_home { 0 } else { self.one_more(waited) };
        }
        self.counters.missed = match (outcome, offer.map(|offer| offer.locality)) {
            _ if self.request.places.is_none() => missed,
            (Err(reason), _) if *reason == Reason::TooSoonToBorrow || self.is_strict() => missed,
            (_, Some(Locality::Host)) => 0,
            (_, Some(Locality::Rack)) if self.context.config.rack_full_reset => 0,
            _ => self.one_more(missed),
        };
    }

    /// Counts a retry of one of its reservations, which `fails` if the node has no room. Passes come so often that their
    /// count stops where more would make no difference.
    pub fn count_retry(&mut self, fails: bool) {
        if self.request.places.is_some() {
            self.counters.missed = self.one_more(self.counters.missed);
        }
        let is_spent = || self.starvation_rate() <= 0.0 || self.starvation() >= self.request.reservations;
        self.counters.re_reservations +=
            u64::from(fails && !(self.context.config.modes.pass_ms.is_some() && is_spent()));
    }

    /// So many more retries will surely neither make it want more nor stop their count.
    pub fn retries_without_effect(&self) -> u64 {
        let Request { missing, reservations, .. } = *self.request;
        let goal = if self.wants_more() { reservations } else { reservations - missing + 1 };
        // The margin covers the rounding of 32-bit floats.
        let needed = f64::from(goal) * f64::from(reservations) / f64::from(self.starvation_rate()) * 0.9999;
        (needed as u64).saturating_sub(self.counters.re_reservations + 1)
    }

    /// `shouldAllocOrReserveNewContainer`: a request may reserve more nodes than it needs, the more the
    /// more often its reservations were retried.
    #[inline]
    pub fn wants_more(&self) -> bool {
        let Request { missing, reservations, .. } = *self.request;
        missing > reservations || missing.saturating_add(self.starvation()) > reservations
    }

    fn starvation(&self) -> u32 {
        (self.counters.re_reservations as f32 / self.request.reservations as f32 * self.starvation_rate())
            as u32
    }

    /// How much each retry counts for. It is less for larger containers.
    pub fn starvation_rate(&self) -> f32 {
        *self.starvation_rate.get_or_init(|| {
            let (largest, types) = (A::of(&self.leaf.max_allocation), self.context.types);
            let most = largest.minus(&self.context.minimum).ratio(&largest, types);
            1.0 - A::of(&self.request.size).ratio(&largest, types).min(most)
        })
    }
}
