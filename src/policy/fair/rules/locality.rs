//! Delay scheduling: `FSAppAttempt.getAllowedLocalityLevel`, and matching a request with a node.

use crate::engine::{AppId, Locality, NodeId, Obstacle, RequestId};
use crate::model::Refusal;
use crate::policy::fair::state::{Delay, View};

const DELAYED: Obstacle =
    Obstacle::new(Refusal::LocalityDelay, "yarn.scheduler.fair.locality.threshold.node and .rack");

/// Counts an offer to a request that names places, which may let it go a level farther. Gives whether it was
/// still holding out.
pub fn count_offer(delay: &mut Delay, [node_part, rack_part]: [f64; 2], nodes: usize) -> bool {
    delay.visits += 1;
    let waited = |part: f64| delay.visits as f64 > nodes as f64 * part;
    match delay.level {
        Some(Locality::Any) => return false,
        None => delay.level = Some(Locality::Host),
        Some(Locality::Host) if waited(node_part) => {
            *delay = Delay { level: Some(Locality::Rack), visits: 0 }
        }
        Some(Locality::Rack) if waited(rack_part) => *delay = Delay { level: Some(Locality::Any), visits: 0 },
        Some(_) => {}
    }
    true
}

/// How closely a node matches a request, if that is close enough for the level that it has reached.
#[inline]
pub fn check(view: View<'_>, app: AppId, id: RequestId, node: NodeId) -> Result<Locality, Obstacle> {
    let Some(places) = &view.cluster.app(app).requests[id].places else { return Ok(Locality::Any) };
    let level = match view.config().locality_thresholds {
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
    (closest <= level && !(places.strict && closest == Locality::Any)).then_some(closest).ok_or(DELAYED)
}
