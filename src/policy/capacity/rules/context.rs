//! The settings and figures that most rules read, and the reasons for which they refuse.

use super::amount::Amount;
use crate::engine::{Cluster, NodeId, Obstacle, PartitionId, QueueId, Request, Table};
use crate::model::Refusal;
use crate::policy::capacity::config::{Config, QueueConfig};
use crate::policy::shared::MasterBudget;

/// What holds for the whole cluster (YARN's `CapacitySchedulerContext`).
#[derive(Debug)]
pub struct Context<A> {
    pub config: Config,
    /// The smallest container.
    pub minimum: A,
    /// All nodes together, as of the last refresh. Comparisons divide by it, unless a rule says otherwise.
    pub cluster: A,
    /// The nodes of each partition together.
    pub totals: Table<PartitionId, A>,
    /// Whether a node or a queue has named each partition.
    pub named: Table<PartitionId, bool>,
    /// How many resource types there are.
    pub types: usize,
}

impl<A: Amount> Context<A> {
    /// Whether a size would fit some node of a partition as the cluster is now, were that empty.
    #[inline]
    pub fn could_ever_hold(&self, cluster: &Cluster, partition: PartitionId, size: &A) -> bool {
        size.fits_in(&A::of(cluster.largest_node())) && size.fits_in(&self.totals[partition])
    }

    pub fn node_partition(&self, cluster: &Cluster, node: NodeId) -> PartitionId {
        if self.config.labels_enabled { cluster.node(node).partition } else { PartitionId::DEFAULT }
    }

    /// The partition that serves a request of an app in this leaf.
    pub fn request_partition(&self, leaf: &QueueConfig, request: &Request) -> PartitionId {
        let named = request.partition.unwrap_or(leaf.default_partition);
        if self.config.labels_enabled { named } else { PartitionId::DEFAULT }
    }
}

/// What a queue's quota in one partition comes to (YARN's `QueueCapacities` and `QueueResourceQuotas`).
#[derive(Clone, Debug, Default)]
pub struct Capacities<A> {
    pub guarantee: A,
    /// The guarantee, and at least the smallest container.
    pub base: A,
    pub maximum: A,
    /// The maximum, in whole smallest containers.
    pub rounded_maximum: A,
    /// The guarantee and the maximum as parts of the partition.
    pub absolute_capacity: f32,
    pub absolute_maximum: f32,
    /// Its place among its siblings when all else is equal.
    pub tie_break: u32,
}

/// One queue in one partition.
pub struct QueueView<'a, A> {
    pub id: QueueId,
    pub context: &'a Context<A>,
    pub config: &'a QueueConfig,
    pub capacities: &'a Capacities<A>,
    /// Its priority, if its parent goes by that.
    pub priority: Option<i32>,
    pub partition: PartitionId,
}

impl<A> Copy for QueueView<'_, A> {}
impl<A> Clone for QueueView<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, A> QueueView<'a, A> {
    /// The partition's nodes together.
    pub fn total(&self) -> &'a A {
        &self.context.totals[self.partition]
    }
}

/// Why a rule says no (YARN's `ActivityDiagnosticConstant`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    QueueMasters,
    UserMasters,
    /// The permissive default's limit on all masters together.
    AllMasters,
    QueueMaximum,
    UserLimit,
    OtherPartition,
    /// The request has reserved all the nodes that it may.
    EnoughReservations,
    /// The request is larger than what its leaf may still use.
    Headroom,
    Locality,
    NoRoom,
    /// The request must give up a reservation for this container, and has none that is large enough.
    NothingToSwap,
}

impl Reason {
    /// The reason in the engine's terms, when a rule gave it for this queue.
    pub fn obstacle(self, queue: QueueId) -> Obstacle {
        use Refusal::{LocalityDelay, MasterLimit, NoRoom, QueueMaximum, Reservation, UserLimit};
        let (refusal, setting) = match self {
            Self::QueueMasters => (MasterLimit, "maximum-am-resource-percent"),
            Self::UserMasters => {
                (MasterLimit, "maximum-am-resource-percent, scaled for one user by user-limit-factor")
            }
            Self::AllMasters => return Obstacle::new(MasterLimit, MasterBudget::RULE),
            Self::QueueMaximum => (QueueMaximum, "maximum-capacity"),
            Self::UserLimit => (UserLimit, "user-limit-factor, minimum-user-limit-percent"),
            Self::Locality => (LocalityDelay, "node-locality-delay, rack-locality-additional-delay"),
            Self::OtherPartition | Self::NoRoom => (NoRoom, ""),
            // Reservations count as used, so they can take the headroom while a node has room.
            Self::Headroom | Self::EnoughReservations | Self::NothingToSwap => (Reservation, ""),
        };
        Obstacle { queue: refusal.is_limit().then_some(queue), ..Obstacle::new(refusal, setting) }
    }
}

pub fn require<E>(holds: bool, otherwise: E) -> Result<(), E> {
    if holds { Ok(()) } else { Err(otherwise) }
}
