//! The cluster as its nodes' sizes alone, and how long an app would take with all of it to itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::app::App;
use super::cluster::Cluster;
use super::ids::{NodeId, Table};
use super::node::Node;
use super::run_time;
use crate::model::{Millis, NodeSize, Resources};

/// A run names no more sizes than this.
const SIZES_LISTED: usize = 10;

#[derive(Debug, Default)]
pub(super) struct EmptyCluster {
    /// By their amounts.
    sizes: BTreeMap<SmallVec<[i64; 4]>, Nodes>,
    /// The size with which each present node joined, and the one that it has.
    counted: Table<NodeId, Option<[Resources; 2]>>,
}

#[derive(Debug)]
struct Nodes {
    size: Resources,
    present: u64,
    /// The present nodes that joined with this size, and the most that there have been.
    joined: u64,
    peak: u64,
}

impl EmptyCluster {
    /// Follows a node that has come, gone or been resized. One that drains keeps its size until it goes.
    pub fn follow(&mut self, id: NodeId, node: &Node) {
        if node.is_draining {
            return;
        }
        let joined_with = self.counted.entry(id).take().map(|[first, last]| {
            self.of_size(&first).joined -= 1;
            self.of_size(&last).present -= 1;
            first
        });
        if node.present {
            let first = joined_with.unwrap_or_else(|| node.total.clone());
            let mut nodes = self.of_size(&node.total);
            nodes.present += 1;
            if first != node.total {
                nodes = self.of_size(&first);
            }
            nodes.joined += 1;
            nodes.peak = nodes.peak.max(nodes.joined);
            self.counted[id] = Some([first, node.total.clone()]);
        }
    }

    fn of_size(&mut self, size: &Resources) -> &mut Nodes {
        let none = || Nodes { size: size.clone(), present: 0, joined: 0, peak: 0 };
        self.sizes.entry(size.amounts().collect()).or_insert_with(none)
    }

    /// The sizes with which nodes joined, the commonest first.
    pub fn node_sizes(&self, cluster: &Cluster) -> Vec<NodeSize> {
        let mut all: Vec<_> = self.sizes.values().filter(|nodes| nodes.peak > 0).collect();
        all.sort_by_key(|nodes| Reverse(nodes.peak));
        let listed = |nodes: &Nodes| NodeSize {
            size: cluster.catalog().describe_briefly(&nodes.size),
            nodes: nodes.peak,
        };
        all.into_iter().take(SIZES_LISTED).map(listed).collect()
    }

    /// How many containers of a size fit at once beside a master, or any number from `enough` up.
    fn slots(&self, cluster: &Cluster, size: &Resources, mut master: Option<&Resources>, enough: u64) -> u64 {
        let types = if cluster.counts_memory_only { 1 } else { size.types() };
        let on = |room: &Resources| {
            let asked = (0..types).filter(|&kind| size.get(kind) > 0);
            asked.map(|kind| (room.get(kind) / size.get(kind)).max(0) as u64).min().unwrap_or(enough)
        };
        let mut slots = 0_u64;
        for Nodes { size: node, present, .. } in self.sizes.values().filter(|nodes| nodes.present > 0) {
            let beside =
                master.take_if(|master| cluster.fits(master, node)).map(|master| on(&(node - master)));
            let others = on(node).saturating_mul(present - u64::from(beside.is_some()));
            slots = slots.saturating_add(others).saturating_add(beside.unwrap_or(0));
            if slots >= enough {
                break;
            }
        }
        slots
    }

    /// Whether so many containers of a size fit at once beside an app's master.
    pub fn holds(&self, cluster: &Cluster, app: &App, size: &Resources, count: u32) -> bool {
        let master = app.master_request.map(|id| &app.requests[id].size);
        self.slots(cluster, size, master, count.into()) >= count.into()
    }

    /// An app's run time alone. There is none for an app that never ends, that does not fit, or whose work was changed.
    #[inline]
    pub fn run_time_ms(&self, cluster: &Cluster, app: &App) -> Option<Millis> {
        let slots = |asked: &Resources, enough| {
            let rounded =
                app.requests.iter().find(|request| request.asked == *asked && !request.size.is_zero());
            let master = app.master_request.map(|id| &app.requests[id].size);
            self.slots(cluster, rounded.map_or(asked, |request| &request.size), master, enough)
        };
        match (&app.spec.stages[..], &app.spec.behaviour) {
            (_, Some(behaviour)) => run_time::of_framework_app(behaviour, slots),
            _ if app.is_open_ended() || app.is_instructed => None,
            // Most apps of a large trace are one task, which is known to fit once it has started.
            ([stage], _) if stage.count == 1 && app.started_ms.is_some() => {
                Some(stage.delay_ms.max(stage.not_before_ms) + stage.durations.of(0)?)
            }
            (stages, _) => run_time::of_stages(stages, slots),
        }
    }
}
