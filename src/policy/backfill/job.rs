//! A job is an open request, as the line sees it.

use super::reach::Reach;
use crate::engine::{AppId, Cluster, Container, Request, RequestId, Table};
use crate::model::{Millis, Resources, StageLabel};

/// The planned time of a container that has no end of its own.
pub(super) const ENDLESS: Millis = Millis::MAX;

/// Jobs compare by their place in the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

    pub fn ask(self, cluster: &Cluster) -> Ask<'_> {
        let request = self.request(cluster);
        let need = if request.is_gang { request.missing } else { 1 };
        Ask {
            size: &request.size,
            need: need.into(),
            whole: request.size.times(need),
            planned_ms: self.planned_ms,
            is_master: self.is_master(),
            reach: Reach::of(request),
            may_be_larger: false,
        }
    }
}

/// All that decides whether a job can start.
pub(super) struct Ask<'a> {
    pub size: &'a Resources,
    /// The fewest containers that it can start with, and their sizes summed.
    pub need: u64,
    pub whole: Resources,
    pub planned_ms: Millis,
    pub is_master: bool,
    pub reach: Reach<'a>,
    /// Whether it stands for jobs with larger containers too. It must then pass wherever one of those would.
    pub may_be_larger: bool,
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

    fn of(&self, app: AppId, stage: StageLabel) -> Millis {
        stage.number().and_then(|stage| self.stages_ms[app].get(stage as usize).copied()).unwrap_or(ENDLESS)
    }

    pub fn end_ms(&self, container: &Container) -> Millis {
        container.allocated_ms.saturating_add(self.of(container.app, container.stage))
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
