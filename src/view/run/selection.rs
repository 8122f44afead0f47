//! A first pass over `queues.csv`, to choose what is worth a chart.

use std::path::Path;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::figures::counted;
use crate::model::{Millis, Name, Result, queue_names};
use crate::record::{Outcome, read_queues};
use crate::view::chart::{COLOURS, GREY};

pub const MEMORY: &str = "memory_mb";
/// How many queues have a chart or a line of their own. The others are folded into one.
const QUEUES_SHOWN: usize = 6;

pub struct Selection<'a> {
    /// The busiest first.
    pub resources: Vec<&'a str>,
    /// The busiest resource of which the policy gives shares.
    pub resource: &'a str,
    /// For each leaf that held apps, its group.
    pub group_of: FxHashMap<Name, usize>,
    /// The name and colour of the leaves that asked for the most memory, and then of the others as one.
    pub groups: Vec<(String, usize)>,
    /// Every queue that has a row, with its demand for memory summed over time.
    pub demands_mb_ms: FxHashMap<Name, f64>,
}

impl<'a> Selection<'a> {
    pub fn of(folder: &Path, outcome: &'a Outcome) -> Result<Self> {
        let mut resources: Vec<_> = outcome.utilisation.keys().map(String::as_str).collect();
        resources.sort_by(|a, b| outcome.utilisation[*b].total_cmp(&outcome.utilisation[*a]));
        resources.truncate(COLOURS);
        let (mut shared, mut demands) = (resources.len(), FxHashMap::<Name, (f64, f64)>::default());
        read_queues(folder, |row| {
            if row.resource == MEMORY {
                // Each change counts until the run's end, and a later one corrects it.
                let ((level, area), left_ms): (_, Millis) = (
                    demands.entry(row.queue.into()).or_default(),
                    outcome.end_ms.saturating_sub(row.time_ms),
                );
                *area += (row.demand as f64 - std::mem::replace(level, row.demand as f64)) * left_ms as f64;
            }
            let busier = resources[..shared].iter().position(|&known| known == row.resource);
            let is_owed = |_: &usize| row.share > Some(0) && outcome.queues.contains_key(row.queue);
            shared = busier.filter(is_owed).unwrap_or(shared);
        })?;
        let demands_mb_ms: FxHashMap<_, _> =
            demands.into_iter().map(|(name, (_, area))| (name, area)).collect();
        let area = |leaf: &str| demands_mb_ms.get(leaf).copied().unwrap_or(0.0);
        let mut leaves: Vec<_> = outcome.queues.keys().map(String::as_str).collect();
        // A leaf has no figures of apps if they have all moved out of it.
        let parents: FxHashSet<_> =
            demands_mb_ms.keys().flat_map(|name| queue_names::parents(name)).collect();
        let is_left = |name: &&str| {
            *name != "root"
                && !parents.contains(name)
                && !outcome.queues.contains_key(*name)
                && area(name) > 0.0
        };
        leaves.extend(demands_mb_ms.keys().map(Name::as_str).filter(is_left).sorted());
        leaves.sort_by(|a, b| area(b).total_cmp(&area(a)));
        let mut groups: Vec<_> = leaves.iter().map(ToString::to_string).zip(0..=QUEUES_SHOWN).collect();
        // A single queue is not worth folding away.
        if leaves.len() > groups.len() {
            groups[QUEUES_SHOWN] = (counted((leaves.len() - QUEUES_SHOWN) as u64, "other queue"), GREY);
        }
        let group_of =
            leaves.into_iter().map(Name::from).zip((0..).map(|rank| QUEUES_SHOWN.min(rank))).collect();
        let resource = resources.get(shared).or(resources.first()).copied().unwrap_or(MEMORY);
        Ok(Self { resources, resource, group_of, groups, demands_mb_ms })
    }
}
