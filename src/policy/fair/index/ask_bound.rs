//! What must be on offer before an attempt could use a node, in a form that sums up over many attempts.
//!
//! Each rule that can refuse a request compares one of its amounts with one of the node's, a queue's or the
//! cluster's. An [`Ask`] holds the first side of those comparisons and an [`Offer`] the second, so a bound stays
//! true while the second side moves.

use smallvec::SmallVec;

use crate::engine::{Id, NodeId, RackId};
use crate::model::Resources;

/// A bound that has this many asks joins a new one with that which is most like it.
const MOST_ASKS: usize = 8;

/// Amounts that are compared one by one. They are cut to 32 bits, which can only let too much through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amounts {
    /// Of a container: memory, vcores, the third type, and all further types summed.
    pub size: [i32; 4],
    /// Indexed by the constants below.
    pub terms: [i32; 4],
}

/// The memory and vcores of a master, against the room under the limit on masters.
pub const MASTER: [usize; 2] = [0, 1];
/// An attempt's usage, against the highest at which it is starved.
pub const USAGE: usize = 2;
/// The vcores that the cluster must have available, for a `maxAMShare` that goes by them.
pub const AVAILABLE: usize = 3;
/// A term that any offer meets.
pub const ANY: i32 = i32::MIN;

#[inline(always)]
pub fn cut(amount: i64) -> i32 {
    amount.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// A size or a room, as [`Amounts::size`].
#[inline(always)]
pub fn size_of(set: &Resources) -> [i32; 4] {
    let spelt_out = (3..set.types()).fold(0_i64, |sum, kind| sum.saturating_add(set.get(kind).max(0)));
    let further = if set.get(set.types().max(3)) > 0 { i32::MAX } else { cut(spelt_out) };
    [cut(set.memory_mb()), cut(set.vcores()), cut(set.get(2)), further]
}

#[inline(always)]
pub fn least(a: [i32; 4], b: [i32; 4]) -> [i32; 4] {
    std::array::from_fn(|index| a[index].min(b[index]))
}

#[inline(always)]
pub fn fits(a: [i32; 4], b: [i32; 4]) -> bool {
    (0..4).fold(true, |fits, index| fits & (a[index] <= b[index]))
}

impl Amounts {
    #[inline(always)]
    pub fn fit_in(&self, other: &Self) -> bool {
        fits(self.size, other.size) & fits(self.terms, other.terms)
    }
}

/// A Bloom filter of hosts and racks. No place sets a word's top bit, so only `ANYWHERE` includes `ANYWHERE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PlaceSet([u64; 2]);

impl PlaceSet {
    pub const ANYWHERE: Self = Self([u64::MAX; 2]);

    fn of(number: usize) -> Self {
        Self([1 << (number % 63), 1 << ((number / 63 + number) % 63)])
    }

    pub fn host(host: NodeId) -> Self {
        Self::of(host.index())
    }

    /// Racks count down from the last pair of bits, and so meet hosts only in a large cluster.
    pub fn rack(rack: RackId) -> Self {
        Self::of(63 * 63 - 1 - rack.index() % (63 * 63))
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }

    #[inline(always)]
    fn includes(self, other: Self) -> bool {
        other.0[0] & !self.0[0] | other.0[1] & !self.0[1] == 0
    }
}

/// One way in which a request could use a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ask {
    pub least: Amounts,
    pub places: PlaceSet,
    /// Whether the node need not have the room free, as it is to be reserved or counted towards a delay.
    pub when_full: bool,
}

impl Ask {
    /// Whether every offer that meets the other meets this.
    #[inline(always)]
    fn includes(&self, other: &Self) -> bool {
        self.least.fit_in(&other.least)
            && self.when_full >= other.when_full
            && self.places.includes(other.places)
    }

    fn join(&self, other: &Self) -> Self {
        let (size, terms) =
            (least(self.least.size, other.least.size), least(self.least.terms, other.least.terms));
        let (places, when_full) = (self.places.join(other.places), self.when_full | other.when_full);
        Self { least: Amounts { size, terms }, places, when_full }
    }

    /// How much a join would blur the two. What only one of them needs at all counts most.
    fn distance(&self, other: &Self) -> u32 {
        // A float's bits rise with its logarithm.
        let magnitude = |amount: i32| (amount.max(0) as f32).to_bits() >> 19;
        let apart = |a: [i32; 4], b: [i32; 4]| {
            (0..4).map(|at| magnitude(a[at]).abs_diff(magnitude(b[at]))).sum::<u32>()
        };
        let is_placed = |ask: &Self| ask.places != PlaceSet::ANYWHERE;
        let kinds =
            u32::from(self.when_full != other.when_full) + u32::from(is_placed(self) != is_placed(other));
        apart(self.least.size, other.least.size) + apart(self.least.terms, other.least.terms) + (kinds << 12)
    }
}

/// A node, as it is offered to the members of one queue.
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    /// The node's free room and its whole size, each cut to the room under the maximums above.
    pub rooms: [[i32; 4]; 2],
    pub terms: [i32; 4],
    /// Its host and its rack, or `ANYWHERE` if that is of no use to a request that must have its places.
    pub places: [PlaceSet; 2],
}

impl Offer {
    #[inline(always)]
    pub fn meets(&self, ask: &Ask) -> bool {
        ask.least.fit_in(&Amounts { size: self.rooms[usize::from(ask.when_full)], terms: self.terms })
            && self.places.iter().any(|&place| ask.places.includes(place))
    }
}

/// A bound on what some attempts ask for: the least of their asks, of which none includes another. It may
/// promise too much but never too little, so an offer that it does not cover need not be made to them.
#[derive(Debug, Default)]
pub struct AskBound(SmallVec<[Ask; 2]>);

impl AskBound {
    #[inline(always)]
    pub fn asks(&self) -> &[Ask] {
        &self.0
    }

    #[inline(always)]
    pub fn covers(&self, offer: &Offer) -> bool {
        self.0.iter().any(|ask| offer.meets(ask))
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn copy(&mut self, other: &Self) {
        self.0.clear();
        other.0.iter().for_each(|&ask| self.0.push(ask));
    }

    /// Gives whether the bound has changed.
    #[inline(always)]
    pub fn widen(&mut self, ask: &Ask) -> bool {
        let is_new = !self.0.iter().any(|held| held.includes(ask));
        if is_new && self.0.is_empty() {
            self.0.push(*ask);
        } else if is_new {
            self.add(*ask);
        }
        is_new
    }

    fn add(&mut self, mut ask: Ask) {
        let twin = self.0.iter().find(|held| (held.least, held.when_full) == (ask.least, ask.when_full));
        ask = twin.map_or(ask, |twin| twin.join(&ask));
        self.0.retain(|held| !ask.includes(held));
        if self.0.len() == MOST_ASKS {
            ask = self.0.iter().min_by_key(|held| held.distance(&ask)).map_or(ask, |near| near.join(&ask));
            self.0.retain(|held| !ask.includes(held));
        }
        self.0.push(ask);
    }
}
