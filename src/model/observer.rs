use serde::{Deserialize, Serialize};

use super::billing::{GroupBill, NodeSample};
use super::cause::{Unserved, WaitPart};
use super::decision::Decision;
use super::error::Result;
use super::holding::Holding;
use super::recorded::Recorded;
use super::refusal::Rejection;
use super::resources::Resources;
use super::scalars::Millis;
use super::work::Work;

/// Watches a run. An error from any method ends the run with that error.
#[allow(unused_variables, reason = "the names document the defaults")]
pub trait Observer {
    /// Which of the frequent calls it needs in full. Asked once.
    fn needs(&self) -> Needs {
        Needs { operations: true, decisions: true }
    }

    /// Before anything happens: the names of the work counters, in the order of [`Work::counts`].
    fn begin(&mut self, counters: &[String]) -> Result<()> {
        Ok(())
    }

    /// The scheduler did something.
    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        Ok(())
    }

    /// The policy's time outside any operation, since the last one. Only a run that is asked to time
    /// that calls this: before each operation, and at its end.
    fn interlude(&mut self, latency_ns: u64) {}

    /// A row of the decision log.
    fn decision(&mut self, decision: &Decision<'_>) -> Result<()> {
        Ok(())
    }

    /// An app ended, or the run did while it was live.
    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        Ok(())
    }

    /// Who held the room. A run that explains an app calls this just before [`app`](Self::app), for each app
    /// that answers to the name. One that explains a window of time calls it at its end.
    fn holders(&mut self, holdings: &[Holding]) {}

    /// A queue differs from its last sample. Samples of one time come together, the root's first.
    fn queue(&mut self, sample: &QueueSample<'_>) -> Result<()> {
        Ok(())
    }

    /// A group has other numbers of nodes than in its last sample.
    fn nodes(&mut self, sample: &NodeSample<'_>) -> Result<()> {
        Ok(())
    }

    /// Asked whenever simulated time is about to pass a sampling point; `false` stops the run.
    fn proceed(&mut self, now_ms: Millis) -> bool {
        true
    }
}

impl Observer for () {
    fn needs(&self) -> Needs {
        Needs::default()
    }
}

/// What an observer must be told in full. A run is faster if none needs either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Every operation, and not only a sample of them.
    pub operations: bool,
    /// The decisions.
    pub decisions: bool,
}

/// Tells two observers everything, the first one first.
#[derive(Debug)]
pub struct Both<'a, A: ?Sized, B: ?Sized>(pub &'a mut A, pub &'a mut B);

impl<A: Observer + ?Sized, B: Observer + ?Sized> Observer for Both<'_, A, B> {
    fn needs(&self) -> Needs {
        let (first, second) = (self.0.needs(), self.1.needs());
        Needs {
            operations: first.operations || second.operations,
            decisions: first.decisions || second.decisions,
        }
    }

    fn begin(&mut self, counters: &[String]) -> Result<()> {
        self.0.begin(counters).and_then(|()| self.1.begin(counters))
    }

    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        self.0.operation(operation).and_then(|()| self.1.operation(operation))
    }

    fn interlude(&mut self, latency_ns: u64) {
        self.0.interlude(latency_ns);
        self.1.interlude(latency_ns);
    }

    fn decision(&mut self, decision: &Decision<'_>) -> Result<()> {
        self.0.decision(decision).and_then(|()| self.1.decision(decision))
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        self.0.app(app).and_then(|()| self.1.app(app))
    }

    fn holders(&mut self, holdings: &[Holding]) {
        self.0.holders(holdings);
        self.1.holders(holdings);
    }

    fn queue(&mut self, sample: &QueueSample<'_>) -> Result<()> {
        self.0.queue(sample).and_then(|()| self.1.queue(sample))
    }

    fn nodes(&mut self, sample: &NodeSample<'_>) -> Result<()> {
        self.0.nodes(sample).and_then(|()| self.1.nodes(sample))
    }

    fn proceed(&mut self, now_ms: Millis) -> bool {
        self.0.proceed(now_ms) && self.1.proceed(now_ms)
    }
}

/// What the scheduler was called for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OperationKind {
    /// A node's heartbeat, a pass over all nodes or, for a policy that works in rounds, a round.
    Heartbeat,
    /// The policy's timer.
    Timer,
    /// An app's submission and first request.
    AppAdded,
    /// Apps asking for more, resizing or finishing.
    AppUpdated,
    /// A node coming, going or changing; for a policy that works in rounds, its heartbeat too.
    NodeUpdated,
}

impl OperationKind {
    /// Every kind, in order.
    pub const ALL: [Self; 5] =
        [Self::Heartbeat, Self::Timer, Self::AppAdded, Self::AppUpdated, Self::NodeUpdated];
}

/// One timed call into the scheduler.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    /// What for.
    pub kind: OperationKind,
    /// Simulated time.
    pub time_ms: Millis,
    /// The node whose heartbeat it was, or empty.
    pub node: &'a str,
    /// Wall time taken; 0 in a run that is not timed.
    pub latency_ns: u64,
    /// 1, or more if it is one of a sample.
    pub stands_for: u32,
    /// Containers allocated.
    pub allocated: u32,
    /// Containers released.
    pub released: u32,
    /// The work done.
    pub work: &'a Work,
}

/// Where an app stands at its end, or at the run's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppState {
    /// Its work ended or, if that never ends by itself, it ran until its lifetime was over.
    Finished,
    /// Its lifetime was over before its work was, or before its first task.
    Expired,
    /// The trace killed it.
    Killed,
    /// The scheduler turned it away.
    Rejected(Rejection),
    /// It had started tasks when the run ended.
    Running,
    /// It had started no task when the run ended.
    Waiting,
}

/// An app's containers, summed over its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consumption {
    /// Containers allocated, masters included.
    pub allocated: u64,
    /// Containers that the scheduler took away.
    pub preempted: u64,
    /// Containers lost with a node or a master.
    pub lost: u64,
    /// Memory held, times how long.
    pub memory_mb_ms: i128,
    /// Vcores held, times how long.
    pub vcore_ms: i128,
    /// The part of `memory_mb_ms` in containers that were preempted or lost.
    pub wasted_memory_mb_ms: i128,
}

impl Consumption {
    /// Adds a size held for some time.
    #[inline]
    pub fn charge(&mut self, size: &Resources, held_ms: Millis) {
        self.memory_mb_ms += i128::from(size.memory_mb()) * i128::from(held_ms);
        self.vcore_ms += i128::from(size.vcores()) * i128::from(held_ms);
    }
}

/// Where the containers went whose requests named hosts or racks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placements {
    /// To a host that was named.
    pub node_local: u64,
    /// To another host in a rack that was named, or in a named host's rack.
    pub rack_local: u64,
    /// Elsewhere.
    pub off_switch: u64,
}

impl Placements {
    /// Adds others to these.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.node_local += other.node_local;
        self.rack_local += other.rack_local;
        self.off_switch += other.off_switch;
    }

    /// A count as a part of all these, if there are any.
    pub fn part(&self, count: u64) -> Option<f64> {
        let all = self.node_local + self.rack_local + self.off_switch;
        (all > 0).then(|| count as f64 / all as f64)
    }
}

/// What became of an app.
#[derive(Clone, Copy, Debug)]
pub struct AppOutcome<'a> {
    /// Its id.
    pub name: &'a str,
    /// The full name of its queue; as asked for if it got none.
    pub queue: &'a str,
    /// As [`QueueSample::index`], if it got a queue.
    pub queue_index: usize,
    /// Its user.
    pub user: &'a str,
    /// A dense number for its user.
    pub user_index: usize,
    /// Where it stands.
    pub state: AppState,
    /// When it was submitted.
    pub submitted_ms: Millis,
    /// When its first task began: on getting a container or, in a gang, the last of them.
    pub started_ms: Option<Millis>,
    /// When it first had a task and missed no container.
    pub fully_started_ms: Option<Millis>,
    /// When it ended.
    pub ended_ms: Option<Millis>,
    /// When the trace says that it ended.
    pub recorded_end_ms: Option<Millis>,
    /// What a cluster's history says of it.
    pub recorded: Option<&'a Recorded>,
    /// From its submission to its first task or, without one, to its own or the run's end.
    pub wait_ms: Millis,
    /// Time after its first task during which it still missed containers.
    pub pending_ms: Millis,
    /// Whether it has work that never ends by itself, as a stream or a service has.
    pub is_open_ended: bool,
    /// How long it would take alone on the empty cluster, if that can be told.
    pub alone_ms: Option<Millis>,
    /// Its containers.
    pub consumption: Consumption,
    /// How close they came to where they were wanted.
    pub placements: Placements,
    /// `wait_ms` and `pending_ms` by cause; empty unless the run was asked to explain this app.
    pub causes: &'a [WaitPart],
}

impl AppOutcome<'_> {
    /// A shorter run time counts as this in a slowdown, or a heartbeat's delay would outweigh all else.
    pub const SHORTEST_RUN_MS: Millis = 10_000;

    /// Whether it got no task, though it was accepted and did not finish without one.
    pub fn never_started(&self) -> bool {
        self.started_ms.is_none() && !matches!(self.state, AppState::Finished | AppState::Rejected(_))
    }

    /// From its submission until it was fully started, if it ever was.
    pub fn full_start_ms(&self) -> Option<Millis> {
        self.fully_started_ms.map(|at_ms| at_ms - self.submitted_ms)
    }

    /// From its submission to its end, if it finished.
    pub fn completion_ms(&self) -> Option<Millis> {
        let ended_ms = self.ended_ms.filter(|_| self.state == AppState::Finished);
        ended_ms.map(|ended_ms| ended_ms - self.submitted_ms)
    }

    /// Its bounded slowdown: how many times as long it took as it would alone, and at least 1.
    pub fn slowdown(&self) -> Option<f64> {
        Some((self.completion_ms()? as f64 / self.alone_ms?.max(Self::SHORTEST_RUN_MS) as f64).max(1.0))
    }
}

/// A queue at one time. It holds until the queue's next sample.
#[derive(Clone, Copy, Debug)]
pub struct QueueSample<'a> {
    /// When.
    pub time_ms: Millis,
    /// A dense number for the queue; the root's is 0.
    pub index: usize,
    /// Its full name.
    pub name: &'a str,
    /// Whether apps can sit in it.
    pub is_leaf: bool,
    /// Its running containers' sizes summed.
    pub usage: &'a Resources,
    /// Its usage and what its apps still ask for.
    pub demand: &'a Resources,
    /// What the policy owes it, if it has such a notion. The root's is the whole cluster.
    pub share: Option<&'a Resources>,
    /// Live apps in it and below.
    pub apps: u64,
    /// Running containers in it and below.
    pub containers: u64,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The workload's `end` event.
    EndEvent,
    /// Every app ended.
    Drained,
    /// Apps are live, but nothing more can happen.
    Settled,
    /// Containers are preempted over and over, and no task gets to its end.
    Livelock,
    /// An observer stopped it.
    Stopped,
    /// A policy that may act on time alone left a request waiting beside room for it for too long.
    CutOff,
}

/// What the engine counts exactly, whatever its observers need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// How many operations of each [`OperationKind`] there were.
    pub operations: [u64; OperationKind::ALL.len()],
    /// The work done in heartbeats.
    pub heartbeat_work: Work,
    /// The work done in all other operations.
    pub other_work: Work,
    /// A hash of the decisions that ignores their order within a millisecond.
    pub digest: u64,
    /// Nodes reserved.
    pub reservations: u64,
}

/// The nodes of one size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeSize {
    /// As in `64 GiB, 16 vcores`.
    pub size: String,
    /// The most that were present at once.
    pub nodes: u64,
}

/// What only the engine knows about a finished run.
#[derive(Clone, Debug, PartialEq)]
pub struct RunEnd {
    /// Its counts.
    pub totals: Totals,
    /// Why it ended.
    pub ending: Ending,
    /// The time of its last event or decision.
    pub end_ms: Millis,
    /// The most nodes present at once.
    pub peak_nodes: usize,
    /// For each resource type, the part of the cluster in use, averaged over time.
    pub utilisation: Vec<f64>,
    /// For each resource type, the largest part of the cluster that a sample found in use.
    pub peak_utilisation: Vec<f64>,
    /// The commonest sizes of nodes.
    pub node_sizes: Vec<NodeSize>,
    /// What each group of nodes came to.
    pub node_groups: Vec<GroupBill>,
    /// Jain's index of how the leaf queues' dominant shares compare with what they are owed.
    pub fairness: f64,
    /// The same among users.
    pub user_fairness: f64,
    /// What was left waiting: deadlocks first, and then the largest group.
    pub unserved: Vec<Unserved>,
    /// With work charged to simulated time, the part of the run for which the scheduler was busy.
    pub scheduler_busy: Option<f64>,
}
