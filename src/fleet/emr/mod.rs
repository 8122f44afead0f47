//! EMR's automatic scaling: rules that resize one group when a metric passes a threshold.

mod rules;

use std::collections::VecDeque;

use self::rules::Reading;
use super::autoscaler::Autoscaler;
use super::pool::Pool;
use crate::engine::Cluster;
use crate::model::rental::emr::{METRIC_INTERVAL_S, Policy};
use crate::model::{EventKind, Millis};

const READING_MS: Millis = METRIC_INTERVAL_S as Millis * 1000;

pub struct Emr {
    policy: Policy,
    pool: usize,
    /// The latest readings, as many as any alarm looks at.
    readings: VecDeque<Reading>,
    readings_needed: usize,
    /// How many readings in a row have been the same.
    steady_readings: usize,
    /// The cooldown that follows the scale-in that is under way.
    scaling_in: Option<Millis>,
    /// When the last change's cooldown is over.
    ready_ms: Millis,
    is_idle: bool,
}

impl Emr {
    pub fn new(policy: Policy, pool: usize) -> Self {
        let readings_needed =
            policy.rules.iter().map(|rule| rules::readings_needed(&rule.trigger.alarm)).fold(1, usize::max);
        Self {
            policy,
            pool,
            readings: VecDeque::new(),
            readings_needed,
            steady_readings: 0,
            scaling_in: None,
            ready_ms: 0,
            is_idle: false,
        }
    }

    /// Gives whether it changed the group. Of several rules, the one that leaves the most nodes applies.
    fn evaluate(&mut self, cluster: &Cluster, pool: &mut Pool) -> bool {
        let (readings, nodes, bounds) =
            (self.readings.make_contiguous(), pool.count(), self.policy.constraints);
        let triggered =
            self.policy.rules.iter().filter(|rule| rules::is_in_alarm(&rule.trigger.alarm, readings));
        let changes = triggered
            .map(|rule| (rules::adjusted(nodes, &rule.action.adjustment), rule.action.adjustment.cool_down));
        let (wanted, cooldown_s) = changes.max().unwrap_or((nodes.into(), 0));
        let wanted = wanted.clamp(bounds.min_capacity.into(), bounds.max_capacity.into()) as u32;
        let cooldown_ms = Millis::from(cooldown_s) * 1000;
        if wanted > nodes {
            self.ready_ms = pool.launch(wanted - nodes, cluster.now_ms()) + cooldown_ms;
        } else if wanted < nodes {
            pool.release(nodes - wanted, EventKind::DRAIN_TIMEOUT_MS, cluster);
            self.scaling_in = Some(cooldown_ms);
            self.follow_scale_in(pool, cluster.now_ms());
        }
        wanted != nodes
    }

    fn follow_scale_in(&mut self, pool: &Pool, now_ms: Millis) {
        if let Some(cooldown_ms) = self.scaling_in.take_if(|_| pool.leaving() == 0) {
            (self.ready_ms, self.is_idle) = (now_ms + cooldown_ms, false);
        }
    }
}

fn read(cluster: &Cluster) -> Reading {
    let (allocated_mb, total_mb) = (cluster.usage().memory_mb(), cluster.total().memory_mb());
    let mut reading =
        Reading { containers: cluster.container_count(), allocated_mb, total_mb, ..Reading::default() };
    for (_, app) in cluster.apps() {
        *if app.awaits_master { &mut reading.pending_apps } else { &mut reading.running_apps } += 1;
        reading.pending_containers +=
            app.open_requests().map(|(_, request)| u64::from(request.missing)).sum::<u64>();
    }
    reading
}

impl Autoscaler for Emr {
    fn is_idle(&self) -> bool {
        self.is_idle
    }

    fn next_ms(&self, earliest_ms: Millis, _: bool) -> Millis {
        earliest_ms.max(1).next_multiple_of(READING_MS)
    }

    fn note_change(&mut self, _: Millis) {
        self.is_idle = false;
    }

    fn act(&mut self, cluster: &Cluster, pools: &mut [Pool]) {
        let (now_ms, pool) = (cluster.now_ms(), &mut pools[self.pool]);
        self.follow_scale_in(pool, now_ms);
        if now_ms == 0 || !now_ms.is_multiple_of(READING_MS) {
            return;
        }
        let reading = read(cluster);
        self.steady_readings =
            if self.readings.back() == Some(&reading) { self.steady_readings + 1 } else { 1 };
        if self.readings.len() == self.readings_needed {
            self.readings.pop_front();
        }
        self.readings.push_back(reading);
        // A scale-in ends with a change to the cluster, so there is nothing to wake up for until then.
        let rests = self.scaling_in.is_some() || now_ms >= self.ready_ms && !self.evaluate(cluster, pool);
        self.is_idle = rests && self.steady_readings >= self.readings_needed;
    }
}
