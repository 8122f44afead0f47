//! Who is starved and by how much, and whose containers may be taken.

use super::order;
use crate::engine::{AppId, Cluster, Container};
use crate::model::{MEMORY, Resources, VCORES};
use crate::policy::fair::config::PreemptionConfig;
use crate::policy::fair::state::{Queue, View};

/// `a - b`, with memory and vcores raised to 0. YARN lets further types go negative.
pub fn less(a: &Resources, b: &Resources) -> Resources {
    let difference = a - b;
    let (memory_mb, vcores) = (difference.memory_mb().max(0), difference.vcores().max(0));
    difference.with(MEMORY, memory_mb).with(VCORES, vcores)
}

/// `FairScheduler.shouldAttemptPreemption`.
pub fn is_busy_enough(config: &PreemptionConfig, cluster: &Cluster) -> bool {
    let part = |kind| cluster.usage().get(kind) as f32 / cluster.total().get(kind) as f32;
    part(MEMORY).max(part(VCORES)) > config.utilisation_threshold
}

/// Whether this much would be below an attempt's fair share.
#[inline]
pub fn is_below_share(view: View<'_>, app: AppId, usage: &Resources) -> bool {
    order::is_below(view.leaf_of(app).config.policy, usage, view.share_of(app), view.cluster.total())
}

/// `FSAppAttempt.isStarved`.
#[inline]
pub fn is_starved(view: View<'_>, app: AppId) -> bool {
    view.attempt(app).has_min_lack || is_below_share(view, app, &view.cluster.app(app).usage)
}

/// The part of a share that a leaf's threshold promises.
pub fn promised(leaf: &Queue, share: &Resources) -> Resources {
    share.map(|share| (share as f64 * leaf.config.fair_threshold) as i64)
}

/// For how many containers of a size a lack has victims sought.
pub fn containers_in(lack_mb: i64, size_mb: i64) -> u32 {
    (lack_mb as f32 / size_mb as f32) as u32
}

/// `FSAppAttempt.fairShareStarvation`, before its timeout: what an attempt lacks of the part of its share that
/// the threshold promises, unless it has that.
pub fn fair_lack(view: View<'_>, app: AppId) -> Option<Resources> {
    let (leaf, usage) = (view.leaf_of(app), &view.cluster.app(app).usage);
    let due = promised(leaf, view.share_of(app)).min_each(&view.attempt(app).demand);
    order::is_below(leaf.config.policy, usage, &due, view.cluster.total()).then(|| less(&due, usage))
}

/// `FSLeafQueue.minShareStarvation`, before its timeout.
pub fn min_lack(leaf: &Queue, usage: &Resources) -> Resources {
    less(&leaf.config.min.min_each(&leaf.demand), usage)
}

/// `FSLeafQueue.updateStarvedAppsMinshare`: an attempt's part of what is `left` of its leaf's lack.
pub fn take_min_lack(view: View<'_>, app: AppId, fair_lack: &Resources, left: &mut Resources) -> Resources {
    let wanted = less(&(&view.attempt(app).demand - &view.cluster.app(app).usage), fair_lack);
    if order::is_smaller(view.leaf_of(app).config.policy, left, &wanted, view.cluster.total()) {
        // YARN gives the attempt the excess, where one would expect what is left.
        less(&wanted, &std::mem::take(left))
    } else {
        *left = less(left, &wanted);
        wanted
    }
}

/// `FSAppAttempt.canContainerBePreempted`. `given` is what its attempt is to lose already.
pub fn may_preempt(view: View<'_>, container: &Container, given: impl FnOnce() -> Resources) -> bool {
    let (leaf, usage) = (&view.leaf_of(container.app).config, &view.cluster.app(container.app).usage);
    container.running
        && leaf.preemptable
        && (!container.is_master() || leaf.masters_preemptable)
        && !is_below_share(view, container.app, &(&(usage - &given()) - &container.size))
}
