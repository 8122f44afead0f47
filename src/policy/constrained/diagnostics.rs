//! Why a task waits, and whether the policy's books are right.

use super::jobs::Aggregate;
use super::masters::Masters;
use super::matching::Veto;
use super::state::State;
use crate::engine::{AppId, Cluster, Obstacle};
use crate::model::{Error, Refusal, Result};
use crate::policy::shared::MasterBudget;

/// The veto of the host with room that came closest to taking the task. If no host has room, it
/// is that of the closest of all hosts, since more room would not lift a constraint.
pub(super) fn obstacle(cluster: &Cluster, state: &State, masters: &Masters, app: AppId) -> Obstacle {
    let State { config, hosts, groups, .. } = state;
    if masters.holds(app) {
        return Obstacle::new(Refusal::MasterLimit, MasterBudget::RULE);
    }
    let Some(id) = cluster.app(app).open().first().and_then(|&request| groups.of(app, request)) else {
        return Obstacle::new(Refusal::OwnDelay, "");
    };
    let (group, now_ms) = (&groups.all[id], cluster.now_ms());
    let mut counts = Aggregate::default();
    let mut veto = |node| state.veto(cluster, &group.shape, node, &mut counts);
    let (mut closest, mut reserved) = (None, false);
    for (node, _) in cluster.nodes_with_room(&group.shape.need.resources) {
        match (veto(node), hosts.all[node].reserved) {
            (None, Some((holder, until_ms))) if holder != id && until_ms > now_ms => reserved = true,
            (None, _) if config.max_back_off_ms > 0 && group.wait_ms > config.first_delay_ms => {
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

pub(super) fn audit(cluster: &Cluster, state: &State, masters: &Masters) -> Result<()> {
    let State { config, hosts, jobs, groups, .. } = state;
    let ensure = |holds: bool, fault: &str| if holds { Ok(()) } else { Err(Error::new(fault)) };
    ensure(jobs.counts_hold(cluster, hosts), "a job's attribute counts are wrong")?;
    for (id, node) in cluster.nodes() {
        let host = &hosts.all[id];
        let tasks = || cluster.containers_on(id).map(|task| cluster.container(task));
        let running = tasks().filter(|task| task.running);
        let held = running.map(|task| config.revocable_need(cluster.app(task.app), task.request));
        let held: i64 = held.chain(host.dying.iter().map(|&(_, vcores)| vcores)).sum();
        let dying = tasks().filter(|task| !task.running).count();
        ensure(host.room.resources == node.free && host.dying.len() == dying, "a host is miscounted")?;
        let free = host.room.revocable_vcores;
        ensure(
            (free >= 0 || node.is_resized()) && free + held == config.revocable_room(&node.total),
            "a host's revocable CPU is miscounted",
        )?;
    }
    for (id, app) in cluster.apps() {
        let is_seated = |&request| groups.of(id, request).is_some();
        let agree = app.open().iter().all(is_seated) && groups.seated(id).count() == app.open().len();
        ensure(agree || masters.holds(id), "the groups do not hold just the open requests")?;
    }
    let could_start = |id| {
        let mut counts = Aggregate::default();
        let mut seen = cluster.nodes().filter(|&(node, _)| hosts.is_offered(node) && !hosts.all[node].fresh);
        seen.any(|(node, _)| state.accepts(cluster, id, node, &mut counts))
    };
    ensure(groups.parked.find(could_start).is_none(), "a parked group has missed an offer")
}
