//! Dataproc's autoscaler: it averages the load over each cooldown period, and then resizes its workers.

mod rules;

use super::autoscaler::Autoscaler;
use super::pool::Pool;
use crate::engine::Cluster;
use crate::model::rental::dataproc::{Policy, Workers, YarnConfig};
use crate::model::{MEMORY, Millis, VCORES};

/// The time between readings of the cluster.
const READING_MS: Millis = 10_000;
const TYPES: [usize; 2] = [MEMORY, VCORES];

pub struct Dataproc {
    config: YarnConfig,
    cooldown_ms: Millis,
    kinds: [Workers; 2],
    /// The pool of the primary workers, and that of the secondary ones if they have their own.
    pools: Vec<usize>,
    /// When the present cooldown period began, or will begin.
    from_ms: Millis,
    /// The need for each type at the last reading, since when it has been that, and its sum over the period until then.
    need: [i64; 2],
    since_ms: Millis,
    need_ms: [i128; 2],
    /// Whether the cluster is as it was at the last reading.
    is_read: bool,
    is_scaling_down: bool,
    is_idle: bool,
}

impl Dataproc {
    pub fn new(policy: &Policy, primary: usize, secondary: Option<usize>) -> Self {
        Self {
            config: policy.basic_algorithm.yarn_config,
            cooldown_ms: policy.basic_algorithm.cooldown_period.0,
            kinds: if secondary.is_some() { policy.workers() } else { policy.workers_as_one() },
            pools: [primary].into_iter().chain(secondary).collect(),
            from_ms: 0,
            need: [0; 2],
            since_ms: 0,
            need_ms: [0; 2],
            is_read: false,
            is_scaling_down: false,
            is_idle: false,
        }
    }

    /// Passes over the periods that ended before a time while it was idle.
    fn catch_up(&mut self, to_ms: Millis) {
        if self.is_idle {
            self.from_ms += to_ms.saturating_sub(self.from_ms + 1) / self.cooldown_ms * self.cooldown_ms;
        }
    }

    fn start_period(&mut self, from_ms: Millis) {
        (self.from_ms, self.need_ms) = (from_ms, [0; 2]);
    }

    fn need_ms_until(&self, now_ms: Millis) -> [i128; 2] {
        let held_ms = i128::from(now_ms.saturating_sub(self.since_ms.max(self.from_ms)));
        TYPES.map(|kind| self.need_ms[kind] + i128::from(self.need[kind]) * held_ms)
    }

    fn read(&mut self, cluster: &Cluster) {
        let (pending, usage, total) = (cluster.pending(), cluster.usage(), cluster.total());
        let need = TYPES.map(|kind| rules::need(pending.get(kind), usage.get(kind), total.get(kind)));
        if need != self.need {
            self.need_ms = self.need_ms_until(cluster.now_ms());
            (self.need, self.since_ms) = (need, cluster.now_ms());
        }
        self.is_read = true;
    }

    /// The workers to add, or to remove if it is negative.
    fn recommendation(&self, cluster: &Cluster, pools: &[Pool]) -> i64 {
        let own = || self.pools.iter().map(|&pool| &pools[pool]);
        let is_other = |group| own().all(|pool| group != Some(pool.group()));
        let need_ms = self.need_ms_until(cluster.now_ms());
        // Where the two kinds differ in size, a worker is one of the last kind that can change.
        let scaled = self.kinds.iter().rposition(|kind| kind.min < kind.max && kind.weight > 0).unwrap_or(0);
        let worker = pools[self.pools[scaled]].node_size();
        let estimate = |kind: usize| {
            let others = cluster
                .nodes()
                .filter(|(_, node)| is_other(node.group))
                .map(|(_, node)| node.total.get(kind));
            let capacity =
                own().map(|pool| i64::from(pool.count()) * pool.node_size().get(kind)).chain(others).sum();
            rules::estimated_change(need_ms[kind], self.cooldown_ms, capacity, worker.get(kind))
        };
        let counts =
            |&kind: &usize| worker.get(kind) > 0 && (kind == MEMORY || !cluster.counts_memory_only());
        let estimated = TYPES.into_iter().filter(counts).map(estimate).max().unwrap_or(0);
        let change = rules::actual_change(estimated as f64, &self.config);
        if rules::passes_threshold(change, own().map(Pool::count).sum(), &self.config) { change } else { 0 }
    }

    /// Gives the time at which the change that it has made is complete, as far as that is known.
    fn evaluate(&mut self, cluster: &Cluster, pools: &mut [Pool]) -> Option<Millis> {
        let (change, now_ms) = (self.recommendation(cluster, pools), cluster.now_ms());
        if self.is_scaling_down {
            if !rules::cancels_scale_down(change, self.leaving(pools), &self.config) {
                return None;
            }
            self.pools.iter().for_each(|&pool| pools[pool].recall());
            self.is_scaling_down = false;
            return Some(now_ms);
        }
        let now = [0, 1].map(|kind| self.pools.get(kind).map_or(0, |&pool| pools[pool].count()));
        let wanted = rules::split(change, now, self.kinds);
        let mut done_ms = now_ms;
        for (kind, &pool) in self.pools.iter().enumerate() {
            if wanted[kind] < now[kind] {
                pools[pool].release(
                    now[kind] - wanted[kind],
                    self.config.graceful_decommission_timeout.0,
                    cluster,
                );
            } else {
                done_ms = done_ms.max(pools[pool].launch(wanted[kind] - now[kind], now_ms));
            }
        }
        self.is_scaling_down = self.leaving(pools) > 0;
        (wanted != now).then_some(done_ms)
    }

    fn leaving(&self, pools: &[Pool]) -> u32 {
        self.pools.iter().map(|&pool| pools[pool].leaving()).sum()
    }
}

impl Autoscaler for Dataproc {
    fn is_idle(&self) -> bool {
        self.is_idle
    }

    fn next_ms(&self, earliest_ms: Millis, skips_idle: bool) -> Millis {
        let reading_ms =
            if self.is_read && skips_idle { Millis::MAX } else { earliest_ms.next_multiple_of(READING_MS) };
        reading_ms.min(self.from_ms + self.cooldown_ms)
    }

    fn note_change(&mut self, earliest_ms: Millis) {
        self.catch_up(earliest_ms);
        (self.is_read, self.is_idle) = (false, false);
    }

    fn act(&mut self, cluster: &Cluster, pools: &mut [Pool]) {
        let now_ms = cluster.now_ms();
        self.catch_up(now_ms);
        if now_ms.is_multiple_of(READING_MS) {
            self.read(cluster);
        }
        if self.is_scaling_down && self.leaving(pools) == 0 {
            (self.is_scaling_down, self.is_idle) = (false, false);
            self.start_period(now_ms);
        }
        if now_ms == self.from_ms + self.cooldown_ms {
            let done_ms = self.evaluate(cluster, pools);
            self.is_idle = done_ms.is_none() && self.is_read && self.since_ms <= self.from_ms;
            self.start_period(done_ms.unwrap_or(now_ms));
        }
    }
}
