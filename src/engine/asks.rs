//! Stating and cancelling an app's requests, and what that means for its reservations.

use super::ids::{AppId, RequestId};
use super::policy::Change;
use super::resource_manager::ResourceManager;
use super::step::Effect;
use crate::model::Rejection;

/// Has each of these requests miss so many containers. As in YARN, the app's other open requests are
/// checked and rounded again too.
pub(super) fn ask(
    manager: &mut ResourceManager,
    id: AppId,
    asks: &[(RequestId, u32)],
) -> Result<(), Rejection> {
    let version = manager.cluster.nodes.census.version;
    // That can change them only if the nodes, the configuration or the app's queue changed.
    if std::mem::replace(&mut manager.cluster.apps[id].sized_for, version) != version {
        for index in 0..manager.cluster.apps[id].open().len() {
            let app = &manager.cluster.apps[id];
            let request = app.open()[index];
            if app.requests[request].increase.is_none() {
                state(manager, id, request, app.requests[request].missing)?;
            }
        }
    }
    asks.iter().try_for_each(|&(request, missing)| state(manager, id, request, missing))?;
    requests_changed(manager, id);
    Ok(())
}

#[inline]
fn state(
    manager: &mut ResourceManager,
    app: AppId,
    request: RequestId,
    missing: u32,
) -> Result<(), Rejection> {
    let asked = &manager.cluster.apps[app].requests[request].asked;
    let size = manager.policy.size(&manager.cluster, app, request, asked)?;
    manager.cluster.apps[app].requests[request].default_partition = manager.policy.default_partition(app);
    manager.cluster.state_request(app, request, missing, Some(size));
    Ok(())
}

pub(super) fn cancel(manager: &mut ResourceManager, app: AppId, request: RequestId) {
    if manager.cluster.apps[app].requests[request].missing > 0 {
        manager.cluster.state_request(app, request, 0, None);
        requests_changed(manager, app);
    }
}

fn requests_changed(manager: &mut ResourceManager, app: AppId) {
    (manager.step.effect, manager.step.has_asked) = (Effect::Progress, true);
    lapse_reservations(manager, app);
    manager.step.make_reservations_due(&mut manager.cluster, app);
    manager.notify(Change::Requested(app));
}

/// One starved app may reserve hundreds of nodes. Once it has all that it asked for, the next heartbeat
/// of each would only drop the reservation, so those heartbeats are skipped. If the app then asks again,
/// the reservations of the nodes that have had a heartbeat since must be gone first.
fn lapse_reservations(manager: &mut ResourceManager, app: AppId) {
    let Some(filled_at) = manager.cluster.apps[app].filled_at.take().filter(|_| manager.skips_idle) else {
        return;
    };
    let mut next = manager.cluster.apps[app].reserved_nodes.first();
    while let Some(id) = next {
        next = manager.cluster.reservation_links.next(id);
        let node = &manager.cluster.nodes[id];
        if node.reservation.as_ref().is_some_and(|reservation| reservation.until_room)
            && node.heartbeat_after(filled_at, 0) <= manager.cluster.now
        {
            manager.unreserve(id);
        }
    }
}
