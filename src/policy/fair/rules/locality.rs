//! Delay scheduling: `FSAppAttempt.getAllowedLocalityLevel`, and matching a request with a node.

use crate::engine::{AppId, Locality, NodeId, Obstacle, RequestId};
use crate::model::{Millis, Refusal};
use crate::policy::fair::config::LocalityDelay;
use crate::policy::fair::state::{Delay, View};

const BY_OFFERS: &str = "yarn.scheduler.fair.locality.threshold.node and .rack";
const BY_TIME: &str = "yarn.scheduler.fair.locality-delay-node-ms and -rack-ms";

/// Counts an offer to a request that names places, which may let it go a level farther. Gives whether it was
/// still holding out.
pub fn count_offer(delay: &mut Delay, [node_part, rack_part]: [f64; 2], nodes: usize) -> bool {
    delay.visits += 1;
    let waited = |part: f64| delay.visits as f64 > nodes as f64 * part;
    match delay.level {
        Some(Locality::Any) => return false,
        None => delay.level = Some(Locality::Host),
        Some(Locality::Host) if waited(node_part) => (delay.level, delay.visits) = (Some(Locality::Rack), 0),
        Some(Locality::Rack) if waited(rack_part) => (delay.level, delay.visits) = (Some(Locality::Any), 0),
        Some(_) => {}
    }
    true
}

/// How many more offers leave a request at its level, if that goes by offers and is not the farthest.
pub fn offers_left(view: View<'_>, delay: &Delay) -> Option<u64> {
    let part = match (view.config().locality_delay?, delay.level?) {
        (LocalityDelay::Offers([part, _]), Locality::Host)
        | (LocalityDelay::Offers([_, part]), Locality::Rack) => part,
        _ => return None,
    };
    Some(((view.cluster.node_count() as f64 * part) as u64).saturating_sub(delay.visits))
}

/// From when an offer lets a request go a level farther, if there is one.
pub fn expiry_ms(delay: &Delay, [node_ms, rack_ms]: [Millis; 2]) -> Option<Millis> {
    match delay.level {
        None => Some(0),
        Some(Locality::Host) => Some(delay.since_ms + node_ms + 1),
        Some(Locality::Rack) => Some(delay.since_ms + rack_ms + 1),
        Some(Locality::Any) => None,
    }
}

/// `getAllowedLocalityLevelByTime`: an offer under continuous scheduling. Gives whether the level has moved.
pub fn time_offer(delay: &mut Delay, times_ms: [Millis; 2], now_ms: Millis) -> bool {
    let moves = expiry_ms(delay, times_ms).is_some_and(|expiry_ms| expiry_ms <= now_ms);
    if moves {
        let farther = |level| if level == Locality::Host { Locality::Rack } else { Locality::Any };
        (delay.level, delay.since_ms) = (Some(delay.level.map_or(Locality::Host, farther)), now_ms);
    }
    moves
}

/// Whether an offer that a request with places declines may still move its delay on.
#[inline]
pub fn notes_offers(view: View<'_>, app: AppId, id: RequestId) -> bool {
    match view.config().locality_delay {
        None => false,
        // The count goes on at the farthest level, and matters once a closer match has lowered that.
        Some(LocalityDelay::Offers(_)) => true,
        Some(LocalityDelay::Times(_)) => {
            view.attempt(app).delays.get(id).is_none_or(|delay| delay.level != Some(Locality::Any))
        }
    }
}

/// Whether each of an attempt's requests counts the offers that it gets.
#[inline]
pub fn counts_every_offer(view: View<'_>, app: AppId) -> bool {
    matches!(view.config().locality_delay, Some(LocalityDelay::Offers(_)))
        && view.cluster.app(app).open_requests().all(|(_, request)| request.places.is_some())
}

/// How closely a node matches a request, if that is close enough for the level that it has reached.
#[inline(always)]
pub fn check(view: View<'_>, app: AppId, id: RequestId, node: NodeId) -> Result<Locality, Obstacle> {
    let Some(places) = view.cluster.app(app).requests[id].preferred() else { return Ok(Locality::Any) };
    let level = match view.config().locality_delay {
        None => Locality::Any,
        Some(_) => view.attempt(app).delays.get(id).and_then(|delay| delay.level).unwrap_or(Locality::Host),
    };
    // Unlike `Places::locality`, a host counts only if its rack does, and `strict` narrows no rack.
    let closest = if places.racks.binary_search(&view.cluster.node(node).rack).is_err() {
        Locality::Any
    } else if places.hosts.binary_search(&node).is_ok() {
        Locality::Host
    } else {
        Locality::Rack
    };
    let setting = if matches!(view.config().locality_delay, Some(LocalityDelay::Times(_))) {
        BY_TIME
    } else {
        BY_OFFERS
    };
    let matches = closest <= level && !(places.strict && closest == Locality::Any);
    matches.then_some(closest).ok_or(Obstacle::new(Refusal::LocalityDelay, setting))
}
