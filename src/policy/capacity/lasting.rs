//! Which refusals last: what must change before a search need visit an app or a queue again. A visit that is left
//! out must do nothing at all, not even move a counter or block the apps behind.

use smallvec::smallvec;

use super::index::{Rest, Shelf, Shelving};
use super::rules::{Amount, QueueView, Reason, limits};
use super::{leaves::LeafQueues, queue_manager::Env};
use crate::engine::{AppId, PartitionId, RequestId};

/// A user's shelf costs each scan about as much as a visit to one app.
const FEWEST_APPS_SHELVED: u32 = 3;

/// The shelf for an app that a scan has refused because its user is over its limit.
pub fn over_user_limit<A: Amount>(
    leaves: &LeafQueues<A>,
    leaf: QueueView<A>,
    app: AppId,
) -> Option<Shelving<A>> {
    let (apps, user) = (&leaves.index().apps, leaves.attempt(app).user);
    // A reservation may excuse an app, whatever holds for the user's others.
    let lasts = leaves.users().attempts(user) >= FEWEST_APPS_SHELVED
        && apps.pending_in(app) == [leaf.served()]
        && apps.reserved(app).is_zero();
    lasts.then(|| Shelving { shelves: smallvec![Shelf::User(user, leaf.served())], ..Shelving::default() })
}

/// The shelves for an app whose requests were refused, unless the next node of that partition might do.
pub fn of_requests<A: Amount>(
    env: Env<A>,
    leaves: &LeafQueues<A>,
    served: PartitionId,
    app: AppId,
) -> Option<Shelving<A>> {
    let open = env.cluster.app(app).open();
    if open.iter().any(|&id| shelf_of(env, leaves, app, id) == Shelf::Partition(served)) {
        return None;
    }
    let Shelving { mut shelves, mut largest_strict } = Shelving::<A>::default();
    for (id, request) in env.cluster.app(app).open_requests() {
        let shelf = shelf_of(env, leaves, app, id);
        shelves.push(shelf);
        if let Some(places) = request.places.as_ref().filter(|_| shelf == Shelf::Strict) {
            shelves.extend(places.hosts.iter().copied().map(Shelf::Host));
            shelves.extend(places.listed_racks.iter().copied().map(Shelf::Rack));
            largest_strict = largest_strict.zip(&A::of(&request.size), i64::max);
        }
    }
    shelves.sort_unstable();
    shelves.dedup();
    (!shelves.is_empty()).then_some(Shelving { shelves, largest_strict })
}

#[inline]
fn shelf_of<A: Amount>(env: Env<A>, leaves: &LeafQueues<A>, app: AppId, id: RequestId) -> Shelf {
    let mut allocator = leaves.allocator(env, app, id);
    // Under YARN's own defaults such a request blocks the apps behind it.
    let is_too_large = allocator.context.config.permissive
        && !A::of(&allocator.request.size).fits_in(&A::of(env.cluster.largest_node()));
    let (is_strict, counters) = (allocator.is_strict(), allocator.counters);
    let mut counts_refusals = || {
        allocator.count_node(&Err(Reason::NoRoom), false);
        allocator.counters != counters
    };
    match (is_too_large, is_strict) {
        (true, _) if !counts_refusals() => Shelf::TooLarge,
        (false, true) if !counts_refusals() => Shelf::Strict,
        _ => Shelf::Partition(allocator.partition),
    }
}

/// How a queue that has just had nothing to propose may rest, if at all. `is_parent_full` if its parent had
/// nothing left to hand it.
pub fn of_queue<A: Amount>(
    leaves: &LeafQueues<A>,
    queue: QueueView<A>,
    is_parent_full: bool,
) -> Option<Rest> {
    let (QueueView { id, partition, context, config, capacities, .. }, totals) =
        (queue, &leaves.index().queues);
    let has_nobody = match config.is_leaf {
        true => !leaves.users().has_active_attempts(id),
        false => totals.is_every_child_asleep(id, partition),
    };
    // Only a reservation opens a queue that is at its limit.
    let (used, may_open) =
        (totals.used(id, partition), !totals.usage(id, PartitionId::DEFAULT).reserved.is_zero());
    if has_nobody || !may_open && limits::check_open(queue, used, &capacities.maximum, &A::default()).is_err()
    {
        return Some(Rest::Asleep);
    }
    // Limits are rounded down, so what a full parent has left may add to an odd amount.
    (is_parent_full && !may_open && used.down(&context.minimum) == *used).then_some(Rest::WhileParentFull)
}
