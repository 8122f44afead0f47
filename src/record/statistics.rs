//! Conclusions from repeated measurements.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The level of every confidence interval.
const CONFIDENCE: f64 = 0.95;

/// A figure, and how far it can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// None from a single measurement. For a mean it is the 95% confidence interval. For a comparison's time
    /// it reaches from each operation at its fastest to each at its second fastest.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// The mean of some measurements, with Student's t interval; 0 if there are none.
    pub fn mean(values: &[f64]) -> Self {
        let value = values.iter().sum::<f64>() / values.len().max(1) as f64;
        Self { value, interval: margin(values).map(|margin| [value - margin, value + margin]) }
    }

    /// The sum of two figures, and of their intervals.
    pub fn plus(self, other: Self) -> Self {
        let interval = self.interval.zip(other.interval).map(|(a, b)| [a[0] + b[0], a[1] + b[1]]);
        Self { value: self.value + other.value, interval }
    }

    /// The figure and its interval after a rising function.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { value: change(self.value), interval: self.interval.map(|ends| ends.map(change)) }
    }

    /// The ratio of two figures, or none unless both are above 0. Its interval spans the ratios of any
    /// two values in theirs.
    pub fn over(self, below: Self) -> Option<Self> {
        let interval = self.interval.zip(below.interval).map(|(a, b)| [a[0] / b[1], a[1] / b[0]]);
        (self.value > 0.0 && below.value > 0.0).then(|| Self { value: self.value / below.value, interval })
    }
}

fn margin(values: &[f64]) -> Option<f64> {
    let count = values.len() as f64;
    let t = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.5 + CONFIDENCE / 2.0);
    Some(t * values.std_dev() / count.sqrt())
}

/// The `k` of the power law `y = c x^k` that fits best, by least squares on logarithms. There is none
/// unless all values are above 0 and `x` varies.
pub fn exponent(points: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let (xs, ys): (Vec<_>, Vec<_>) = points.into_iter().map(|(x, y)| (x.ln(), y.ln())).unzip();
    Some(xs.iter().covariance(ys.iter()) / xs.iter().variance()).filter(|slope| slope.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn close(found: f64, expected: f64) -> bool {
        (found - expected).abs() < 1e-3
    }

    #[test]
    fn a_mean_has_the_interval_of_the_t_table() {
        // With 4 degrees of freedom t is 2.776, and the standard error here is the root of a half.
        let estimate = Estimate::mean(&[1.0, 2.0, 3.0, 4.0, 5.0]);
        assert!(close(estimate.value, 3.0) && close(estimate.interval.unwrap()[1], 4.963), "{estimate:?}");
        assert_eq!(Estimate::mean(&[7.0]), Estimate { value: 7.0, interval: None });
        assert_eq!(Estimate::mean(&[]), Estimate::default());
    }

    #[test]
    fn a_ratio_is_as_uncertain_as_both_its_figures() {
        let up_to = |value, high| Estimate { value, interval: Some([value, high]) };
        let ratio = up_to(100.0, 120.0).over(up_to(10.0, 20.0));
        assert_eq!(ratio, Some(Estimate { value: 10.0, interval: Some([5.0, 12.0]) }));
        assert_eq!(up_to(1.0, 2.0).over(Estimate::default()), None);
    }

    #[test]
    fn an_exponent_needs_two_sizes_and_no_zero() {
        assert!(close(exponent([(1.0, 3.0), (2.0, 12.0), (4.0, 48.0)]).unwrap(), 2.0));
        assert_eq!([exponent([(1.0, 3.0)]), exponent([(1.0, 0.0), (2.0, 5.0)])], [None, None]);
    }
}
