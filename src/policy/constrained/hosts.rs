//! Hosts and their offers.

use std::cell::Cell;
use std::collections::VecDeque;

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::attributes::Pairs;
use super::config::{Config, OrderKey};
use super::matching::{GroupId, JobId, Room, Shape};
use crate::engine::{Cluster, Id, IdList, Links, Node, NodeId, Table};
use crate::model::{HostMode, Millis, Resources, prefetch};
use crate::policy::shared::{RoomBound, Summary, SummedSet};

/// A host is fetched into the cache so many offers before its own.
const OFFERS_AHEAD: usize = 1;

/// Counts changes to hosts, so that a search can tell which it has seen as they are.
pub(super) type Stamp = u64;

#[derive(Default)]
pub(super) struct Host {
    pub pairs: Pairs,
    pub room: Room,
    /// From this time on it is vetoed for maintenance.
    pub closed_from_ms: Millis,
    /// The group that it was cleared for, and until when.
    pub reserved: Option<(GroupId, Millis)>,
    /// The job and the revocable vcores of each task that was taken off it but is not gone yet.
    pub dying: Vec<(JobId, i64)>,
    /// The bits of the users who run tasks here, and perhaps of some who did.
    pub users: Cell<u64>,
    /// When it last changed; 0 if it has never been present.
    changed: Stamp,
    /// Whether its offer is still to be shown to the parked groups.
    pub fresh: bool,
    /// When its next offer comes, if it is between offers.
    next_offer_ms: Option<Millis>,
    draw: u64,
}

impl Host {
    pub fn offer(&self) -> Offers {
        // No task needs to be shown a host that is closed already.
        let revocable_vcores = if self.closed_from_ms == 0 { i64::MIN } else { self.room.revocable_vcores };
        Offers { room: RoomBound::of(&self.room.resources), revocable_vcores, newest: self.changed }
    }
}

/// An offer's place in the order in which offers are tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    mode: HostMode,
    /// No outage comes first, then the latest.
    outage: u64,
    keys: [u64; OrderKey::NAMES.len()],
    joined: u32,
}

impl Rank {
    pub const LAST: Self = Self {
        mode: HostMode::Drained,
        outage: u64::MAX,
        keys: [u64::MAX; OrderKey::NAMES.len()],
        joined: u32::MAX,
    };
}

/// How far a group's searches have come: it refused every offer before `rank` that is no newer than
/// `seen`. This does the job of Aurora's bans in constant space.
#[derive(Clone, Copy)]
pub(super) struct Bookmark {
    pub rank: Rank,
    pub seen: Stamp,
}

/// The most that any of some offers has.
#[derive(Clone, PartialEq)]
pub(super) struct Offers {
    room: RoomBound,
    revocable_vcores: i64,
    pub newest: Stamp,
}

impl Offers {
    #[inline]
    pub fn may_hold(&self, need: &Room) -> bool {
        need.revocable_vcores <= self.revocable_vcores && self.room.may_hold(&need.resources)
    }
}

impl Summary for Offers {
    #[inline]
    fn absorb(&mut self, other: &Self) {
        self.room.absorb(&other.room);
        self.revocable_vcores = self.revocable_vcores.max(other.revocable_vcores);
        self.newest = self.newest.max(other.newest);
    }
}

pub(super) struct Hosts {
    pub all: Table<NodeId, Host>,
    pub stamp: Stamp,
    /// Every host, in the order of their last changes.
    by_change: (IdList, Links<NodeId>),
    pub offers: SummedSet<Rank, Offers>,
    /// Hosts between offers, in order of time. An entry stands only if its host agrees.
    withdrawn: VecDeque<(NodeId, Millis)>,
    /// Reserved hosts, likewise.
    reservations: VecDeque<(NodeId, Millis)>,
    /// Without back-off: the offers that parked groups have not seen.
    fresh: VecDeque<NodeId>,
    random: ChaCha8Rng,
    /// New offers draw their places above the last one taken. Were all drawn from one range, the
    /// unused offers would collect at its end, and the host just used would nearly always be first.
    lowest_draw: u64,
}

impl Hosts {
    pub fn new(random: ChaCha8Rng) -> Self {
        let (all, by_change, offers, withdrawn, reservations, fresh) = Default::default();
        Self { all, stamp: 0, by_change, offers, withdrawn, reservations, fresh, random, lowest_draw: 0 }
    }

    pub fn add(&mut self, id: NodeId, node: &Node, pairs: Pairs, config: &Config) {
        let room =
            Room { resources: node.free.clone(), revocable_vcores: config.revocable_room(&node.total) };
        let host = self.all.entry(id);
        *host = Host { pairs, room, changed: host.changed, ..Host::default() };
        self.offers.make_room(id.index());
        self.withdrawn.reserve(self.all.len());
        self.fresh.reserve(self.all.len());
        self.read_maintenance(id, node, config);
        self.draw(id);
    }

    pub fn note_change(&mut self, id: NodeId) {
        let (list, links) = &mut self.by_change;
        self.stamp += 1;
        if std::mem::replace(&mut self.all[id].changed, self.stamp) > 0 {
            links.remove(list, id);
        }
        links.push(list, id);
    }

    pub fn changed_since(&self, stamp: Stamp) -> impl Iterator<Item = NodeId> {
        let (list, links) = &self.by_change;
        links.iter_back(*list).take_while(move |&id| self.all[id].changed > stamp)
    }

    pub fn remove(&mut self, id: NodeId) {
        self.note_change(id);
        self.offers.remove(id.index());
        self.all[id].next_offer_ms = None;
    }

    pub fn read_maintenance(&mut self, id: NodeId, node: &Node, config: &Config) {
        let closing_ms =
            |outage_ms: Millis| outage_ms.saturating_add(1).saturating_sub(config.outage_margin_ms);
        self.all[id].closed_from_ms = if node.mode >= HostMode::Draining || node.is_draining() {
            0
        } else {
            node.outage_at_ms.map_or(Millis::MAX, closing_ms)
        };
    }

    #[inline]
    pub fn prefetch(&self, id: NodeId) {
        prefetch(&self.all[id]);
        self.by_change.1.prefetch(id);
        self.offers.prefetch(id.index());
    }

    /// Offers come in random order, so in a large cluster nothing of their hosts is in the cache.
    #[inline]
    pub fn prefetch_with_node(&self, cluster: &Cluster, id: NodeId) {
        self.prefetch(id);
        prefetch(cluster.node(id));
    }

    pub fn is_offered(&self, id: NodeId) -> bool {
        self.offers.key(id.index()).is_some()
    }

    /// Gives a host's next offer its random place.
    fn draw(&mut self, id: NodeId) {
        self.all[id].draw = self.lowest_draw.wrapping_add(self.random.next_u32().into());
    }

    /// Puts a host's offer up, for every group to look at anew.
    pub fn show(&mut self, id: NodeId, node: &Node, config: &Config) {
        self.note_change(id);
        let host = &self.all[id];
        let mut keys = [0; OrderKey::NAMES.len()];
        for (value, key) in keys.iter_mut().zip(&config.offer_order) {
            *value = match *key {
                OrderKey::Random => host.draw,
                OrderKey::Smallest(kind) => host.room.resources.get(kind) as u64,
                // None at all goes last.
                OrderKey::RevocableCpu => (host.room.revocable_vcores as u64).wrapping_sub(1),
            };
        }
        let outage = node.outage_at_ms.map_or(0, |at_ms| u64::MAX - at_ms);
        let rank = Rank { mode: node.mode, outage, keys, joined: node.order };
        self.offers.insert(id.index(), rank, host.offer());
    }

    /// Notes that a task took a host's offer.
    pub fn take(&mut self, id: NodeId, shape: &Shape) {
        let host = &mut self.all[id];
        host.room.revocable_vcores -= shape.need.revocable_vcores;
        *host.users.get_mut() |= shape.standing.user_bit();
        self.lowest_draw = self.lowest_draw.max(host.draw);
    }

    /// Notes a host's free room, and withdraws its offer until a time, unless it is between offers already.
    pub fn withdraw(&mut self, id: NodeId, free: &Resources, until_ms: Millis) {
        self.note_change(id);
        self.all[id].room.resources.clone_from(free);
        if self.all[id].next_offer_ms.is_none() {
            self.all[id].next_offer_ms = Some(until_ms);
            self.offers.remove(id.index());
            self.withdrawn.push_back((id, until_ms));
        }
    }

    pub fn next_offer_ms(&self) -> Option<Millis> {
        self.withdrawn.front().map(|&(_, until_ms)| until_ms)
    }

    /// A host whose next offer is due.
    pub fn pop_due_offer(&mut self, cluster: &Cluster) -> Option<NodeId> {
        let now_ms = cluster.now_ms();
        let (id, _) =
            due(&mut self.withdrawn, now_ms).find(|&(id, ms)| self.all[id].next_offer_ms == Some(ms))?;
        self.withdrawn.get(OFFERS_AHEAD).inspect(|soon| self.prefetch_with_node(cluster, soon.0));
        self.all[id].next_offer_ms = None;
        self.draw(id);
        Some(id)
    }

    pub fn reserve(&mut self, id: NodeId, holder: GroupId, until_ms: Millis) {
        self.all[id].reserved = Some((holder, until_ms));
        self.note_change(id);
        self.reservations.push_back((id, until_ms));
    }

    pub fn next_reservation_end_ms(&self) -> Option<Millis> {
        self.reservations.front().map(|&(_, until_ms)| until_ms)
    }

    /// A host whose reservation is due to end.
    pub fn pop_due_reservation(&mut self, now_ms: Millis) -> Option<NodeId> {
        let stands = |&(id, ms): &(NodeId, _)| self.all[id].reserved.is_some_and(|(_, own_ms)| own_ms == ms);
        due(&mut self.reservations, now_ms).find(stands).map(|(id, _)| id)
    }

    pub fn mark_fresh(&mut self, id: NodeId) {
        if !std::mem::replace(&mut self.all[id].fresh, true) {
            self.fresh.push_back(id);
        }
    }

    pub fn first_fresh(&self) -> Option<NodeId> {
        self.fresh.front().copied()
    }

    pub fn pop_fresh(&mut self) {
        if let Some(id) = self.fresh.pop_front() {
            self.all[id].fresh = false;
        }
    }
}

/// Takes from a queue the entries whose time has come.
fn due(queue: &mut VecDeque<(NodeId, Millis)>, now_ms: Millis) -> impl Iterator<Item = (NodeId, Millis)> {
    std::iter::from_fn(move || queue.pop_front_if(|(_, at_ms)| *at_ms <= now_ms))
}
