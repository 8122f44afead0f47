//! Scheduling rounds, each one attempt of one group, and what wakes a group for its next.

use rand::RngExt;

use super::Constrained;
use super::groups::{Group, GroupId};
use super::jobs::Aggregate;
use super::matching::{Room, Veto};
use crate::engine::{Actions, Cluster, NodeId, Wanted};
use crate::model::{Counter, Millis, Result};

const US_PER_MS: u64 = 1000;

impl Constrained {
    fn backs_off(&self) -> bool {
        self.options.max_back_off_ms > 0
    }

    fn next_attempt(&self) -> Option<(GroupId, Millis)> {
        self.groups.first_due().map(|(id, due_ms)| (id, due_ms.max(self.next_attempt_us / US_PER_MS)))
    }

    pub(super) fn next_round_ms(&self) -> Option<Millis> {
        let attempt_ms = self.next_attempt().map(|(_, at_ms)| at_ms);
        // Otherwise new offers and the ends of reservations can wait until a round needs them.
        if !self.groups.any_parked() {
            return attempt_ms;
        }
        let reservation_ms = self.reservations.front().map(|&(until_ms, _)| until_ms);
        [attempt_ms, self.hosts.next_offer_ms(), reservation_ms].into_iter().flatten().min()
    }

    pub(super) fn round(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        actions.request_heartbeats(Wanted::Progress);
        self.catch_up(actions);
        let now_ms = actions.now_ms();
        if let Some((id, _)) = self.next_attempt().filter(|&(_, at_ms)| at_ms <= now_ms) {
            self.next_attempt_us = self.next_attempt_us.max(now_ms * US_PER_MS) + self.options.attempt_gap_us;
            self.attempt(actions, id)?;
            self.catch_up(actions);
        }
        Ok(())
    }

    fn attempt(&mut self, actions: &mut Actions<'_>, id: GroupId) -> Result<()> {
        self.groups.withdraw(id);
        self.woken.take_if(|woken| *woken == id);
        let mut aggregate = Aggregate::of(self.groups.all[id].shape.job);
        let mut placed = 0;
        // The tasks are alike, so once one finds no offer, none will.
        while placed < self.options.batch_size
            && let Some(host) = self.first_offer(actions, id, &mut aggregate)
        {
            placed += 1;
            self.place(actions, id, host, &mut aggregate)?;
            if !self.groups.all.contains(id) {
                return Ok(());
            }
        }
        let now_ms = actions.now_ms();
        let wait_ms = if placed > 0 { self.options.first_delay_ms } else { self.back_off_ms(id) };
        let group = &mut self.groups.all[id];
        (group.tried_ms, group.wait_ms) = (now_ms, wait_ms);
        if placed == 0 {
            self.make_way(actions, id, &mut aggregate)?;
        }
        let parks = if self.backs_off() {
            placed == 0 && wait_ms == self.options.max_back_off_ms && self.hosts.next_offer_ms().is_none()
        } else {
            placed < self.options.batch_size
        };
        if !parks {
            self.groups.try_by(id, now_ms + wait_ms);
            return Ok(());
        }
        let alarm_ms = self.next_eviction_ms(id, now_ms, placed == 0);
        self.groups.park(id, alarm_ms.is_none());
        alarm_ms.into_iter().for_each(|at_ms| self.try_from(id, at_ms));
        Ok(())
    }

    fn back_off_ms(&mut self, id: GroupId) -> Millis {
        let last_ms = match self.groups.all[id].wait_ms {
            0 => self.options.initial_back_off_ms,
            last_ms => last_ms,
        };
        let jitter_ms = (self.jitter.random::<f64>() * last_ms as f64).round() as Millis;
        (last_ms + jitter_ms).min(self.options.max_back_off_ms)
    }

    fn first_offer(&mut self, cluster: &Cluster, id: GroupId, aggregate: &mut Aggregate) -> Option<NodeId> {
        let group = &self.groups.all[id];
        let mut bookmark = group.bookmark;
        let accepted = |host| self.accepts(cluster, id, host, aggregate);
        let found = if self.scans_all {
            self.hosts.scan(accepted)
        } else {
            self.hosts.search(&group.shape.need, &mut bookmark, accepted)
        };
        let group = &mut self.groups.all[id];
        (group.bookmark, group.met_limit) = (bookmark, group.met_limit || aggregate.met_limit);
        found
    }

    /// Whether a group may use a host's offer.
    pub(super) fn accepts(
        &self,
        cluster: &Cluster,
        id: GroupId,
        node: NodeId,
        aggregate: &mut Aggregate,
    ) -> bool {
        cluster.work().count(Counter::NODES_EXAMINED);
        let host = &self.hosts.all[node];
        host.reserved.is_none_or(|(holder, _)| holder == id)
            && self.veto(cluster, &self.groups.all[id], node, &host.room, aggregate).is_none()
    }

    #[inline]
    pub(super) fn veto(
        &self,
        cluster: &Cluster,
        group: &Group,
        node: NodeId,
        room: &Room,
        aggregate: &mut Aggregate,
    ) -> Option<Veto> {
        if group.shape.is_confined() {
            let member = group.front();
            if !cluster.app(member.app).requests[member.request].allows(node, cluster.node(node)) {
                return Some(Veto::Elsewhere);
            }
        }
        let hosts = &self.hosts.all;
        let count = |pair| self.jobs.count(cluster, hosts, aggregate, pair);
        let veto = group.shape.veto(&hosts[node], room, cluster.now_ms(), count);
        aggregate.met_limit |= veto == Some(Veto::Limit);
        veto
    }

    fn place(
        &mut self,
        actions: &mut Actions<'_>,
        id: GroupId,
        node: NodeId,
        aggregate: &mut Aggregate,
    ) -> Result<()> {
        let group = &self.groups.all[id];
        let member = group.front();
        self.jobs.place(actions, &self.hosts.all, aggregate, node);
        actions.allocate(member.app, member.request, node)?;
        let host = &mut self.hosts.all[node];
        host.room.revocable_vcores -= group.shape.need.revocable_vcores;
        *host.users.get_mut() |= group.shape.standing.user_bit();
        self.hosts.take(node);
        self.withdraw_offer(actions, node);
        if !self.options.keeps_used_reservations {
            self.end_reservation(actions, node);
        }
        if actions.app(member.app).requests[member.request].missing == 0 {
            self.unseat(actions, member.app, member.request);
        }
        Ok(())
    }

    /// A host's free room changed, so its offer goes back and a new one follows.
    pub(super) fn withdraw_offer(&mut self, cluster: &Cluster, node: NodeId) {
        self.hosts.all[node].room.resources.clone_from(&cluster.node(node).free);
        self.hosts.withhold(node, cluster.now_ms() + self.options.reoffer_delay_ms);
        self.after_change(cluster.now_ms());
    }

    pub(super) fn show_offer(&mut self, cluster: &Cluster, node: NodeId) {
        self.hosts.show(node, cluster.node(node), &self.options);
        self.after_change(cluster.now_ms());
        if self.groups.any_parked() && !std::mem::replace(&mut self.hosts.all[node].fresh, true) {
            self.fresh.push_back(node);
        }
    }

    /// With back-off, any change to a host starts the parked groups' timers again.
    fn after_change(&mut self, now_ms: Millis) {
        while self.backs_off()
            && let Some(id) = self.groups.find_parked(None, |_| true)
        {
            self.wake(id, now_ms);
        }
        while self.rivalry.exists
            && let Some(id) = self.groups.pop_dormant()
        {
            self.try_from(id, now_ms.max(self.groups.all[id].next_search_ms));
        }
    }

    pub(super) fn wake(&mut self, id: GroupId, now_ms: Millis) {
        self.groups.unpark(id);
        self.try_from(id, now_ms);
    }

    /// Makes a parked group due at the first time from `from_ms` on at which its timer would have rung.
    fn try_from(&mut self, id: GroupId, from_ms: Millis) {
        let tried_ms = self.groups.all[id].tried_ms;
        let rest_ms = (from_ms - tried_ms).max(1).checked_next_multiple_of(self.options.max_back_off_ms);
        self.groups.try_by(id, rest_ms.map_or(from_ms, |rest_ms| tried_ms + rest_ms));
    }

    /// Makes the offers and ends the reservations that are due, and finds a taker for a fresh offer.
    pub(super) fn catch_up(&mut self, cluster: &Cluster) {
        let now_ms = cluster.now_ms();
        while let Some(node) = self.hosts.pop_due(now_ms) {
            self.hosts.draw(node);
            self.show_offer(cluster, node);
        }
        while let Some((until_ms, node)) = self.reservations.pop_front_if(|(until_ms, _)| *until_ms <= now_ms)
        {
            if self.hosts.all[node].reserved.is_some_and(|(_, own_ms)| own_ms == until_ms) {
                self.end_reservation(cluster, node);
            }
        }
        // One group at a time, so that an offer does not wake a thousand of which one can have it.
        while self.woken.is_none()
            && let Some(&node) = self.fresh.front()
        {
            self.woken = self.oldest_taker(cluster, node);
            match self.woken {
                Some(id) => self.wake(id, now_ms),
                None => {
                    self.fresh.pop_front();
                    self.hosts.all[node].fresh = false;
                }
            }
        }
    }

    fn oldest_taker(&self, cluster: &Cluster, node: NodeId) -> Option<GroupId> {
        let room = (!self.scans_all).then_some(&self.hosts.all[node].room);
        let takes =
            |id: GroupId| self.accepts(cluster, id, node, &mut Aggregate::of(self.groups.all[id].shape.job));
        match self.hosts.all[node].reserved {
            _ if !self.hosts.is_offered(node) => None,
            Some((holder, _)) => Some(holder).filter(|&id| self.groups.is_parked(id) && takes(id)),
            None => self.groups.find_parked(room, takes),
        }
    }
}
