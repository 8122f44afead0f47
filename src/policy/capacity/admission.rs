//! Accepting apps, and holding attempts back (YARN's `CapacityScheduler.addApplication` and
//! `CSMaxRunningAppsEnforcer`).

use super::config::{Config, Origin, QueueConfig, Target};
use super::placement::{Placement, place};
use super::queue_manager::Env;
use super::rules::{Amount, Context, masters::Charge, require, submission};
use super::{attempt::Attempt, creation::Creator, grid::tally, leaves::LeafQueues, lifetimes::Lifetimes};
use crate::engine::{AppId, Cluster, Obstacle, PartitionId, QueueId, Table};
use crate::model::{Millis, Rejection, Result};
use crate::policy::shared::RunLimits;

#[derive(Debug)]
pub struct Admission {
    run_limits: RunLimits,
    /// Each leaf's unfinished apps, held ones included. The root has their sum.
    apps: Table<QueueId, u32>,
    /// Rises when a queue is made or read again, and when it gets its first app or loses its last.
    turnover: u64,
    pub lifetimes: Lifetimes,
}

/// What YARN settles for an app before it makes the app's leaf.
struct Terms<A> {
    charge: Charge<A>,
    priority: i32,
    lifetime_ms: Option<Millis>,
}

impl<A: Amount> Terms<A> {
    /// `RMAppManager.createAndPopulateNewRMApp`.
    fn settle(Env { cluster, queues }: Env<A>, app: AppId, leaf: &QueueConfig) -> Result<Self, Rejection> {
        let (context, app) = (queues.context(), cluster.app(app));
        submission::check_acl(&context.config, leaf, Some(&app.spec))?;
        let charge = match app.master_request().map(|id| &app.requests[id]) {
            Some(master) => Charge {
                is_master: true,
                partition: submission::check_request(context, cluster, leaf, master, &master.asked)?,
                size: submission::normalize(context, cluster, &A::of(&master.asked), &leaf.max_allocation),
            },
            None => {
                Charge { is_master: false, partition: PartitionId::DEFAULT, size: context.minimum.clone() }
            }
        };
        let priority = submission::priority(&context.config, leaf, &app.spec)?;
        Ok(Self { charge, priority, lifetime_ms: submission::lifetime_ms(&app.spec, leaf) })
    }
}

impl Admission {
    pub fn new<A: Amount>(env: Env<A>) -> Self {
        let lifetimes = Lifetimes::new(env.queues.context().config.lifetime_check_ms);
        let mut admission =
            Self { run_limits: RunLimits::default(), apps: Table::default(), turnover: 0, lifetimes };
        admission.set_limits(env);
        admission
    }

    pub fn turnover(&self) -> u64 {
        self.turnover
    }

    pub fn apps(&self, queue: QueueId) -> u32 {
        self.apps[queue]
    }

    /// Refuses if the app's attempt is held.
    pub fn check_running(&self, app: AppId) -> Result<(), Obstacle> {
        self.run_limits.check(app, "max-parallel-apps", "user.max-parallel-apps")
    }

    fn set_limits<A: Amount>(&mut self, env: Env<A>) {
        let Config { user_max_parallel, other_users_max_parallel, .. } = &env.queues.context().config;
        self.run_limits.by_user = user_max_parallel.clone();
        self.run_limits.other_users = *other_users_max_parallel;
        self.follow_queues(env, env.cluster.queues().ids());
    }

    /// Takes in queues that are new, or whose settings are.
    fn follow_queues<A: Amount>(&mut self, env: Env<A>, queues: impl Iterator<Item = QueueId>) {
        self.turnover += 1;
        for queue in queues {
            self.apps.entry(queue);
            self.run_limits.add_queue(queue, env.queues.config(queue).max_parallel);
        }
    }

    /// Follows a reload, and lets the held attempts go that now pass.
    pub fn reconfigure<A: Amount>(&mut self, env: Env<A>, leaves: &mut LeafQueues<A>) {
        self.set_limits(env);
        self.run_limits.release_all(env.cluster).into_iter().for_each(|app| leaves.submit(env, app));
    }

    /// Gives a new app its leaf, which may be made for it, or turns it away.
    pub fn admit<A: Amount>(
        &mut self,
        mut creator: Creator<A>,
        app: AppId,
    ) -> Result<Result<QueueId, Rejection>> {
        let spec = &creator.cluster.app(app).spec;
        let has_lifetime = require(spec.lifetime_s.is_none_or(|seconds| seconds > 0), Rejection::Lifetime);
        let Placement { target, is_mapped } =
            match has_lifetime.and_then(|()| place(creator.queues.on(creator.cluster), spec)) {
                Ok(placement) => placement,
                Err(rejection) => return Ok(Err(rejection)),
            };
        let (leaf, settled) = match target {
            Target::Existing(leaf) => (leaf, None),
            Target::Missing(path) => {
                let (plan, env) = (creator.plan(&path)?, creator.queues.on(creator.cluster));
                let Config { permissive, sizes, .. } = &env.queues.context().config;
                // The permissive defaults make the leaf first, so that its first app fares like the others.
                let early = (!permissive)
                    .then(|| Terms::settle(env, app, &plan.leaf.before_it_exists(&sizes.maximum)));
                let settled = match early.transpose() {
                    Ok(settled) => settled,
                    Err(rejection) => return Ok(Err(rejection)),
                };
                let (leaf, env) = (creator.make(plan)?, creator.queues.on(creator.cluster));
                self.follow_queues(env, env.path(leaf));
                (leaf, settled)
            }
        };
        let (env, config) = (creator.queues.on(creator.cluster), creator.queues.config(leaf));
        let accepted = env.queues.check_open(leaf).and_then(|()| {
            require(is_mapped || config.origin != Origin::Managed, Rejection::NotMapped)?;
            let terms = settled.map_or_else(|| Terms::settle(env, app, config), Ok)?;
            self.accept(env, creator.leaves, app, leaf, terms)
        });
        Ok(accepted.map(|()| leaf))
    }

    fn accept<A: Amount>(
        &mut self,
        env: Env<A>,
        leaves: &mut LeafQueues<A>,
        app: AppId,
        leaf: QueueId,
        Terms { charge, priority, lifetime_ms }: Terms<A>,
    ) -> Result<(), Rejection> {
        let (leaf_most, user_most) = env.queues.max_apps(leaf);
        let has_room =
            env.queues.context().config.max_apps.is_none_or(|most| self.apps[QueueId::ROOT] < most);
        require(has_room && self.apps[leaf] < leaf_most, Rejection::TooManyApps)?;
        let user = leaves.enrol(env, app, leaf);
        require(leaves.users().attempts(user) < user_most, Rejection::TooManyApps)?;
        leaves.add_app(Attempt { app, leaf, user, priority, charge, ..Attempt::default() });
        if let Some(lifetime_ms) = lifetime_ms {
            self.lifetimes.start(env.cluster, app, lifetime_ms);
        }
        self.count_app(leaf, true);
        Ok(())
    }

    /// Counts one app more, or one less, in a leaf.
    fn count_app(&mut self, leaf: QueueId, more: bool) {
        tally(&mut self.apps[QueueId::ROOT], more);
        self.turnover += u64::from(tally(&mut self.apps[leaf], more));
    }

    pub fn start_attempt<A: Amount>(&mut self, env: Env<A>, leaves: &mut LeafQueues<A>, app: AppId) {
        leaves.start_attempt(env, app);
        if self.run_limits.start(env.cluster, app, env.cluster.app(app).order.into()) {
            leaves.submit(env, app);
        }
    }

    pub fn end_attempt<A: Amount>(&mut self, env: Env<A>, leaves: &mut LeafQueues<A>, app: AppId) {
        leaves.end_attempt(env, app);
        let was_running = self.run_limits.end(env.cluster, app);
        while was_running && let Some(held) = self.run_limits.release(env.cluster, app) {
            leaves.submit(env, held);
        }
    }

    /// Whether an app may move to a queue. Capacities, maximums, user limits and ACLs play no part.
    pub fn check_move<A: Amount>(
        &self,
        env: Env<A>,
        leaves: &mut LeafQueues<A>,
        app: AppId,
        to: QueueId,
    ) -> Result<(), Rejection> {
        let (config, (leaf_most, user_most)) = (env.queues.config(to), env.queues.max_apps(to));
        env.queues.check_open(to)?;
        require(self.apps[to] < leaf_most, Rejection::TooManyApps)?;
        let user = leaves.enrol(env, app, to);
        require(leaves.users().attempts(user) < user_most, Rejection::TooManyApps)?;
        require(leaves.attempt(app).asked_in.iter().all(|&label| config.may_use(label)), Rejection::Partition)
    }

    pub fn follow_move<A: Amount>(
        &mut self,
        env: Env<A>,
        leaves: &mut LeafQueues<A>,
        app: AppId,
        from: QueueId,
    ) {
        let moved = env.cluster.app(app);
        self.count_app(from, false);
        self.count_app(moved.queue, true);
        let runs = self.run_limits.follow_move(env.cluster, app, from, moved.order.into());
        leaves.move_attempt(env, app, moved.queue, runs);
        while let Some(held) = self.run_limits.release_from(env.cluster, app, from) {
            leaves.submit(env, held);
        }
    }

    pub fn end_app<A: Amount>(&mut self, leaves: &mut LeafQueues<A>, app: AppId) {
        leaves.set_asking(app, false);
        self.lifetimes.end(app);
        self.count_app(leaves.attempt(app).leaf, false);
    }
}

/// Gives a new app's master the configured label, unless the app names one for it.
pub fn label_master<A: Amount>(context: &Context<A>, cluster: &mut Cluster, app: AppId) -> Result<()> {
    let Context { config, totals, .. } = context;
    let is_open = cluster.app(app).master_partition.is_none() && cluster.app(app).master_request().is_some();
    let Some(usual) = config.modes.master_label.as_ref().filter(|_| is_open) else { return Ok(()) };
    let partition = cluster.partition(&usual.label)?;
    let has_node = totals.get(partition).is_some_and(|total| !total.is_zero());
    if !has_node {
        let then = if usual.needs_a_node { "they run anywhere" } else { "they cannot start" };
        let label = &usual.label;
        cluster
            .catalog()
            .note(format!("masters are to run on nodes labelled `{label}`; while there is none, {then}"));
    }
    if has_node || !usual.needs_a_node {
        cluster.set_master_partition(app, partition);
    }
    Ok(())
}
