//! The cluster over time: samples of its queues, and the area under its usage.

use super::cluster::Cluster;
use super::ids::{AppId, Id, QueueId, Table};
use super::policy::Policy;
use super::queues::Load;
use super::shares::Shares;
use super::subtotals::Subtotals;
use crate::model::{MEMORY, Millis, Observer, QueueSample, Resources, Result, VCORES};

const SECOND_MS: Millis = 1000;
const MINUTE_MS: Millis = 60 * SECOND_MS;
const HOUR_MS: Millis = 60 * MINUTE_MS;

/// The default sampling interval up to each time, so that a run of any length gives a few
/// thousand samples. Past the last it is an hour.
const DEFAULT_INTERVALS_MS: [(Millis, Millis); 4] = [
    (10 * MINUTE_MS, SECOND_MS),
    (2 * HOUR_MS, 10 * SECOND_MS),
    (48 * HOUR_MS, MINUTE_MS),
    (30 * 24 * HOUR_MS, 10 * MINUTE_MS),
];

#[derive(Debug, Default)]
pub(super) struct Sampler {
    interval_ms: Option<Millis>,
    /// The first sampling point that has not been passed.
    pub due_ms: Millis,
    pub changed: bool,
    pub shares: Shares,
    /// For each resource type, the largest part of the cluster that a sample found in use.
    pub peak_utilisation: Vec<f64>,
    sums: Subtotals,
    reported: Table<QueueId, (Load, Option<Resources>)>,
}

impl Sampler {
    pub fn new(interval_ms: Option<Millis>) -> Self {
        Self { interval_ms, ..Self::default() }
    }

    /// Notes that an app's queue, usage or demand may have changed.
    #[inline(always)]
    pub fn follow(&mut self, cluster: &Cluster, app: AppId) {
        self.sums.follow(&cluster.queues, cluster.apps[app].queue);
        self.shares.follow(cluster, app);
    }

    /// Moves on to the first sampling point at or after a time.
    pub fn skip_to(&mut self, time_ms: Millis) {
        let default_ms = DEFAULT_INTERVALS_MS
            .iter()
            .find(|(until_ms, _)| time_ms <= *until_ms)
            .map_or(HOUR_MS, |step| step.1);
        self.due_ms = time_ms.next_multiple_of(self.interval_ms.unwrap_or(default_ms).max(1));
    }

    /// Reports the queues that differ from their last sample, as of `due_ms`. The next step is at `until_ms`.
    pub fn sample(
        &mut self,
        cluster: &Cluster,
        policy: &mut dyn Policy,
        observer: &mut dyn Observer,
        until_ms: Millis,
    ) -> Result<()> {
        if !std::mem::take(&mut self.changed) && self.shares.put_off_ms.is_none() {
            return Ok(());
        }
        let queues = &cluster.queues;
        self.sums.recount(queues);
        self.peak_utilisation.resize(self.peak_utilisation.len().max(cluster.total().types()), 0.0);
        for (kind, peak) in self.peak_utilisation.iter_mut().enumerate() {
            if let whole @ 1.. = cluster.total().get(kind) {
                *peak = peak.max(cluster.usage().get(kind) as f64 / whole as f64);
            }
        }
        let mut diagnostics = policy.diagnostics();
        let mut entitlement = |queue| diagnostics.as_mut()?.entitlement(cluster, queue);
        let has_shares = entitlement(QueueId::ROOT).is_some();
        let owed = self.shares.sample(cluster, self.due_ms..until_ms, &self.sums, &mut |queue| {
            entitlement(queue).unwrap_or_default()
        });
        for queue in self.sums.queues() {
            let (load, owed) = (&self.sums[queue], &owed[queue]);
            let share =
                if queue == QueueId::ROOT { Some(cluster.total()) } else { has_shares.then_some(owed) };
            let reported = self.reported.entry(queue);
            let nothing = |share: Option<&Resources>| share.is_none_or(Resources::is_zero);
            if reported.0 == *load
                && (reported.1.as_ref() == share || nothing(reported.1.as_ref()) && nothing(share))
            {
                continue;
            }
            observer.queue(&QueueSample {
                time_ms: self.due_ms,
                index: queue.index(),
                name: queues.name(queue),
                is_leaf: queues.is_childless(queue),
                usage: &load.usage,
                demand: &load.demand,
                share,
                apps: load.apps,
                containers: load.containers,
            })?;
            *reported = (load.clone(), share.cloned());
        }
        self.sums.forget_the_empty();
        Ok(())
    }
}

/// The exact area under a level that changes in steps, for each resource type.
#[derive(Debug, Default)]
pub(super) struct Meter {
    level: Resources,
    since_ms: Millis,
    usual: [u128; 2],
    further: Vec<u128>,
}

impl Meter {
    #[inline]
    pub fn set(&mut self, now_ms: Millis, level: &Resources) {
        if *level != self.level {
            self.advance(now_ms);
            self.level.clone_from(level);
        }
    }

    #[inline]
    pub fn advance(&mut self, now_ms: Millis) {
        let elapsed_ms = now_ms.saturating_sub(std::mem::replace(&mut self.since_ms, now_ms));
        let area = |amount: i64| u128::from(amount as u64) * u128::from(elapsed_ms);
        self.usual[MEMORY] += area(self.level.memory_mb());
        self.usual[VCORES] += area(self.level.vcores());
        for (index, kind) in (self.usual.len()..self.level.types()).enumerate() {
            self.further.resize(self.further.len().max(index + 1), 0);
            self.further[index] += area(self.level.get(kind));
        }
    }

    fn areas(&self) -> impl Iterator<Item = f64> {
        self.usual.iter().chain(&self.further).map(|&area| area as f64)
    }

    /// This area as a part of another, for each type that the other has.
    pub fn part_of(&self, whole: &Self) -> Vec<f64> {
        self.areas()
            .chain(std::iter::repeat(0.0))
            .zip(whole.areas())
            .map(|(part, whole)| if whole == 0.0 { 0.0 } else { part / whole })
            .collect()
    }
}
