//! Pools of hosts, which spare a group the offers that its constraints rule out anyway.
//!
//! A group that keeps refusing hosts is given a *cover*: a few pools that hold every host that it could
//! accept. It then searches only those, and while it is parked is shown only their offers. A cover takes
//! some working out, so it is tried only after refusals that have cost about as much.

use smallvec::{SmallVec, smallvec};

use super::attributes::{Attribute, Attributes, Pair};
use super::matching::{Shape, ValueRule};
use crate::engine::{Cluster, NodeId, RackId};

/// How many pools may be weighed for each refusal.
const POOLS_PER_REFUSAL: usize = 8;

/// A way to divide the hosts into pools.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Facet {
    Attribute(Attribute),
    Node,
    Rack,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pool {
    With(Pair),
    Without(Attribute),
    /// Stands for the values that no host has yet.
    Unseen(Attribute),
    Node(NodeId),
    Rack(RackId),
}

pub(super) type Pools = SmallVec<[Pool; 16]>;

impl Pool {
    pub fn facet(self) -> Facet {
        match self {
            Self::With(Pair { attribute, .. }) | Self::Without(attribute) | Self::Unseen(attribute) => {
                Facet::Attribute(attribute)
            }
            Self::Node(_) => Facet::Node,
            Self::Rack(_) => Facet::Rack,
        }
    }
}

impl Facet {
    /// The pools that a host with these pairs is in.
    pub fn pools(self, cluster: &Cluster, node: NodeId, pairs: &[Pair]) -> Pools {
        match self {
            Self::Attribute(attribute) => {
                let own = pairs.iter().filter(|pair| pair.attribute == attribute);
                let pools: Pools = own.map(|&pair| Pool::With(pair)).collect();
                if pools.is_empty() { smallvec![Pool::Without(attribute)] } else { pools }
            }
            Self::Node => smallvec![Pool::Node(node)],
            Self::Rack => smallvec![Pool::Rack(cluster.node(node).rack)],
        }
    }
}

/// After so many refusals, the most pools that a cover may take; none if it is not the time to try.
pub(super) fn budget(refusals: usize) -> Option<usize> {
    (refusals > 1 && refusals.is_power_of_two()).then_some(refusals * POOLS_PER_REFUSAL)
}

/// The cover with the fewest pools that leaves out a host that a shape has refused. `count` gives the
/// job's tasks on a pair, and the cover holds until one of those counts falls.
pub(super) fn cover(
    (cluster, attributes): (&Cluster, &Attributes),
    shape: &Shape,
    (node, host): (NodeId, &[Pair]),
    budget: usize,
    mut count: impl FnMut(Pair) -> u32,
) -> Option<Pools> {
    let values_that = |attribute, is_open: &mut dyn FnMut(Pair) -> bool| -> Option<Pools> {
        let open = attributes.values_in_use(attribute, budget)?.filter(|&pair| is_open(pair));
        Some(open.map(Pool::With).chain([Pool::Unseen(attribute)]).collect())
    };
    let by_places = shape.confined.and_then(|(app, request)| {
        let request = &cluster.app(app).requests[request];
        let places = request.places.as_ref().filter(|_| !request.allows(node, cluster.node(node)))?;
        let racks = places.listed_racks.iter().map(|&rack| Pool::Rack(rack));
        let pools = places.hosts.iter().map(|&host| Pool::Node(host)).chain(racks);
        (places.hosts.len() + places.listed_racks.len() <= budget).then(|| pools.collect())
    });
    let by_owner = shape.filter.shuns(host).then(|| smallvec![Pool::Without(Attribute::DEDICATED)]);
    let broken = shape.filter.values.iter().filter(|rule| !rule.passes(host));
    let by_values = broken.filter_map(|ValueRule { negated, pairs }| {
        if !negated {
            return (pairs.len() <= budget).then(|| pairs.iter().map(|&pair| Pool::With(pair)).collect());
        }
        let attribute = pairs.first()?.attribute;
        let mut pools = values_that(attribute, &mut |pair| pairs.binary_search(&pair).is_err())?;
        pools.push(Pool::Without(attribute));
        Some(pools)
    });
    let by_limits = shape.limits.iter().filter_map(|limit| {
        limit.veto(host, &mut count)?;
        values_that(limit.attribute, &mut |pair| !limit.is_reached(count(pair)))
    });
    by_places.into_iter().chain(by_owner).chain(by_values).chain(by_limits).min_by_key(Pools::len)
}
