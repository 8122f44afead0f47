//! `FSAppAttempt.reserve`: when a request that does not fit may set a node aside.

use super::{order, starvation};
use crate::engine::{AppId, Locality, NodeId, Obstacle, Request};
use crate::model::Refusal;
use crate::policy::fair::state::View;

/// `isReservable`, less the test for being starved: whether a request is large enough to reserve a node, and
/// has a use for another.
#[inline]
pub fn is_worth_a_node(view: View<'_>, app: AppId, request: &Request) -> bool {
    let (policy, threshold) = (view.leaf_of(app).config.policy, &view.config().reservation_threshold);
    (request.reservations < request.missing || view.config().over_reserves)
        && !order::is_smaller(policy, &request.size, threshold, view.cluster.total())
}

/// Whether a request may reserve this node, which it matches so closely.
#[inline]
pub fn check(
    view: View<'_>,
    (app, request): (AppId, &Request),
    id: NodeId,
    locality: Locality,
) -> Result<(), Obstacle> {
    let (cluster, node) = (view.cluster, view.cluster.node(id));
    let is_under_limit = || match locality {
        Locality::Host => true,
        Locality::Rack => {
            let in_rack = cluster.reservations_of(app).filter(|&other| cluster.node(other).rack == node.rack);
            (in_rack.count() as u32) < view.config().reservable(cluster.nodes_in_rack(node.rack))
        }
        Locality::Any => cluster.app(app).reservations < view.state.reservation_limit,
    };
    if !is_worth_a_node(view, app, request) || !starvation::is_starved(view, app) || !is_under_limit() {
        Err(Obstacle::new(Refusal::NoRoom, ""))
    } else if node.reservation.as_ref().is_some_and(|reservation| reservation.app != app) {
        Err(Obstacle::new(Refusal::Reservation, ""))
    } else {
        Ok(())
    }
}

/// How many nodes an attempt may come to hold, by reserving any nodes for this request.
#[inline]
pub fn most_nodes(view: View<'_>, app: AppId, request: &Request) -> u32 {
    let (limit, held) = (view.state.reservation_limit, view.cluster.app(app).reservations);
    let unreserved = request.missing.saturating_sub(request.reservations);
    if view.config().over_reserves { limit } else { limit.min(held + unreserved) }
}

/// Whether a request's reservations stay valid for as long as it misses containers.
#[inline]
pub fn stays_valid(view: View<'_>, app: AppId, request: &Request) -> bool {
    request.places.is_none() && !view.cluster.app(app).awaits_master && !view.leaf_of(app).config.under_max
}

/// Whether a node's reservation is valid and does not fit, and will stay so until the node, the request or the
/// app's queue changes.
pub fn only_awaits_room(view: View<'_>, id: NodeId) -> bool {
    let node = view.cluster.node(id);
    node.reservation.as_ref().is_some_and(|held| {
        let app = view.cluster.app(held.app);
        let request = &app.requests[held.request];
        request.missing > 0
            && request.size.fits_in(&node.total)
            && request.allows(id, node)
            && !held.size.fits_in(&node.free)
            && !app.awaits_master
            && !view.queue(app.queue).config.under_max
    })
}
