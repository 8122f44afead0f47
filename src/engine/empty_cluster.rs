//! The cluster as its nodes' sizes alone, and how long an app would take with all of it to itself.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use smallvec::SmallVec;

use super::app::App;
use super::cluster::Cluster;
use super::ids::{Id, RequestId};
use super::node::Node;
use crate::model::{Durations, Millis, NodeSize, Resources, StageLabel};

/// A run names no more sizes than this.
const SIZES_LISTED: usize = 10;

#[derive(Debug, Default)]
pub(super) struct EmptyCluster {
    /// By their amounts.
    sizes: BTreeMap<SmallVec<[i64; 4]>, Nodes>,
}

#[derive(Debug)]
struct Nodes {
    size: Resources,
    present: u64,
    peak: u64,
}

impl EmptyCluster {
    /// Counts a node in if it is present, and out if not.
    pub fn follow(&mut self, node: &Node) {
        let none = || Nodes { size: node.total.clone(), present: 0, peak: 0 };
        let nodes = self.sizes.entry(node.total.amounts().collect()).or_insert_with(none);
        nodes.present = if node.present { nodes.present + 1 } else { nodes.present - 1 };
        nodes.peak = nodes.peak.max(nodes.present);
    }

    /// The commonest sizes first.
    pub fn node_sizes(&self, cluster: &Cluster) -> Vec<NodeSize> {
        let mut all: Vec<_> = self.sizes.values().collect();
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

    /// An app's run time alone, without heartbeats' delays: the longest chain of its stages, each in as many
    /// waves as the nodes need or, if that is longer, the time that all its tasks fill the nodes for. There is
    /// none for an app whose stages do not tell, or that does not fit.
    #[inline]
    pub fn run_time_ms(&self, cluster: &Cluster, app: &App) -> Option<Millis> {
        let stages = &app.spec.stages;
        if stages.is_empty() || app.is_open_ended() {
            return None;
        }
        // Most apps of a large trace are one task, which is known to fit once it has started.
        if let ([stage], Some(_)) = (&stages[..], app.started_ms)
            && stage.count == 1
        {
            return Some(stage.delay_ms.max(stage.not_before_ms) + stage.durations.of(0)?);
        }
        let master = app.master_request.map(|id| &app.requests[id].size);
        let tasks = stages.iter().map(|stage| u64::from(stage.count)).sum();
        let (mut ends_ms, mut filled_ms) =
            (SmallVec::<[Option<Millis>; 4]>::from_elem(None, stages.len()), 0.0);
        // A stage may come before one that it follows, and is then reached by a later pass.
        for _ in 0..stages.len() {
            for (index, stage) in stages.iter().enumerate() {
                let ready_ms =
                    stage.after.iter().try_fold(0, |at_ms, &it| Some(ends_ms[it as usize]?.max(at_ms)));
                let Some(ready_ms) = ready_ms.filter(|_| ends_ms[index].is_none()) else { continue };
                let request = app.requests.get(RequestId::at(index));
                let rounded =
                    request.filter(|it| it.stage == StageLabel::Stage(index as u32) && !it.size.is_zero());
                let slots =
                    self.slots(cluster, rounded.map_or(&stage.resources, |it| &it.size), master, tasks);
                let (span_ms, work_ms) = in_waves(&stage.durations, stage.count, slots)?;
                filled_ms += if slots < tasks { work_ms / slots.max(1) as f64 } else { 0.0 };
                ends_ms[index] =
                    Some((ready_ms + stage.delay_ms).max(stage.not_before_ms).checked_add(span_ms)?);
            }
            if let Some(end_ms) = ends_ms.iter().try_fold(0, |last_ms, end_ms| Some((*end_ms)?.max(last_ms)))
            {
                return Some(end_ms.max(filled_ms as Millis));
            }
        }
        None
    }
}

/// How long tasks take if each starts in the first slot that comes free, and their run times summed.
fn in_waves(durations: &Durations, count: u32, slots: u64) -> Option<(Millis, f64)> {
    match durations {
        _ if count == 0 => Some((0, 0.0)),
        _ if slots == 0 => None,
        Durations::Forever => None,
        Durations::Same(each_ms) => {
            Some((each_ms.checked_mul(u64::from(count).div_ceil(slots))?, *each_ms as f64 * f64::from(count)))
        }
        Durations::Each(all_ms) => {
            let work_ms = all_ms.iter().map(|&each_ms| each_ms as f64).sum();
            let Some((first, later)) = all_ms.split_at_checked(usize::try_from(slots).unwrap_or(usize::MAX))
            else {
                return Some((*all_ms.iter().max()?, work_ms));
            };
            let mut ends_ms: BinaryHeap<_> = first.iter().copied().map(Reverse).collect();
            for each_ms in later {
                let mut earliest = ends_ms.peek_mut()?;
                earliest.0 = earliest.0.checked_add(*each_ms)?;
            }
            Some((ends_ms.iter().map(|end_ms| end_ms.0).max()?, work_ms))
        }
    }
}
