use smallvec::SmallVec;

use super::behaviour::Behaviour;
use super::catalog::Origin;
use super::constraint::{Constraint, HostMode, Tier};
use super::error::Result;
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
    /// An app arrives. No live app may have the same name.
    AppSubmit(Box<AppSpec>),
    /// An app finishes now. Ignored if it is not live.
    AppKill { app: Name },
    /// A running container asks for a new size.
    Resize { app: Name, stage: u32, container: u32, resources: Resources },
    /// The run stops.
    End,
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
        }
    }
}

/// An app as it is submitted.
#[derive(Clone, Debug, PartialEq)]
pub struct AppSpec {
    /// Its id.
    pub name: Name,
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
    /// The size of its master container. Without one the app is unmanaged.
    pub master: Option<Resources>,
    /// Its work. It finishes when all of these have ended.
    pub stages: SmallVec<[StageSpec; 1]>,
    /// How it behaves, if it is a live app. It then has no stages.
    pub behaviour: Option<Box<Behaviour>>,
    /// What a cluster's history says of it.
    pub recorded: Option<Box<Recorded>>,
    /// It finishes this long after submission, if it has not by then.
    pub lifetime_ms: Option<Millis>,
    /// When the trace says that it ended. It is only reported.
    pub recorded_end_ms: Option<Millis>,
    /// The job whose tasks a limit constraint counts, together with `user`; by default the app alone.
    pub job: Option<Name>,
    /// Its tier under the constrained policy.
    pub tier: Tier,
}

impl AppSpec {
    /// An app with the event trace's defaults and no stages.
    pub fn new(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            queue: Name::const_new("default"),
            is_placed: false,
            user: Name::const_new("default"),
            groups: Vec::new(),
            priority: None,
            partition: None,
            master: None,
            stages: SmallVec::new(),
            behaviour: None,
            recorded: None,
            lifetime_ms: None,
            recorded_end_ms: None,
            job: None,
            tier: Tier::default(),
        }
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
            placement: None,
        }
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
    /// One time for each task, in the order in which they start. As many as the stage's count.
    Each(Box<[Millis]>),
}

impl Durations {
    /// The run time of one task; `None` is for ever.
    #[inline]
    pub fn of(&self, task: u32) -> Option<Millis> {
        match self {
            Self::Forever => None,
            Self::Same(duration_ms) => Some(*duration_ms),
            Self::Each(durations_ms) => durations_ms.get(task as usize).copied(),
        }
    }
}

/// Where a stage wants to run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// Preferred hosts.
    pub hosts: Vec<Name>,
    /// Preferred racks.
    pub racks: Vec<Name>,
    /// Only the places named will do (`relax_locality` false).
    pub strict: bool,
    /// Its node label; by default the app's.
    pub partition: Option<Name>,
    /// Conditions on a host's attributes. Only the constrained policy takes them.
    pub constraints: Vec<Constraint>,
}
