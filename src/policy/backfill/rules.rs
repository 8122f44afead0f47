//! Where a job's containers go, and what the first job in line is promised.

use std::ops::ControlFlow::{Break, Continue};

use rustc_hash::FxHashMap;

use super::job::{Ask, Job, Plans};
use super::reach::Reach;
use super::rooms::{Room, Rooms};
use crate::engine::{Cluster, NodeId};
use crate::model::{Counter, Millis, Resources};

/// More containers than any job asks for.
const ANY_NUMBER: u64 = u32::MAX as u64;

/// How many containers of a size fit in some room.
#[inline]
fn slots(size: &Resources, room: &Resources) -> u64 {
    // Most nodes of a full cluster hold none or one, which is told without a division.
    if !size.fits_in(room) {
        0
    } else if !size.fits_in(&(room - size)) {
        1
    } else {
        several_slots(size, room)
    }
}

fn several_slots(size: &Resources, room: &Resources) -> u64 {
    let asked = (0..size.types()).filter(|&kind| size.get(kind) > 0);
    asked.map(|kind| (room.get(kind) / size.get(kind)) as u64).fold(ANY_NUMBER, u64::min)
}

/// Offers each node that has room for some of a job's containers, in order, with their number. `take` gives how
/// many of them it takes. Gives how many were taken in all, which is at most `wanted`.
pub(super) fn first_fit(
    (cluster, rooms): (&Cluster, &Rooms),
    (ask, wanted): (&Ask<'_>, u64),
    room: Room,
    mut take: impl FnMut(NodeId, u64) -> u64,
) -> u64 {
    let mut taken = 0;
    rooms.search(cluster, (ask, room), |node, room| {
        taken += take(node, slots(ask.size, room).min(wanted - taken));
        if taken == wanted { Break(()) } else { Continue(()) }
    });
    taken
}

/// Whether the nodes have room for the fewest containers that a job can start with.
pub(super) fn fits(cluster: &Cluster, rooms: &Rooms, ask: &Ask<'_>, room: Room) -> bool {
    rooms.may_hold(&ask.whole, room)
        && first_fit((cluster, rooms), (ask, ask.need), room, |_, count| count) == ask.need
}

/// Whether it is a master for which the limit on masters has no room.
pub(super) fn is_over_budget(cluster: &Cluster, rooms: &Rooms, ask: &Ask<'_>) -> bool {
    ask.is_master && !rooms.masters.admits(ask.size, cluster.total())
}

/// Whether both the limit on masters and the nodes have room for it.
pub(super) fn has_room(cluster: &Cluster, rooms: &Rooms, ask: &Ask<'_>, room: Room) -> bool {
    cluster.work().count(Counter::APPS_SCANNED);
    !is_over_budget(cluster, rooms, ask) && fits(cluster, rooms, ask, room)
}

/// The promise that the first job in line, the head, can start at the shadow time.
pub(super) struct Promise {
    head: Job,
    shadow_ms: Millis,
    /// How many more of the head's containers than it needs will fit then.
    spare: u64,
    /// What the containers that are planned to end by then hold on each node.
    freed: FxHashMap<NodeId, Resources>,
    /// How much the head needs beyond what they hold in all.
    lacking: Resources,
}

impl Promise {
    pub fn new(cluster: &Cluster, rooms: &Rooms, plans: &Plans, head: Job) -> Self {
        let ask @ Ask { size, need, .. } = head.ask(cluster);
        let mut fitting = first_fit((cluster, rooms), (&ask, u64::MAX), Room::Unused, |_, count| count);
        let mut promise = Self {
            head,
            shadow_ms: cluster.now_ms(),
            spare: 0,
            freed: FxHashMap::default(),
            lacking: ask.whole,
        };
        for (end_ms, node, held) in rooms.ends(cluster, plans, ask.reach) {
            if fitting >= need && end_ms > promise.shadow_ms {
                break;
            }
            cluster.work().add(Counter::USAGE_READS, 1);
            promise.shadow_ms = promise.shadow_ms.max(end_ms);
            if let Some(room) = promise.room(cluster, rooms, node) {
                fitting += slots(size, &(&room + held)) - slots(size, &room);
                promise.free(node, held);
            }
        }
        Self { spare: fitting.saturating_sub(need), ..promise }
    }

    fn free(&mut self, node: NodeId, held: &Resources) {
        *self.freed.entry(node).or_default() += held;
        self.lacking -= held;
    }

    /// A node's room at the shadow time, if the head could use it.
    fn room(&self, cluster: &Cluster, rooms: &Rooms, node: NodeId) -> Option<Resources> {
        let is_usable =
            !cluster.node(node).is_draining() && Reach::of(self.head.request(cluster)).allows(cluster, node);
        let freed = self.freed.get(&node).unwrap_or(const { &Resources::ZERO });
        is_usable.then(|| rooms.of(node, Room::Unused) + freed)
    }

    /// The longest planned time of a job that ends by the shadow time if it starts now.
    fn window_ms(&self, cluster: &Cluster) -> Millis {
        self.shadow_ms - cluster.now_ms()
    }

    /// How many of `offered` containers can stay on a node beyond the shadow time. They use up `spare`.
    fn allow(
        &self,
        (cluster, rooms): (&Cluster, &Rooms),
        (size, node, offered): (&Resources, NodeId, u64),
        spare: &mut u64,
    ) -> u64 {
        let Some(room) = self.room(cluster, rooms, node) else { return offered };
        let promised = &self.head.request(cluster).size;
        let before = slots(promised, &room);
        let kept = promised.times(before.saturating_sub(*spare) as u32);
        let count = offered.min(slots(size, &(&room - &kept)));
        *spare -= before - slots(promised, &(&room - &size.times(count as u32)));
        count
    }

    /// Whether a later job can start now.
    pub fn admits(&self, cluster: &Cluster, rooms: &Rooms, ask: &Ask<'_>) -> bool {
        if ask.planned_ms <= self.window_ms(cluster) {
            return has_room(cluster, rooms, ask, Room::Free);
        }
        cluster.work().count(Counter::APPS_SCANNED);
        if is_over_budget(cluster, rooms, ask)
            || !rooms.may_hold(&ask.whole, Room::Free)
            || !rooms.may_hold(&(&ask.whole + &self.lacking), Room::Unused)
        {
            return false;
        }
        let allow =
            |node, count, spare: &mut u64| self.allow((cluster, rooms), (ask.size, node, count), spare);
        let (mut spare, mut gain) =
            (self.spare, self.spare.saturating_mul(self.most_gained(cluster, ask.size)));
        let take = |node, count| {
            if !ask.may_be_larger || self.spare == 0 {
                return allow(node, count, &mut spare);
            }
            // Larger containers may spend the spare on other nodes, so it is taken to buy the most that it could.
            let [without, with] = [0, self.spare].map(|mut spare| allow(node, count, &mut spare));
            let gained = gain.min(with - without);
            gain -= gained;
            without + gained
        };
        first_fit((cluster, rooms), (ask, ask.need), Room::Free, take) == ask.need
    }

    /// The most containers of a size that can take the place of one of the head's.
    fn most_gained(&self, cluster: &Cluster, size: &Resources) -> u64 {
        let promised = &self.head.request(cluster).size;
        let asked = (0..size.types()).filter(|&kind| size.get(kind) > 0);
        let most = asked.map(|kind| (promised.get(kind) as u64).div_ceil(size.get(kind) as u64)).max();
        most.unwrap_or(ANY_NUMBER)
    }

    /// Books as many of the containers that a later job is offered on a node as keep the promise, and gives
    /// their number. They must then be started.
    pub fn book(
        &mut self,
        cluster: &Cluster,
        rooms: &Rooms,
        job: Job,
        (node, offered): (NodeId, u64),
    ) -> u64 {
        let (size, mut spare) = (&job.request(cluster).size, self.spare);
        if job.planned_ms <= self.window_ms(cluster) {
            self.free(node, &size.times(offered as u32));
            return offered;
        }
        let count = self.allow((cluster, rooms), (size, node, offered), &mut spare);
        self.spare = spare;
        count
    }
}
