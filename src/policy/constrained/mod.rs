//! Apache Aurora's matching of tasks to hosts by attribute. `docs/constrained.md` has the rules.

mod attributes;
mod diagnostics;
mod groups;
mod hosts;
mod jobs;
mod masters;
mod matching;
mod options;
mod preemption;
mod prospects;
mod rounds;
mod tree;

use std::collections::VecDeque;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use self::attributes::Attributes;
use self::groups::{GroupId, Groups};
use self::hosts::Hosts;
use self::jobs::{JobId, Jobs};
use self::masters::Masters;
use self::matching::{Room, Shape, Standing};
use self::options::Options;
use self::preemption::Rivalry;
use self::prospects::ProspectCache;
use super::Setup;
use crate::engine::{
    Actions, App, AppId, Change, Cluster, ContainerId, Diagnostics, Interest, NodeId, PartitionId, Policy,
    QueueId, RequestId, Table, Traits,
};
use crate::model::{HostMode, Millis, Rejection, Resources, Result, Tier, VCORES};

struct Constrained {
    options: Options,
    /// Examine every offer, host and parked group in turn, in place of those that could do.
    scans_all: bool,
    attributes: Attributes,
    hosts: Hosts,
    jobs: Jobs,
    job_of: Table<AppId, JobId>,
    groups: Groups,
    masters: Masters,
    /// No attempt may start before this.
    next_attempt_us: u64,
    jitter: ChaCha8Rng,
    /// Without back-off: the offers that parked groups have not seen, and the group woken for the first.
    fresh: VecDeque<NodeId>,
    woken: Option<GroupId>,
    rivalry: Rivalry,
    prospects: ProspectCache,
    /// In order of their ends. An entry stands only if its host agrees.
    reservations: VecDeque<(Millis, NodeId)>,
    victims: Vec<ContainerId>,
}

pub fn build(setup: Setup<'_>) -> Result<Box<dyn Policy>> {
    let random = |purpose: &[u8; 8]| {
        let mut random = ChaCha8Rng::seed_from_u64(setup.seed);
        random.set_stream(u64::from_le_bytes(*purpose));
        random
    };
    Ok(Box::new(Constrained {
        options: Options::read(&setup)?,
        scans_all: setup.bookkeeping.scans_all,
        attributes: Attributes::new(),
        hosts: Hosts::new(random(b"offering")),
        jobs: Jobs::new(setup.bookkeeping),
        job_of: Table::default(),
        groups: Groups::default(),
        masters: Masters::default(),
        next_attempt_us: 0,
        jitter: random(b"back-off"),
        fresh: VecDeque::new(),
        woken: None,
        rivalry: Rivalry::default(),
        prospects: ProspectCache::default(),
        reservations: VecDeque::new(),
        victims: Vec::new(),
    }))
}

impl Policy for Constrained {
    fn heartbeat(&mut self, _: &mut Actions<'_>, _: NodeId) -> Result<()> {
        Ok(())
    }

    fn notify(&mut self, cluster: &Cluster, change: Change) {
        match change {
            Change::Requested(app) if self.options.limits_masters && cluster.app(app).awaits_master => {
                self.masters.hold(app);
                return self.seat_masters(cluster);
            }
            Change::Requested(app) => return self.seat_requests(cluster, app),
            Change::NodeAdded(node) => {
                self.add_host(cluster, node);
                self.seat_masters(cluster);
            }
            Change::NodeRemoved(node) => self.remove_host(cluster, node),
            Change::Released(container) => self.release(cluster, container),
            Change::RoomReturned(node) => {
                self.bury_dying(cluster, node);
                self.withdraw_offer(cluster, node);
            }
            Change::AttemptEnded { app, last } => {
                cluster.app(app).requests.ids().for_each(|request| self.unseat(cluster, app, request));
                if last {
                    self.jobs.leave(self.job_of[app], app);
                }
                self.masters.end_attempt(app);
                self.seat_masters(cluster);
            }
            _ => return,
        }
        self.catch_up(cluster);
    }

    fn update_node(&mut self, actions: &mut Actions<'_>, id: NodeId) -> Result<()> {
        self.hosts.read_maintenance(id, actions.node(id), &self.options);
        if self.hosts.is_offered(id) {
            self.show_offer(actions, id);
        }
        if actions.node(id).mode == HostMode::Draining {
            self.victims.clear();
            self.victims.extend(actions.containers_on(id).filter(|&task| actions.container(task).running));
            self.evict_victims(actions)?;
        }
        self.catch_up(actions);
        Ok(())
    }

    fn admit(&mut self, cluster: &mut Cluster, id: AppId) -> Result<Result<QueueId, Rejection>> {
        let app = cluster.app(id);
        if !matching::may_be_submitted(&app.spec) {
            return Ok(Err(Rejection::BadConstraint));
        }
        self.rivalry.note(id, Standing::of(app));
        *self.job_of.entry(id) = self.jobs.join(cluster, id, &self.hosts.all, &mut self.attributes);
        cluster.add_named_queue(id).map(Ok)
    }

    fn size(
        &mut self,
        cluster: &Cluster,
        app: AppId,
        _: RequestId,
        asked: &Resources,
    ) -> Result<Resources, Rejection> {
        let size = asked + &self.options.executor_overhead;
        // Revocable CPU is not the node's own, so the policy keeps its books.
        Ok(if cluster.app(app).spec.tier == Tier::Revocable { size.with(VCORES, 0) } else { size })
    }

    fn interest(&mut self, _: &Cluster) -> Interest<'_> {
        Interest::Nothing
    }

    fn next_timer(&self, _: &Cluster, _: Millis) -> Option<Millis> {
        self.next_round_ms()
    }

    fn timer(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        self.round(actions)
    }

    fn traits(&self) -> Traits {
        let patience_ms = self.options.patience_ms();
        Traits { works_in_rounds: true, takes_constraints: true, patience_ms, ..Traits::default() }
    }

    fn diagnostics(&mut self) -> Option<&mut dyn Diagnostics> {
        Some(self)
    }
}

impl Constrained {
    fn revocable_vcores(&self, app: &App, request: RequestId) -> i64 {
        let vcores = app.requests[request].asked.vcores() + self.options.executor_overhead.vcores();
        if app.spec.tier == Tier::Revocable { vcores } else { 0 }
    }

    fn seat_masters(&mut self, cluster: &Cluster) {
        while let Some(app) = self.masters.release(cluster) {
            self.seat_requests(cluster, app);
        }
    }

    fn seat_requests(&mut self, cluster: &Cluster, id: AppId) {
        let (app, job) = (cluster.app(id), self.job_of[id]);
        for cancelled in app.requests.ids().filter(|&request| app.requests[request].missing == 0) {
            self.unseat(cluster, id, cancelled);
        }
        let mut missing = 0;
        for (request_id, request) in app.open_requests() {
            missing += request.missing as usize;
            if self.groups.of(id, request_id).is_none() {
                let revocable_vcores = self.revocable_vcores(app, request_id);
                let need = Room { resources: request.size.clone(), revocable_vcores };
                let shape = Shape::of(app, request_id, job, need, &mut self.attributes);
                self.groups.seat(id, request_id, shape, cluster.now_ms(), self.options.first_delay_ms);
            }
        }
        self.jobs.expect(job, missing, &self.attributes);
    }

    fn unseat(&mut self, cluster: &Cluster, app: AppId, request: RequestId) {
        if let Some((id, ended)) = self.groups.unseat(app, request) {
            self.woken.take_if(|woken| *woken == id);
            ended.reserved.into_iter().for_each(|host| self.end_reservation(cluster, host));
        }
    }

    fn add_host(&mut self, cluster: &Cluster, id: NodeId) {
        let node = cluster.node(id);
        if node.partition != PartitionId::DEFAULT {
            cluster
                .catalog()
                .note("the constrained policy ignores node labels; use attributes and constraints");
        }
        let pairs = self.attributes.pairs(node.attributes.iter().map(|(name, value)| (name, value)));
        self.attributes.count_host(&pairs, 1);
        self.hosts.add(id, node, pairs, &self.options);
        self.fresh.reserve(self.hosts.all.len());
        self.hosts.draw(id);
        self.show_offer(cluster, id);
    }

    fn remove_host(&mut self, cluster: &Cluster, id: NodeId) {
        self.bury_dying(cluster, id);
        self.attributes.count_host(&self.hosts.all[id].pairs, -1);
        self.hosts.remove(id);
        self.end_reservation(cluster, id);
    }

    fn release(&mut self, cluster: &Cluster, id: ContainerId) {
        let container = cluster.container(id);
        let (node, job) = (container.node, self.job_of[container.app]);
        let revocable_vcores = self.revocable_vcores(cluster.app(container.app), container.request);
        let host = &mut self.hosts.all[node];
        // The first test spares nearly every release the second.
        if host.room.resources == cluster.node(node).free
            && cluster.containers_on(node).any(|held| held == id)
        {
            host.dying.push((job, revocable_vcores));
            self.jobs.start_dying(job, node);
        } else {
            self.forget_task(cluster, node, job, revocable_vcores);
            self.withdraw_offer(cluster, node);
        }
    }

    fn bury_dying(&mut self, cluster: &Cluster, node: NodeId) {
        while let Some((job, revocable_vcores)) = self.hosts.all[node].dying.pop() {
            self.forget_task(cluster, node, job, revocable_vcores);
            self.jobs.finish_dying(job, node);
        }
    }

    fn forget_task(&mut self, cluster: &Cluster, node: NodeId, job: JobId, revocable_vcores: i64) {
        let host = &mut self.hosts.all[node];
        host.room.revocable_vcores += revocable_vcores;
        if self.jobs.release(cluster, job, host, &self.attributes) {
            for index in 0..self.groups.limited_of(job).len() {
                let id = self.groups.limited_of(job)[index];
                let group = &mut self.groups.all[id];
                group.searched = 0;
                if std::mem::take(&mut group.met_limit) {
                    group.bookmark = None;
                }
                if self.groups.is_parked(id) {
                    self.wake(id, cluster.now_ms());
                }
            }
        }
    }
}
