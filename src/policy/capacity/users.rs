//! The users of every leaf (YARN's `UsersManager`): what they use, who is asking, and their limit.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::grid::{Grid, tally};
use super::rules::masters::Charged;
use super::rules::{Amount, Context, LimitKind, QueueView, Reason, limits};
use crate::engine::{Id, IdList, Links, PartitionId, QueueId, Table, UserId};

/// A user in one leaf.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LeafUserId(u32);

impl Id for LeafUserId {
    fn at(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// One of the records that a user has had in a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record(LeafUserId, u32);

/// YARN deletes a user's record when its last attempt ends, but goes on knowing that it asks.
#[derive(Debug, Default)]
struct User {
    leaf: QueueId,
    weight: f32,
    has_record: bool,
    deleted_records: u32,
    /// Whether its usage and weight enter the limit: it has asked since its record was made.
    counted: bool,
    asking_apps: u32,
    waiting: u32,
    active: u32,
}

#[derive(Debug, Default)]
struct UserUsage<A> {
    /// Reservations included.
    used: A,
    /// That as a part of the partition.
    ratio: f32,
    masters: A,
}

#[derive(Debug, Default)]
struct Leaf {
    /// The users with a record, oldest first.
    records: IdList,
    has_weights: bool,
    counted_weight: f32,
    asking_users: u32,
    /// Users with a waiting attempt and no active one: now, and when a limit was last worked out.
    waiting_users: u32,
    noted_waiting_users: u32,
    active: u32,
    /// Its waiting and active attempts.
    attempts: u32,
    /// The counted weight when its ordinary limits were last [all kept](UsersManager::keep_limits), until they are void.
    kept_weight: Option<f32>,
    /// How often its limits have become void.
    voidings: u64,
}

/// A limit for a user of weight 1 that YARN keeps. Most are void again before they are read, so each is worked
/// out only then, from the figures that it had.
#[derive(Debug)]
struct KeptLimit<A> {
    counted_used: A,
    weight: f32,
    limit: OnceCell<A>,
    /// It stands until its leaf's count of these moves on.
    voidings: u64,
}

/// The sums over a leaf's users in one partition.
#[derive(Debug, Default)]
struct LeafUsage<A> {
    /// The last that was kept of each kind.
    limits: [Option<KeptLimit<A>>; 3],
    /// A running 32-bit sum, whose drift shows in YARN's decisions.
    ratio: f32,
    counted_used: A,
    masters: A,
}

impl<A> LeafUsage<A> {
    #[inline(always)]
    fn kept(&self, kind: LimitKind, leaf: &Leaf) -> Option<&KeptLimit<A>> {
        self.limits[kind as usize].as_ref().filter(|kept| kept.voidings == leaf.voidings)
    }
}

#[derive(Debug, Default)]
pub struct UsersManager<A> {
    ids: FxHashMap<(QueueId, UserId), LeafUserId>,
    users: Table<LeafUserId, User>,
    usage: Grid<LeafUserId, UserUsage<A>>,
    links: Links<LeafUserId>,
    leaves: Table<QueueId, Leaf>,
    leaf_usage: Grid<QueueId, LeafUsage<A>>,
    /// The leaves that have attempts.
    occupied: IdList,
    leaf_links: Links<QueueId>,
}

impl<A: Amount> UsersManager<A> {
    pub fn used(&self, user: LeafUserId, partition: PartitionId) -> &A {
        &self.usage[(user, partition)].used
    }

    /// A user's waiting and active attempts.
    pub fn attempts(&self, user: LeafUserId) -> u32 {
        self.users[user].waiting + self.users[user].active
    }

    pub fn has_active_attempts(&self, leaf: QueueId) -> bool {
        self.leaves[leaf].active > 0
    }

    /// A leaf's waiting and active attempts.
    pub fn attempts_in(&self, leaf: QueueId) -> u32 {
        self.leaves[leaf].attempts
    }

    /// The leaves that have any, in no particular order.
    pub fn occupied_leaves(&self) -> impl Iterator<Item = QueueId> + '_ {
        self.leaf_links.iter(self.occupied)
    }

    /// A user's limit. A void one is worked out without being kept.
    #[inline(always)]
    pub fn limit(&self, user: LeafUserId, leaf: QueueView<A>) -> A {
        limits::weighted(leaf, self.plain_limit(leaf), self.users[user].weight)
    }

    /// By how much a user is over its limit, if an app that has so much `reserved` may go on all the same.
    #[inline(always)]
    pub fn excess(&self, user: LeafUserId, leaf: QueueView<A>, reserved: &A) -> Result<A, Reason> {
        let unreserved = || self.used(user, PartitionId::DEFAULT).minus(reserved);
        limits::user_excess(leaf, &self.limit(user, leaf), self.used(user, leaf.partition), unreserved)
    }

    pub fn record(&self, user: LeafUserId) -> Record {
        Record(user, self.users[user].deleted_records)
    }

    /// What is left below a user's limit. A record that has been deleted uses nothing, and has no weight of its own.
    pub fn room(&self, record @ Record(user, _): Record, leaf: QueueView<A>) -> A {
        match record == self.record(user) {
            true => self.limit(user, leaf).minus(self.used(user, leaf.partition)),
            false => self.plain_limit(leaf),
        }
    }

    #[inline(always)]
    fn plain_limit(&self, leaf: QueueView<A>) -> A {
        let usage = &self.leaf_usage[(leaf.id, leaf.partition)];
        let work_out = |used, weight| limits::user_limit(leaf, usage.ratio, used, weight);
        match usage.kept(leaf.kind, &self.leaves[leaf.id]) {
            Some(kept) => kept.limit.get_or_init(|| work_out(&kept.counted_used, kept.weight)).clone(),
            None => work_out(&usage.counted_used, self.sharing_weight(leaf)),
        }
    }

    /// The weight of the users among whom a limit is shared.
    #[inline]
    fn sharing_weight(&self, leaf: QueueView<A>) -> f32 {
        let own = &self.leaves[leaf.id];
        match leaf.kind {
            LimitKind::AllUsers => self.records(leaf.id).fold(0.0, |sum, id| sum + self.users[id].weight),
            LimitKind::Ordinary => own.kept_weight.unwrap_or(own.counted_weight),
            LimitKind::Lending => own.counted_weight,
        }
    }

    pub fn charged(&self, id: LeafUserId, partition: PartitionId) -> Charged<'_, A> {
        let (user, leaf) = (&self.users[id], &self.leaves[self.users[id].leaf]);
        Charged {
            leaf: &self.leaf_usage[(user.leaf, partition)].masters,
            user: &self.usage[(id, partition)].masters,
            leaf_is_empty: leaf.active == 0,
            users: leaf.asking_users + leaf.noted_waiting_users,
            weight: user.weight,
        }
    }

    pub fn charged_to_leaf(&self, leaf: QueueId, partition: PartitionId) -> &A {
        &self.leaf_usage[(leaf, partition)].masters
    }

    /// What is charged for masters to each user that has a waiting attempt.
    pub fn charged_to_waiting(&self, leaf: QueueId, partition: PartitionId) -> impl Iterator<Item = &A> {
        let waiting = self.records(leaf).filter(|&id| self.users[id].waiting > 0);
        waiting.map(move |id| &self.usage[(id, partition)].masters)
    }

    fn records(&self, leaf: QueueId) -> impl Iterator<Item = LeafUserId> + '_ {
        self.links.iter(self.leaves[leaf].records)
    }

    /// Whether a leaf's users add up to what it has `used`, and the counted ones to their running total.
    pub fn add_up(&self, leaf: QueueId, partition: PartitionId, used: &A) -> bool {
        let sum = |all: bool| {
            let users = self.records(leaf).filter(|&id| all || self.users[id].counted);
            users.fold(A::default(), |sum, id| sum.plus(self.used(id, partition)))
        };
        sum(true) == *used && sum(false) == self.leaf_usage[(leaf, partition)].counted_used
    }

    /// Makes room for this many queues.
    pub fn grow(&mut self, queues: usize) {
        self.leaves.entry(QueueId::at(queues - 1));
        self.leaf_usage.grow(queues);
    }

    /// Follows a reload: forgets the users of the `emptied` queues, which are in order, and gives the others their new weights.
    pub fn reconfigure(&mut self, emptied: &[QueueId], weight: impl Fn(QueueId, UserId) -> f32) {
        for &queue in emptied {
            self.leaves[queue] = Leaf::default();
            self.leaf_usage.change_row(queue, |_, usage| *usage = LeafUsage::default());
        }
        self.ids.retain(|(leaf, _), _| emptied.binary_search(leaf).is_err());
        for (&(leaf, user), &id) in &self.ids {
            self.users[id].weight = weight(leaf, user);
            self.leaves[leaf].has_weights |= self.users[id].weight != 1.0;
        }
        self.leaves.ids().for_each(|leaf| self.leaves[leaf].counted_weight = self.counted_weight(leaf));
    }

    fn counted_weight(&self, leaf: QueueId) -> f32 {
        let users = self.records(leaf).map(|id| &self.users[id]).filter(|user| user.counted);
        users.fold(0.0, |sum, user| sum + user.weight)
    }

    /// `getUserAndAddIfAbsent`.
    pub fn enrol(&mut self, leaf: QueueId, user: UserId, weight: impl FnOnce() -> f32) -> LeafUserId {
        let id = *self.ids.entry((leaf, user)).or_insert_with(|| {
            self.usage.grow(self.users.len() + 1);
            self.users.push(User { leaf, weight: weight(), ..User::default() })
        });
        self.leaves[leaf].has_weights |= self.users[id].weight != 1.0;
        self.make_record(id);
        id
    }

    fn make_record(&mut self, id: LeafUserId) {
        if !std::mem::replace(&mut self.users[id].has_record, true) {
            self.links.push(&mut self.leaves[self.users[id].leaf].records, id);
        }
    }

    /// Changes a user's waiting and active attempts. Its record goes with the last of them.
    pub fn count_attempts(&mut self, id: LeafUserId, waiting: i32, active: i32) {
        self.make_record(id);
        let user = &mut self.users[id];
        let leaf = &mut self.leaves[user.leaf];
        let only_waits = |user: &User| user.waiting > 0 && user.active == 0;
        leaf.waiting_users -= u32::from(only_waits(user));
        user.waiting = user.waiting.wrapping_add_signed(waiting);
        user.active = user.active.wrapping_add_signed(active);
        leaf.waiting_users += u32::from(only_waits(user));
        leaf.active = leaf.active.wrapping_add_signed(active);
        if waiting + active != 0 && tally(&mut leaf.attempts, waiting + active > 0) {
            match leaf.attempts {
                0 => self.leaf_links.remove(&mut self.occupied, user.leaf),
                _ => self.leaf_links.push(&mut self.occupied, user.leaf),
            }
        }
        if user.waiting + user.active == 0 {
            (user.has_record, user.deleted_records) = (false, user.deleted_records + 1);
            self.links.remove(&mut leaf.records, id);
            self.set_counted(id, false);
        }
    }

    /// Adds to what a user and its leaf are charged for masters; `change` may be negative.
    pub fn charge(&mut self, user: LeafUserId, partition: PartitionId, change: &A) {
        self.leaf_usage[(self.users[user].leaf, partition)].masters.add(change);
        self.usage[(user, partition)].masters.add(change);
    }

    /// `activateApplication` and `deactivateApplication`: an app starts or stops asking. Gives whether
    /// that counts, as YARN overlooks the request of a user who has no active app.
    pub fn count_asking(&mut self, id: LeafUserId, asking: bool) -> bool {
        let User { leaf, has_record, active, ref mut asking_apps, .. } = self.users[id];
        if asking && has_record && active == 0 {
            return false;
        }
        if tally(asking_apps, asking) {
            tally(&mut self.leaves[leaf].asking_users, asking);
            if asking {
                self.make_record(id);
            }
            self.set_counted(id, asking);
            self.void_limits(leaf);
        }
        true
    }

    fn set_counted(&mut self, id: LeafUserId, counted: bool) {
        let leaf = self.users[id].leaf;
        if std::mem::replace(&mut self.users[id].counted, counted) == counted {
            return;
        }
        for (partition, usage) in self.usage.row(id) {
            self.leaf_usage[(leaf, partition)].counted_used.add(&usage.used.signed(counted));
        }
        // A running sum of fractions would drift.
        self.leaves[leaf].counted_weight = if self.leaves[leaf].has_weights {
            self.counted_weight(leaf)
        } else {
            self.leaves[leaf].counted_weight + if counted { 1.0 } else { -1.0 }
        };
    }

    /// Adds to what a user has; `change` may be negative.
    #[inline(always)]
    pub fn add_used(&mut self, context: &Context<A>, id: LeafUserId, partition: PartitionId, change: &A) {
        let User { leaf, counted, .. } = self.users[id];
        let (usage, sum) = (&mut self.usage[(id, partition)], &mut self.leaf_usage[(leaf, partition)]);
        usage.used.add(change);
        let ratio = usage.used.ratio(&context.totals[partition], context.types);
        sum.ratio += ratio - std::mem::replace(&mut usage.ratio, ratio);
        if counted {
            sum.counted_used.add(change);
        }
        self.void_limits(leaf);
    }

    /// Sums a leaf's ratios anew, as the partitions may have changed in size.
    pub fn recount_ratios(&mut self, context: &Context<A>, leaf: QueueId) {
        self.leaf_usage.change_row(leaf, |_, sum| sum.ratio = 0.0);
        for id in self.links.iter(self.leaves[leaf].records) {
            self.usage.change_row(id, |partition, usage| {
                usage.ratio = usage.used.ratio(&context.totals[partition], context.types);
                self.leaf_usage[(leaf, partition)].ratio += usage.ratio;
            });
        }
    }

    #[inline]
    pub fn void_limits(&mut self, leaf: QueueId) {
        let leaf = &mut self.leaves[leaf];
        (leaf.voidings, leaf.kept_weight) = (leaf.voidings + 1, None);
    }

    /// Keeps a void limit. Only then does YARN count the users who only wait, which moves
    /// the limit on masters. So the moments at which this is called are part of the rules.
    #[inline(always)]
    pub fn update_limit(&mut self, leaf: QueueView<A>) {
        if self.leaf_usage[(leaf.id, leaf.partition)].kept(leaf.kind, &self.leaves[leaf.id]).is_none() {
            let (weight, usage) =
                (self.sharing_weight(leaf), &mut self.leaf_usage[(leaf.id, leaf.partition)]);
            let (own, counted_used) = (&mut self.leaves[leaf.id], usage.counted_used.clone());
            let kept = KeptLimit { counted_used, weight, limit: OnceCell::new(), voidings: own.voidings };
            usage.limits[leaf.kind as usize] = Some(kept);
            if leaf.kind != LimitKind::Ordinary || own.kept_weight.is_none() {
                own.noted_waiting_users = own.waiting_users;
            }
        }
    }

    /// Has the effect of updating a leaf's ordinary limit in each of so many partitions, and puts the sums off
    /// until they are needed. Only the counted weight can change without making a limit void.
    pub fn keep_limits(&mut self, id: QueueId, partitions: usize) {
        let leaf = &mut self.leaves[id];
        let kept = self.leaf_usage.row(id).filter_map(|(_, usage)| usage.kept(LimitKind::Ordinary, leaf));
        if leaf.kept_weight.is_none() && kept.count() < partitions {
            (leaf.kept_weight, leaf.noted_waiting_users) = (Some(leaf.counted_weight), leaf.waiting_users);
        }
    }
}
