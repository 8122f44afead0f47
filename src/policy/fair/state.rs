//! The figures that YARN keeps for each queue (`FSQueue`) and each attempt (`FSAppAttempt`).

use std::rc::Rc;

use super::config::{Config, QueueConfig, SchedulingPolicy};
use super::turns::{Turn, Turns};
use crate::engine::{AppId, Cluster, IdList, Links, Locality, QueueId, RequestId, Table};
use crate::model::{Millis, Resources};
use crate::policy::shared::{MasterBudget, RunLimits};

#[derive(Debug)]
pub struct State {
    pub config: Rc<Config>,
    pub queues: Table<QueueId, Queue>,
    pub attempts: Table<AppId, Attempt>,
    /// Empty unless preemption is on.
    pub lacks: Table<AppId, Lacks>,
    pub attempt_links: Links<AppId>,
    turn_links: Links<AppId>,
    pub run_limits: RunLimits,
    pub master_budget: MasterBudget,
    /// How many resource types DRF works with.
    pub types: usize,
    /// The largest container in a queue that sets no limit of its own.
    pub ceiling: Resources,
    /// How many nodes one attempt may reserve.
    pub reservation_limit: u32,
    /// When the first of the locality delays that offers have met runs out, if they go by time.
    pub delay_expiry_ms: Option<Millis>,
    /// The apps with reservations whose requests the present turn has filled, if there are passes to tell.
    pub filled: Vec<AppId>,
    serials: u64,
}

#[derive(Debug)]
#[repr(C)] // What each offer reads comes first.
pub struct Queue {
    /// Rises with its name, among its siblings.
    pub name_rank: u64,
    /// As of the last update, like the shares.
    pub demand: Resources,
    pub max: Resources,
    pub config: QueueConfig,
    /// Its members' demands summed, before the cut to `max`.
    pub members_demand: Resources,
    pub share: Resources,
    /// The share of each attempt that has one, where they all have the same.
    pub attempt_share: Resources,
    pub master_usage: Resources,
    /// The masters that have moved in. YARN never adds them to `master_usage`, though it takes them off.
    pub moved_masters: Resources,
    /// The largest container, by its own limit, the cluster's and the nodes'.
    pub ceiling: Resources,
    pub attempts: IdList,
    /// Empty unless its policy is FIFO.
    turns: Turns,
    /// When it last had its minimum share.
    pub satisfied_ms: Millis,
    /// Whether any of its attempts may keep a share of its own.
    pub has_own_shares: bool,
}

#[derive(Debug, Default)]
#[repr(C)] // What each allocation reads comes first.
pub struct Attempt {
    /// As of the last update.
    pub demand: Resources,
    pub weight: f64,
    pub runnable: bool,
    /// Whether it was runnable at the last update.
    pub has_share: bool,
    /// Whether `share` counts even where shares are equal, as it holds parts from another leaf or policy.
    pub keeps_own_share: bool,
    pub has_min_lack: bool,
    /// Whether its master has been allocated, and so counts until the attempt ends.
    pub had_master: bool,
    /// Counts attempts from 1; 0 once it has ended.
    pub serial: u64,
    /// Counts attempts in the order in which they became runnable.
    runnable_serial: u64,
    /// Its own share, where attempts' shares differ.
    pub share: Resources,
    pub delays: Table<RequestId, Delay>,
}

/// What an attempt is starved of.
#[derive(Debug, Default)]
pub struct Lacks {
    pub fair: Resources,
    pub min: Resources,
    /// When it last had the part of its fair share that is promised.
    pub satisfied_ms: Millis,
    /// When it was last dealt a part of what its leaf lacks of the minimum.
    pub dealt_ms: Millis,
    /// After a search for victims it is left alone until then.
    pub rests_until_ms: Millis,
}

/// How long a request with preferred places has held out for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delay {
    /// The farthest match that it takes; none before its first visit.
    pub level: Option<Locality>,
    /// The offers since it reached that level, or the time when it did, whichever the delay goes by.
    pub visits: u64,
    pub since_ms: Millis,
}

impl State {
    pub fn new(config: Rc<Config>, types: usize) -> Self {
        let mut state = Self {
            queues: Table::default(),
            attempts: Table::default(),
            lacks: Table::default(),
            attempt_links: Links::default(),
            turn_links: Links::default(),
            run_limits: RunLimits::default(),
            master_budget: MasterBudget::default(),
            types,
            ceiling: config.sizes.maximum.clone(),
            reservation_limit: 0,
            delay_expiry_ms: None,
            filled: Vec::new(),
            serials: 0,
            config: config.clone(),
        };
        state.set_config(config);
        state
    }

    /// Takes new settings. The queues' own are [set](Self::set_queue_config) one by one.
    pub fn set_config(&mut self, config: Rc<Config>) {
        self.run_limits.by_user.clone_from(&config.allocations.user_max_apps);
        self.run_limits.other_users = config.allocations.other_users_max_apps;
        self.config = config;
    }

    /// Sets up a queue that the cluster has just added, or one that was deleted.
    pub fn add_queue(&mut self, cluster: &Cluster, id: QueueId, config: QueueConfig) {
        let queue = Queue {
            name_rank: 0,
            demand: Resources::ZERO,
            max: Resources::UNLIMITED,
            config,
            members_demand: Resources::ZERO,
            share: Resources::ZERO,
            attempt_share: Resources::ZERO,
            master_usage: Resources::ZERO,
            moved_masters: Resources::ZERO,
            ceiling: Resources::ZERO,
            attempts: IdList::default(),
            turns: Turns::default(),
            satisfied_ms: cluster.now_ms(),
            has_own_shares: false,
        };
        if self.queues.get(id).is_some() {
            self.queues[id] = queue;
        } else {
            self.queues.push(queue);
        }
        self.apply_limits(cluster, id);
    }

    /// Gives a queue new settings. Its usage, demand and shares stay.
    pub fn set_queue_config(&mut self, cluster: &Cluster, id: QueueId, config: QueueConfig) {
        if config.policy != self.queues[id].config.policy {
            let attempts: Vec<_> = self.view(cluster).attempts_in(id).collect();
            attempts.iter().for_each(|&app| self.keep_share(app, id));
            let in_line =
                |&app: &AppId| config.policy == SchedulingPolicy::Fifo && self.attempts[app].runnable;
            let turns = attempts.into_iter().filter(in_line).map(|app| self.turn(cluster, app)).collect();
            self.queues[id].turns = turns;
            self.queues[id].has_own_shares = true;
        }
        self.queues[id].config = config;
        self.apply_limits(cluster, id);
    }

    fn apply_limits(&mut self, cluster: &Cluster, id: QueueId) {
        self.queues[id].follow_nodes(cluster.total(), &self.ceiling);
        self.run_limits.add_queue(id, self.queues[id].config.max_apps);
    }

    /// Takes the demand of a queue that is deleted off its parent's. Its children have gone before it.
    pub fn delete_queue(&mut self, id: QueueId, parent: QueueId) {
        let queue = &mut self.queues[id];
        queue.members_demand = Resources::ZERO;
        let demand = std::mem::take(&mut queue.demand);
        self.queues[parent].members_demand -= &demand;
    }

    /// Works out the limits that depend on the nodes.
    pub fn follow_nodes(&mut self, cluster: &Cluster) {
        self.types = self.types.max(cluster.total().types());
        // Under the permissive defaults a request may wait for a larger node to join.
        if !self.config.permissive {
            self.ceiling = self.config.sizes.maximum.min_each(cluster.largest_node());
        }
        self.reservation_limit = self.config.reservable(cluster.node_count());
        self.queues.iter_mut().for_each(|queue| queue.follow_nodes(cluster.total(), &self.ceiling));
    }

    /// Gives whether the attempt may run at once.
    pub fn start_attempt(&mut self, cluster: &Cluster, app: AppId) -> bool {
        self.serials += 1;
        let weight = if self.config.size_based_weight { 0.0 } else { 1.0 };
        *self.attempts.entry(app) = Attempt { serial: self.serials, weight, ..Attempt::default() };
        self.attempt_links.push(&mut self.queues[cluster.app(app).queue].attempts, app);
        self.run_limits.start(cluster, app, self.serials)
    }

    fn turn(&self, cluster: &Cluster, app: AppId) -> Turn {
        (cluster.app(app).attempt_started_ms, self.attempts[app].runnable_serial, app)
    }

    pub fn make_runnable(&mut self, cluster: &Cluster, app: AppId) {
        self.serials += 1;
        (self.attempts[app].runnable, self.attempts[app].runnable_serial) = (true, self.serials);
        let (turn, leaf) = (self.turn(cluster, app), &mut self.queues[cluster.app(app).queue]);
        if leaf.config.policy == SchedulingPolicy::Fifo {
            leaf.turns.add(&mut self.turn_links, turn, cluster.now_ms());
        }
    }

    fn give_up_turn(&mut self, cluster: &Cluster, app: AppId, leaf: QueueId) {
        if self.attempts[app].runnable && self.queues[leaf].config.policy == SchedulingPolicy::Fifo {
            let turn = self.turn(cluster, app);
            self.queues[leaf].turns.remove(&mut self.turn_links, turn);
        }
    }

    /// The runnable attempt of a FIFO leaf that started first.
    pub fn first_in_turn(&self, cluster: &Cluster, leaf: QueueId) -> Option<AppId> {
        self.queues[leaf].turns.first(|app| self.turn(cluster, app))
    }

    /// Gives whether a master has stopped counting with it.
    pub fn end_attempt(&mut self, cluster: &Cluster, app: AppId) -> bool {
        let master = View { cluster, state: self }.master_of(app).cloned();
        self.give_up_turn(cluster, app, cluster.app(app).queue);
        let (leaf, attempt) = (&mut self.queues[cluster.app(app).queue], &mut self.attempts[app]);
        (attempt.runnable, attempt.serial) = (false, 0);
        leaf.members_demand -= &attempt.demand;
        self.attempt_links.remove(&mut leaf.attempts, app);
        if let Some(size) = &master {
            leaf.master_usage -= size;
            self.master_budget.used -= size;
        }
        master.is_some()
    }

    /// Follows an attempt that has just moved out of a leaf. Gives whether it is runnable now.
    pub fn move_attempt(&mut self, cluster: &Cluster, app: AppId, from: QueueId) -> bool {
        let master = self.view(cluster).master_of(app).cloned().unwrap_or_default();
        self.keep_share(app, from);
        self.give_up_turn(cluster, app, from);
        let (attempt, old) = (&self.attempts[app], &mut self.queues[from]);
        old.members_demand -= &attempt.demand;
        old.master_usage -= &master;
        self.attempt_links.remove(&mut old.attempts, app);

        let new = &mut self.queues[cluster.app(app).queue];
        new.members_demand += &attempt.demand;
        new.moved_masters += &master;
        new.has_own_shares = true;
        self.attempt_links.push(&mut new.attempts, app);
        self.serials += 1;
        self.run_limits.follow_move(cluster, app, from, self.serials)
    }

    /// Makes the share that an attempt has in a leaf its own, to take along to another leaf or policy.
    fn keep_share(&mut self, app: AppId, leaf: QueueId) {
        let share = self.share_in(app, leaf).clone();
        (self.attempts[app].share, self.attempts[app].keeps_own_share) = (share, true);
    }

    #[inline(always)]
    fn has_equal_share(&self, app: AppId, leaf: QueueId) -> bool {
        let attempt = &self.attempts[app];
        let are_equal =
            self.queues[leaf].config.policy != SchedulingPolicy::Fifo && !self.config.size_based_weight;
        attempt.has_share && are_equal && !attempt.keeps_own_share
    }

    #[inline]
    fn share_in(&self, app: AppId, leaf: QueueId) -> &Resources {
        if self.has_equal_share(app, leaf) {
            &self.queues[leaf].attempt_share
        } else {
            &self.attempts[app].share
        }
    }

    #[inline(always)]
    pub fn view<'a>(&'a self, cluster: &'a Cluster) -> View<'a> {
        View { cluster, state: self }
    }
}

impl Queue {
    fn follow_nodes(&mut self, total: &Resources, ceiling: &Resources) {
        self.ceiling = ceiling.min_each(&self.config.max_container);
        self.max = self.max_on(total);
    }

    /// Its maximum in a cluster of this size.
    pub fn max_on(&self, total: &Resources) -> Resources {
        self.config.max.as_ref().map_or(Resources::UNLIMITED, |max| max.on(total).max_each(&self.config.min))
    }
}

/// All that a rule may read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub cluster: &'a Cluster,
    pub state: &'a State,
}

impl<'a> View<'a> {
    #[inline(always)]
    pub fn config(self) -> &'a Config {
        &self.state.config
    }

    #[inline(always)]
    pub fn queue(self, queue: QueueId) -> &'a Queue {
        &self.state.queues[queue]
    }

    #[inline(always)]
    pub fn attempt(self, app: AppId) -> &'a Attempt {
        &self.state.attempts[app]
    }

    #[inline(always)]
    pub fn leaf_of(self, app: AppId) -> &'a Queue {
        self.queue(self.cluster.app(app).queue)
    }

    pub fn attempts_in(self, leaf: QueueId) -> impl Iterator<Item = AppId> + 'a {
        self.state.attempt_links.iter(self.queue(leaf).attempts)
    }

    /// The size of an attempt's master, if that counts against the limit on masters.
    pub fn master_of(self, id: AppId) -> Option<&'a Resources> {
        let app = self.cluster.app(id);
        app.master_request().filter(|_| self.attempt(id).had_master).map(|master| &app.requests[master].size)
    }

    /// Whether an attempt's share is its leaf's `attempt_share`.
    #[inline(always)]
    pub fn has_equal_share(self, app: AppId) -> bool {
        self.state.has_equal_share(app, self.cluster.app(app).queue)
    }

    #[inline]
    pub fn share_of(self, app: AppId) -> &'a Resources {
        self.state.share_in(app, self.cluster.app(app).queue)
    }
}
