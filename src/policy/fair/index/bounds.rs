//! The rules, turned into [`Ask`]s and [`Offer`]s: what an attempt needs, what a queue's own limits let
//! through to its parent, and what a node has for the members of a queue.

use super::ask_bound::{
    ANY, AVAILABLE, Amounts, Ask, AskBound, MASTER, Offer, PlaceSet, USAGE, cut, fits, least, size_of,
};
use super::usage::Usage;
use crate::engine::{AppId, NodeId, QueueId, Request};
use crate::model::{MEMORY, Resources, VCORES};
use crate::policy::fair::config::{MasterLimit, SchedulingPolicy};
use crate::policy::fair::rules::{limits, locality, order, reservation, starvation};
use crate::policy::fair::state::{Queue, View};

/// The top half of a float's bits, which rises with it. A negative one gives -1.
#[inline(always)]
fn top_half(measure: f64) -> i32 {
    if measure < 0.0 { -1 } else { (measure.abs().to_bits() >> 32) as i32 }
}

/// The highest [`USAGE`] that is below the equal share of a leaf's attempts. Many attempts hold just their share,
/// so this goes by the next whole amount down, which the cut to 32 bits tells apart from it.
pub fn starved_usage(view: View<'_>, leaf: &Queue) -> i32 {
    let (policy, total) = (leaf.config.policy, view.cluster.total());
    if policy != SchedulingPolicy::Drf {
        return top_half((leaf.attempt_share.memory_mb() - 1) as f64);
    }
    let share = order::measure(policy, &leaf.attempt_share, total);
    let next_below = |whole: f64| {
        let mut parts =
            [1.0, 0.0, -1.0].into_iter().map(|step| ((share * whole) as i64 as f64 + step) / whole);
        parts.find(|&part| part < share).unwrap_or(share)
    };
    let wholes = total.amounts().filter(|&whole| whole > 0);
    top_half(wholes.map(|whole| next_below(whole as f64)).fold(-1.0, f64::max))
}

/// An attempt's [`USAGE`], unless it has a share of its own and is not starved of that.
#[inline]
fn usage_term(view: View<'_>, app: AppId) -> Option<i32> {
    if view.has_equal_share(app) && !view.attempt(app).has_min_lack {
        Some(top_half(order::measure(
            view.leaf_of(app).config.policy,
            &view.cluster.app(app).usage,
            view.cluster.total(),
        )))
    } else {
        starvation::is_starved(view, app).then_some(ANY)
    }
}

#[inline]
fn places_of(request: &Request) -> PlaceSet {
    request.places.as_deref().filter(|places| places.strict).map_or(PlaceSet::ANYWHERE, |places| {
        let hosts = places.hosts.iter().map(|&host| PlaceSet::host(host));
        let racks = places.listed_racks.iter().map(|&rack| PlaceSet::rack(rack));
        hosts.chain(racks).fold(PlaceSet::default(), PlaceSet::join)
    })
}

/// Works out the bound of an attempt that wants containers. No node has less than `smallest_node`.
#[inline]
pub fn of_attempt(view: View<'_>, id: AppId, smallest_node: &Resources, bound: &mut AskBound) {
    let (app, mut terms) = (view.cluster.app(id), [ANY; 4]);
    bound.clear();
    if let Some(master) = limits::awaited_master(view, id) {
        (terms[MASTER[MEMORY]], terms[MASTER[VCORES]]) = (cut(master.memory_mb()), cut(master.vcores()));
    }
    for (request_id, request) in app.open_requests() {
        let is_placed = request.places.is_some();
        let when_full = is_placed && locality::notes_offers(view, id, request_id);
        let mut ask = Ask {
            least: Amounts { size: size_of(&request.size), terms },
            places: places_of(request),
            when_full,
        };
        bound.widen(&ask);
        if (is_placed || app.reservations < view.state.reservation_limit)
            && reservation::is_worth_a_node(view, id, request)
            && let Some(usage) = usage_term(view, id)
        {
            (ask.least.terms[USAGE], ask.when_full) = (usage, true);
            bound.widen(&ask);
        }
        // A request that matches on every node hides those behind it.
        if app.open().len() > 1
            && !is_placed
            && !view.queue(app.queue).config.under_max
            && request.size.fits_in(smallest_node)
        {
            break;
        }
    }
}

#[inline(never)]
fn room_under_maximum(view: View<'_>, usage: &Usage, id: QueueId) -> [i32; 4] {
    size_of(&(&view.queue(id).max - &*usage.of_queue(view, id)))
}

/// The memory and vcores that a leaf's `maxAMShare` leaves for more masters.
#[inline(always)]
fn room_for_masters(leaf: &Queue, part: f64, available: [i64; 2]) -> [i32; 2] {
    let room = |kind| {
        let most =
            limits::most_for_masters(leaf.share.get(kind), available[kind].min(leaf.max.get(kind)), part);
        cut(most.saturating_sub(leaf.master_usage.get(kind)))
    };
    [room(MEMORY), room(VCORES)]
}

/// Works out a queue's bound from that of its members, less the asks that its own limits refuse. What is left
/// of their terms is on the whole cluster.
#[inline]
pub fn of_queue(
    view: View<'_>,
    usage: &Usage,
    id: QueueId,
    (members, starved_usage): (&AskBound, i32),
    bound: &mut AskBound,
) {
    let queue = view.queue(id);
    let room = if queue.config.has_max { room_under_maximum(view, usage, id) } else { [i32::MAX; 4] };
    bound.clear();
    for ask in members.asks().iter().filter(|ask| fits(ask.least.size, room)) {
        if let Some(terms) = pass_terms(queue, starved_usage, ask.least.terms) {
            bound.widen(&Ask { least: Amounts { terms, ..ask.least }, ..*ask });
        }
    }
}

#[inline]
fn pass_terms(queue: &Queue, starved_usage: i32, mut terms: [i32; 4]) -> Option<[i32; 4]> {
    if std::mem::replace(&mut terms[USAGE], ANY) > starved_usage {
        return None;
    }
    let limit = queue.config.master_limit;
    if !queue.config.is_leaf || terms[MASTER[MEMORY]] == ANY || limit == MasterLimit::HalfTheCluster {
        return Some(terms);
    }
    let master = MASTER.map(|term| std::mem::replace(&mut terms[term], ANY));
    let MasterLimit::Share(part) = limit else { return Some(terms) };
    let admits = |vcores| {
        let room = room_for_masters(queue, part, [i64::MAX, vcores]);
        master[MEMORY] <= room[MEMORY] && master[VCORES] <= room[VCORES]
    };
    if queue.share.vcores() == 0 && part > 0.0 {
        let nearly =
            ((queue.master_usage.vcores() + i64::from(master[VCORES]) - 1) as f64 / part).floor() as i64;
        terms[AVAILABLE] = cut(nearly.saturating_add(i64::from(!admits(nearly))));
    }
    admits(i64::MAX).then_some(terms)
}

/// The terms that the cluster as a whole offers.
#[inline]
pub fn cluster_terms(view: View<'_>, available_vcores: i64) -> [i32; 4] {
    let mut terms = [i32::MAX; 4];
    terms[AVAILABLE] = cut(available_vcores);
    if view.config().permissive {
        let room = view.state.master_budget.room(view.cluster.total());
        (terms[MASTER[MEMORY]], terms[MASTER[VCORES]]) = (cut(room.memory_mb()), cut(room.vcores()));
    }
    terms
}

/// A node as it is offered to the root, leaving aside where it is.
#[inline]
pub fn offer_of(view: View<'_>, node: NodeId, available: &Resources) -> Offer {
    let node = view.cluster.node(node);
    Offer {
        rooms: [size_of(&node.free), size_of(&node.total)],
        terms: cluster_terms(view, available.vcores()),
        places: [PlaceSet::ANYWHERE; 2],
    }
}

/// Makes an offer to a queue into the one to its members, unless that is the same.
#[inline(always)]
pub fn pass_down(
    view: View<'_>,
    usage: &Usage,
    id: QueueId,
    (available, starved_usage): (&Resources, i32),
    offer: &Offer,
) -> Option<Offer> {
    let queue = view.queue(id);
    let mut offer = *(queue.config.has_max || queue.config.is_leaf).then_some(offer)?;
    if queue.config.has_max {
        let room = room_under_maximum(view, usage, id);
        offer.rooms = offer.rooms.map(|own| least(own, room));
    }
    if queue.config.is_leaf {
        offer.terms[USAGE] = starved_usage;
        [offer.terms[MASTER[MEMORY]], offer.terms[MASTER[VCORES]]] = match queue.config.master_limit {
            MasterLimit::Off => [i32::MAX; 2],
            MasterLimit::Share(part) => {
                room_for_masters(queue, part, [available.memory_mb(), available.vcores()])
            }
            MasterLimit::HalfTheCluster => MASTER.map(|term| offer.terms[term]),
        };
    }
    Some(offer)
}
