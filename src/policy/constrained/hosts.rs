//! Hosts and their offers.

use std::cell::Cell;
use std::collections::VecDeque;

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::attributes::Pairs;
use super::groups::GroupId;
use super::jobs::JobId;
use super::matching::Room;
use super::options::{Options, OrderKey};
use super::tree::{Summary, Tree};
use crate::engine::{Id, IdList, Links, Node, NodeId, Table};
use crate::model::{HostMode, Millis};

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
    withheld_until_ms: Option<Millis>,
    draw: u64,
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
    const LAST: Self = Self {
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
    rank: Rank,
    seen: Stamp,
}

#[derive(Clone, PartialEq)]
struct Offers {
    largest: Room,
    newest: Stamp,
}

impl Summary for Offers {
    #[inline]
    fn absorb(&mut self, other: &Self) {
        self.largest.absorb(&other.largest);
        self.newest = self.newest.max(other.newest);
    }
}

pub(super) struct Hosts {
    pub all: Table<NodeId, Host>,
    pub stamp: Stamp,
    /// Every host, in the order of their last changes.
    by_change: (IdList, Links<NodeId>),
    offers: Tree<Rank, Offers>,
    /// Hosts between offers, in order of time. An entry stands only if its host agrees.
    withheld: VecDeque<(Millis, NodeId)>,
    random: ChaCha8Rng,
    /// New offers draw their places above the last one taken. Were all drawn from one range, the
    /// unused offers would collect at its end, and the host just used would nearly always be first.
    lowest_draw: u64,
}

impl Hosts {
    pub fn new(random: ChaCha8Rng) -> Self {
        let (all, by_change, offers, withheld) = Default::default();
        Self { all, stamp: 0, by_change, offers, withheld, random, lowest_draw: 0 }
    }

    pub fn add(&mut self, id: NodeId, node: &Node, pairs: Pairs, options: &Options) {
        let room = Room { resources: node.free.clone(), revocable_vcores: options.revocable_vcores_of(node) };
        let host = self.all.entry(id);
        *host = Host { pairs, room, changed: host.changed, ..Host::default() };
        self.offers.make_room(id.index());
        self.withheld.reserve(self.all.len());
        self.read_maintenance(id, node, options);
    }

    pub fn note_change(&mut self, id: NodeId) {
        let (chain, links) = &mut self.by_change;
        self.stamp += 1;
        if std::mem::replace(&mut self.all[id].changed, self.stamp) > 0 {
            links.remove(chain, id);
        }
        links.push(chain, id);
    }

    pub fn changed_since(&self, stamp: Stamp) -> impl Iterator<Item = NodeId> {
        let (chain, links) = &self.by_change;
        links.iter_back(*chain).take_while(move |&id| self.all[id].changed > stamp)
    }

    pub fn remove(&mut self, id: NodeId) {
        self.note_change(id);
        self.offers.remove(id.index());
        self.all[id].withheld_until_ms = None;
    }

    pub fn read_maintenance(&mut self, id: NodeId, node: &Node, options: &Options) {
        let closing_ms =
            |outage_ms: Millis| outage_ms.saturating_add(1).saturating_sub(options.outage_margin_ms);
        self.all[id].closed_from_ms = if node.mode >= HostMode::Draining {
            0
        } else {
            node.outage_at_ms.map_or(Millis::MAX, closing_ms)
        };
    }

    pub fn is_offered(&self, id: NodeId) -> bool {
        self.offers.key(id.index()).is_some()
    }

    /// Gives a host's next offer its random place.
    pub fn draw(&mut self, id: NodeId) {
        self.all[id].draw = self.lowest_draw.wrapping_add(self.random.next_u32().into());
    }

    /// Puts a host's offer up, for every group to look at anew.
    pub fn show(&mut self, id: NodeId, node: &Node, options: &Options) {
        self.note_change(id);
        let host = &self.all[id];
        let mut keys = [0; OrderKey::NAMES.len()];
        for (value, key) in keys.iter_mut().zip(&options.offer_order) {
            *value = match *key {
                OrderKey::Random => host.draw,
                OrderKey::Smallest(kind) => host.room.resources.get(kind) as u64,
                // None at all goes last.
                OrderKey::RevocableCpu => (host.room.revocable_vcores as u64).wrapping_sub(1),
            };
        }
        let outage = node.outage_at_ms.map_or(0, |at_ms| u64::MAX - at_ms);
        let rank = Rank { mode: node.mode, outage, keys, joined: node.order };
        self.offers.insert(id.index(), rank, Offers { largest: host.room.clone(), newest: self.stamp });
    }

    /// Notes that a task took a host's offer.
    pub fn take(&mut self, id: NodeId) {
        self.lowest_draw = self.lowest_draw.max(self.all[id].draw);
    }

    /// Withdraws a host's offer until a time, unless it is between offers already.
    pub fn withhold(&mut self, id: NodeId, until_ms: Millis) {
        self.note_change(id);
        if self.all[id].withheld_until_ms.is_none() {
            self.all[id].withheld_until_ms = Some(until_ms);
            self.offers.remove(id.index());
            self.withheld.push_back((until_ms, id));
        }
    }

    pub fn next_offer_ms(&self) -> Option<Millis> {
        self.withheld.front().map(|&(until_ms, _)| until_ms)
    }

    /// A host whose next offer is due.
    pub fn pop_due(&mut self, now_ms: Millis) -> Option<NodeId> {
        loop {
            let (until_ms, id) = self.withheld.pop_front_if(|(until_ms, _)| *until_ms <= now_ms)?;
            if self.all[id].withheld_until_ms.take_if(|own_ms| *own_ms == until_ms).is_some() {
                return Some(id);
            }
        }
    }

    /// The first offer that is `accepted`, trying each in turn.
    pub fn scan(&self, mut accepted: impl FnMut(NodeId) -> bool) -> Option<NodeId> {
        let found = self.offers.find(None, |_, _| true, |index| accepted(NodeId::at(index)));
        found.map(|(index, _)| NodeId::at(index))
    }

    /// Like [`scan`](Self::scan), but passing over the offers that are too small or were refused before.
    pub fn search(
        &self,
        need: &Room,
        bookmark: &mut Option<Bookmark>,
        mut accepted: impl FnMut(NodeId) -> bool,
    ) -> Option<NodeId> {
        let seen = bookmark.map_or(0, |bookmark| bookmark.seen);
        let found = self.offers.find(
            bookmark.as_ref().map(|bookmark| &bookmark.rank),
            |offers, behind| (!behind || offers.newest > seen) && need.fits_in(&offers.largest),
            |index| accepted(NodeId::at(index)),
        );
        let rank = found.map_or(Rank::LAST, |(_, rank)| rank);
        if bookmark.is_none_or(|bookmark| bookmark.rank <= rank) {
            *bookmark = Some(Bookmark { rank, seen: self.stamp });
        }
        found.map(|(index, _)| NodeId::at(index))
    }
}
