//! What a program is told. Rare fields are left out when they are empty, since a program must parse every byte.

use std::collections::BTreeMap;
use std::ops::Not;

use itertools::Itertools;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::engine::{AppId, Cluster, Id, NodeId, Places, Request, RequestId};
use crate::model::{
    ConstraintRule, Durations, Ending, HostMode, Implementation, Millis, Name, Resources, StageLabel,
    StageSpec, Tier,
};

/// Rises only with a change that would break a program. New fields and new kinds of change do not.
pub(super) const VERSION: u32 = 1;

/// Amounts by name. Further types of which there is none are left out.
pub(super) struct Size<'a>(&'a Resources, &'a [Name]);

impl Serialize for Size<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let amounts = self.1.iter().zip(self.0.amounts()).enumerate();
        out.collect_map(
            amounts.filter(|&(kind, (_, amount))| kind < 2 || amount != 0).map(|(_, entry)| entry),
        )
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "hello")]
pub(super) struct Hello<'a> {
    pub protocol: u32,
    pub seed: u64,
    #[serde(rename = "impl")]
    pub implementation: Implementation,
    pub settings: BTreeMap<&'a str, &'a str>,
}

#[derive(Serialize)]
pub(super) struct Question<'a> {
    #[serde(flatten)]
    pub occasion: Occasion<'a>,
    pub id: u64,
    pub now_ms: Millis,
    pub changes: &'a [Box<RawValue>],
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Occasion<'a> {
    Heartbeat { node: &'a str, free: Size<'a> },
    Round,
    Admit { app: AppFacts<'a> },
    End { ending: Ending },
}

/// Something that happened since the last question.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum News<'a> {
    NodeAdded(NodeFacts<'a>),
    NodeRemoved { node: &'a str },
    NodeResized { node: &'a str, size: Size<'a>, free: Size<'a> },
    NodeDraining { node: &'a str },
    NodeUpdated { node: &'a str, mode: HostMode, outage_at_ms: Option<Millis> },
    RoomReturned { node: &'a str, free: Size<'a> },
    AppAdded(AppFacts<'a>),
    AppPriority { app: &'a str, priority: i32 },
    Requests { app: &'a str, requests: Vec<OpenRequest<'a>> },
    PlacedAll { containers: Vec<u64> },
    TaskChosen { container: u64, app: &'a str, request: usize, hosts: Vec<&'a str> },
    Released { container: u64, app: &'a str, node: &'a str, size: Size<'a>, free: Size<'a>, at_ms: Millis },
    AppEnded { app: &'a str, at_ms: Millis },
}

#[derive(Serialize)]
pub(super) struct NodeFacts<'a> {
    node: &'a str,
    size: Size<'a>,
    rack: &'a str,
    partition: &'a str,
    exclusive: bool,
    mode: HostMode,
    outage_at_ms: Option<Millis>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<&'a Name, Vec<&'a Name>>,
}

#[derive(Serialize)]
pub(super) struct AppFacts<'a> {
    app: &'a str,
    queue: &'a str,
    user: &'a str,
    priority: i32,
    submitted_ms: Millis,
    tier: Tier,
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    master: Option<Size<'a>>,
    stages: Vec<StageFacts<'a>>,
}

#[derive(Serialize)]
struct StageFacts<'a> {
    count: u32,
    size: Size<'a>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    after: &'a [u32],
    #[serde(skip_serializing_if = "Not::not")]
    gang: bool,
    #[serde(skip_serializing_if = "Not::not")]
    repeat: bool,
    #[serde(skip_serializing_if = "Not::not")]
    endless: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate_ms: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rack_local_factor: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    off_switch_factor: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    longest_ms: Option<Millis>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    durations_ms: &'a [Millis],
}

#[derive(Serialize)]
pub(super) struct OpenRequest<'a> {
    request: usize,
    master: bool,
    stage: Option<u32>,
    priority: i32,
    size: Size<'a>,
    missing: u32,
    hosts: Vec<&'a str>,
    racks: Vec<&'a str>,
    strict: bool,
    partition: Option<&'a str>,
    #[serde(skip_serializing_if = "Not::not")]
    gang: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    host_tasks: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    constraints: Vec<Condition<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Condition<'a> {
    Values { attribute: &'a str, values: &'a [Name], negated: bool },
    Limit { attribute: &'a str, limit: i64 },
}

/// Puts the cluster into the protocol's words.
#[derive(Clone, Copy)]
pub(super) struct Teller<'a> {
    pub cluster: &'a Cluster,
    pub resource_names: &'a [Name],
    /// Whether the program may know how long tasks will really run.
    pub is_clairvoyant: bool,
}

impl<'a> Teller<'a> {
    pub fn size(self, amounts: &'a Resources) -> Size<'a> {
        Size(amounts, self.resource_names)
    }

    pub fn free(self, node: NodeId) -> Size<'a> {
        self.size(&self.cluster.node(node).free)
    }

    pub fn node(self, id: NodeId) -> NodeFacts<'a> {
        let (cluster, node) = (self.cluster, self.cluster.node(id));
        let attributes = node.attributes.iter().map(|(name, value)| (name, value)).into_group_map();
        NodeFacts {
            node: cluster.node_name(id),
            size: self.size(&node.total),
            rack: cluster.rack_name(node.rack),
            partition: cluster.partition_name(node.partition),
            exclusive: node.exclusive,
            mode: node.mode,
            outage_at_ms: node.outage_at_ms,
            attributes: attributes.into_iter().collect(),
        }
    }

    pub fn app(self, id: AppId, queue: &'a str) -> AppFacts<'a> {
        let app = self.cluster.app(id);
        AppFacts {
            app: &app.spec.name,
            queue,
            user: &app.spec.user,
            priority: app.spec.priority.unwrap_or(0),
            submitted_ms: app.submitted_ms,
            tier: app.spec.tier,
            job: app.spec.job.as_deref(),
            master: app.spec.master.as_ref().map(|size| self.size(size)),
            stages: app.spec.stages.iter().map(|stage| self.stage(stage)).collect(),
        }
    }

    fn stage(self, stage: &'a StageSpec) -> StageFacts<'a> {
        let placement = stage.placement.as_deref();
        StageFacts {
            count: stage.count,
            size: self.size(&stage.resources),
            after: &stage.after,
            gang: stage.is_gang,
            repeat: stage.repeat,
            endless: stage.durations == Durations::Forever,
            estimate_ms: stage.estimate_ms,
            rack_local_factor: placement.and_then(|placement| placement.rack_local_factor),
            off_switch_factor: placement.and_then(|placement| placement.off_switch_factor),
            longest_ms: self.is_clairvoyant.then(|| stage.longest_ms()).flatten(),
            durations_ms: match &stage.durations {
                Durations::Each(durations_ms) if self.is_clairvoyant => durations_ms,
                Durations::Same(duration_ms) if self.is_clairvoyant => std::slice::from_ref(duration_ms),
                _ => &[],
            },
        }
    }

    pub fn requests(self, app: AppId) -> News<'a> {
        let app = self.cluster.app(app);
        let requests = app.open_requests().map(|(id, request)| self.request(id, request)).collect();
        News::Requests { app: &app.spec.name, requests }
    }

    fn request(self, id: RequestId, request: &'a Request) -> OpenRequest<'a> {
        let (cluster, none) = (self.cluster, Places::default());
        let places = request.places.as_deref().unwrap_or(&none);
        let conditions = request.constraints.iter().map(|it| match (&*it.attribute, &it.rule) {
            (attribute, ConstraintRule::Values { negated, values }) => {
                Condition::Values { attribute, values, negated: *negated }
            }
            (attribute, &ConstraintRule::Limit(limit)) => Condition::Limit { attribute, limit },
        });
        OpenRequest {
            request: id.index(),
            master: request.stage == StageLabel::Master,
            stage: request.stage.number(),
            priority: request.priority,
            size: self.size(&request.size),
            missing: request.missing,
            hosts: places.hosts.iter().map(|&host| cluster.node_name(host)).collect(),
            racks: places.listed_racks.iter().map(|&rack| cluster.rack_name(rack)).collect(),
            strict: places.strict,
            partition: request.partition.map(|partition| cluster.partition_name(partition)),
            gang: request.is_gang,
            host_tasks: places.hosts.iter().map_while(|&host| places.tasks_on_host(host)).collect(),
            constraints: conditions.collect(),
        }
    }
}
