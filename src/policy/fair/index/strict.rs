//! The attempts that will run only in certain places, by place. A bound knows places only roughly, and this keeps
//! a node that none of them could use from being offered to all.

use std::collections::BTreeSet;

use super::ask_bound::{Offer, PlaceSet, USAGE};
use super::orders::Orders;
use crate::engine::{AppId, NodeId, Places, RackId};
use crate::model::Counter;
use crate::policy::fair::state::View;

/// A place that so many attempts name is offered without a look at the rest.
const MOST_CHECKED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Host(NodeId),
    Rack(RackId),
}

/// An attempt that no longer names a place is dropped when that is next offered.
#[derive(Debug, Default)]
pub struct StrictPlaces(BTreeSet<(Place, AppId)>);

fn strict_places(view: View<'_>, app: AppId) -> impl Iterator<Item = &Places> {
    let requests = view.cluster.app(app).open_requests();
    requests.filter_map(|(_, request)| request.places.as_deref()).filter(|places| places.strict)
}

impl StrictPlaces {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn follow_requests(&mut self, view: View<'_>, app: AppId) {
        for places in strict_places(view, app) {
            self.0.extend(places.hosts.iter().map(|&host| (Place::Host(host), app)));
            self.0.extend(places.listed_racks.iter().map(|&rack| (Place::Rack(rack), app)));
        }
    }

    /// Has an offer name the node's host and its rack, where that may be of use.
    #[inline(never)]
    pub fn locate(&mut self, view: View<'_>, orders: &Orders, node: NodeId, offer: &mut Offer) {
        let rack = view.cluster.node(node).rack;
        let places = [(Place::Host(node), PlaceSet::host(node)), (Place::Rack(rack), PlaceSet::rack(rack))];
        offer.places = places.map(|(place, set)| {
            let there = Offer { places: [set; 2], terms: [i32::MAX; 4], ..*offer };
            if self.has_taker(view, orders, place, there) { set } else { PlaceSet::ANYWHERE }
        });
    }

    fn has_taker(&mut self, view: View<'_>, orders: &Orders, place: Place, mut offer: Offer) -> bool {
        let names = |places: &Places| match place {
            Place::Host(host) => places.hosts.binary_search(&host).is_ok(),
            Place::Rack(rack) => places.listed_racks.binary_search(&rack).is_ok(),
        };
        let (mut gone, mut checked) = (Vec::new(), 0);
        let mut here = self.0.range((place, AppId::default())..).take_while(|entry| entry.0 == place);
        let found = here.any(|&(_, app)| {
            view.cluster.work().count(Counter::APPS_SCANNED);
            if !strict_places(view, app).any(names) {
                gone.push((place, app));
                return false;
            }
            checked += 1;
            offer.terms[USAGE] = orders.queues[view.cluster.app(app).queue].starved_usage;
            checked == MOST_CHECKED
                || orders.attempts[app].slot.is_some_and(|slot| orders.forest.bound(slot).covers(&offer))
        });
        gone.iter().for_each(|entry| _ = self.0.remove(entry));
        found
    }
}
