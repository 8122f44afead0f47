//! `FairScheduler.update`: demands, then shares. Both stand still between updates.

use rustc_hash::FxHashMap;

use super::config::SchedulingPolicy;
use super::index::Index;
use super::rules::shares::{self, Stake};
use super::state::State;
use crate::engine::{AppId, Cluster, QueueId};
use crate::model::{Counter, Resources};

/// One update. `stakes` is only memory to work in.
pub struct Update<'a> {
    pub state: &'a mut State,
    pub index: &'a mut Index,
    pub cluster: &'a Cluster,
    pub stakes: &'a mut Vec<Stake>,
}

impl Update<'_> {
    pub fn run(&mut self) {
        if self.index.stale.begin(self.cluster) {
            self.index.peers.rebuild(self.state.view(self.cluster));
        }
        while let Some(app) = self.index.stale.next_attempt() {
            self.update_attempt(app);
        }
        while let Some(queue) = self.index.stale.next_demand() {
            self.update_demand(queue);
        }
        while let Some(queue) = self.index.stale.next_shares() {
            self.update_shares(queue);
        }
    }

    fn update_attempt(&mut self, id: AppId) {
        let (app, attempt) = (self.cluster.app(id), &mut self.state.attempts[id]);
        if attempt.serial == 0 {
            return;
        }
        self.cluster.work().count(Counter::APPS_SCANNED);
        let demand = &app.usage + &app.pending();
        self.state.queues[app.queue].members_demand += &(&demand - &attempt.demand);
        if self.state.config.size_based_weight && demand.memory_mb() != attempt.demand.memory_mb() {
            attempt.weight = shares::weight_by_size(demand.memory_mb());
            self.index.stale.mark_shares(app.queue);
        }
        (attempt.demand, attempt.has_share) = (demand, attempt.runnable);
        self.index.stale.mark_demand(app.queue);
        self.index.attempt_changed(self.state.view(self.cluster), id);
    }

    fn update_demand(&mut self, id: QueueId) {
        if self.cluster.queues().is_removed(id) {
            return;
        }
        self.cluster.work().count(Counter::QUEUE_VISITS);
        let queue = &mut self.state.queues[id];
        let demand = queue.members_demand.min_each(&queue.max);
        let change = &demand - &queue.demand;
        queue.demand = demand;
        if let Some(parent) = self.cluster.queues().parent(id).filter(|_| !change.is_zero()) {
            self.state.queues[parent].members_demand += &change;
            self.index.stale.mark_demand(parent);
            self.index.queue_changed(self.state.view(self.cluster), id);
        }
    }

    fn update_shares(&mut self, id: QueueId) {
        let (running, types) = (self.state.run_limits.running(id), self.types_divided_by(id));
        match self.cluster.queues().parent(id) {
            None => self.state.queues[id].share.clone_from(self.cluster.total()),
            Some(parent) => {
                for kind in 0..self.types_divided_by(parent) {
                    let share = if running == 0 { 0 } else { self.index.peers.share(id, kind) };
                    self.state.queues[id].share.set(kind, share);
                }
            }
        }
        let queue = &mut self.state.queues[id];
        if !queue.config.is_leaf {
            return self.divide_among_children(id, types);
        }
        if queue.config.policy == SchedulingPolicy::Fifo {
            self.give_to_earliest(id);
        } else if self.state.config.size_based_weight {
            self.divide_by_size(id, types);
        } else {
            let each = |share: Resources, kind| {
                share.with(kind, shares::divide_equally(queue.share.get(kind), running))
            };
            queue.attempt_share = (0..types).fold(Resources::ZERO, each);
            if queue.has_own_shares {
                self.renew_own_shares(id, types);
            }
        }
        self.index.limits_changed(self.state.view(self.cluster), id);
    }

    /// The other types of its members' shares keep whatever values they had.
    #[inline]
    fn types_divided_by(&self, queue: QueueId) -> usize {
        if self.state.queues[queue].config.policy == SchedulingPolicy::Drf { self.state.types } else { 1 }
    }

    /// Gives the equal share to the attempts that keep their own, which they need not once it is the same.
    #[cold]
    fn renew_own_shares(&mut self, leaf: QueueId, types: usize) {
        let view = self.state.view(self.cluster);
        let keepers: Vec<_> =
            view.attempts_in(leaf).filter(|&app| view.attempt(app).keeps_own_share).collect();
        self.state.queues[leaf].has_own_shares = false;
        for app in keepers {
            let (leaf, attempt) = (&mut self.state.queues[leaf], &mut self.state.attempts[app]);
            if attempt.runnable {
                (0..types).for_each(|kind| attempt.share.set(kind, leaf.attempt_share.get(kind)));
            }
            // One that is held has never had a share.
            attempt.keeps_own_share = attempt.runnable && attempt.share != leaf.attempt_share;
            leaf.has_own_shares |= attempt.keeps_own_share;
            self.index.renew_attempt(self.state.view(self.cluster), app);
        }
    }

    fn divide_among_children(&mut self, parent: QueueId, types: usize) {
        let (queues, Index { peers, stale, .. }) = (&self.state.queues, &mut *self.index);
        for kind in 0..types {
            self.stakes.clear();
            self.stakes.extend(peers.groups(parent).map(|(group, members)| Stake {
                weight: queues[group].config.weight,
                min: queues[group].config.min.get(kind) as f64,
                max: queues[group].max.get(kind).max(0) as f64,
                members: members.into(),
            }));
            let rate = shares::divide(queues[parent].share.get(kind), self.stakes);
            let shares = self.stakes.iter().map(|stake| stake.at(rate));
            peers.share_out((parent, kind), shares, |child| stale.mark_shares(child));
        }
    }

    fn divide_by_size(&mut self, leaf: QueueId, types: usize) {
        let (view, stake) = (self.state.view(self.cluster), |weight| Stake {
            weight,
            min: 0.0,
            max: f64::INFINITY,
            members: 1,
        });
        let mut places = FxHashMap::default();
        self.stakes.clear();
        for attempt in view.attempts_in(leaf).map(|app| view.attempt(app)).filter(|attempt| attempt.runnable)
        {
            match *places.entry(attempt.weight.to_bits()).or_insert(self.stakes.len()) {
                known if known < self.stakes.len() => self.stakes[known].members += 1,
                _ => self.stakes.push(stake(attempt.weight)),
            }
        }
        for kind in 0..types {
            let rate = shares::divide(self.state.queues[leaf].share.get(kind), self.stakes);
            let mut next = self.state.queues[leaf].attempts.first();
            while let Some(app) = next {
                next = self.state.attempt_links.next(app);
                let attempt = &mut self.state.attempts[app];
                let (before, share) = (attempt.share.get(kind), stake(attempt.weight).at(rate));
                if !attempt.runnable {
                    continue;
                }
                attempt.share.set(kind, share);
                // One that holds nothing is starved of any share.
                if share > before && (before == 0 || !self.cluster.app(app).usage.is_zero()) {
                    self.index.renew_attempt(self.state.view(self.cluster), app);
                }
            }
        }
    }

    /// `FifoPolicy.computeShares`.
    fn give_to_earliest(&mut self, leaf: QueueId) {
        if let Some(app) = self.state.first_in_turn(self.cluster, leaf) {
            self.state.attempts[app].share = self.state.queues[leaf].share.clone();
            self.index.renew_attempt(self.state.view(self.cluster), app);
        }
    }
}
