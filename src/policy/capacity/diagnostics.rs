//! The answers for `explain` and `validate`. They come from the rules that a heartbeat applies, and
//! change nothing.

use super::attempt::{Attempt, Phase};
use super::rules::allocator::{Allocator, Margins};
use super::rules::{Amount, LimitKind, QueueView, Reason, limits, require, submission};
use super::{
    config::OrderingPolicy, leaves::LeafQueues, queue_manager::Env, roster::Roster, turns::TurnState,
};
use crate::engine::{AppId, NodeId, Obstacle, PartitionId, QueueId, QueueLimits};
use crate::model::{Refusal, Rejection, figures};

/// The first refusal that an attempt meets, unless it is held.
pub fn obstacle<A: Amount>(
    env: Env<A>,
    leaves: &LeafQueues<A>,
    turns: &TurnState<A>,
    roster: &Roster,
    app: AppId,
) -> Obstacle {
    let Env { cluster, queues } = env;
    let &Attempt { leaf, user, ref charge, phase, .. } = leaves.attempt(app);
    if cluster.node_count() == 0 {
        return Reason::NoRoom.obstacle(leaf);
    } else if phase == Phase::Waiting {
        let mut limits = leaves.master_limits(queues.view(leaf, charge.partition));
        let mut within_leaf = || limits.check(&leaves.users().charged(user, charge.partition), &charge.size);
        let refusal = leaves.budget().check(env, leaves.attempt(app)).and_then(|_| within_leaf()).err();
        // A limit that has grown lets nothing in until the next pass of activation.
        return refusal.unwrap_or(Reason::QueueMasters).obstacle(leaf);
    }
    let Some(&id) = cluster.app(app).open().first() else { return Obstacle::of_nodes(cluster, app) };
    let allocator = leaves.allocator(env, app, id);
    let at = |leaf| obstacle_in(env, leaves, turns, roster, &allocator, leaf);
    let at_home = at(queues.view(leaf, allocator.partition));
    let lending = queues.context().lending.iter().filter(|_| allocator.partition == PartitionId::DEFAULT);
    let borrowing = lending.map(|&partition| at(queues.view(leaf, partition).of_kind(LimitKind::Lending)));
    // Limits at home matter only if there is nothing to borrow soon, and room at home only if there is none to borrow.
    let nearness = |obstacle: &Obstacle| match obstacle.refusal {
        Refusal::Turn => 0,
        Refusal::LocalityDelay => 1,
        Refusal::NoRoom => 3,
        _ => 2,
    };
    borrowing.fold(at_home, |nearest, other| std::cmp::min_by_key(nearest, other, nearness))
}

/// What is in a request's way on the nodes of one partition.
fn obstacle_in<A: Amount>(
    env: Env<A>,
    leaves: &LeafQueues<A>,
    turns: &TurnState<A>,
    roster: &Roster,
    allocator: &Allocator<A>,
    leaf: QueueView<A>,
) -> Obstacle {
    let (Env { cluster, queues }, totals, &Allocator { app, id, .. }) =
        (env, &leaves.index().queues, allocator);
    let (partition, view) = (leaf.partition, |id| queues.view(id, leaf.partition).of_kind(leaf.kind));
    let reserved = leaves.index().apps.reserved_in(env, app, partition);
    let growth = A::of(&allocator.request.size).minus(&reserved);
    let limited = || env.path(leaf.id).filter(|&queue| queue != QueueId::ROOT && !leaf.lends());
    // A label for which a queue has no capacity leaves it no maximum either.
    if let Some(queue) = limited().filter(|&queue| queues.config(queue).quota(partition).is_none()).last() {
        return Obstacle { partition, ..Obstacle::of_queue(Refusal::QueueMaximum, queue, "capacity") };
    }
    // A maximum that is the whole partition says only that the nodes are taken, and they say by what.
    for queue in limited().map(view).filter(|queue| !queue.total().fits_in(&queue.capacities.maximum)) {
        if let Err(reason) = limits::check_maximum(queue, totals.used(queue.id, partition), &growth) {
            return Obstacle { partition, ..reason.obstacle(queue.id) };
        }
    }
    let limit = limits::queue_limit(leaf, &handed(env, leaves, leaf));
    let margins = match leaves.user_excess(leaf, app) {
        Ok(excess) => Margins { headroom: limit.minus(totals.used(leaf.id, partition)), excess },
        Err(reason) => return reason.obstacle(leaf.id),
    };
    let found = Obstacle::search(cluster, app, id, |node| {
        // A node that is reserved for the app takes no proposal, and fills that reservation once it fits.
        let is_own = cluster.node(node).reservation.as_ref().is_some_and(|held| held.app == app);
        let outcome = require(env.partition(node) == partition, Reason::OtherPartition)
            .and_then(|()| allocator.check(leaf, &margins, || reserved.clone()))
            .and_then(|()| check_listed(roster, leaf, node))
            .and_then(|()| allocator.propose(node, leaf.kind, &margins))
            // Not whether it is silent just now, which comes and goes without a change in the cluster.
            .and_then(|_| require(!roster.is_slow(cluster, node), Reason::Silent));
        outcome.err().filter(|_| !is_own).map(|reason| reason.obstacle(leaf.id))
    });
    let has_a_node = found == Obstacle::new(Refusal::Turn, "") || found == Reason::Silent.obstacle(leaf.id);
    match turns.blocker(partition, leaves.index().version).filter(|_| has_a_node) {
        Some((_, reason @ Reason::NodeReserved)) => reason.obstacle(leaf.id),
        Some((blocker, _)) if blocker != app => {
            let setting =
                if leaves.attempt(blocker).leaf == leaf.id { "ordering-policy" } else { "capacity" };
            Obstacle::behind(cluster, app, blocker, setting)
        }
        _ => found,
    }
}

/// Whether multi-node placement, if it is on, would try a node at all.
fn check_listed<A: Amount>(roster: &Roster, leaf: QueueView<A>, node: NodeId) -> Result<(), Reason> {
    if leaf.context.config.modes.multi_node.is_none() {
        return Ok(());
    }
    match roster.sort_of(leaf.config) {
        Some(sort) => require(sort.interval_ms == 0 || sort.has(node), Reason::NoNodes),
        None => require(roster.members(leaf.partition).next() == Some(node), Reason::NoSorter),
    }
}

/// The setting by which a rival comes before an app, if they do not meet on equal terms.
pub fn precedence<A: Amount>(
    env: Env<A>,
    leaves: &LeafQueues<A>,
    app: AppId,
    rival: AppId,
) -> Option<Obstacle> {
    let (Env { cluster, queues }, leaf) = (env, leaves.attempt(app).leaf);
    let Some((own, other)) = cluster.queues().fork(leaf, leaves.attempt(rival).leaf) else {
        let setting = match queues.config(leaf).ordering {
            OrderingPolicy::Fifo => "ordering-policy",
            OrderingPolicy::FairBySize => "ordering-policy.fair.enable-size-based-weight",
            OrderingPolicy::Fair => return None,
        };
        return Obstacle::of_order(cluster, app, rival, setting);
    };
    let (_, request) = cluster.app(app).open_requests().next()?;
    let partition = queues.context().request_partition(request);
    let [ours, theirs] = [own, other].map(|queue| queues.view(queue, partition));
    let [own_usage, other_usage] =
        [own, other].map(|queue| leaves.index().queues.used(queue, partition).size());
    let of_share = |setting| Obstacle::of_share(cluster, (own, &own_usage), (other, &other_usage), setting);
    if theirs.capacities.absolute_capacity > ours.capacities.absolute_capacity {
        of_share("capacity").map(|obstacle| Obstacle { partition, ..obstacle })
    } else {
        of_share("priority").filter(|_| theirs.priority > ours.priority)
    }
}

/// The limit that a queue is handed if no other is blocked.
fn handed<A: Amount>(env: Env<A>, leaves: &LeafQueues<A>, queue: QueueView<A>) -> A {
    let Some(parent) = env.cluster.queues().parent(queue.id) else { return queue.total().clone() };
    let parent = env.queues.view(parent, queue.partition);
    let taken = leaves.index().queues.used_beside(parent, queue.id);
    limits::child_limit(parent, &handed(env, leaves, parent), &taken)
}

pub fn queue_limits<A: Amount>(env: Env<A>, leaves: &LeafQueues<A>, id: QueueId) -> QueueLimits {
    let (Env { cluster, queues }, config, mut limits) = (env, env.queues.config(id), Vec::new());
    let describe = |amount: &A| match A::MEMORY_ONLY {
        true => format!("{} MB", amount.get(0)),
        false => cluster.catalog().describe(&amount.size()),
    };
    for partition in queues.partitions().filter(|&partition| config.written_quota(partition).is_some()) {
        let (view, label) = (queues.view(id, partition), cluster.partition_name(partition));
        let size = |amount| (!view.total().is_zero()).then(|| format!(" ({})", describe(amount)));
        let percent = |part: f32| figures::number(f64::from(part * 100.0));
        let show = |part, amount| format!("{}%{}", percent(part), size(amount).unwrap_or_default());
        limits.extend((partition != PartitionId::DEFAULT).then(|| ("label", label.to_owned())));
        limits.push(("capacity", show(view.capacities.absolute_capacity, &view.capacities.guarantee)));
        limits.push(("max", show(view.capacities.absolute_maximum, &view.capacities.maximum)));
    }
    if config.is_leaf {
        let ordering = match config.ordering {
            OrderingPolicy::Fifo => "fifo",
            OrderingPolicy::Fair => "fair",
            OrderingPolicy::FairBySize => "fair, weighted by size",
        };
        let (leaf, (apps, _)) = (queues.view(id, PartitionId::DEFAULT), queues.max_apps(id));
        let (masters, one_user) = (leaves.master_limits(leaf).for_leaf, limits::highest_user_limit(leaf));
        limits.extend([("ordering", ordering.to_owned()), ("masters", describe(&masters))]);
        limits.extend(config.user_limit_factor.map(|_| ("one user", describe(&one_user))));
        limits.extend((apps < u32::MAX).then(|| ("apps", apps.to_string())));
        let lifetimes =
            [("default lifetime", config.usual_lifetime_s), ("max lifetime", config.max_lifetime_s)];
        limits.extend(lifetimes.iter().filter(|own| own.1 > 0).map(|(name, s)| (*name, format!("{s} s"))));
    }
    limits.extend(placement_modes(env, id));
    limits.extend(config.max_parallel.map(|most| ("running apps", most.to_string())));
    QueueLimits { limits, dead_end: dead_end(env, id).filter(|_| config.is_leaf).map(String::from) }
}

/// How containers are placed, where that is not one node at its own heartbeat: on the root for all queues, and on
/// a leaf for its own apps.
fn placement_modes<A: Amount>(Env { cluster, queues }: Env<A>, id: QueueId) -> Vec<(&'static str, String)> {
    let (context, config, mut lines) = (queues.context(), queues.config(id), Vec::new());
    let (modes, time) = (&context.config.modes, |time_ms| figures::time_ms(time_ms as f64));
    if id == QueueId::ROOT {
        lines.extend(modes.pass_ms.map(|pass_ms| ("a pass every", time(pass_ms))));
        let silent = cluster.nodes().filter(|(_, node)| node.heartbeat_ms > modes.silent_after_ms).count();
        if silent > 0 && modes.goes_through_nodes() {
            lines.push((
                "nodes passed over",
                format!("{silent}, from {} after each heartbeat", time(modes.silent_after_ms)),
            ));
        }
        lines.extend(modes.master_label.iter().map(|usual| ("masters' label", usual.label.to_string())));
        lines
            .extend(context.lending.iter().map(|&label| ("lends", cluster.partition_name(label).to_owned())));
    }
    if let Some(multi_node) = modes.multi_node.as_ref().filter(|_| config.is_leaf) {
        let sorter = multi_node.sorters.iter().find(|(name, _)| Some(name) == config.node_sorter.as_ref());
        lines.push((
            "nodes",
            match sorter {
                None => {
                    "only the first of each label, as no multi-node-sorting.policy runs for it".to_owned()
                }
                Some((_, 0)) => "least used first".to_owned(),
                Some(&(_, interval_ms)) => format!("least used first, sorted every {}", time(interval_ms)),
            },
        ));
    }
    lines
}

/// Why a leaf would refuse even the smallest app on an empty cluster.
fn dead_end<A: Amount>(env @ Env { cluster, queues }: Env<A>, leaf: QueueId) -> Option<&'static str> {
    let (context, config) = (queues.context(), queues.config(leaf));
    let closed = queues.check_open(leaf).and(submission::check_acl(&context.config, config, None)).err();
    let fits =
        |partition| limits::check_maximum(queues.view(leaf, partition), &A::default(), &context.minimum);
    let has_no_room = queues.partitions().all(|partition| fits(partition).is_err());
    let takes_none = queues.max_apps(leaf).1 == 0;
    let is_too_large = !context.config.sizes.minimum.fits_in(&config.max_allocation);
    let master_label = context.config.modes.master_label.as_ref();
    let is_closed = |label: &str| {
        let is_label = |partition: &PartitionId| cluster.partition_name(*partition) == label;
        let partition = queues.partitions().find(is_label);
        partition.is_some_and(|partition| !config.may_use(partition) || fits(partition).is_err())
    };
    let reasons = [
        (closed == Some(Rejection::StoppedQueue), "it is stopped"),
        (closed == Some(Rejection::Acl), "no ACL admits anyone"),
        (takes_none, "its capacity or its user limit is so small that maximum-applications comes to 0"),
        (env.path(leaf).any(|queue| queues.config(queue).max_parallel == Some(0)), "max-parallel-apps is 0"),
        (has_no_room, "its maximum-capacity is below the smallest container"),
        (is_too_large, "its maximum-allocation is below the smallest container"),
        (
            master_label.is_some_and(|usual| is_closed(&usual.label)),
            "it has no capacity under the masters' label",
        ),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}
