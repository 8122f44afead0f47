//! Why a task waits, and whether the policy's books are right.

use super::Constrained;
use super::jobs::Aggregate;
use super::matching::Veto;
use crate::engine::{AppId, Cluster, Diagnostics, Obstacle};
use crate::model::{Error, Refusal, Result};
use crate::policy::shared::MasterBudget;

impl Diagnostics for Constrained {
    /// The veto of the host with room that came closest to taking the task. If no host has room, it
    /// is that of the closest of all hosts, since more room would not lift a constraint.
    fn obstacle(&mut self, cluster: &Cluster, app: AppId) -> Obstacle {
        if self.masters.holds(app) {
            return Obstacle::new(Refusal::MasterLimit, MasterBudget::RULE);
        }
        let Some(id) = cluster.app(app).open().first().and_then(|&request| self.groups.of(app, request))
        else {
            return Obstacle::new(Refusal::OwnDelay, "");
        };
        let (group, now_ms) = (&self.groups.all[id], cluster.now_ms());
        let mut aggregate = Aggregate::of(group.shape.job);
        let mut veto = |node| self.veto(cluster, group, node, &self.hosts.all[node].room, &mut aggregate);
        let (mut closest, mut reserved) = (None, false);
        for (node, _) in cluster.nodes_with_room(&group.shape.need.resources) {
            match (veto(node), self.hosts.all[node].reserved) {
                (None, Some((holder, until_ms))) if holder != id && until_ms > now_ms => reserved = true,
                (None, _)
                    if self.options.max_back_off_ms > 0 && group.wait_ms > self.options.first_delay_ms =>
                {
                    return Obstacle::new(Refusal::Turn, "yarnsim.constrained.max-back-off");
                }
                (None, _) => return Obstacle::new(Refusal::Turn, ""),
                (found, _) => closest = closest.max(found),
            }
        }
        if reserved {
            return Obstacle::new(Refusal::Reservation, "yarnsim.constrained.reservation-time");
        }
        if closest.is_none() {
            for (node, _) in cluster.nodes() {
                closest = closest.max(veto(node));
                if closest == Some(Veto::Insufficient) {
                    break;
                }
            }
        }
        closest.unwrap_or(Veto::Insufficient).obstacle()
    }

    fn audit(&mut self, cluster: &Cluster) -> Result<()> {
        let ensure = |holds: bool, fault: &str| if holds { Ok(()) } else { Err(Error::new(fault)) };
        ensure(self.jobs.counts_hold(cluster, &self.hosts.all), "a job's attribute counts are wrong")?;
        for (id, node) in cluster.nodes() {
            let host = &self.hosts.all[id];
            let (mut revocable_vcores, mut dying) = (host.room.revocable_vcores, 0);
            for task in cluster.containers_on(id).map(|task| cluster.container(task)) {
                if !task.running {
                    dying += 1;
                } else {
                    revocable_vcores += self.revocable_vcores(cluster.app(task.app), task.request);
                }
            }
            revocable_vcores += host.dying.iter().map(|&(_, vcores)| vcores).sum::<i64>();
            ensure(host.room.resources == node.free && host.dying.len() == dying, "a host is miscounted")?;
            ensure(
                host.room.revocable_vcores >= 0 && revocable_vcores == self.options.revocable_vcores_of(node),
                "a host's revocable CPU is miscounted",
            )?;
        }
        for (id, app) in cluster.apps() {
            let seated =
                |request| self.groups.of(id, request).is_some() == (app.requests[request].missing > 0);
            ensure(
                self.masters.holds(id) || app.requests.ids().all(seated),
                "the groups do not hold just the open requests",
            )?;
        }
        let could_start = |id: usize| {
            let mut aggregate = Aggregate::of(self.groups.all[id].shape.job);
            let takes = |node| !self.hosts.all[node].fresh && self.accepts(cluster, id, node, &mut aggregate);
            self.hosts.scan(takes).is_some()
        };
        ensure(self.groups.find_parked(None, could_start).is_none(), "a parked group has missed an offer")
    }
}
