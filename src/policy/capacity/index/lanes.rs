//! The waiting apps that the limits on masters treat alike: those of one user, with one charge. Once a pass of
//! activation has refused the first of them, it need not look at the rest.

use smallvec::SmallVec;

use crate::engine::{QueueId, Table};
use crate::model::Work;
use crate::policy::capacity::rules::{Amount, masters::Charge, ordering::AppKey};
use crate::policy::capacity::{attempt::Attempt, users::LeafUserId};
use crate::policy::shared::{Cursor, OrderedSet};

#[derive(Debug)]
struct Lane<A> {
    charge: Charge<A>,
    keys: OrderedSet<AppKey>,
}

#[derive(Debug, Default)]
pub struct Lanes<A> {
    /// An empty one may be taken for another charge.
    of_user: Table<LeafUserId, SmallVec<[Lane<A>; 1]>>,
    /// The first app of each lane.
    heads: Table<QueueId, OrderedSet<AppKey>>,
}

impl<A: Amount> Lanes<A> {
    pub fn head_at(&self, leaf: QueueId, cursor: &mut Cursor) -> Option<AppKey> {
        let heads = self.heads.get(leaf)?;
        heads.get(*cursor).inspect(|_| *cursor = heads.after(*cursor)).copied()
    }

    /// The first app in an attempt's lane that comes after a key.
    pub fn after(&self, attempt: &Attempt<A>, key: AppKey, work: &Work) -> Option<AppKey> {
        let lane = self.of_user[attempt.user].iter().find(|lane| lane.charge == attempt.charge)?;
        lane.keys.first_from(&key.just_after(), work).copied()
    }

    /// Adds a waiting attempt under its key, or removes it.
    pub fn count(&mut self, attempt: &Attempt<A>, key: AppKey, adds: bool, work: &Work) {
        let (lanes, heads) = (self.of_user.entry(attempt.user), self.heads.entry(attempt.leaf));
        let own = lanes.iter().position(|lane| lane.charge == attempt.charge);
        let at = own.or_else(|| lanes.iter().position(|lane| lane.keys.is_empty())).unwrap_or_else(|| {
            lanes.push(Lane { charge: Charge::default(), keys: OrderedSet::default() });
            lanes.len() - 1
        });
        let Lane { charge, keys } = &mut lanes[at];
        charge.clone_from(&attempt.charge);
        let before = keys.iter().next().copied();
        if adds {
            keys.insert(key, work)
        } else {
            keys.remove(&key, work)
        }
        let first = keys.iter().next().copied();
        if first != before {
            before.inspect(|key| heads.remove(key, work));
            first.inspect(|&key| heads.insert(key, work));
        }
    }
}
