//! Hosts, jobs and groups together: which offers a group may use, and whom a change to an offer wakes.

use rand_chacha::ChaCha8Rng;

use super::config::Config;
use super::groups::Groups;
use super::hosts::Hosts;
use super::jobs::{Aggregate, Jobs};
use super::matching::{GroupId, Shape, Veto};
use super::standing::Standings;
use crate::engine::{AppId, Cluster, NodeId, RequestId};
use crate::model::{Bookkeeping, Counter};

pub(super) struct State {
    pub config: Config,
    pub hosts: Hosts,
    pub jobs: Jobs,
    pub groups: Groups,
    pub standings: Standings,
}

impl State {
    pub fn new(config: Config, bookkeeping: Bookkeeping, random: ChaCha8Rng) -> Self {
        let (hosts, groups) = (Hosts::new(random), Groups::new(config.max_back_off_ms));
        Self { config, hosts, jobs: Jobs::new(bookkeeping), groups, standings: Standings::default() }
    }

    /// Whether a group may use a host's offer.
    pub fn accepts(&self, cluster: &Cluster, id: GroupId, node: NodeId, counts: &mut Aggregate) -> bool {
        cluster.work().count(Counter::NODES_EXAMINED);
        self.hosts.all[node].reserved.is_none_or(|(holder, _)| holder == id)
            && self.veto(cluster, &self.groups.all[id].shape, node, counts).is_none()
    }

    /// The first check that a host fails for a shape.
    #[inline]
    pub fn veto(&self, cluster: &Cluster, shape: &Shape, id: NodeId, counts: &mut Aggregate) -> Option<Veto> {
        let host = &self.hosts.all[id];
        if let Some((app, request)) = shape.confined
            && !cluster.app(app).requests[request].allows(id, cluster.node(id))
        {
            return Some(Veto::Elsewhere);
        }
        let count = |pair| self.jobs.count(cluster, &self.hosts, shape.job, counts, pair);
        let veto = shape.veto(&host.pairs, &host.room, cluster.now_ms() >= host.closed_from_ms, count);
        counts.met_limit |= veto == Some(Veto::Limit);
        veto
    }

    /// Takes a request out of its group. A group that ends gives up its reservation.
    pub fn unseat(&mut self, cluster: &Cluster, app: AppId, request: RequestId) {
        if let Some(node) = self.groups.unseat(app, request).and_then(|ended| ended.reserved) {
            self.end_reservation(cluster, node);
        }
    }

    /// Unseats an app's requests that miss nothing any more, and gives whether there were any.
    pub fn unseat_closed(&mut self, cluster: &Cluster, app: AppId) -> bool {
        let (is_closed, mut any) = (|&id: &RequestId| cluster.app(app).requests[id].missing == 0, false);
        while let Some(request) = { self.groups.seated(app).find(is_closed) } {
            self.unseat(cluster, app, request);
            any = true;
        }
        any
    }

    /// A host's free room changed, so its offer goes back and a new one follows.
    pub fn withdraw_offer(&mut self, cluster: &Cluster, node: NodeId) {
        self.hosts.withdraw(node, &cluster.node(node).free, cluster.now_ms() + self.config.reoffer_delay_ms);
        self.groups.follow_host_change(cluster.now_ms(), self.standings.has_rivals);
    }

    pub fn show_offer(&mut self, cluster: &Cluster, node: NodeId) {
        self.hosts.show(node, cluster.node(node), &self.config);
        self.groups.follow_host_change(cluster.now_ms(), self.standings.has_rivals);
        if self.groups.any_parked() {
            self.hosts.mark_fresh(node);
        }
    }

    /// Has every group look at a host's offer anew, unless the host is between offers.
    pub fn show_offer_again(&mut self, cluster: &Cluster, node: NodeId) {
        if self.hosts.is_offered(node) {
            self.show_offer(cluster, node);
        }
    }

    /// Opens a host to every group again, if it is reserved.
    pub fn end_reservation(&mut self, cluster: &Cluster, node: NodeId) {
        let Some((holder, _)) = self.hosts.all[node].reserved.take() else { return };
        self.hosts.note_change(node);
        if let Some(group) = self.groups.all.get_mut(holder) {
            group.reserved = None;
            self.groups.wake(holder, cluster.now_ms());
        }
        self.show_offer_again(cluster, node);
    }

    /// Makes the offers and ends the reservations that are due, and finds a taker for a fresh offer.
    pub fn catch_up(&mut self, cluster: &Cluster) {
        let now_ms = cluster.now_ms();
        while let Some(node) = self.hosts.pop_due_offer(now_ms) {
            self.show_offer(cluster, node);
        }
        while let Some(node) = self.hosts.pop_due_reservation(now_ms) {
            self.end_reservation(cluster, node);
        }
        // One group at a time, so that an offer does not wake a thousand of which one can have it.
        while self.groups.taker.is_none()
            && let Some(node) = self.hosts.first_fresh()
        {
            self.groups.taker = self.oldest_taker(cluster, node);
            match self.groups.taker {
                Some(id) => self.groups.wake(id, now_ms),
                None => self.hosts.pop_fresh(),
            }
        }
    }

    fn oldest_taker(&self, cluster: &Cluster, node: NodeId) -> Option<GroupId> {
        let host = &self.hosts.all[node];
        let takes = |id| self.accepts(cluster, id, node, &mut Aggregate::default());
        match host.reserved {
            _ if !self.hosts.is_offered(node) => None,
            Some((holder, _)) => Some(holder).filter(|&id| self.groups.is_parked(id) && takes(id)),
            None => self.groups.find_parked((!self.config.scans_all).then_some(&host.room), takes),
        }
    }
}
