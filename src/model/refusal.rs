use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a request is not being served right now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// The queue's masters hold all that masters may.
    MasterLimit,
    /// The user or a queue runs as many apps as it may.
    RunningAppLimit,
    /// A queue is at its maximum.
    QueueMaximum,
    /// The user holds all that one user may.
    UserLimit,
    /// There is room, but the app holds out for a preferred place.
    LocalityDelay,
    /// The nodes with room are reserved for others.
    Reservation,
    /// No node has room, and what came free went to apps with as good a claim.
    NoRoom,
    /// The room goes to apps that the ordering puts first, though they hold more.
    Behind,
    /// The room goes to queues that are owed more.
    Share,
    /// The cluster has room, but in pieces too small to use.
    Pieces,
    /// No node has room, and enough are booting to make some.
    Boot,
    /// The nodes with room break a constraint, or are not among the only places allowed.
    Constraint,
    /// Gangs each hold a part of what they need, and wait for what the others hold.
    Deadlock,
    /// Its gang does not fit on the cluster, even with nothing else there.
    GangTooLarge,
    /// A node has room and no rule refuses: it waits for that node's heartbeat, or for the scheduler's update.
    Turn,
    /// The app has not asked yet: a stage's delay, or its master's heartbeat.
    OwnDelay,
}

impl Refusal {
    /// Every refusal, in order.
    pub const ALL: [Self; 16] = [
        Self::MasterLimit,
        Self::RunningAppLimit,
        Self::QueueMaximum,
        Self::UserLimit,
        Self::LocalityDelay,
        Self::Reservation,
        Self::NoRoom,
        Self::Behind,
        Self::Share,
        Self::Pieces,
        Self::Boot,
        Self::Constraint,
        Self::Deadlock,
        Self::GangTooLarge,
        Self::Turn,
        Self::OwnDelay,
    ];

    /// Whether it is a configured limit, which free nodes do not lift.
    pub fn is_limit(self) -> bool {
        self <= Self::UserLimit
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::MasterLimit => "master limit",
            Self::RunningAppLimit => "running-app limit",
            Self::QueueMaximum => "queue maximum",
            Self::UserLimit => "user limit",
            Self::LocalityDelay => "locality delay",
            Self::Reservation => "reservation",
            Self::NoRoom => "no room",
            Self::Constraint => "constraint",
            Self::Behind => "order",
            Self::Share => "share",
            Self::Pieces => "room in pieces",
            Self::Boot => "booting nodes",
            Self::Deadlock => "deadlock",
            Self::GangTooLarge => "gang too large",
            Self::Turn => "heartbeat delay",
            Self::OwnDelay => "own delay",
        })
    }
}

/// Why an app was turned away for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rejection {
    /// No placement rule gave it a queue.
    NoPlacement,
    /// Its queue does not exist and cannot be made.
    UnknownQueue,
    /// Its queue is a parent.
    ParentQueue,
    /// Its queue is stopped.
    StoppedQueue,
    /// No ACL admits its user.
    Acl,
    /// A container is larger than the largest allowed.
    TooLarge,
    /// It needs a resource of which its queue's maximum is zero.
    ZeroMaximum,
    /// The cluster, the queue or the user has all the apps that it may.
    TooManyApps,
    /// It names a partition that does not exist or that its queue may not use.
    Partition,
    /// One of its constraints is not allowed.
    BadConstraint,
    /// A mapping rule says to reject it.
    MappingRule,
    /// Several queues have the last part that it names.
    AmbiguousQueue,
    /// Its queue would be one too many under its parent.
    TooManyQueues,
    /// Its queue would lie too far below the declared ones.
    QueueTooDeep,
    /// Its queue would have a weight among siblings that have none.
    UnweightedSiblings,
    /// Its queue's managed parent has no capacity left, and is set to fail then.
    ParentIsFull,
    /// It names a leaf of a managed parent, where only a mapping may place it.
    NotMapped,
    /// No ACL lets its user have its priority.
    Priority,
    /// It asks for a lifetime of 0 or less.
    Lifetime,
    /// A policy of the user's own has a reason of its own.
    Policy,
}

impl Rejection {
    /// The setting to look at.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::NoPlacement => {
                "check queuePlacementPolicy, queue-mappings or mapping-rule-json against the trace's queues and users"
            }
            Self::UnknownQueue | Self::ParentQueue => {
                "declare the trace's queues as leaves, or map them to leaves in a scenario"
            }
            Self::StoppedQueue => "set the queue's state to RUNNING, or map the trace to another queue",
            Self::Acl => "traces seldom carry users' groups; pass --ignore-acls",
            Self::TooLarge => "raise yarn.scheduler.maximum-allocation-mb and -vcores, or use larger nodes",
            Self::ZeroMaximum => "give the queue's maxResources some of every resource that its apps need",
            Self::TooManyApps => "raise maximum-applications, or the queue's capacity",
            Self::Partition => "check yarn.node-labels.enabled and the queue's accessible-node-labels",
            Self::BadConstraint => "`dedicated` takes one value, which starts with the app's user or `*`",
            Self::MappingRule => "check the rules in mapping-rule-json whose policy is `reject`",
            Self::AmbiguousQueue => "name the queue by its full path, or map it to one in a scenario",
            Self::TooManyQueues => {
                "raise the parent's auto-queue-creation-v2.max-queues or auto-create-child-queue.max-queues"
            }
            Self::QueueTooDeep => "raise auto-queue-creation-v2.maximum-queue-depth",
            Self::UnweightedSiblings => {
                "give the parent's declared children weights, such as a capacity of 1w"
            }
            Self::ParentIsFull => {
                "lower leaf-queue-template.capacity, or unset auto-create-child-queue.fail-on-exceeding-parent-capacity"
            }
            Self::NotMapped => {
                "submit to `default`, or set queue-mappings-override.enable, so that a mapping places the app"
            }
            Self::Priority => "check the queue's acl_application_max_priority, or pass --ignore-acls",
            Self::Lifetime => "give the app a lifetime_s above 0, or none",
            Self::Policy => "check the policy's `admit`",
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::NoPlacement => "no placement rule gave a queue",
            Self::UnknownQueue => "the queue does not exist",
            Self::ParentQueue => "the queue is not a leaf",
            Self::StoppedQueue => "the queue is stopped",
            Self::Acl => "no ACL admits the user",
            Self::TooLarge => "a container is over the largest allowed size",
            Self::ZeroMaximum => "the queue's maximum of a needed resource is 0",
            Self::TooManyApps => "too many apps",
            Self::Partition => "the partition is unknown or closed to the queue",
            Self::BadConstraint => "a constraint is not allowed",
            Self::MappingRule => "a mapping rule rejects it",
            Self::AmbiguousQueue => "several queues have that name",
            Self::TooManyQueues => "the parent may have no more queues",
            Self::QueueTooDeep => "the queue would be nested too deep",
            Self::UnweightedSiblings => "no queue is made beside queues without weights",
            Self::ParentIsFull => "the parent has no capacity for another leaf",
            Self::NotMapped => "only a mapping may place an app in that queue",
            Self::Priority => "no ACL lets the user have that priority",
            Self::Lifetime => "the lifetime is not above 0",
            Self::Policy => "the policy refuses it",
        })
    }
}
