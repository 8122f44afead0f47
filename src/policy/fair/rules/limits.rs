//! Limits on sizes, on queues and on masters.

use std::ops::Deref;

use crate::engine::{AppId, NodeId, Obstacle, QueueId, Request};
use crate::model::{Error, Refusal, Rejection, Resources, queue_names};
use crate::policy::fair::config::{MasterLimit, SchedulingPolicy};
use crate::policy::fair::state::{Queue, State, View};
use crate::policy::shared::{MasterBudget, round_up};

/// `getNormalizedResource`: checks a size against the ceiling, and rounds it. The queue may not exist yet.
#[inline]
pub fn normalise(state: &State, queue: Option<QueueId>, asked: &Resources) -> Result<Resources, Rejection> {
    let ceiling = queue.map_or(&state.ceiling, |queue| &state.queues[queue].ceiling);
    if !asked.fits_in(ceiling) {
        return Err(Rejection::TooLarge);
    }
    Ok(asked.max_each(&state.config.sizes.minimum).zip(&state.config.increment, round_up).min_each(ceiling))
}

/// The size of a master, which was checked at submission and is never refused for its size after that. A leaf
/// that it was not checked against cuts it, for good. One that has lost its only large node waits for another.
pub fn master_size(state: &State, leaf: QueueId, master: &Request) -> Result<Resources, Rejection> {
    let earlier = if master.size.is_zero() { &master.asked } else { &master.size };
    let cut = master.asked.min_each(earlier).min_each(&state.queues[leaf].config.max_container);
    if cut.is_zero() || !Resources::ZERO.fits_in(&cut) {
        return Err(Rejection::TooLarge);
    }
    Ok(normalise(state, Some(leaf), &cut).unwrap_or(cut))
}

/// A leaf can never hold a size that needs a type of which its maximum is 0.
pub fn check_possible(leaf: &Queue, size: &Resources) -> Result<(), Rejection> {
    let possible = !leaf.config.has_max || size.all(&leaf.max, |amount, max| amount == 0 || max != 0);
    possible.then_some(()).ok_or(Rejection::ZeroMaximum)
}

/// `MaxRunningAppsEnforcer`: an attempt that is not runnable is offered nothing.
pub fn check_runnable(state: &State, app: AppId) -> Result<(), Obstacle> {
    state.run_limits.check(app, "maxRunningApps", "the user's maxRunningApps, or userMaxAppsDefault")
}

/// `FairScheduler.preValidateMoveApplication`: the leaf that an app would move to by this name.
pub fn check_move<R: Deref<Target = Resources>>(
    view: View<'_>,
    id: AppId,
    name: &str,
    usage_of: impl Fn(QueueId) -> R,
) -> Result<QueueId, Error> {
    let (app, queues) = (view.cluster.app(id), view.cluster.queues());
    let leaf = queues.find(&queue_names::full(name)).filter(|&queue| view.queue(queue).config.is_leaf);
    let leaf = leaf.ok_or_else(|| Error::new("no leaf has that name"))?;
    if leaf == app.queue || !view.attempt(id).runnable {
        return Ok(leaf);
    }
    // The attempt counts against these limits even where it does so already.
    if !view.state.run_limits.has_room(view.cluster, id, leaf) {
        return Err(Error::new("the user, that leaf or a queue above it is at its maxRunningApps"));
    }
    let mut entered = queues.path(leaf).take_while(|&queue| queues.path(app.queue).all(|old| old != queue));
    match entered.find(|&queue| check_maximum(view, queue, &usage_of(queue), &app.usage).is_err()) {
        Some(full) => Err(Error::new(format!("{} would be over its maxResources", queues.name(full)))),
        None => Ok(leaf),
    }
}

/// `FSQueue.assignContainerPreCheck`: a queue over its maximum is offered nothing.
#[inline]
pub fn check_usage(view: View<'_>, id: QueueId, usage: &Resources) -> Result<(), Obstacle> {
    let queue = view.queue(id);
    (!queue.config.has_max || usage.fits_in(&queue.max)).then_some(()).ok_or(at_maximum(id))
}

/// A queue's maximum must have room for a size.
#[inline]
pub fn check_maximum(
    view: View<'_>,
    id: QueueId,
    usage: &Resources,
    size: &Resources,
) -> Result<(), Obstacle> {
    size.fits_in(&(&view.queue(id).max - usage)).then_some(()).ok_or(at_maximum(id))
}

fn at_maximum(queue: QueueId) -> Obstacle {
    Obstacle::of_queue(Refusal::QueueMaximum, queue, "maxResources")
}

/// `FSQueue.fitsInMaxShare`: so must those of a leaf and of all its ancestors.
#[inline(always)]
pub fn check_maximums<R: Deref<Target = Resources>>(
    view: View<'_>,
    leaf: QueueId,
    size: &Resources,
    usage_of: impl Fn(QueueId) -> R,
) -> Result<(), Obstacle> {
    if !view.queue(leaf).config.under_max {
        return Ok(());
    }
    let mut limited = view.cluster.queues().path(leaf).filter(|&queue| view.queue(queue).config.has_max);
    limited.try_for_each(|queue| check_maximum(view, queue, &usage_of(queue), size))
}

/// `FSAppAttempt.hasContainerForNode`: whether a request could run on a node, were that empty.
#[inline(always)]
pub fn check_node<R: Deref<Target = Resources>>(
    view: View<'_>,
    (app, request): (AppId, &Request),
    id: NodeId,
    usage_of: impl Fn(QueueId) -> R,
) -> Result<(), Obstacle> {
    let node = view.cluster.node(id);
    if !request.size.fits_in(&node.total) {
        return Err(Obstacle::new(Refusal::NoRoom, ""));
    }
    request.allows(id, node).then_some(()).ok_or(Obstacle::ELSEWHERE)?;
    check_maximums(view, view.cluster.app(app).queue, &request.size, usage_of)
}

/// How much of one type a `maxAMShare` lets a leaf's masters hold: that part of its share, or of a fallback if
/// it has none, rounded up.
#[inline]
pub fn most_for_masters(share: i64, fallback: i64, part: f64) -> i64 {
    let most = (if share == 0 { fallback } else { share }) as f64 * part;
    (most as i64).saturating_add(i64::from((most as i64 as f64) < most))
}

/// `FSLeafQueue.canRunAppAM`. `available` is the cluster less its usage.
pub fn check_master_share(
    view: View<'_>,
    id: QueueId,
    size: &Resources,
    available: &Resources,
) -> Result<(), Obstacle> {
    let leaf = view.queue(id);
    match leaf.config.master_limit {
        MasterLimit::Off => Ok(()),
        MasterLimit::Share(part) => {
            let fallback = available.min_each(&leaf.max);
            let most = leaf.share.zip(&fallback, |share, fallback| most_for_masters(share, fallback, part));
            let fits = (&leaf.master_usage + size).fits_in(&most);
            fits.then_some(()).ok_or(Obstacle::of_queue(Refusal::MasterLimit, id, "maxAMShare"))
        }
        MasterLimit::HalfTheCluster => {
            let fits = view.state.master_budget.admits(size, view.cluster.total());
            fits.then_some(()).ok_or(Obstacle::new(Refusal::MasterLimit, MasterBudget::RULE))
        }
    }
}

/// The size of the master that an attempt waits for.
#[inline]
pub fn awaited_master(view: View<'_>, app: AppId) -> Option<&Resources> {
    let app = view.cluster.app(app);
    app.awaits_master.then(|| app.open_requests().next()).flatten().map(|(_, master)| &master.size)
}

/// `FSAppAttempt.isOverAMShareLimit`: an attempt that waits for its master gets nothing while that is refused.
#[inline]
pub fn check_master(view: View<'_>, app: AppId, available: &Resources) -> Result<(), Obstacle> {
    awaited_master(view, app)
        .map_or(Ok(()), |size| check_master_share(view, view.cluster.app(app).queue, size, available))
}

/// `FSAppAttempt.getHeadroom`, the same for all attempts of a leaf. Ancestors' maximums play no part.
pub fn headroom(view: View<'_>, leaf: &Queue, usage: &Resources) -> Resources {
    let room = view.cluster.available().min_each(&(&leaf.max - usage));
    let owed = room.min_each(&(&leaf.share - usage).max_each(&Resources::ZERO));
    let by_vcores = if leaf.config.policy == SchedulingPolicy::Drf { &owed } else { &room };
    Resources::new(owed.memory_mb(), by_vcores.vcores())
}
