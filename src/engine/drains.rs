//! Graceful decommissioning: YARN's `DecommissioningNodesWatcher`.
//!
//! YARN tests a draining node at each of its heartbeats. Here only those are booked at which the test can come
//! out anew: the first, the one at the timeout, and the next after a container or an awaited app has ended.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::cluster::Cluster;
use super::container::Container;
use super::ids::{AppId, NodeId, Table};
use super::moment::Moment;
use super::step::{Appointment, StepLog};
use crate::model::Millis;

/// The journal's repeats are not worth a sort until it holds this many entries for each container's slot.
const UNSORTED_PER_SLOT: usize = 4;

/// An app, and the order that it has for as long as it is live.
type LiveApp = (AppId, u32);

#[derive(Debug, Default)]
pub(super) struct Drains {
    draining: FxHashMap<NodeId, Drain>,
    /// Until a node drains, what all nodes have told of, each with its order. One list is much cheaper to keep
    /// than one for each node.
    journal: Vec<(LiveApp, NodeId, u32)>,
    has_drained: bool,
    /// From then on, the apps whose containers each node has told of. They may have left shuffle data on it.
    reported: Table<NodeId, Reported>,
    /// One live app for each node that waits for apps. The others do not matter until that one has ended.
    awaited: BTreeSet<(AppId, NodeId)>,
}

#[derive(Debug, Default)]
struct Drain {
    timeout_ms: Option<Millis>,
    waits_for_apps: bool,
    /// Its first heartbeat while it drains, from which the timeout counts.
    since_ms: Option<Millis>,
    /// The heartbeat that has been booked for the timeout.
    booked: Option<Moment>,
}

#[derive(Debug, Default)]
struct Reported(Vec<LiveApp>);

impl Reported {
    fn add(&mut self, cluster: &Cluster, app: LiveApp) {
        if !is_live(cluster, app) || self.0.last() == Some(&app) {
            return;
        }
        if self.0.len() == self.0.capacity() {
            make_room(&mut self.0, 0, |&app| is_live(cluster, app));
        }
        self.0.push(app);
    }

    fn a_live_app(&mut self, cluster: &Cluster) -> Option<AppId> {
        while self.0.pop_if(|entry| !is_live(cluster, *entry)).is_some() {}
        self.0.last().map(|&(app, _)| app)
    }
}

/// Drops the entries that no longer matter and, if more than `unsorted` are left, the repeats.
#[cold]
fn make_room<T: Ord>(entries: &mut Vec<T>, unsorted: usize, matters: impl Fn(&T) -> bool) {
    entries.retain(matters);
    if entries.len() > unsorted {
        entries.sort_unstable();
        entries.dedup();
    }
    // So at least half of it is new by the next time.
    entries.reserve(entries.len());
}

fn app_of(container: &Container) -> LiveApp {
    (container.app, container.app_order)
}

fn is_live(cluster: &Cluster, (app, order): LiveApp) -> bool {
    cluster.apps[app].order == order
}

impl Drains {
    pub fn is_empty(&self) -> bool {
        self.draining.is_empty()
    }

    /// Remembers the apps of the containers that left their nodes in this step, in case those drain later.
    #[inline(always)]
    pub fn follow_step(&mut self, cluster: &Cluster) {
        for container in cluster.containers.given_up() {
            self.follow_container(cluster, container);
        }
    }

    #[inline(always)]
    fn follow_container(&mut self, cluster: &Cluster, container: &Container) {
        let (app, node) = (app_of(container), container.node);
        if !is_live(cluster, app) || !cluster.is_reported(container) {
            return;
        }
        if self.has_drained {
            return self.reported.entry(node).add(cluster, app);
        }
        if self.journal.len() == self.journal.capacity() {
            let unsorted = UNSORTED_PER_SLOT * cluster.containers.slots();
            make_room(&mut self.journal, unsorted, |entry| is_live(cluster, entry.0));
        }
        self.journal.push((app, node, cluster.nodes[node].order));
    }

    /// Starts to watch a node, or gives it new terms.
    pub fn watch(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        timeout_ms: Option<Millis>,
        waits_for_apps: bool,
    ) {
        self.has_drained = true;
        for (app, teller, order) in std::mem::take(&mut self.journal) {
            if cluster.nodes.get(teller).is_some_and(|teller| teller.order == order) {
                self.reported.entry(teller).add(cluster, app);
            }
        }
        let drain = self.draining.entry(node).or_default();
        (drain.timeout_ms, drain.waits_for_apps) = (timeout_ms, waits_for_apps);
        let containers = cluster.containers_on(node).map(|id| cluster.container(id));
        for container in containers.filter(|container| cluster.is_reported(container)) {
            self.reported.entry(node).add(cluster, app_of(container));
        }
    }

    /// Stops watching a node that is back in service.
    pub fn call_off(&mut self, node: NodeId) {
        self.draining.remove(&node);
    }

    /// Forgets a node that has joined or gone.
    pub fn forget(&mut self, node: NodeId) {
        self.draining.remove(&node);
        if self.reported.get(node).is_some() {
            self.reported[node] = Reported::default();
        }
    }

    /// Books a heartbeat of each node that waited for an app which has just ended.
    #[inline]
    pub fn follow_end(&mut self, cluster: &Cluster, step: &mut StepLog, app: AppId) {
        if self.awaited.is_empty() {
            return;
        }
        while let Some(&(_, node)) =
            self.awaited.range((app, NodeId::default())..).next().filter(|it| it.0 == app)
        {
            self.awaited.remove(&(app, node));
            if cluster.nodes[node].is_draining {
                step.appointments.push(Appointment::Heartbeat(node, 0));
            }
        }
    }

    /// The test with which a draining node's heartbeat starts: whether the node goes now.
    pub fn is_done(&mut self, cluster: &Cluster, step: &mut StepLog, node: NodeId) -> bool {
        let (now_ms, reported) = (cluster.now_ms(), self.reported.entry(node));
        let Some(drain) = self.draining.get_mut(&node) else { return false };
        let since_ms = *drain.since_ms.get_or_insert(now_ms);
        let deadline_ms = drain.timeout_ms.map(|timeout_ms| since_ms + timeout_ms);
        let containers = || cluster.containers_on(node).map(|id| cluster.container(id));
        let running = || containers().filter(|container| container.running);
        if deadline_ms.is_some_and(|deadline_ms| deadline_ms <= now_ms)
            || !running().any(Container::is_master) && reported.a_live_app(cluster).is_none()
            || !drain.waits_for_apps && running().next().is_none()
        {
            return true;
        }
        containers().for_each(|container| reported.add(cluster, app_of(container)));
        self.awaited.extend(reported.a_live_app(cluster).map(|app| (app, node)));
        // A node that starts its interval again moves that heartbeat.
        let due =
            deadline_ms.map(|deadline_ms| cluster.nodes[node].heartbeat_after(cluster.now, deadline_ms));
        if std::mem::replace(&mut drain.booked, due) != due {
            step.appointments
                .extend(deadline_ms.map(|deadline_ms| Appointment::Heartbeat(node, deadline_ms)));
        }
        false
    }
}
