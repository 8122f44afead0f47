//! Long series cut down to what a chart can show, as they stream by, with their peaks kept.

use crate::model::Millis;

const SPANS: u64 = 500;

/// Levels that change in steps, together. Of each span of time it keeps the last moment, and those
/// at which a level is at its highest or its lowest. So every point shown is one that really was.
pub struct Steps {
    end_ms: Millis,
    kept: Vec<Moment>,
    /// The candidates of the latest span, in order.
    open: Vec<Moment>,
    /// Only the first levels, this many, have their extremes kept.
    leading: usize,
}

#[derive(Clone)]
struct Moment {
    time_ms: Millis,
    levels: Vec<f64>,
}

impl Steps {
    pub fn new(end_ms: Millis, leading: usize) -> Self {
        Self { end_ms, kept: Vec::new(), open: Vec::new(), leading }
    }

    pub fn set(&mut self, time_ms: Millis, levels: &[f64]) {
        if let Some(last) = self.open.last() {
            if last.levels.iter().zip(levels).all(|(a, b)| a.to_bits() == b.to_bits()) {
                return;
            }
            let span_ms = self.end_ms / SPANS + 1;
            if time_ms / span_ms > last.time_ms / span_ms {
                self.kept.append(&mut self.open);
            }
        }
        self.open.push(Moment { time_ms, levels: levels.to_vec() });
        if self.open.len() > 2 * self.leading + 1 {
            self.drop_a_dull_moment();
        }
    }

    fn drop_a_dull_moment(&mut self) {
        let extremes = (0..self.leading).flat_map(|level| {
            let order =
                |&a: &usize, &b: &usize| self.open[a].levels[level].total_cmp(&self.open[b].levels[level]);
            [(0..self.open.len()).min_by(order), (0..self.open.len()).max_by(order)]
        });
        let extremes: Vec<_> = extremes.flatten().collect();
        if let Some(dull) = (0..self.open.len() - 1).find(|moment| !extremes.contains(moment)) {
            self.open.remove(dull);
        }
    }

    /// One level, from the start of the run to its end.
    pub fn points(&self, level: usize) -> Vec<(f64, f64)> {
        let moments = self.kept.iter().chain(&self.open);
        let last = moments.clone().last().filter(|last| last.time_ms < self.end_ms);
        let points = moments.map(|moment| (moment.time_ms, moment.levels[level]));
        let points = points.chain(last.map(|last| (self.end_ms, last.levels[level])));
        points.map(|(time_ms, level)| (time_ms as f64, level)).collect()
    }
}

#[test]
fn a_peak_or_a_dip_of_one_millisecond_survives() {
    let mut steps = Steps::new(100_000, 2);
    for time_ms in 0..100_000 {
        let ripple = (time_ms % 7) as f64;
        let levels =
            [(31_337, 99.0), (31_338, -99.0)].map(|(at_ms, odd)| if time_ms == at_ms { odd } else { ripple });
        steps.set(time_ms, &levels);
    }
    let [first, second] = [0, 1].map(|level| steps.points(level));
    assert!(first.contains(&(31_337.0, 99.0)) && second.contains(&(31_338.0, -99.0)));
    assert!(first.len() <= 5 * SPANS as usize + 1 && first.is_sorted_by_key(|point| point.0 as u64));
}
