//! A job is an open request, as the line sees it.

use crate::engine::{AppId, Cluster, NodeId, PartitionId, RackId, Request, RequestId, Table};
use crate::model::{Millis, StageLabel};

/// The planned time of a container that has no end of its own.
pub(super) const ENDLESS: Millis = Millis::MAX;

/// Jobs compare by their place in the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Job {
    pub app_order: u32,
    priority: i32,
    /// A master has none.
    stage: Option<u32>,
    pub request: RequestId,
    pub app: AppId,
    pub planned_ms: Millis,
}

impl Job {
    pub fn request(self, cluster: &Cluster) -> &Request {
        &cluster.app(self.app).requests[self.request]
    }

    pub fn is_master(self) -> bool {
        self.stage.is_none()
    }

    /// The fewest containers that it can start with.
    pub fn need(self, cluster: &Cluster) -> u32 {
        let request = self.request(cluster);
        if request.is_gang { request.missing } else { 1 }
    }

    /// Whether its label and its strict places let it run on a node.
    pub fn allows(self, cluster: &Cluster, id: NodeId) -> bool {
        let (request, node) = (self.request(cluster), cluster.node(id));
        let label = request.partition.unwrap_or_default();
        (label == node.partition || label == PartitionId::DEFAULT && !node.exclusive)
            && request.allows(id, node)
    }

    pub fn shape(self, cluster: &Cluster) -> Shape {
        let (request, need) = (self.request(cluster), self.need(cluster));
        let (whole, strict) = (request.size.times(need), request.places.as_ref().filter(|it| it.strict));
        Shape {
            vcores: whole.vcores(),
            memory_mb: whole.memory_mb(),
            further: whole.amounts().skip(2).collect(),
            need,
            is_master: self.is_master(),
            label: request.partition.unwrap_or_default(),
            only_on: strict.map(|places| (places.hosts.clone(), places.listed_racks.clone())),
        }
    }
}

/// All that decides whether a job has room. Shapes compare first by the vcores and memory that they need in all.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    pub vcores: i64,
    pub memory_mb: i64,
    further: Vec<i64>,
    need: u32,
    is_master: bool,
    label: PartitionId,
    only_on: Option<(Vec<NodeId>, Vec<RackId>)>,
}

impl Shape {
    /// What comes before every shape of so many vcores or more.
    pub fn from_vcores(vcores: i64) -> Self {
        Self { vcores, ..Self::default() }
    }
}

/// The planned time of each stage of each live app.
#[derive(Default)]
pub(super) struct Plans {
    stages_ms: Table<AppId, Vec<Millis>>,
    has_noted: bool,
}

impl Plans {
    pub fn read(&mut self, cluster: &Cluster, app: AppId, uses_estimates: bool) {
        let (stages, planned_ms) = (&cluster.app(app).spec.stages, self.stages_ms.entry(app));
        planned_ms.clear();
        planned_ms.extend(stages.iter().map(|stage| stage.planned_ms().unwrap_or(ENDLESS)));
        let mut timed = stages.iter().zip(planned_ms).filter(|(_, time_ms)| **time_ms != ENDLESS);
        if uses_estimates && !self.has_noted && timed.any(|(stage, _)| stage.estimate_ms.is_none()) {
            self.has_noted = true;
            cluster
                .catalog()
                .note("some stages have no estimate, so backfilling takes their run times as known");
        }
    }

    pub fn of(&self, app: AppId, stage: StageLabel) -> Millis {
        stage.number().and_then(|stage| self.stages_ms[app].get(stage as usize).copied()).unwrap_or(ENDLESS)
    }

    pub fn jobs<'a>(&'a self, cluster: &'a Cluster, app: AppId) -> impl Iterator<Item = Job> + 'a {
        cluster.app(app).open_requests().map(move |(id, request)| Job {
            app_order: cluster.app(app).order,
            priority: request.priority,
            stage: request.stage.number(),
            request: id,
            app,
            planned_ms: self.of(app, request.stage),
        })
    }
}
