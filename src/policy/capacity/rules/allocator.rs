//! One request against one node (YARN's `RegularContainerAllocator`): locality, and whether to
//! allocate, swap or reserve.

use super::amount::Amount;
use super::context::{Context, Reason, require};
use crate::engine::{AppId, Cluster, Locality, NodeId, PartitionId, Request, RequestId};
use crate::policy::capacity::config::QueueConfig;

/// What YARN counts for each request of an attempt.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    /// Scheduling opportunities missed while waiting for a preferred place.
    pub missed: i64,
    /// Retries of its reservations since one was last made, filled or dropped.
    pub re_reservations: u64,
}

/// What a request would do with a node (YARN's `ContainerAllocationProposal`).
#[derive(Clone, Copy, Debug)]
pub struct Proposal {
    pub app: AppId,
    pub request: RequestId,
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
    pub counters: Counters,
}

impl<A: Amount> Allocator<'_, A> {
    /// `preCheckForNodeCandidateSet`, then `assignContainer`. `reserved` gives the app's in a partition.
    #[inline]
    pub fn propose(
        &self,
        node: NodeId,
        margins: &Margins<A>,
        reserved: impl Fn(PartitionId) -> A,
    ) -> Result<Proposal, Reason> {
        let Self { context, cluster, app, request, .. } = *self;
        let (size, partition) = (A::of(&request.size), context.node_partition(cluster, node));
        require(context.request_partition(self.leaf, request) == partition, Reason::OtherPartition)?;
        require(context.config.continue_looking || self.wants_more(), Reason::EnoughReservations)?;
        let may_swap = || context.config.continue_looking && cluster.app(app).reservations > 0;
        let fits_after_swap = || size.fits_in(&margins.headroom.plus(&reserved(partition)));
        if !(size.fits_in(&margins.headroom) || may_swap() && fits_after_swap()) {
            // Only the permissive defaults accept a size that fits no node, and it must not block other apps.
            let blocks = !context.config.permissive || context.could_ever_hold(cluster, partition, &size);
            return Err(if blocks { Reason::Headroom } else { Reason::NoRoom });
        }
        let locality = self.locality(node)?;
        Ok(Proposal { app, request: self.id, locality, step: self.step(node, &size, margins)? })
    }

    /// `canAssign`: the closest level at which the request takes a node now.
    #[inline]
    fn locality(&self, node: NodeId) -> Result<Locality, Reason> {
        let Some(places) = &self.request.places else { return Ok(Locality::Any) };
        let (missed, nodes) = (self.counters.missed + 1, self.cluster.node_count() as i64);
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

    /// The count of missed opportunities, if a node that got this far changes it.
    pub fn new_missed(&self, proposal: Option<Proposal>) -> Option<i64> {
        let (places, missed) = (self.request.places.as_ref()?, self.counters.missed);
        match proposal.map(|proposal| proposal.locality) {
            None if places.strict => None,
            Some(Locality::Host) => (missed != 0).then_some(0),
            Some(Locality::Rack) if self.context.config.rack_full_reset => (missed != 0).then_some(0),
            _ => Some(missed + 1),
        }
    }

    /// `shouldAllocOrReserveNewContainer`: a request may reserve more nodes than it needs, the more the
    /// more often its reservations were retried.
    #[inline]
    pub fn wants_more(&self) -> bool {
        let Request { missing, reservations, .. } = *self.request;
        let retries = || self.counters.re_reservations as f32 / reservations as f32;
        let starvation = || (retries() * self.starvation_rate()) as u32;
        missing > reservations || missing.saturating_add(starvation()) > reservations
    }

    /// How much each retry counts for. It is less for larger containers.
    pub fn starvation_rate(&self) -> f32 {
        let (largest, types) = (A::of(&self.leaf.max_allocation), self.context.types);
        let most = largest.minus(&self.context.minimum).ratio(&largest, types);
        1.0 - A::of(&self.request.size).ratio(&largest, types).min(most)
    }
}
