//! The policy as the engine sees it: it follows the cluster's changes, and runs a round on its timer.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::config::Config;
use super::diagnostics;
use super::masters::Masters;
use super::matching::{self, JobId, Room, Shape};
use super::rounds::Rounds;
use super::standing::Standing;
use super::state::State;
use crate::engine::{
    Actions, AppId, Change, Cluster, ContainerId, Diagnostics, Interest, NodeId, Obstacle, PartitionId,
    Policy, QueueId, RequestId, Traits,
};
use crate::model::{HostMode, Millis, Rejection, Resources, Result, Tier, VCORES};
use crate::policy::Setup;

struct Constrained {
    state: State,
    masters: Masters,
    rounds: Rounds,
}

pub fn build(setup: Setup<'_>) -> Result<Box<dyn Policy>> {
    let random = |purpose: &[u8; 8]| {
        let mut random = ChaCha8Rng::seed_from_u64(setup.seed);
        random.set_stream(u64::from_le_bytes(*purpose));
        random
    };
    Ok(Box::new(Constrained {
        state: State::new(Config::read(&setup)?, setup.bookkeeping, random(b"offering")),
        masters: Masters::default(),
        rounds: Rounds::new(random(b"back-off")),
    }))
}

impl Policy for Constrained {
    fn heartbeat(&mut self, _: &mut Actions<'_>, _: NodeId) -> Result<()> {
        Ok(())
    }

    fn notify(&mut self, cluster: &Cluster, change: Change) {
        match change {
            Change::Requested(app) if self.state.config.limits_masters && cluster.app(app).awaits_master => {
                self.masters.hold(app);
                return self.seat_masters(cluster);
            }
            Change::Requested(app) => {
                self.seat_requests(cluster, app);
                // A cancelled request may leave a host or an offer to others. A new one leaves nothing.
                if !self.state.unseat_closed(cluster, app) {
                    return;
                }
            }
            Change::NodeAdded(node) => {
                self.add_host(cluster, node);
                self.seat_masters(cluster);
            }
            Change::NodeRemoved(node) => self.remove_host(cluster, node),
            Change::NodeResized { node, before } => {
                let State { config, hosts, .. } = &mut self.state;
                hosts.all[node].room.revocable_vcores +=
                    config.revocable_room(&cluster.node(node).total) - config.revocable_room(before);
                self.state.withdraw_offer(cluster, node);
                self.seat_masters(cluster);
            }
            Change::Prioritized { .. } => {
                return cluster
                    .catalog()
                    .note("`app_priority` is ignored: the constrained policy does not model it");
            }
            Change::Released(container) => self.release(cluster, container),
            Change::RoomReturned(node) => {
                self.bury_dying(cluster, node);
                self.state.withdraw_offer(cluster, node);
            }
            Change::AttemptEnded { app, last } => {
                self.state.unseat_closed(cluster, app);
                if last {
                    self.state.jobs.leave(app);
                }
                self.masters.end_attempt(app);
                self.seat_masters(cluster);
            }
            _ => return,
        }
        self.state.catch_up(cluster);
    }

    fn update_node(&mut self, actions: &mut Actions<'_>, id: NodeId) -> Result<()> {
        self.state.hosts.read_maintenance(id, actions.node(id), &self.state.config);
        self.state.show_offer_again(actions, id);
        if actions.node(id).mode == HostMode::Draining {
            self.rounds.preemptor.drain(actions, id)?;
        }
        self.state.catch_up(actions);
        Ok(())
    }

    fn admit(&mut self, cluster: &mut Cluster, id: AppId) -> Result<Result<QueueId, Rejection>> {
        let app = cluster.app(id);
        if !matching::may_be_submitted(&app.spec) {
            return Ok(Err(Rejection::BadConstraint));
        }
        self.state.standings.note(id, Standing::of(app));
        self.state.jobs.join(cluster, id, &self.state.hosts, &mut self.state.attributes);
        cluster.add_named_queue(id).map(Ok)
    }

    fn size(
        &mut self,
        cluster: &Cluster,
        app: AppId,
        _: RequestId,
        asked: &Resources,
    ) -> Result<Resources, Rejection> {
        let size = asked + &self.state.config.executor_overhead;
        // Revocable CPU is not the node's own, so the policy keeps its books.
        Ok(if cluster.app(app).spec.tier == Tier::Revocable { size.with(VCORES, 0) } else { size })
    }

    fn interest(&mut self, _: &Cluster) -> Interest<'_> {
        Interest::Nothing
    }

    fn next_timer(&self, _: &Cluster, _: Millis) -> Option<Millis> {
        self.rounds.next_ms(&self.state)
    }

    fn timer(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        self.rounds.run(actions, &mut self.state)
    }

    fn prefetch_node(&self, node: NodeId) {
        self.state.hosts.prefetch(node);
    }

    fn traits(&self) -> Traits {
        let patience_ms = self.state.config.patience_ms();
        Traits {
            works_in_rounds: true,
            takes_constraints: true,
            patience_ms: Some(patience_ms),
            ..Traits::default()
        }
    }

    fn diagnostics(&mut self) -> Option<&mut dyn Diagnostics> {
        Some(self)
    }
}

impl Diagnostics for Constrained {
    fn obstacle(&mut self, cluster: &Cluster, app: AppId) -> Obstacle {
        diagnostics::obstacle(cluster, &self.state, &self.masters, app)
    }

    fn packing(&self) -> &'static str {
        "yarnsim.constrained.offer-order"
    }

    fn audit(&mut self, cluster: &Cluster) -> Result<()> {
        diagnostics::audit(cluster, &self.state, &self.masters)
    }
}

impl Constrained {
    fn seat_masters(&mut self, cluster: &Cluster) {
        while let Some(app) = self.masters.release(cluster) {
            self.seat_requests(cluster, app);
        }
    }

    fn seat_requests(&mut self, cluster: &Cluster, id: AppId) {
        let State { config, attributes, jobs, groups, .. } = &mut self.state;
        let (app, job, mut missing) = (cluster.app(id), jobs.of[id], 0);
        for (request_id, request) in app.open_requests() {
            missing += request.missing as usize;
            if groups.of(id, request_id).is_none() {
                let revocable_vcores = config.revocable_need(app, request_id);
                let need = Room { resources: request.size.clone(), revocable_vcores };
                let shape = Shape { job, need, ..Shape::of(cluster, id, request_id, attributes) };
                groups.seat(id, request_id, shape, cluster.now_ms(), config.first_delay_ms);
            }
        }
        jobs.expect(job, missing, attributes);
    }

    fn add_host(&mut self, cluster: &Cluster, id: NodeId) {
        let node = cluster.node(id);
        if node.partition != PartitionId::DEFAULT {
            let note = "the constrained policy ignores node labels; use attributes and constraints";
            cluster.catalog().note(note);
        }
        let pairs = self.state.attributes.pairs(node.attributes.iter().map(|(name, value)| (name, value)));
        let State { attributes, groups, .. } = &mut self.state;
        pairs
            .iter()
            .filter(|&&pair| attributes.hosts_with(pair) == 0)
            .for_each(|&pair| groups.follow_new_value(pair));
        attributes.count_host(&pairs, 1);
        self.state.hosts.add(id, node, pairs, &self.state.config);
        self.state.show_offer(cluster, id);
    }

    fn remove_host(&mut self, cluster: &Cluster, id: NodeId) {
        self.bury_dying(cluster, id);
        self.state.attributes.count_host(&self.state.hosts.all[id].pairs, -1);
        self.state.hosts.remove(id);
        self.state.end_reservation(cluster, id);
    }

    fn release(&mut self, cluster: &Cluster, id: ContainerId) {
        let task = cluster.container(id);
        let (node, job) = (task.node, self.state.jobs.of[task.app]);
        let revocable_vcores = self.state.config.revocable_need(cluster.app(task.app), task.request);
        let host = &mut self.state.hosts.all[node];
        // The first test spares nearly every release the second.
        if host.room.resources == cluster.node(node).free
            && cluster.containers_on(node).any(|held| held == id)
        {
            host.dying.push((job, revocable_vcores));
            self.state.jobs.count_dying(job, node, 1);
        } else {
            self.forget_task(cluster, node, job, revocable_vcores);
            self.state.withdraw_offer(cluster, node);
        }
    }

    fn bury_dying(&mut self, cluster: &Cluster, node: NodeId) {
        while let Some((job, revocable_vcores)) = self.state.hosts.all[node].dying.pop() {
            self.forget_task(cluster, node, job, revocable_vcores);
            self.state.jobs.count_dying(job, node, -1);
        }
    }

    fn forget_task(&mut self, cluster: &Cluster, node: NodeId, job: JobId, revocable_vcores: i64) {
        let host = &mut self.state.hosts.all[node];
        host.room.revocable_vcores += revocable_vcores;
        let shared = self.state.jobs.release(cluster, job, host, &self.state.attributes);
        self.state.groups.lift_limits(job, &shared, cluster.now_ms());
    }
}
