//! Timed runs of each variant, interleaved.

use std::num::NonZeroU16;
use std::time::{Duration, Instant};

use super::variants::Contender;
use crate::model::{Observer, Operation, OperationKind, Result};
use crate::record::comparison::{Growth, Latency, Quantile, Span, VariantResult};
use crate::record::{Distribution, Estimate, Spans, Spread, Summary};

const MOST_SPANS: usize = 512;
const PERCENTILES: [f64; 27] = [
    0.0, 1.0, 5.0, 10.0, 15.0, 20.0, 25.0, 30.0, 35.0, 40.0, 45.0, 50.0, 55.0, 60.0, 65.0, 70.0, 75.0, 80.0,
    85.0, 90.0, 95.0, 98.0, 99.0, 99.5, 99.9, 99.99, 100.0,
];
/// More repeats than this add little.
const MOST_REPEATS: usize = 30;

/// The runs of one variant at one size.
pub(super) struct Runs {
    pub first: Summary,
    /// Whether a later run decided otherwise than the first.
    pub wavers: bool,
    heartbeats: Heartbeats,
    /// One for each repeat.
    pub spreads_ns: Vec<Spread>,
}

impl Runs {
    pub fn figures_ns(&self, figure: fn(&Spread) -> f64) -> Vec<f64> {
        self.spreads_ns.iter().map(figure).collect()
    }

    pub fn mean_of(&self, figure: fn(&Spread) -> f64) -> Estimate {
        Estimate::mean(&self.figures_ns(figure))
    }

    /// The speed-up is over the variant whose repeats had `first_means_ns`.
    pub fn result(mut self, of: &Contender, first_means_ns: &[f64], growth: Option<Growth>) -> VariantResult {
        let Heartbeats { latencies_ns, spans } = &mut self.heartbeats;
        let timeline = spans.iter().filter(|(_, sum)| sum.count > 0);
        let timeline =
            timeline.map(|(time_ms, sum)| Span { time_ms, mean_ns: sum.mean().round(), max_ns: sum.max });
        let quantile = |percent| Quantile { percent, latency_ns: latencies_ns.percentile(percent) };
        VariantResult {
            name: of.name.clone(),
            timeline: timeline.collect(),
            distribution: PERCENTILES.map(quantile).into(),
            latency_ns: Latency {
                mean: self.mean_of(|run| run.mean),
                p50: self.mean_of(|run| run.p50 as f64),
                p99: self.mean_of(|run| run.p99 as f64),
                max: self.mean_of(|run| run.max as f64),
            },
            speedup: Estimate::ratio(first_means_ns, &self.figures_ns(|run| run.mean)),
            growth,
            policy: self.first.policy,
            outcome: self.first.outcome,
            heartbeats: self.first.heartbeat_latency_ns.count,
            work: self.first.work,
            heartbeat_work: self.first.heartbeat_work,
            notes: self.first.notes,
            skipped: self.first.skipped,
            scenario: self.first.repeat.scenario,
        }
    }
}

/// Runs all the variants in rounds, on this thread alone, for about `budget` unless repeats are set.
pub(super) fn measure(
    contenders: &[Contender],
    repeats: Option<NonZeroU16>,
    budget: Duration,
    run: &dyn Fn(&Contender, &mut dyn Observer) -> Result<Summary>,
) -> Result<Vec<Runs>> {
    let (started, mut all) = (Instant::now(), Vec::new());
    for contender in contenders {
        let mut heartbeats =
            Heartbeats { latencies_ns: Distribution::default(), spans: Spans::new(MOST_SPANS, 1) };
        let first = run(contender, &mut heartbeats)?;
        all.push(Runs { spreads_ns: vec![first.heartbeat_latency_ns], first, wavers: false, heartbeats });
    }
    for round in 1..repeats.map_or_else(|| repeats_within(budget, started.elapsed()), |set| set.get().into())
    {
        // Each round starts with another variant, so that none always inherits the same cache.
        for index in (0..all.len()).map(|turn| (round + turn) % contenders.len()) {
            let runs = &mut all[index];
            let summary = run(&contenders[index], &mut runs.heartbeats)?;
            runs.wavers |= summary.outcome.decision_digest != runs.first.outcome.decision_digest;
            runs.spreads_ns.push(summary.heartbeat_latency_ns);
        }
    }
    Ok(all)
}

fn repeats_within(budget: Duration, round: Duration) -> usize {
    match round.as_secs() {
        // An interval needs two repeats, and is over three times as wide from two as from three.
        0..4 => (budget.div_duration_f64(round) as usize).clamp(3, MOST_REPEATS),
        4..30 => 2,
        _ => 1,
    }
}

/// Latencies by size and by virtual time, in memory that does not grow with a run's length.
struct Heartbeats {
    latencies_ns: Distribution,
    spans: Spans,
}

impl Observer for Heartbeats {
    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        if operation.kind == OperationKind::Heartbeat {
            self.latencies_ns.record(operation.latency_ns);
            self.spans.add(operation.time_ms, operation.latency_ns);
        }
        Ok(())
    }
}

#[test]
fn slower_rounds_are_repeated_less() {
    let repeats = [1, 500, 2000, 9000, 60_000]
        .map(|round_ms| repeats_within(Duration::from_secs(3), Duration::from_millis(round_ms)));
    assert_eq!(repeats, [30, 6, 3, 2, 1]);
}
