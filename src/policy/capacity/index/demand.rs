//! What each user's active apps ask for, as a round of preemption reads it. Only the apps that have changed
//! since the last round are counted again.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::engine::{AppId, PartitionId, QueueId, Table};
use crate::policy::capacity::rules::{Amount, ideal::Pending};
use crate::policy::capacity::{grid::tally, users::LeafUserId};

/// What one app asks for in one partition.
#[derive(Debug)]
pub struct Share<A> {
    pub leaf: QueueId,
    pub user: LeafUserId,
    pub partition: PartitionId,
    pub pending: Pending<A>,
}

#[derive(Debug, Default)]
struct Entry<A> {
    is_stale: bool,
    shares: SmallVec<[Share<A>; 1]>,
}

/// For each user that asks, the number of its shares and their sum.
type Sums<A> = FxHashMap<LeafUserId, (u32, Pending<A>)>;

#[derive(Debug, Default)]
pub struct Demand<A> {
    entries: Table<AppId, Entry<A>>,
    stale: Vec<AppId>,
    sums: FxHashMap<(QueueId, PartitionId), Sums<A>>,
}

impl<A: Amount> Demand<A> {
    /// Follows a change in an app's requests, its reservations or its phase.
    #[inline(never)]
    pub fn mark(&mut self, app: AppId) {
        if !std::mem::replace(&mut self.entries.entry(app).is_stale, true) {
            self.stale.push(app);
        }
    }

    /// Counts the marked apps again.
    pub fn update<I: Iterator<Item = Share<A>>>(&mut self, shares_of: impl Fn(AppId) -> I) {
        for app in self.stale.drain(..) {
            let Entry { is_stale, shares } = &mut self.entries[app];
            shares.drain(..).for_each(|share| Self::count(&mut self.sums, &share, false));
            shares.extend(shares_of(app).inspect(|share| Self::count(&mut self.sums, share, true)));
            *is_stale = false;
        }
    }

    fn count(all: &mut FxHashMap<(QueueId, PartitionId), Sums<A>>, share: &Share<A>, adds: bool) {
        let (sums, Pending { gross, net }) =
            (all.entry((share.leaf, share.partition)).or_default(), &share.pending);
        let (count, sum) = sums.entry(share.user).or_default();
        sum.add(&Pending { gross: gross.signed(adds), net: net.signed(adds) });
        if tally(count, adds) && !adds {
            sums.remove(&share.user);
        }
    }

    /// The users that ask in a leaf and for how much, as of the last update and in no particular order.
    pub fn of(
        &self,
        leaf: QueueId,
        partition: PartitionId,
    ) -> impl Iterator<Item = (LeafUserId, &Pending<A>)> {
        self.sums.get(&(leaf, partition)).into_iter().flatten().map(|(&user, (_, sum))| (user, sum))
    }
}
