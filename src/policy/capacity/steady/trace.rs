use crate::engine::{AppId, QueueId, RequestId};
use crate::policy::capacity::{leaves::LeafQueues, rules::Amount};

/// What a steady turn does on the side.
#[derive(Clone, Debug, PartialEq)]
pub enum Trace<A> {
    /// It sets a leaf's last limit, which other turns set to something else.
    LastLimit(QueueId, A),
    /// It counts one more retry of a reservation.
    Retry(AppId, RequestId),
}

impl<A: Amount> Trace<A> {
    /// Leaves it as so many turns would.
    pub fn repeat(&self, leaves: &mut LeafQueues<A>, turns: u64) {
        match *self {
            Self::LastLimit(leaf, ref limit) => leaves.set_last_limit(leaf, limit.clone()),
            Self::Retry(app, request) => leaves.counters(app, request).re_reservations += turns,
        }
    }
}
