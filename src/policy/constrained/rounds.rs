//! Scheduling rounds, each one attempt of one group.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::config::Config;
use super::jobs::Aggregate;
use super::matching::GroupId;
use super::preemption::{Preemptor, search_ms};
use super::search::{PooledOffers, Search};
use super::state::State;
use crate::engine::{Actions, Id, NodeId, Wanted};
use crate::model::{Millis, Result};

const US_PER_MS: u64 = 1000;

pub(super) struct Rounds {
    /// No attempt may start before this.
    next_attempt_us: u64,
    jitter: ChaCha8Rng,
    pooled: PooledOffers,
    pub preemptor: Preemptor,
}

impl Rounds {
    pub fn new(jitter: ChaCha8Rng) -> Self {
        Self { next_attempt_us: 0, jitter, pooled: PooledOffers::default(), preemptor: Preemptor::default() }
    }

    fn next_attempt(&self, state: &State) -> Option<(GroupId, Millis)> {
        state.groups.first_due().map(|(id, due_ms)| (id, due_ms.max(self.next_attempt_us / US_PER_MS)))
    }

    pub fn next_ms(&self, state: &State) -> Option<Millis> {
        let attempt_ms = self.next_attempt(state).map(|(_, at_ms)| at_ms);
        // Otherwise new offers and the ends of reservations can wait until a round needs them.
        if state.groups.parked.is_empty() {
            return attempt_ms;
        }
        let hosts = &state.hosts;
        [attempt_ms, hosts.next_offer_ms(), hosts.next_reservation_end_ms()].into_iter().flatten().min()
    }

    pub fn run(&mut self, actions: &mut Actions<'_>, state: &mut State) -> Result<()> {
        actions.request_heartbeats(Wanted::Progress);
        state.catch_up(actions);
        let now_ms = actions.now_ms();
        if let Some((id, _)) = self.next_attempt(state).filter(|&(_, at_ms)| at_ms <= now_ms) {
            self.next_attempt_us = self.next_attempt_us.max(now_ms * US_PER_MS) + state.config.attempt_gap_us;
            Attempt { actions, state, id, now_ms, counts: Aggregate::default() }.run(self)?;
            state.catch_up(actions);
        }
        Ok(())
    }

    fn back_off_ms(&mut self, config: &Config, last_ms: Millis) -> Millis {
        let last_ms = if last_ms == 0 { config.initial_back_off_ms } else { last_ms };
        let jitter_ms = (self.jitter.random::<f64>() * last_ms as f64).round() as Millis;
        (last_ms + jitter_ms).min(config.max_back_off_ms)
    }
}

/// One group's try at placing a batch of its tasks.
struct Attempt<'a, 'b> {
    actions: &'a mut Actions<'b>,
    state: &'a mut State,
    id: GroupId,
    now_ms: Millis,
    counts: Aggregate,
}

impl Attempt<'_, '_> {
    fn run(mut self, rounds: &mut Rounds) -> Result<()> {
        self.state.groups.withdraw(self.id);
        let mut placed = 0;
        // The tasks are alike, so once one finds no offer, none will.
        while placed < self.state.config.batch_size
            && let Some(node) = self.first_offer(&mut rounds.pooled)
        {
            placed += 1;
            self.place(node)?;
            if !self.state.groups.all.contains(self.id) {
                return Ok(());
            }
        }
        let (config, group) = (&self.state.config, &mut self.state.groups.all[self.id]);
        group.tried_ms = self.now_ms;
        if placed > 0 {
            group.wait_ms = config.first_delay_ms;
        } else {
            group.wait_ms = rounds.back_off_ms(config, group.wait_ms);
            self.make_way(&mut rounds.preemptor)?;
        }
        self.rest(placed);
        Ok(())
    }

    fn first_offer(&mut self, pooled: &mut PooledOffers) -> Option<NodeId> {
        let mut progress = std::mem::take(&mut self.state.groups.all[self.id].progress);
        let search = Search {
            cluster: self.actions,
            state: self.state,
            pooled,
            id: self.id,
            counts: &mut self.counts,
        };
        let found = search.first_offer(&mut progress);
        self.state.groups.all[self.id].progress = progress;
        found
    }

    fn place(&mut self, node: NodeId) -> Result<()> {
        let Self { actions, state, counts, .. } = self;
        let group = &state.groups.all[self.id];
        let seat = group.front();
        state.jobs.place(actions, &state.hosts, group.shape.job, counts, node);
        actions.allocate(seat.app, seat.request, node)?;
        state.hosts.take(node, &group.shape);
        state.withdraw_offer(actions, node);
        if !state.config.keeps_used_reservations {
            state.end_reservation(actions, node);
        }
        if actions.app(seat.app).requests[seat.request].missing == 0 {
            state.unseat(actions, seat.app, seat.request);
        }
        Ok(())
    }

    /// Clears a host for the group, if its time has come.
    fn make_way(&mut self, preemptor: &mut Preemptor) -> Result<()> {
        if search_ms(self.state, self.id).is_none_or(|at_ms| at_ms > self.now_ms) {
            return Ok(());
        }
        let found = preemptor.find_victims(self.actions, self.state, self.id, &mut self.counts);
        let State { config, hosts, groups, .. } = self.state;
        let group = &mut groups.all[self.id];
        let Some(node) = found else {
            (group.searched, group.next_search_ms) = (hosts.stamp, config.search_after(self.now_ms));
            return Ok(());
        };
        (group.reserved, group.search_from) = (Some(node), node.index() + 1);
        hosts.reserve(node, self.id, self.now_ms + config.reservation_ms);
        preemptor.evict_victims(self.actions)
    }

    /// Makes the group due again after its wait, or parks it if it could only fail.
    fn rest(self, placed: u32) {
        let search_ms = search_ms(self.state, self.id);
        let State { config, hosts, groups, .. } = self.state;
        let group = &mut groups.all[self.id];
        let parks = match config.max_back_off_ms {
            0 => placed < config.batch_size,
            most_ms => placed == 0 && group.wait_ms == most_ms && hosts.next_offer_ms().is_none(),
        };
        if !parks {
            let due_ms = self.now_ms + group.wait_ms;
            return groups.try_by(self.id, due_ms);
        }
        // It looks for victims even if no host changes, unless it has searched the hosts as they are.
        let search_ms = search_ms.filter(|_| group.searched < hosts.stamp);
        if search_ms.is_none() {
            group.next_search_ms = config.search_after(self.now_ms);
        }
        groups.park(self.id, search_ms.map(|at_ms| at_ms.max(self.now_ms + Millis::from(placed == 0))));
    }
}
