//! The order of each leaf's apps, and which of them a scan visits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use smallvec::SmallVec;

use super::lanes::Lanes;
use super::shelves::{Offer, Reading, Shelf, Shelves, Shelving};
use crate::engine::{AppId, Id, PartitionId, QueueId, Table};
use crate::model::{Work, prefetch};
use crate::policy::capacity::attempt::{Attempt, Partitions, Phase};
use crate::policy::capacity::rules::{Amount, masters::Charge, ordering::AppKey};
use crate::policy::capacity::{config::OrderingPolicy, queue_manager::Env, users::LeafUserId};
use crate::policy::shared::{Cursor, Merge, Ranked, Ranking};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    Waiting,
    /// The active apps that every scan visits: all of them in the naive form.
    Scanned,
    /// The other active apps. They have been seen, and either have nothing pending or are shelved.
    Aside,
}

#[derive(Debug, Default)]
struct Entry<A> {
    set: Option<Set>,
    key: Option<AppKey>,
    unseen: bool,
    is_shelved: bool,
    pending_in: Partitions,
    reserved: A,
}

#[derive(Debug)]
struct Leaf<A> {
    /// YARN keeps its apps in order too, so the naive form does not sort these.
    sets: [Ranking<AppKey>; 3],
    unseen: u32,
    /// No waiting app has a smaller charge, or one in another partition.
    least_charge: Option<Charge<A>>,
}

impl<A> Default for Leaf<A> {
    fn default() -> Self {
        Self { sets: [false; 3].map(Ranking::new), unseen: 0, least_charge: None }
    }
}

/// A walk through a leaf's active apps, in their order. Placing an app voids it.
pub struct Scan {
    leaf: QueueId,
    with_aside: bool,
    merge: Merge,
    /// If it reads any shelves, and its place among the scanned apps then.
    reading: Reading,
    cursor: Cursor,
}

/// A walk through those of a leaf's waiting apps that may become active, in their order. Placing an app voids it.
pub struct ActivationPass {
    leaf: QueueId,
    cursor: Cursor,
    /// The apps that are to come besides the heads of the lanes.
    followers: BinaryHeap<Reverse<AppKey>>,
    last: Option<AppKey>,
}

#[derive(Debug, Default)]
pub struct AppIndex<A> {
    scans_all: bool,
    entries: Table<AppId, Entry<A>>,
    leaves: Table<QueueId, Leaf<A>>,
    lanes: Lanes<A>,
    shelves: Shelves<A>,
    shelves_of: Table<AppId, SmallVec<[Shelf; 2]>>,
    /// The apps that are shelved or taken down once the present scan is over.
    to_shelve: Vec<(AppId, Shelving<A>)>,
}

impl<A: Amount> AppIndex<A> {
    pub(super) fn new(scans_all: bool) -> Self {
        Self { scans_all, ..Self::default() }
    }

    pub fn pending_in(&self, app: AppId) -> &[PartitionId] {
        &self.entries[app].pending_in
    }

    /// What an app has reserved in the default partition, which is the one that a scan always needs.
    pub fn reserved(&self, app: AppId) -> &A {
        &self.entries[app].reserved
    }

    pub fn reserved_in(&self, env: Env<A>, app: AppId, partition: PartitionId) -> A {
        let here = || env.reservations(app).filter(|&(node, _)| env.partition(node) == partition);
        let recount = || here().fold(A::default(), |sum, (_, size)| sum.plus(&size));
        if partition == PartitionId::DEFAULT { self.reserved(app).clone() } else { recount() }
    }

    pub fn has_unseen(&self, leaf: QueueId) -> bool {
        self.leaves[leaf].unseen > 0
    }

    pub fn waiting(&self, leaf: QueueId) -> impl Iterator<Item = AppId> {
        let (set, mut walk) = (&self.leaves[leaf].sets[Set::Waiting as usize], Merge::default());
        std::iter::from_fn(move || walk.next(set, None).map(AppId::at))
    }

    pub fn activation_pass(&self, leaf: QueueId) -> ActivationPass {
        ActivationPass { leaf, cursor: Cursor::default(), followers: BinaryHeap::new(), last: None }
    }

    /// The naive form gives every waiting app.
    pub fn next_waiting(&self, pass: &mut ActivationPass) -> Option<AppId> {
        let (waiting, mut cursor) = (&self.leaves[pass.leaf].sets[Set::Waiting as usize], pass.cursor);
        let head = match self.scans_all {
            true => waiting.get(cursor).inspect(|_| cursor = waiting.after(cursor)).copied(),
            false => self.lanes.head_at(pass.leaf, &mut cursor),
        };
        pass.last = match pass.followers.peek() {
            Some(&Reverse(follower)) if head.is_none_or(|head| follower < head) => {
                pass.followers.pop().map(|first| first.0)
            }
            _ => head.inspect(|_| pass.cursor = cursor),
        };
        pass.last.map(|key| AppId::at(key.member()))
    }

    /// Lets a pass come by the next app that the limits treat as they do this one.
    pub fn follow_lane(&self, env: Env<A>, pass: &mut ActivationPass, attempt: &Attempt<A>) {
        let last = pass.last.filter(|_| !self.scans_all);
        pass.followers
            .extend(last.and_then(|last| self.lanes.after(attempt, last, env.cluster.work())).map(Reverse));
    }

    /// A bound from below on the charges of a leaf's waiting apps, if they are all in one partition.
    pub fn least_charge(&self, leaf: QueueId) -> Option<&A> {
        self.leaves[leaf].least_charge.as_ref().filter(|_| !self.scans_all).map(|least| &least.size)
    }

    /// Without `with_aside`, the scan leaves out the apps that are idle or shelved.
    #[inline]
    pub fn scan(&self, leaf: QueueId, with_aside: bool) -> Scan {
        Scan { leaf, with_aside, merge: Merge::default(), reading: Reading::new(), cursor: Cursor::default() }
    }

    #[inline]
    pub fn has_shelved(&self, leaf: QueueId) -> bool {
        !self.shelves.is_empty(leaf)
    }

    /// Whether the leaf has shelved an app that wants only certain nodes.
    pub fn has_shelved_strict(&self, leaf: QueueId) -> bool {
        self.shelves.has(leaf, Shelf::Strict)
    }

    /// Lets a new scan visit those shelved apps that an offer concerns.
    #[inline(never)]
    pub fn add_shelved(
        &mut self,
        scan: &mut Scan,
        offer: Offer<A>,
        is_within_limit: impl Fn(LeafUserId) -> bool,
    ) {
        let take_down = |app| self.to_shelve.push((app, Shelving::default()));
        scan.reading = self.shelves.choose(scan.leaf, offer, is_within_limit, take_down);
    }

    #[inline(always)]
    pub fn next(&self, scan: &mut Scan) -> Option<AppId> {
        let [_, scanned, aside] = &self.leaves[scan.leaf].sets;
        if scan.reading.is_empty() {
            return scan.merge.next(scanned, scan.with_aside.then_some(aside)).map(AppId::at);
        }
        let ahead = scanned.get(scan.cursor);
        let key = self
            .shelves
            .next(&mut scan.reading, ahead)
            .or_else(|| ahead.inspect(|_| scan.cursor = scanned.after(scan.cursor)).copied());
        key.map(|key| AppId::at(key.member()))
    }

    /// All of a leaf's active apps, in their order.
    pub fn active(&self, leaf: QueueId) -> impl Iterator<Item = AppId> {
        let mut scan = self.scan(leaf, true);
        std::iter::from_fn(move || self.next(&mut scan))
    }

    /// A leaf's active apps, and then its waiting ones.
    pub fn all(&self, leaf: QueueId) -> impl Iterator<Item = AppId> {
        self.active(leaf).chain(self.waiting(leaf))
    }

    /// The same in one order, which under FIFO ordering is that of the leaf.
    pub fn all_by_key(&self, leaf: QueueId) -> impl Iterator<Item = AppId> {
        self.active(leaf)
            .merge_by(self.waiting(leaf), |&one, &other| self.entries[one].key < self.entries[other].key)
    }

    /// Whether an app may go on other shelves. One whose own requests are at fault stays where it is.
    #[inline]
    pub fn may_shelve(&self, app: AppId) -> bool {
        let is_settled = |shelf: &Shelf| matches!(shelf, Shelf::Strict | Shelf::TooLarge);
        let stays = self.entries[app].is_shelved && self.shelves_of[app].iter().any(is_settled);
        !self.scans_all && !stays
    }

    /// Puts an app that the present scan has visited on these shelves alone, once that scan is over.
    pub fn shelve_later(&mut self, app: AppId, shelving: Shelving<A>) {
        if self.entries[app].is_shelved || !shelving.shelves.is_empty() {
            self.to_shelve.push((app, shelving));
        }
    }

    #[inline]
    pub fn end_scan(&mut self, env: Env<A>, leaf: QueueId) {
        if !self.to_shelve.is_empty() {
            let mut to_shelve = std::mem::take(&mut self.to_shelve);
            to_shelve
                .drain(..)
                .for_each(|(app, shelving)| self.shelve(leaf, app, shelving, env.cluster.work()));
            self.to_shelve = to_shelve;
        }
    }

    /// Takes down all that a leaf has shelved, as the nodes or the queues have changed.
    pub fn clear_shelves(&mut self, env: Env<A>, leaf: QueueId) {
        if self.has_shelved(leaf) {
            let shelved: Vec<_> = self.active(leaf).filter(|&app| self.entries[app].is_shelved).collect();
            shelved.into_iter().for_each(|app| self.take_down(leaf, app, env.cluster.work()));
        }
    }

    #[inline]
    fn take_down(&mut self, leaf: QueueId, app: AppId, work: &Work) {
        if self.entries[app].is_shelved {
            self.shelve(leaf, app, Shelving::default(), work);
        }
    }

    #[inline(never)]
    fn shelve(&mut self, leaf: QueueId, app: AppId, shelving: Shelving<A>, work: &Work) {
        let (entry, held) = (&mut self.entries[app], self.shelves_of.entry(app));
        let Some((before, key)) = entry.set.zip(entry.key) else { return };
        self.shelves.remove(leaf, key, held, work);
        self.shelves.add(leaf, key, &shelving, work);
        (entry.is_shelved, *held) = (!shelving.shelves.is_empty(), shelving.shelves);
        let set = *entry.set.insert(if entry.is_shelved { Set::Aside } else { Set::Scanned });
        if set != before {
            self.leaves[leaf].sets[before as usize].place(&mut entry.key, None, work);
            self.leaves[leaf].sets[set as usize].place(&mut entry.key, Some(key), work);
        }
    }

    pub fn prefetch(&self, app: AppId) {
        self.entries.get(app).inspect(|entry| prefetch(*entry));
    }

    /// What an audit compares.
    pub(super) fn figures(&self, attempt: &Attempt<A>) -> impl PartialEq + use<'_, A> {
        let Entry { set, key, unseen, is_shelved, pending_in, reserved } = &self.entries[attempt.app];
        let set = if *is_shelved { Some(Set::Scanned) } else { *set };
        (set, key, unseen, pending_in, reserved, self.leaves[attempt.leaf].unseen)
    }

    pub(super) fn grow(&mut self, queues: usize) {
        self.leaves.entry(QueueId::at(queues - 1));
    }

    pub(super) fn make_room(&mut self, attempt: &Attempt<A>) {
        self.entries.entry(attempt.app);
    }

    pub(super) fn set_pending_in(&mut self, app: AppId, partitions: Partitions) {
        self.entries[app].pending_in = partitions;
    }

    pub(super) fn add_reserved(
        &mut self,
        env: Env<A>,
        attempt: &Attempt<A>,
        partition: PartitionId,
        change: &A,
    ) {
        self.take_down(attempt.leaf, attempt.app, env.cluster.work());
        if partition == PartitionId::DEFAULT {
            self.entries[attempt.app].reserved.add(change);
        }
    }

    /// Follows an app being seen for the first time. Gives whether it must be placed after the scan.
    pub fn see(&mut self, attempt: &Attempt<A>) -> bool {
        self.leaves[attempt.leaf].unseen -= u32::from(std::mem::take(&mut self.entries[attempt.app].unseen));
        self.pending_in(attempt.app).is_empty()
    }

    /// Puts an app where its phase, its key and its requests say that it belongs, and so off any shelf.
    #[inline]
    pub fn place(&mut self, env: Env<A>, attempt: &Attempt<A>) {
        let Attempt { app, leaf, seen, .. } = *attempt;
        self.take_down(leaf, app, env.cluster.work());
        let set = match attempt.phase {
            Phase::Ended | Phase::Held => return,
            Phase::Waiting => Set::Waiting,
            Phase::Active if self.scans_all || !seen || !self.pending_in(app).is_empty() => Set::Scanned,
            Phase::Active => Set::Aside,
        };
        if self.entries[app].set != Some(set) {
            self.move_to(env, attempt, Some(set));
        }
        let key = if set == Set::Waiting || env.queues.config(leaf).ordering == OrderingPolicy::Fifo {
            AppKey::fifo(app, env.cluster.app(app), attempt.priority)
        } else {
            AppKey::fair(app, env.cluster.app(app), attempt.snapshot)
        };
        if set == Set::Waiting {
            self.move_in_lane(env, attempt, Some(key));
        }
        self.leaves[leaf].sets[set as usize].place(&mut self.entries[app].key, Some(key), env.cluster.work());
    }

    pub(super) fn remove(&mut self, env: Env<A>, attempt: &Attempt<A>) {
        self.take_down(attempt.leaf, attempt.app, env.cluster.work());
        self.move_to(env, attempt, None);
    }

    /// Follows a waiting app that is about to get this key, or to lose its own.
    fn move_in_lane(&mut self, env: Env<A>, attempt: &Attempt<A>, key: Option<AppKey>) {
        let held = self.entries[attempt.app].key;
        if held != key && !self.scans_all {
            held.inspect(|&held| self.lanes.count(attempt, held, false, env.cluster.work()));
            key.inspect(|&key| self.lanes.count(attempt, key, true, env.cluster.work()));
        }
    }

    /// Takes an app out of its set, and counts it in another, where it has no key yet.
    fn move_to(&mut self, env: Env<A>, attempt: &Attempt<A>, set: Option<Set>) {
        if self.entries[attempt.app].set == Some(Set::Waiting) {
            self.move_in_lane(env, attempt, None);
        }
        let (entry, leaf) = (&mut self.entries[attempt.app], &mut self.leaves[attempt.leaf]);
        let (before, joins) = (std::mem::replace(&mut entry.set, set), set == Some(Set::Scanned));
        before.inspect(|&before| leaf.sets[before as usize].place(&mut entry.key, None, env.cluster.work()));
        leaf.unseen -= u32::from(std::mem::replace(&mut entry.unseen, joins && !attempt.seen));
        leaf.unseen += u32::from(entry.unseen);
        if set == Some(Set::Waiting) {
            let (charge, is_first) = (&attempt.charge, leaf.sets[Set::Waiting as usize].is_empty());
            let least = if is_first { Some(charge.clone()) } else { leaf.least_charge.take() };
            let least = least.filter(|least| least.partition == charge.partition);
            leaf.least_charge =
                least.map(|least| Charge { size: least.size.min_each(&charge.size), ..least });
        }
    }
}
