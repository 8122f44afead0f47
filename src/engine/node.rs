use super::id_list::IdList;
use super::ids::{AppId, PartitionId, RackId, RequestId};
use super::moment::Moment;
use crate::model::{HostMode, Millis, Name, Resources, prefetch};

/// A node, as a policy sees it.
#[derive(Debug, Default)]
#[repr(C, align(64))] // What a heartbeat reads fills the first three cache lines.
pub struct Node {
    /// Its size less the containers that hold room on it. After a resize it may be negative.
    pub free: Resources,
    /// Or the one from which it last started its interval again.
    pub(super) first_heartbeat_ms: Millis,
    /// Whether it is part of the cluster now.
    pub present: bool,
    /// Whether the policy has asked for its next heartbeat.
    pub(super) is_requested: bool,
    pub(super) is_draining: bool,
    pub(super) is_resized: bool,
    /// Its rack.
    pub rack: RackId,
    /// Containers that were taken away but hold their room until its next heartbeat.
    pub(super) lingering: u32,
    /// Nodes count from 1 in the order in which they were added.
    pub order: u32,
    pub(super) name_hash: u64,
    /// The request that it is set aside for.
    pub reservation: Option<Reservation>,
    /// The time between its heartbeats.
    pub heartbeat_ms: Millis,
    pub(super) containers: IdList,
    /// Its node label.
    pub partition: PartitionId,
    /// Whether it is closed to requests without its label. A label's first node decides that for all.
    pub exclusive: bool,
    /// Its size.
    pub total: Resources,
    /// Its maintenance mode.
    pub mode: HostMode,
    /// The index of its group among the run's.
    pub group: Option<u32>,
    /// When an announced outage starts.
    pub outage_at_ms: Option<Millis>,
    /// Its attributes' names and values. A repeated name adds a value.
    pub attributes: Vec<(Name, Name)>,
}

/// A node set aside for a request that does not fit on it yet.
#[derive(Clone, Debug)]
pub struct Reservation {
    /// The app.
    pub app: AppId,
    /// Its request.
    pub request: RequestId,
    /// The request's size when the node was reserved.
    pub size: Resources,
    /// The number that the container will have.
    pub number: u64,
    /// When it was made, on this node or on one from which it was moved.
    pub reserved_ms: Millis,
    /// Whether it was [moved](super::Actions::move_reservation) here.
    pub has_moved: bool,
    /// Whether it was made by [`reserve_until_room`](super::Actions::reserve_until_room).
    pub(crate) until_room: bool,
    /// Whether the policy must see it at the node's next heartbeat.
    pub(super) is_due: bool,
}

impl Node {
    /// Whether it is being decommissioned, so that it takes no new container.
    #[inline]
    pub fn is_draining(&self) -> bool {
        self.is_draining
    }

    /// Whether it has had another size, so that it may hold more than fits.
    pub fn is_resized(&self) -> bool {
        self.is_resized
    }

    /// Whether its next heartbeat is delivered whatever the policy's interest.
    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.is_requested || self.reservation.as_ref().is_some_and(|reservation| reservation.is_due)
    }

    /// Starts to bring what a heartbeat reads into the cache.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        prefetch(&self.present);
        prefetch(&self.name_hash);
        prefetch(&self.exclusive);
    }

    #[inline]
    pub(super) fn turn(&self) -> u32 {
        Moment::turn_of_node(self.order)
    }

    /// Its first heartbeat at or after a time.
    #[inline]
    pub(super) fn heartbeat_from(&self, time_ms: Millis) -> Millis {
        self.first_heartbeat_ms
            + time_ms.saturating_sub(self.first_heartbeat_ms).next_multiple_of(self.heartbeat_ms)
    }

    /// Its first heartbeat after a moment, and not before a time.
    #[inline]
    pub(super) fn heartbeat_after(&self, moment: Moment, from_ms: Millis) -> Moment {
        let turn = self.turn();
        Moment { time_ms: self.heartbeat_from(from_ms.max(moment.first_for(turn - 1))), turn }
    }
}
