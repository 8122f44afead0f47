use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// Up to this many values are kept as they are, which is exact and smaller than a histogram.
const EXACT_VALUES: usize = 8192;

/// Many whole numbers in bounded memory. The count, mean and maximum are exact; percentiles are
/// exact for small counts, and otherwise at most 0.1% high.
#[derive(Clone, Debug, Default)]
pub struct Distribution {
    count: u64,
    sum: u128,
    max: u64,
    values: Vec<u64>,
    histogram: Option<Box<Histogram<u64>>>,
}

/// The figures of a distribution; all 0 if it is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Spread<T = u64> {
    pub count: u64,
    pub mean: f64,
    pub p50: T,
    pub p95: T,
    pub p99: T,
    pub max: T,
}

impl Spread {
    /// The names of its [`statistics`](Self::statistics).
    pub const STATISTICS: [&str; 5] = ["mean", "p50", "p95", "p99", "max"];

    /// Its mean, percentiles and maximum.
    pub fn statistics(&self) -> [f64; 5] {
        [self.mean, self.p50 as f64, self.p95 as f64, self.p99 as f64, self.max as f64]
    }

    /// The spread of the same values, each divided by this.
    pub fn divided_by(&self, divisor: f64) -> Spread<f64> {
        let [mean, p50, p95, p99, max] = self.statistics().map(|value| value / divisor);
        Spread { count: self.count, mean, p50, p95, p99, max }
    }
}

impl From<Spread> for Spread<f64> {
    fn from(spread: Spread) -> Self {
        spread.divided_by(1.0)
    }
}

impl Distribution {
    /// Adds a value.
    #[inline]
    pub fn record(&mut self, value: u64) {
        self.record_many(value, 1);
    }

    /// Adds a value so many times.
    #[inline]
    pub fn record_many(&mut self, value: u64, times: u32) {
        self.count += u64::from(times);
        self.sum += u128::from(value) * u128::from(times);
        self.max = self.max.max(value);
        match &mut self.histogram {
            Some(histogram) => add(histogram, value, times),
            None => self.keep(value, times),
        }
    }

    fn keep(&mut self, value: u64, times: u32) {
        self.values.extend(std::iter::repeat_n(value, times as usize));
        if self.values.len() > EXACT_VALUES {
            self.histogram();
        }
    }

    /// Gives up keeping the values as they are.
    fn histogram(&mut self) -> &mut Histogram<u64> {
        self.histogram.get_or_insert_with(|| {
            let mut histogram = Histogram::new(3).expect("three digits are within a histogram's range");
            std::mem::take(&mut self.values).into_iter().for_each(|value| add(&mut histogram, value, 1));
            Box::new(histogram)
        })
    }

    /// Adds all of another's values.
    pub fn absorb(&mut self, other: &Self) {
        other.values.iter().for_each(|&value| self.record(value));
        let Some(theirs) = &other.histogram else { return };
        (self.count, self.sum) = (self.count + other.count, self.sum + other.sum);
        self.max = self.max.max(other.max);
        self.histogram().add(&**theirs).expect("the histogram grows to hold any value");
    }

    /// The smallest value that `percent` of all values do not exceed.
    pub fn percentile(&mut self, percent: f64) -> u64 {
        if let Some(histogram) = &self.histogram {
            return histogram.value_at_percentile(percent).min(self.max);
        }
        self.values.sort_unstable();
        let rank = (percent * self.count as f64 / 100.0).ceil() as usize;
        self.values.get(rank.saturating_sub(1)).copied().unwrap_or(self.max)
    }

    /// Its usual figures.
    pub fn spread(&mut self) -> Spread {
        let [p50, p95, p99] = [50.0, 95.0, 99.0].map(|percent| self.percentile(percent));
        let mean = self.sum as f64 / self.count.max(1) as f64;
        Spread { count: self.count, mean, p50, p95, p99, max: self.max }
    }
}

#[inline]
fn add(histogram: &mut Histogram<u64>, value: u64, times: u32) {
    histogram.record_n(value, times.into()).expect("the histogram grows to hold any value");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_exact_when_few_and_close_when_many() {
        let spread_to = |most| {
            let mut distribution = Distribution::default();
            (1..=most).rev().for_each(|value| distribution.record(value));
            distribution.spread()
        };
        assert_eq!(spread_to(100), Spread { count: 100, mean: 50.5, p50: 50, p95: 95, p99: 99, max: 100 });
        assert!((95_000..=95_095).contains(&spread_to(100_000).p95));
        assert_eq!(spread_to(0), Spread::default());
    }

    #[test]
    fn parts_add_up_to_the_whole() {
        let [mut whole, mut joined] = [(); 2].map(|()| Distribution::default());
        for values in [10, 5000, 20_000, 5000] {
            let mut part = Distribution::default();
            (0..values).for_each(|value| part.record(value * value));
            (0..values).for_each(|value| whole.record(value * value));
            joined.absorb(&part);
            assert_eq!(joined.spread(), whole.spread());
        }
    }
}
