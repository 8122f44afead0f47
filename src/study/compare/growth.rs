//! How a variant's cost grows with the scenario's size.

use super::measure::Runs;
use crate::record::comparison::{Growth, GrowthPoint};
use crate::record::statistics::exponent;

pub(super) fn point(scale: f64, runs: &Runs) -> GrowthPoint {
    let outcome = &runs.first.outcome;
    GrowthPoint {
        scale,
        nodes: outcome.nodes,
        apps: outcome.apps.submitted,
        heartbeats: runs.first.heartbeat_latency_ns.count,
        mean_latency_ns: runs.clock.heartbeats.mean_ns(),
        scheduler_ns: Some(runs.clock.whole_ns()),
        work: Some(runs.first.work.clone()),
        heartbeat_work: runs.first.heartbeat_work.clone(),
        utilisation: outcome.utilisation.get("memory_mb").copied().unwrap_or_default(),
        scheduler_busy: outcome.scheduler_busy,
    }
}

pub(super) fn fit(points: Vec<GrowthPoint>) -> Option<Growth> {
    let slope = |figure: &dyn Fn(&GrowthPoint) -> f64| {
        exponent(points.iter().map(|point| (point.scale, figure(point))))
    };
    let work_exponents = points.first()?.counters().keys().filter_map(|name| {
        let count = |point: &GrowthPoint| point.counters().get(name).map_or(0.0, |&count| count as f64);
        Some((name.clone(), slope(&count)?))
    });
    Some(Growth {
        whole_exponent: slope(&|point| point.scheduler_ns.unwrap_or_default().value),
        time_exponent: slope(&|point| point.mean_latency_ns.value * point.heartbeats as f64),
        latency_exponent: slope(&|point| point.mean_latency_ns.value),
        work_exponents: work_exponents.collect(),
        points,
    })
}
