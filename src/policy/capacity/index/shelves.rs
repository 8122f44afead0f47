//! Where apps are kept that a scan has refused for a reason that lasts. Only the scans in which that reason may not
//! hold read a shelf, so a backlog that cannot be placed costs the others nothing.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::engine::{AppId, Id, NodeId, PartitionId, QueueId, RackId, Table};
use crate::model::Work;
use crate::policy::capacity::rules::{Amount, ordering::AppKey};
use crate::policy::capacity::users::LeafUserId;
use crate::policy::shared::{Cursor, OrderedSet, Ranked};

/// Which scans must visit an app. One app may lie on several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shelf {
    /// Those that serve this partition.
    Partition(PartitionId),
    /// Those that serve this partition, and find this user within its limit.
    User(LeafUserId, PartitionId),
    /// Those for this node, or for one in this rack.
    Host(NodeId),
    Rack(RackId),
    /// Those for many nodes, and those in which a strict request may exceed the headroom, and so block others.
    Strict,
    /// None, while the nodes stay as they are.
    TooLarge,
}

/// The shelves of one app. With none, it is not shelved.
#[derive(Debug, Default)]
pub struct Shelving<A> {
    pub shelves: SmallVec<[Shelf; 2]>,
    /// The most of each type that one of its strict requests asks for.
    pub largest_strict: A,
}

/// What a scan has to offer.
pub struct Offer<'a, A> {
    pub served: PartitionId,
    /// Unless there are many.
    pub node: Option<(NodeId, RackId)>,
    pub headroom: &'a A,
}

/// The shelves that a scan reads, each by its place among all and with the scan's place in it.
pub type Reading = SmallVec<[(usize, Cursor); 2]>;

#[derive(Debug, Default)]
struct Contents {
    keys: OrderedSet<AppKey>,
    count: u32,
    /// Of a user's: how many scans in a row have read it.
    readings: u32,
}

#[derive(Debug, Default)]
struct Leaf<A> {
    /// The shelves that hold anything, and their places.
    places: FxHashMap<Shelf, usize>,
    users: Vec<(LeafUserId, PartitionId, usize)>,
    /// No request on [`Shelf::Strict`] is larger.
    largest_strict: A,
}

/// Adding or removing an app takes O(log n) for each of its shelves.
#[derive(Debug, Default)]
pub struct Shelves<A> {
    leaves: Table<QueueId, Leaf<A>>,
    contents: Vec<Contents>,
    vacant: Vec<usize>,
}

impl<A: Amount> Shelves<A> {
    #[inline]
    pub fn is_empty(&self, leaf: QueueId) -> bool {
        self.leaves.get(leaf).is_none_or(|leaf| leaf.places.is_empty())
    }

    pub fn has(&self, leaf: QueueId, shelf: Shelf) -> bool {
        self.leaves.get(leaf).is_some_and(|leaf| leaf.places.contains_key(&shelf))
    }

    pub fn add(&mut self, leaf: QueueId, key: AppKey, shelving: &Shelving<A>, work: &Work) {
        let leaf = self.leaves.entry(leaf);
        leaf.largest_strict = leaf.largest_strict.zip(&shelving.largest_strict, i64::max);
        for &shelf in &shelving.shelves {
            let place = *leaf.places.entry(shelf).or_insert_with(|| {
                let place = self.vacant.pop().unwrap_or(self.contents.len());
                self.contents.resize_with(self.contents.len().max(place + 1), Contents::default);
                if let Shelf::User(user, partition) = shelf {
                    leaf.users.push((user, partition, place));
                }
                place
            });
            self.contents[place].keys.insert(key, work);
            self.contents[place].count += 1;
        }
    }

    pub fn remove(&mut self, leaf: QueueId, key: AppKey, shelves: &[Shelf], work: &Work) {
        let leaf = self.leaves.entry(leaf);
        for shelf in shelves {
            let place = leaf.places[shelf];
            let contents = &mut self.contents[place];
            contents.keys.remove(&key, work);
            contents.count -= 1;
            if contents.count == 0 {
                contents.readings = 0;
                self.vacant.push(place);
                leaf.places.remove(shelf);
                match shelf {
                    Shelf::User(..) => leaf.users.retain(|&(.., other)| other != place),
                    Shelf::Strict => leaf.largest_strict = A::default(),
                    _ => {}
                }
            }
        }
    }

    /// The shelves that a scan must read. Each scan checks every user that has one, so once that has cost as much
    /// as shelving did, the apps of a user who stays within its limit are handed to `take_down`.
    pub fn choose(
        &mut self,
        leaf: QueueId,
        Offer { served, node, headroom }: Offer<A>,
        is_within_limit: impl Fn(LeafUserId) -> bool,
        mut take_down: impl FnMut(AppId),
    ) -> Reading {
        let leaf = &self.leaves[leaf];
        let by_place = match node.filter(|_| leaf.largest_strict.fits_in(headroom)) {
            Some((host, rack)) => &[Shelf::Host(host), Shelf::Rack(rack)][..],
            None => &[Shelf::Strict],
        };
        let places = by_place.iter().copied().chain([Shelf::Partition(served)]);
        let mut reading: Reading =
            places.filter_map(|shelf| Some((*leaf.places.get(&shelf)?, Cursor::default()))).collect();
        for &(user, _, place) in leaf.users.iter().filter(|shelf| shelf.1 == served) {
            let Contents { keys, count, readings } = &mut self.contents[place];
            *readings = if is_within_limit(user) { *readings + 1 } else { 0 };
            reading.extend((*readings > 0).then_some((place, Cursor::default())));
            if readings > count {
                keys.iter().for_each(|key| take_down(AppId::at(key.member())));
            }
        }
        reading
    }

    /// The next key of a reading, unless `other` comes before it.
    pub fn next(&self, reading: &mut Reading, other: Option<&AppKey>) -> Option<AppKey> {
        let key_at = |&(place, cursor): &(usize, Cursor)| self.contents[place].keys.get(cursor);
        let first =
            reading.iter().filter_map(key_at).min().filter(|&key| other.is_none_or(|other| key < other))?;
        for shelf in reading.iter_mut().filter(|shelf| key_at(shelf) == Some(first)) {
            shelf.1 = self.contents[shelf.0].keys.after(shelf.1);
        }
        Some(*first)
    }
}
