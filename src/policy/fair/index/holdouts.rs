//! Delay scheduling by offers on a cluster with room: every attempt that wants containers holds out for its places,
//! and each heartbeat only counts one more offer for each. Those heartbeats are counted once for all.

use crate::engine::{AppId, Locality, NodeId, Places, RackId, RequestId, Table};
use crate::model::Resources;
use crate::policy::fair::rules::locality;
use crate::policy::fair::state::{State, View};

/// Marking a place costs about this much less than offering a node to a request.
const MARKS_PER_OFFER: usize = 16;

#[derive(Debug, Default)]
pub struct Holdouts {
    /// The requests that counted the last heartbeat that was run, each with its attempt's serial.
    requests: Vec<(AppId, u64, RequestId)>,
    /// The offers that have been declined since anything else happened.
    declined: usize,
    /// How many more heartbeats they are all sure to decline, and how many they have yet to count.
    left: u64,
    uncounted: u64,
    /// How many attempts want containers.
    attempts: u64,
    /// The places that one of them would take bear the present stamp.
    stamp: u64,
    hosts: Table<NodeId, u64>,
    racks: Table<RackId, u64>,
}

impl Holdouts {
    /// Counts a heartbeat, if it is known to do nothing else.
    #[inline]
    pub(super) fn decline(&mut self, view: View<'_>, id: NodeId, attempts: u64) -> bool {
        let is_of_no_use = || {
            let node = view.cluster.node(id);
            node.reservation.is_none()
                && self.hosts.get(id) != Some(&self.stamp)
                && self.racks.get(node.rack) != Some(&self.stamp)
        };
        let declines = self.left > 0 && attempts == self.attempts && is_of_no_use();
        if declines {
            (self.left, self.uncounted) = (self.left - 1, self.uncounted + 1);
        }
        declines
    }

    /// Follows a change in who wants what.
    #[inline(always)]
    pub(super) fn void(&mut self) {
        (self.left, self.declined) = (0, 0);
    }

    /// Brings the counts up to date, ahead of a heartbeat that is run.
    #[inline]
    pub fn settle(&mut self, state: &mut State) {
        if !self.requests.is_empty() {
            let offers = std::mem::take(&mut self.uncounted);
            for (app, serial, request) in self.requests.drain(..) {
                if state.attempts[app].serial == serial {
                    state.attempts[app].delays[request].visits += offers;
                }
            }
            self.left = 0;
        }
    }

    /// Hears that a request has counted an offer.
    #[inline]
    pub fn note(&mut self, app: AppId, serial: u64, request: RequestId) {
        self.requests.push((app, serial, request));
    }

    #[inline(always)]
    pub(super) fn has_noted(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Looks ahead from a heartbeat that changed nothing but the counts. So many `attempts` want containers.
    #[inline(never)]
    pub(super) fn foresee(&mut self, view: View<'_>, attempts: u64, smallest_node: &Resources) {
        self.declined += self.requests.len();
        let by_app = self.requests.chunk_by(|one, other| one.0 == other.0);
        let is_whole = |own: &[(AppId, _, _)]| own.len() == view.cluster.app(own[0].0).open().len();
        if by_app.clone().count() as u64 != attempts || !by_app.clone().all(is_whole) {
            return;
        }
        let (mut left, mut marks) = (u64::MAX, 0);
        for &(app, _, id) in &self.requests {
            let Some((places, offers)) = holds_out_anywhere(view, app, id, smallest_node) else { return };
            (left, marks) = (left.min(offers), marks + places.hosts.len() + places.racks.len());
        }
        if marks > self.declined * MARKS_PER_OFFER {
            return;
        }
        (self.left, self.attempts, self.stamp, self.declined) = (left, attempts, self.stamp + 1, 0);
        for &(app, _, id) in &self.requests {
            let Some(places) = view.cluster.app(app).requests[id].preferred() else { continue };
            match view.attempt(app).delays[id].level {
                Some(Locality::Host) => {
                    places.hosts.iter().for_each(|&host| *self.hosts.entry(host) = self.stamp)
                }
                _ => places.racks.iter().for_each(|&rack| *self.racks.entry(rack) = self.stamp),
            }
        }
    }
}

/// A request's places and for how many more offers it holds out for them, if it counts the offer of any node.
fn holds_out_anywhere<'a>(
    view: View<'a>,
    app: AppId,
    id: RequestId,
    smallest_node: &Resources,
) -> Option<(&'a Places, u64)> {
    let request = &view.cluster.app(app).requests[id];
    let counts_any = request.size.fits_in(smallest_node)
        && !view.cluster.app(app).awaits_master
        && !view.leaf_of(app).config.under_max;
    let places = request.preferred().filter(|places| counts_any && !places.strict)?;
    Some((places, locality::offers_left(view, &view.attempt(app).delays[id])?))
}
