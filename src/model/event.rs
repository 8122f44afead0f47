use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::behaviour::Behaviour;
use super::catalog::Origin;
use super::configuration::Configuration;
use super::constraint::{Constraint, HostMode, Tier};
use super::error::Result;
use super::placement::{Locality, Placement};
use super::recorded::Recorded;
use super::resources::Resources;
use super::scalars::{DEFAULT_RACK, Millis, Name};

/// A workload: events in order of time. It ends at its first error.
pub type Events = Box<dyn Iterator<Item = Result<Event>> + Send>;

/// One thing that happens to the cluster from outside.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// When.
    pub at_ms: Millis,
    /// The line of input that it came from.
    pub origin: Origin,
    /// What.
    pub kind: EventKind,
}

/// The events of the event trace; `docs/event-trace.md` has their meaning.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are those of the trace format")]
pub enum EventKind {
    /// A node joins.
    NodeAdd(Box<NodeSpec>),
    /// A node goes, and its containers are lost.
    NodeRemove { node: Name },
    /// A node changes its maintenance mode, or announces an outage.
    NodeMaintenance { node: Name, mode: HostMode, outage_at_ms: Option<Millis> },
    /// A node is decommissioned gracefully. Without a timeout it waits for as long as it takes.
    NodeDrain { node: Name, timeout_ms: Option<Millis>, waits_for_apps: bool },
    /// A node gets a new size. Its containers run on, even if they no longer fit.
    NodeResize { node: Name, resources: Resources },
    /// A draining node goes back into service, with this size. No trace has this event.
    NodeRecommission { node: Name, resources: Resources },
    /// So many nodes of a group are paid for from now on, but have yet to join. No trace has this event.
    NodesBooting { group: u32, nodes: u32 },
    /// An app arrives. No live app may have the same name.
    AppSubmit(Box<AppSpec>),
    /// An app finishes now. Ignored if it is not live.
    AppKill { app: Name },
    /// An app moves to another leaf queue, if the scheduler lets it.
    AppMove { app: Name, queue: Name },
    /// An app's present attempt gets another priority.
    AppPriority { app: Name, priority: i32 },
    /// A stage is to miss this many containers from now on.
    StageWant { app: Name, stage: u32, missing: u32 },
    /// An app hands a running container back.
    Release { app: Name, stage: u32, container: u32 },
    /// The headroom that an app's master would be told goes to the decision log.
    Headroom { app: Name },
    /// A running container asks for a new size.
    Resize { app: Name, stage: u32, container: u32, resources: Resources },
    /// The scheduler reads its queues again.
    Reconfigure(Box<Reload>),
    /// The run stops.
    End,
}

impl EventKind {
    /// The timeout of a drain that states none, as in YARN.
    pub const DRAIN_TIMEOUT_MS: Millis = 3_600_000;

    /// As the trace's `event` key has it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NodeAdd(_) => "node_add",
            Self::NodeRemove { .. } => "node_remove",
            Self::NodeMaintenance { .. } => "node_maintenance",
            Self::NodeDrain { .. } => "node_drain",
            Self::NodeResize { .. } => "node_resize",
            Self::NodeRecommission { .. } => "node_recommission",
            Self::NodesBooting { .. } => "nodes_booting",
            Self::AppSubmit(_) => "app_submit",
            Self::AppKill { .. } => "app_kill",
            Self::AppMove { .. } => "app_move",
            Self::AppPriority { .. } => "app_priority",
            Self::StageWant { .. } => "stage_want",
            Self::Release { .. } => "release",
            Self::Headroom { .. } => "headroom",
            Self::Resize { .. } => "resize",
            Self::Reconfigure(_) => "reconfigure",
            Self::End => "end",
        }
    }

    /// The name of the app that it is about.
    pub fn app_mut(&mut self) -> Option<&mut Name> {
        match self {
            Self::AppSubmit(app) => Some(&mut app.name),
            Self::AppKill { app }
            | Self::AppMove { app, .. }
            | Self::AppPriority { app, .. }
            | Self::StageWant { app, .. }
            | Self::Release { app, .. }
            | Self::Headroom { app }
            | Self::Resize { app, .. } => Some(app),
            _ => None,
        }
    }

    /// The name of the node that it is about.
    pub fn node(&self) -> Option<&Name> {
        match self {
            Self::NodeAdd(node) => Some(&node.name),
            Self::NodeRemove { node }
            | Self::NodeMaintenance { node, .. }
            | Self::NodeDrain { node, .. }
            | Self::NodeRecommission { node, .. }
            | Self::NodeResize { node, .. } => Some(node),
            _ => None,
        }
    }
}

/// A new `fair-scheduler.xml` or `capacity-scheduler.xml`, as `yarn rmadmin -refreshQueues` reads it.
#[derive(Clone, Debug)]
pub struct Reload {
    /// What the decision log calls it: the file's path as written.
    pub name: Name,
    /// Where the file lies, if it comes from one.
    pub file: Option<PathBuf>,
    /// All settings with the new file in place of the old, or why that file is not well formed. A trace does
    /// not know the site's settings, so this is `None` until a scenario has read the file.
    pub configuration: Option<Result<Arc<Configuration>>>,
}

impl Reload {
    /// A reload to settings that are at hand.
    pub fn new(name: impl Into<Name>, configuration: impl Into<Arc<Configuration>>) -> Self {
        Self { name: name.into(), file: None, configuration: Some(Ok(configuration.into())) }
    }
}

impl PartialEq for Reload {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.file) == (&other.name, &other.file)
    }
}

/// A node as it joins.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeSpec {
    /// Its host name.
    pub name: Name,
    /// Its size.
    pub resources: Resources,
    /// Its rack.
    pub rack: Name,
    /// Time between its heartbeats.
    pub heartbeat_ms: Millis,
    /// An absolute time; by default one interval after it joins.
    pub first_heartbeat_ms: Option<Millis>,
    /// Its YARN node label; empty for none.
    pub partition: Name,
    /// Whether that label is exclusive.
    pub exclusive: bool,
    /// Names and values for the constrained policy. A repeated name adds a value.
    pub attributes: Vec<(Name, Name)>,
    /// Its maintenance mode.
    pub mode: HostMode,
    /// When an announced outage starts.
    pub outage_at_ms: Option<Millis>,
    /// The index of its [`Group`](super::Group) among the run's.
    pub group: Option<u32>,
}

impl NodeSpec {
    /// A node with the event trace's defaults.
    pub fn new(name: impl Into<Name>, resources: Resources) -> Self {
        Self {
            name: name.into(),
            resources,
            rack: Name::const_new(DEFAULT_RACK),
            heartbeat_ms: 1000,
            first_heartbeat_ms: None,
            partition: Name::default(),
            exclusive: true,
            attributes: Vec::new(),
            mode: HostMode::None,
            outage_at_ms: None,
            group: None,
        }
    }
}

/// An app as it is submitted.
#[derive(Clone, Debug, PartialEq)]
pub struct AppSpec {
    /// Its id.
    pub name: Name,
    /// The name that its user gave it, which need not be unique.
    pub given_name: Option<Name>,
    /// The queue that it asks for.
    pub queue: Name,
    /// A real cluster has placed it in that queue, so neither placement rules nor ACLs apply.
    pub is_placed: bool,
    /// Its user; Aurora's role.
    pub user: Name,
    /// The user's groups, primary first. Empty means one group named like the user.
    pub groups: Vec<Name>,
    /// Higher goes first. Without one the queue's default applies, usually 0.
    pub priority: Option<i32>,
    /// Its node label. Without one the queue's default applies; empty is the default partition.
    pub partition: Option<Name>,
    /// The node label of its master alone. Empty counts as none.
    pub master_partition: Option<Name>,
    /// The size of its master container. Without one the app is unmanaged.
    pub master: Option<Resources>,
    /// Its work. It finishes when all of these have ended.
    pub stages: SmallVec<[StageSpec; 1]>,
    /// How it behaves, if it is a framework app. It then has no stages.
    pub behaviour: Option<Box<Behaviour>>,
    /// What a cluster's history says of it.
    pub recorded: Option<Box<Recorded>>,
    /// It finishes this long after submission, if it has not by then.
    pub lifetime_ms: Option<Millis>,
    /// The lifetime that it asks YARN for, in seconds. The scheduler may cut it, refuse it or ignore it.
    pub lifetime_s: Option<i64>,
    /// When the trace says that it ended. It is only reported.
    pub recorded_end_ms: Option<Millis>,
    /// The job whose tasks a limit constraint counts, together with `user`; by default the app alone.
    pub job: Option<Name>,
    /// Its tier under the constrained policy.
    pub tier: Tier,
    /// The app that must end before it is submitted.
    pub predecessor: Option<Box<Predecessor>>,
}

/// An app whose end another one's submission waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Predecessor {
    /// Its id.
    pub app: Name,
    /// From its end to the earliest submission of the other.
    #[serde(default)]
    pub think_ms: Millis,
}

impl AppSpec {
    /// An app with the event trace's defaults and no stages.
    pub fn new(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            given_name: None,
            queue: Name::const_new("default"),
            is_placed: false,
            user: Name::const_new("default"),
            groups: Vec::new(),
            priority: None,
            partition: None,
            master_partition: None,
            master: None,
            stages: SmallVec::new(),
            behaviour: None,
            recorded: None,
            lifetime_ms: None,
            lifetime_s: None,
            recorded_end_ms: None,
            job: None,
            tier: Tier::default(),
            predecessor: None,
        }
    }

    /// The name that mapping rules see: the given one, else the recorded one, else its id.
    pub fn given_name(&self) -> &str {
        let recorded = || self.recorded.as_ref()?.name.as_ref();
        self.given_name.as_ref().or_else(recorded).unwrap_or(&self.name)
    }

    /// The user's groups, primary first; never empty.
    pub fn groups(&self) -> &[Name] {
        if self.groups.is_empty() { std::slice::from_ref(&self.user) } else { &self.groups }
    }
}

/// A set of containers of one size.
#[derive(Clone, Debug, PartialEq)]
pub struct StageSpec {
    /// How many containers.
    pub count: u32,
    /// The size of each, as asked for.
    pub resources: Resources,
    /// How long they run.
    pub durations: Durations,
    /// Lower goes first within the app.
    pub priority: i32,
    /// Indexes of the stages that must have ended first.
    pub after: SmallVec<[u32; 2]>,
    /// It is requested this long after it is ready.
    pub delay_ms: Millis,
    /// It is not requested until this long after the app's submission.
    pub not_before_ms: Millis,
    /// A container that ends is requested again, so the stage lasts as long as the app.
    pub repeat: bool,
    /// Its tasks start together, once it has all its containers.
    pub is_gang: bool,
    /// How long its user says that a task takes at most.
    pub estimate_ms: Option<Millis>,
    /// Where it wants to run, if that matters.
    pub placement: Option<Box<Placement>>,
}

impl StageSpec {
    /// A stage with the event trace's defaults.
    pub fn new(count: u32, resources: Resources, durations: Durations) -> Self {
        Self {
            count,
            resources,
            durations,
            priority: 1,
            after: SmallVec::new(),
            delay_ms: 0,
            not_before_ms: 0,
            repeat: false,
            is_gang: false,
            estimate_ms: None,
            placement: None,
        }
    }

    /// How many hosts are still to be drawn for each of its tasks.
    pub(crate) fn replicas(&self) -> u32 {
        self.placement.as_ref().map_or(0, |placement| placement.replicas)
    }

    /// How long a task runs at this distance from its hosts, if it takes `local_ms` on one.
    pub fn run_time_ms(&self, local_ms: Millis, locality: Locality) -> Millis {
        self.placement.as_ref().map_or(local_ms, |placement| placement.run_time_ms(local_ms, locality))
    }

    /// The longest that a task can run, wherever it is placed; `None` is for ever.
    #[inline]
    pub fn longest_ms(&self) -> Option<Millis> {
        let local_ms = self.durations.longest_ms()?;
        Some(self.run_time_ms(local_ms, Locality::Rack).max(self.run_time_ms(local_ms, Locality::Any)))
    }

    /// The time to plan for each task: the estimate or, if that is missing or shorter, the longest run time.
    /// There is none for tasks that run until the app ends.
    pub fn planned_ms(&self) -> Option<Millis> {
        Some(self.longest_ms()?.max(self.estimate_ms.unwrap_or(0)))
    }

    /// Its attribute constraints.
    pub fn constraints(&self) -> &[Constraint] {
        self.placement.as_ref().map_or(&[], |placement| &placement.constraints)
    }
}

/// How long the containers of a stage run.
#[derive(Clone, Debug, PartialEq)]
pub enum Durations {
    /// Until the app ends.
    Forever,
    /// The same time for each.
    Same(Millis),
    /// One time for each task, in the order in which they start or of their own hosts. As many as the stage's count.
    Each(Box<[Millis]>),
}

impl Durations {
    /// The longest run time; `None` is for ever.
    #[inline]
    pub fn longest_ms(&self) -> Option<Millis> {
        match self {
            Self::Each(durations_ms) => Some(durations_ms.iter().copied().max().unwrap_or(0)),
            same => same.of(0),
        }
    }

    /// The run time of one task; `None` is for ever. Tasks that a stage gains take its times in turn again.
    #[inline]
    pub fn of(&self, task: u32) -> Option<Millis> {
        match self {
            Self::Forever => None,
            Self::Same(duration_ms) => Some(*duration_ms),
            Self::Each(durations_ms) => {
                let again = || durations_ms.get((task as usize).checked_rem(durations_ms.len())?);
                durations_ms.get(task as usize).or_else(again).copied()
            }
        }
    }
}
