use crate::engine::{AppId, QueueId, RequestId};
use crate::policy::capacity::{leaves::LeafQueues, rules::Amount};

/// What a steady turn does on the side.
#[derive(Clone, Debug, PartialEq)]
pub enum Trace<A> {
    /// It sets a leaf's last limit, which other turns set to something else.
    LastLimit(QueueId, A),
    /// It counts so many more retries of a reservation.
    Retry(AppId, RequestId, u64),
}

impl<A: Amount> Trace<A> {
    pub fn retried(&self) -> Option<(AppId, RequestId)> {
        if let Self::Retry(app, request, _) = *self { Some((app, request)) } else { None }
    }

    /// Leaves it as so many turns would.
    pub fn repeat(&self, leaves: &mut LeafQueues<A>, turns: u64) {
        match *self {
            Self::LastLimit(leaf, ref limit) => leaves.set_last_limit(leaf, limit.clone()),
            Self::Retry(app, request, retries) => {
                leaves.counters(app, request).re_reservations += retries * turns
            }
        }
    }
}
