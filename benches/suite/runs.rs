//! The files in `benches/scenarios`, each named for what it tries, and the policies and modes that run them.

/// A name, and its flags.
type Mode = (&'static str, &'static str);

const FAIR: Mode = ("fair", "--policy fair");
const DRF: Mode = ("drf", "--policy drf");
const CAPACITY: Mode = ("capacity", "--policy capacity");
const CAPACITY_FAIR: Mode = ("capacity-fair", "--policy capacity-fair");
const CONSTRAINED: Mode = ("constrained", "--policy constrained");
const BACKFILL: Mode = ("backfill", "--policy backfill");
const FCFS: Mode = ("fcfs", "--policy fcfs");
const CONTINUOUS: Mode =
    ("fair, continuous", "--policy fair --set yarn.scheduler.fair.continuous-scheduling-enabled=true");
const ASYNCHRONOUS: Mode = (
    "capacity, asynchronous",
    "--policy capacity --set yarn.scheduler.capacity.schedule-asynchronously.enable=true",
);
const MULTI_NODE: Mode = (
    "capacity, multi-node",
    "--policy capacity --set yarn.scheduler.capacity.multi-node-placement-enabled=true
     --set yarn.scheduler.capacity.multi-node-sorting.policy.names=least
     --set yarn.scheduler.capacity.multi-node-sorting.policy=least
     --set yarn.scheduler.capacity.multi-node-sorting.policy.least.class=ResourceUsageMultiNodeLookupPolicy",
);
const SHARING: &[Mode] = &[FAIR, DRF, CAPACITY_FAIR, CONSTRAINED];

pub const ALL: [(&str, &[Mode]); 18] = [
    ("many-nodes", SHARING),
    ("many-live-apps", SHARING),
    ("many-queues", SHARING),
    ("preemption", SHARING),
    ("locality", SHARING),
    ("busy", &[CONTINUOUS, ASYNCHRONOUS, MULTI_NODE]),
    ("guarantees", &[CAPACITY]),
    ("reloads", &[FAIR, CAPACITY]),
    ("autoscaling", &[FAIR, CAPACITY]),
    ("gangs", &[BACKFILL, FCFS]),
    ("replicas", &[FAIR, CAPACITY]),
    ("mapreduce", &[FAIR, CAPACITY]),
    ("spark", &[FAIR, CAPACITY]),
    ("elastic", &[FAIR, CAPACITY]),
    ("never-fits", &[FAIR, CAPACITY, CONSTRAINED, BACKFILL]),
    ("strict-hosts", &[FAIR, CAPACITY, CONSTRAINED, BACKFILL]),
    ("constraints", &[CONSTRAINED]),
    ("sparse", &[FAIR, CAPACITY, CONSTRAINED, BACKFILL]),
];
