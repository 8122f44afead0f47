//! Which sizes to try next. It depends on the results so far alone, never on the number of cores.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;

/// Sizes tried side by side while the answer is being narrowed down.
const SIZES_IN_A_ROUND: u32 = 4;

/// The sizes of the next round, given whether each size tried so far passed; none when the search is over.
///
/// It doubles until a size passes, narrows the gap below the smallest that does, and then tries that
/// one's `neighbours` on each side. If one below passes, the search goes on from there.
pub fn next_sizes(tried: &BTreeMap<u32, bool>, range: &RangeInclusive<u32>, neighbours: u32) -> Vec<u32> {
    let (least, most) = (*range.start(), *range.end());
    let mut sizes: Vec<_> = match smallest_passing(tried) {
        None => {
            let top = tried.keys().next_back().map_or(least, |&top| top.max(1));
            (1..=SIZES_IN_A_ROUND).map(|power| top.saturating_mul(1 << power).min(most)).collect()
        }
        Some(best) => {
            let floor = tried.range(..best).next_back().map_or(least, |(&failed, _)| failed + 1);
            if floor < best {
                let step = |part| u64::from(best - floor) * u64::from(part) / u64::from(SIZES_IN_A_ROUND + 1);
                (1..=SIZES_IN_A_ROUND).map(|part| floor + step(part) as u32).collect()
            } else {
                (best.saturating_sub(neighbours).max(least)..=best.saturating_add(neighbours).min(most))
                    .collect()
            }
        }
    };
    sizes.dedup();
    sizes.retain(|size| !tried.contains_key(size));
    sizes
}

/// The sizes on either side of the one with the least bill, closing in on it. A bill first falls with size, as
/// the run gets shorter, and then rises. `bills` is infinite at the sizes that miss some other goal.
pub fn next_cheaper(bills: &BTreeMap<u32, f64>, least: u32) -> Vec<u32> {
    let cheapest = bills.iter().filter(|(_, bill)| bill.is_finite()).min_by(|a, b| a.1.total_cmp(b.1));
    let Some((&cheapest, _)) = cheapest else { return Vec::new() };
    let below = bills.range(..cheapest).next_back().map_or(least, |(&size, _)| size + 1)..cheapest;
    let above = cheapest + 1..bills.range(cheapest + 1..).next().map_or(0, |(&size, _)| size);
    let gaps = [below, above].into_iter().filter(|gap| !gap.is_empty());
    gaps.flat_map(|gap| [1, 2].map(|thirds| gap.start + gap.len() as u32 * thirds / 3)).dedup().collect()
}

/// The next size in a search that starts near its answer; none when a passing size has a failing one just
/// below it. It strides away from the first size, each time twice as far, and then halves the gap.
pub fn next_nearby(
    tried: &BTreeMap<u32, bool>,
    range: &RangeInclusive<u32>,
    first_stride: u32,
) -> Option<u32> {
    let (&lowest, &highest) = (tried.keys().next()?, tried.keys().next_back()?);
    let stride = (highest - lowest).saturating_add(first_stride);
    let size = match smallest_passing(tried).map(|best| (tried.range(..best).next_back(), best)) {
        None => highest.saturating_add(stride).min(*range.end()),
        Some((None, best)) => best.saturating_sub(stride).max(*range.start()),
        Some((Some((&failed, _)), best)) => failed.midpoint(best),
    };
    (!tried.contains_key(&size)).then_some(size)
}

pub fn smallest_passing(tried: &BTreeMap<u32, bool>) -> Option<u32> {
    tried.iter().find_map(|(&size, &passed)| passed.then_some(size))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn search(start: u32, most: u32, neighbours: u32, passes: impl Fn(u32) -> bool) -> BTreeMap<u32, bool> {
        let (mut tried, mut sizes) = (BTreeMap::new(), vec![start]);
        while !sizes.is_empty() {
            tried.extend(sizes.iter().map(|&size| (size, passes(size))));
            sizes = next_sizes(&tried, &(1..=most), neighbours);
        }
        tried
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]
        #[test]
        fn it_finds_a_threshold_in_few_runs(start in 1..=50_000u32, threshold in 1..60_000u32) {
            let tried = search(start, 50_000, 3, |size| size >= threshold);
            prop_assert_eq!(smallest_passing(&tried), (threshold <= 50_000).then_some(threshold));
            prop_assert!(tried.len() <= 50, "{} runs", tried.len());
        }

        #[test]
        fn it_closes_in_on_the_least_bill(cheapest in 1..5000u32) {
            let (mut bills, mut sizes) = (BTreeMap::new(), vec![5000_u32]);
            while !sizes.is_empty() {
                bills.extend(sizes.iter().map(|&size| (size, f64::from(size.abs_diff(cheapest)))));
                sizes = next_cheaper(&bills, 1);
            }
            prop_assert!(bills.contains_key(&cheapest) && bills.len() <= 40, "{bills:?}");
        }

        #[test]
        fn from_nearby_it_finds_a_threshold_too(start in 1..=500u32, threshold in 1..600u32, stride in 1..40u32) {
            let (mut tried, mut next) = (BTreeMap::new(), Some(start));
            while let Some(size) = next {
                tried.insert(size, size >= threshold);
                next = next_nearby(&tried, &(1..=500), stride);
            }
            prop_assert_eq!(smallest_passing(&tried), (threshold <= 500).then_some(threshold));
            prop_assert!(tried.len() <= 20, "{} runs", tried.len());
        }

        #[test]
        fn it_crosses_gaps_that_are_narrower_than_its_neighbours(
            start in 1..200u32,
            gaps in prop::collection::vec(0..3u32, 0..20),
        ) {
            let mut passing = vec![100];
            gaps.iter().for_each(|gap| passing.push(passing[passing.len() - 1] - gap - 1));
            let tried = search(start, 1000, 3, |size| size > 100 || passing.contains(&size));
            prop_assert_eq!(smallest_passing(&tried), passing.last().copied());
        }
    }
}
