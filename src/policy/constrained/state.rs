//! Hosts, jobs and groups together: which offers a group may use, and whom a change to an offer wakes.

use rand_chacha::ChaCha8Rng;

use super::attributes::Attributes;
use super::config::Config;
use super::groups::Groups;
use super::hosts::Hosts;
use super::jobs::{Aggregate, Jobs};
use super::matching::{GroupId, Shape, Veto};
use super::pools::{self, Facet, Pools};
use super::standing::Standings;
use crate::engine::{AppId, Cluster, NodeId, RequestId};
use crate::model::{Bookkeeping, Counter};

/// A parked group takes memory in each pool of its cover.
const MOST_POOLS_WHILE_PARKED: usize = 512;

pub(super) struct State {
    pub config: Config,
    pub attributes: Attributes,
    pub hosts: Hosts,
    pub jobs: Jobs,
    pub groups: Groups,
    pub standings: Standings,
    /// The parked groups that have just refused an offer.
    refusers: Vec<GroupId>,
}

impl State {
    pub fn new(config: Config, bookkeeping: Bookkeeping, random: ChaCha8Rng) -> Self {
        let (hosts, groups) = (Hosts::new(random), Groups::new(config.max_back_off_ms));
        let (attributes, jobs) = (Attributes::new(), Jobs::new(bookkeeping));
        Self {
            config,
            attributes,
            hosts,
            jobs,
            groups,
            standings: Standings::default(),
            refusers: Vec::new(),
        }
    }

    /// Whether a group may use a host's offer.
    pub fn accepts(&self, cluster: &Cluster, id: GroupId, node: NodeId, counts: &mut Aggregate) -> bool {
        cluster.work().count(Counter::NODES_EXAMINED);
        self.hosts.prefetch_with_node(cluster, node);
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

    /// At most `budget` pools that hold every host that a group could accept, but not one that it has refused.
    pub fn cover(
        &self,
        cluster: &Cluster,
        id: GroupId,
        node: NodeId,
        budget: usize,
        counts: &mut Aggregate,
    ) -> Option<Pools> {
        let shape = &self.groups.all[id].shape;
        let count = |pair| self.jobs.count(cluster, &self.hosts, shape.job, counts, pair);
        pools::cover((cluster, &self.attributes), shape, (node, &self.hosts.all[node].pairs), budget, count)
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
        if !self.groups.parked.is_empty() {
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
        while let Some(node) = self.hosts.pop_due_offer(cluster) {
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

    fn oldest_taker(&mut self, cluster: &Cluster, node: NodeId) -> Option<GroupId> {
        let mut refusers = std::mem::take(&mut self.refusers);
        let (host, parked) = (&self.hosts.all[node], &self.groups.parked);
        let takes = |id| self.accepts(cluster, id, node, &mut Aggregate::default());
        let taker = match host.reserved {
            _ if !self.hosts.is_offered(node) => None,
            Some((holder, _)) => Some(holder).filter(|&id| parked.contains(id) && takes(id)),
            None if self.config.scans_all => parked.find(takes),
            None if cluster.now_ms() >= host.closed_from_ms => None,
            None => {
                let pools = |facet: Facet| facet.pools(cluster, node, &host.pairs);
                parked.find_for(&host.room, pools, |id| {
                    takes(id) || {
                        refusers.push(id);
                        false
                    }
                })
            }
        };
        refusers.drain(..).for_each(|id| self.note_refusal(cluster, id, node));
        self.refusers = refusers;
        taker
    }

    /// Gives a parked group a cover, once its refusals have paid for one.
    fn note_refusal(&mut self, cluster: &Cluster, id: GroupId, node: NodeId) {
        self.groups.all[id].refusals += 1;
        let budget =
            pools::budget(self.groups.all[id].refusals).map(|pools| pools.min(MOST_POOLS_WHILE_PARKED));
        if let Some(cover) =
            budget.and_then(|it| self.cover(cluster, id, node, it, &mut Aggregate::default()))
        {
            self.groups.cover(id, &cover);
        }
    }
}
