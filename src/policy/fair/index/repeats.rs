//! Knowing who would reserve a full node without offering it. One starved app may reserve hundreds in a row.

use super::ask_bound::{AskBound, fits, size_of};
use super::bounds;
use crate::engine::{AppId, NodeId, RequestId};
use crate::policy::fair::rules::reservation;
use crate::policy::fair::state::View;

/// The request that has just reserved a node, after an offer in which no answer hung on where that node is.
#[derive(Clone, Copy, Debug)]
pub struct NextReservation {
    pub app: AppId,
    pub request: RequestId,
    pub stays_valid: bool,
    /// How many nodes its attempt may hold.
    most: u32,
    last_node: NodeId,
}

impl NextReservation {
    #[inline]
    pub fn new(view: View<'_>, (app, request): (AppId, RequestId), node: NodeId, stays_valid: bool) -> Self {
        let most = reservation::most_nodes(view, app, &view.cluster.app(app).requests[request]);
        Self { app, request, stays_valid, most, last_node: node }
    }

    /// Whether it would reserve this node too, if nothing has changed since: the node is as large as the last,
    /// and has no room for anything within the root's bound.
    #[inline]
    pub(super) fn repeats_on(&self, view: View<'_>, node: NodeId, bound: &AskBound) -> bool {
        let (cluster, node) = (view.cluster, view.cluster.node(node));
        let (free, terms) =
            (size_of(&node.free), || bounds::cluster_terms(view, cluster.available().vcores()));
        // One whose app asks for nothing is void, and dropping it changes nothing else.
        node.reservation.as_ref().is_none_or(|held| cluster.app(held.app).open().is_empty())
            && cluster.app(self.app).reservations < self.most
            && node.total == cluster.node(self.last_node).total
            && !bound.asks().iter().any(|ask| fits(ask.least.size, free) && fits(ask.least.terms, terms()))
    }
}
