//! What a program has been told and is still to be told, and the names by which it knows things.

use std::iter::{RepeatN, repeat_n};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::value::{RawValue, to_raw_value};

use super::answers::{Decisions, Placement};
use super::news::{News, Teller};
use crate::engine::{Actions, AppId, Change, Cluster, ContainerId, Id, NodeId, RequestId};
use crate::model::{Name, Result, limits};

#[derive(Default)]
pub(super) struct Books {
    pub news: Vec<Box<RawValue>>,
    is_clairvoyant: bool,
    resource_names: Vec<Name>,
    nodes: FxHashMap<Name, NodeId>,
    apps: FxHashMap<Name, AppId>,
    waiting: FxHashSet<AppId>,
    running: FxHashMap<u64, ContainerId>,
}

impl Books {
    pub fn new(is_clairvoyant: bool) -> Self {
        Self { is_clairvoyant, ..Self::default() }
    }

    /// Whether any request is open.
    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn teller<'a>(&'a self, cluster: &'a Cluster) -> Teller<'a> {
        Teller { cluster, resource_names: &self.resource_names, is_clairvoyant: self.is_clairvoyant }
    }

    /// A node or an app may bring a new type.
    pub fn learn_resource_names(&mut self, cluster: &Cluster) {
        self.resource_names = cluster.catalog().resource_names();
    }

    fn tell(&mut self, cluster: &Cluster, news: impl for<'a> FnOnce(Teller<'a>) -> News<'a>) {
        // Only a map with keys that are not text could fail to become JSON.
        let line = to_raw_value(&news(self.teller(cluster))).ok();
        self.news.extend(line);
    }

    /// Notes a change, and gives whether it is one that programs hear of.
    pub fn follow(&mut self, cluster: &Cluster, change: Change<'_>) -> bool {
        let at_ms = cluster.now_ms();
        match change {
            Change::NodeAdded(node) => {
                self.learn_resource_names(cluster);
                self.nodes.insert(cluster.node_name(node).into(), node);
                self.tell(cluster, |teller| News::NodeAdded(teller.node(node)));
            }
            Change::NodeRemoved(node) => {
                self.nodes.remove(cluster.node_name(node));
                self.tell(cluster, |teller| News::NodeRemoved { node: teller.cluster.node_name(node) });
            }
            Change::NodeResized { node, .. } => {
                self.learn_resource_names(cluster);
                self.tell(cluster, |teller| News::NodeResized {
                    node: teller.cluster.node_name(node),
                    size: teller.size(&teller.cluster.node(node).total),
                    free: teller.free(node),
                });
            }
            Change::RoomReturned(node) => self.tell(cluster, |teller| News::RoomReturned {
                node: teller.cluster.node_name(node),
                free: teller.free(node),
            }),
            Change::AttemptStarted(id) => {
                let app = cluster.app(id);
                if self.apps.insert(app.spec.name.clone(), id).is_none() {
                    self.learn_resource_names(cluster);
                    self.tell(cluster, |it| News::AppAdded(it.app(id, it.cluster.queues().name(app.queue))));
                }
            }
            Change::Prioritized { app, priority } => self.tell(cluster, |teller| News::AppPriority {
                app: &teller.cluster.app(app).spec.name,
                priority,
            }),
            Change::Requested(app) | Change::AttemptEnded { app, last: false } => {
                self.follow_requests(cluster, app);
                self.tell(cluster, |teller| teller.requests(app));
            }
            Change::AttemptEnded { app, last: true } => {
                self.waiting.remove(&app);
                self.apps.remove(&cluster.app(app).spec.name);
                self.tell(cluster, |teller| News::AppEnded {
                    app: &teller.cluster.app(app).spec.name,
                    at_ms,
                });
            }
            Change::Released(id) => {
                self.running.remove(&cluster.container(id).serial);
                self.tell(cluster, |teller| {
                    let container = teller.cluster.container(id);
                    News::Released {
                        container: container.serial,
                        app: &teller.cluster.app(container.app).spec.name,
                        node: teller.cluster.node_name(container.node),
                        size: teller.size(&container.size),
                        free: teller.free(container.node),
                        at_ms,
                    }
                });
            }
            _ => return false,
        }
        true
    }

    pub fn follow_node(&mut self, cluster: &Cluster, id: NodeId) {
        self.tell(cluster, |teller| match (teller.cluster.node_name(id), teller.cluster.node(id)) {
            (node, state) if state.is_draining() => News::NodeDraining { node },
            (node, state) => News::NodeUpdated { node, mode: state.mode, outage_at_ms: state.outage_at_ms },
        });
    }

    fn follow_requests(&mut self, cluster: &Cluster, app: AppId) {
        match cluster.app(app).open() {
            [] => self.waiting.remove(&app),
            _ => self.waiting.insert(app),
        };
    }

    /// Does what an answer says, and gives whether that started a container. `beating` is the heartbeat's node.
    pub fn carry_out(
        &mut self,
        actions: &mut Actions<'_>,
        beating: Option<NodeId>,
        decisions: &Decisions<'_>,
    ) -> Result<bool> {
        let running = self.running.len();
        for placement in &decisions.place {
            for (app, request, node) in self.find(actions, beating, placement)? {
                let container = actions.allocate(app, request, node)?;
                self.follow_start(actions, container);
            }
        }
        for group in &decisions.place_all {
            let found = group.iter().map(|it| self.find(actions, beating, it)).flatten_ok();
            // One more than any cluster holds is enough to be refused.
            let group: Vec<_> = found.take(limits::LIVE_CONTAINERS + 1).try_collect()?;
            let started = actions.allocate_all(&group)?.unwrap_or_default();
            let containers = started.iter().map(|&id| actions.container(id).serial).collect();
            self.tell(actions, |_| News::PlacedAll { containers });
            started.into_iter().for_each(|container| self.follow_start(actions, container));
        }
        for serial in &decisions.preempt {
            let rule = || format!("it preempted container {serial}, which is not running");
            let container = *self.running.get(serial).ok_or_else(|| actions.violation(rule()))?;
            actions.preempt(container)?;
        }
        for name in &decisions.kill {
            let app = self.live_app(actions, "killed", name)?;
            actions.kill(app)?;
        }
        Ok(self.running.len() > running)
    }

    fn live_app(&self, actions: &mut Actions<'_>, verb: &str, name: &str) -> Result<AppId> {
        let rule = || format!("it {verb} app {name:?}, which is not live");
        self.apps.get(name).copied().ok_or_else(|| actions.violation(rule()))
    }

    fn find(
        &self,
        actions: &mut Actions<'_>,
        beating: Option<NodeId>,
        placement: &Placement<'_>,
    ) -> Result<RepeatN<(AppId, RequestId, NodeId)>> {
        let app = self.live_app(actions, "placed", &placement.app)?;
        let node = match placement.node.as_deref() {
            Some(name) => self.nodes.get(name).copied().ok_or_else(|| {
                actions.violation(format!("it placed a container on node {name:?}, which is not present"))
            }),
            None => beating.ok_or_else(|| actions.violation("a placement in a round must name its `node`")),
        };
        let target = (app, RequestId::at(placement.request as usize), node?);
        Ok(repeat_n(target, placement.count.unwrap_or(1) as usize))
    }

    fn follow_start(&mut self, cluster: &Cluster, id: ContainerId) {
        let container = cluster.container(id);
        self.running.insert(container.serial, id);
        if cluster.app(container.app).open().is_empty() {
            self.waiting.remove(&container.app);
        }
        // The engine chose among the waiting tasks, so the program cannot tell whose hosts no longer count.
        if container.has_task {
            self.tell(cluster, |Teller { cluster, .. }| {
                let app = cluster.app(container.app);
                let places = app.requests[container.request].places.iter();
                let hosts = places.flat_map(|places| places.hosts_of_task(container.task));
                News::TaskChosen {
                    container: container.serial,
                    app: &app.spec.name,
                    request: container.request.index(),
                    hosts: hosts.unique().map(|host| cluster.node_name(host)).collect(),
                }
            });
        }
    }
}
