use crate::model::Millis;

/// Values summed up for equal spans of simulated time. The spans double in length as the run goes on,
/// so that memory does not grow with it.
#[derive(Debug)]
pub struct Spans {
    most: usize,
    span_ms: Millis,
    sums: Vec<Sum>,
    /// The span of the latest value, and when it starts. Most values fall in it too.
    latest: (usize, Millis),
}

/// Some values, such as those of one span.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub count: u64,
    pub total: u64,
    pub max: u64,
}

impl Sum {
    #[inline]
    pub fn add(&mut self, value: u64) {
        *self = self.plus(&Self { count: 1, total: value, max: value });
    }

    pub fn plus(self, other: &Self) -> Self {
        let total = self.total.saturating_add(other.total);
        Self { count: self.count + other.count, total, max: self.max.max(other.max) }
    }

    /// 0 if there are none.
    pub fn mean(self) -> f64 {
        self.total as f64 / self.count.max(1) as f64
    }
}

impl Spans {
    /// A span is a whole number of `grain_ms`, so that events with that period do not beat against it.
    pub fn new(most: usize, grain_ms: Millis) -> Self {
        Self { most, span_ms: grain_ms, sums: vec![Sum::default()], latest: (0, 0) }
    }

    pub fn span_ms(&self) -> Millis {
        self.span_ms
    }

    #[inline]
    pub fn add(&mut self, time_ms: Millis, value: u64) {
        if time_ms.wrapping_sub(self.latest.1) >= self.span_ms {
            self.turn_to(time_ms);
        }
        self.sums[self.latest.0].add(value);
    }

    fn turn_to(&mut self, time_ms: Millis) {
        while time_ms / self.span_ms >= self.most as Millis {
            self.sums = self.sums.chunks(2).map(|pair| pair.iter().fold(Sum::default(), Sum::plus)).collect();
            self.span_ms *= 2;
        }
        let index = time_ms / self.span_ms;
        self.latest = (index as usize, index * self.span_ms);
        self.sums.resize(self.sums.len().max(self.latest.0 + 1), Sum::default());
    }

    /// Each span's start and sum, up to the last that has a value.
    pub fn iter(&self) -> impl Iterator<Item = (Millis, Sum)> {
        (0..).zip(&self.sums).map(|(index, &sum)| (index * self.span_ms, sum))
    }
}

#[test]
fn a_long_run_widens_the_spans_and_loses_no_value_in_any_order() {
    let mut spans = Spans::new(4, 1000);
    [(2500, 1), (0, 2), (7000, 8), (1999, 4)].into_iter().for_each(|(time, value)| spans.add(time, value));
    let sums: Vec<_> = spans.iter().map(|(time_ms, sum)| (time_ms, sum.total, sum.max)).collect();
    assert_eq!(sums, [(0, 6, 4), (2000, 1, 1), (4000, 0, 0), (6000, 8, 8)]);
}
