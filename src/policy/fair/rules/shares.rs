//! `ComputeFairShares`: dividing one resource type among a queue's members.

const BISECTIONS: usize = 25;

/// The share per unit of weight at which the shares, as `sum_at` gives them, reach `goal`. YARN
/// stops its search early, so the result is this search's and not the exact one.
fn rate_for(goal: i64, sum_at: impl Fn(f64) -> i64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0_f64);
    while sum_at(high) < goal && high.is_finite() {
        high *= 2.0;
    }
    for _ in 0..BISECTIONS {
        let middle = (low + high) / 2.0;
        let sum = sum_at(middle);
        *if sum < goal { &mut low } else { &mut high } = middle;
        if sum == goal {
            break;
        }
    }
    high
}

/// The claim on one resource type that each of so many members has.
#[derive(Clone, Copy, Debug)]
pub struct Stake {
    pub weight: f64,
    pub min: f64,
    pub max: f64,
    pub members: i64,
}

impl Stake {
    #[inline]
    fn sum_at(self, rate: f64) -> i64 {
        self.at(rate).saturating_mul(self.members)
    }

    #[inline]
    pub fn at(self, rate: f64) -> i64 {
        let share = self.weight * rate;
        let share = if share > self.min { share } else { self.min };
        (if share < self.max { share } else { self.max }) as i64
    }
}

/// The rate at which members with these stakes divide a total.
pub fn divide(total: i64, stakes: &[Stake]) -> f64 {
    let sum_at = |rate| stakes.iter().fold(0_i64, |sum, stake| sum.saturating_add(stake.sum_at(rate)));
    // Members of weight 0 hold their minimum at any rate, which takes them out of the division.
    let settled = stakes
        .iter()
        .filter(|stake| stake.weight <= 0.0)
        .fold(0_i64, |sum, stake| sum.saturating_add(stake.sum_at(0.0)));
    rate_for(total.max(settled).min(sum_at(f64::INFINITY)), sum_at)
}

/// The share of each of so many members that have weight 1 and no bounds.
pub fn divide_equally(total: i64, members: u32) -> i64 {
    rate_for(total, |rate| (rate as i64).saturating_mul(members.max(1).into())) as i64
}

/// An attempt's weight under `sizebasedweight`.
pub fn weight_by_size(demand_mb: i64) -> f64 {
    f64::from((libm::log1p(demand_mb as f64) / std::f64::consts::LN_2) as f32)
}
