//! Weighted max-min division of several resource types: Dominant Resource Fairness by progressive filling.

use smallvec::SmallVec;

use super::parts::{Parts, add, fitting, largest, lasting};
use crate::model::MEMORY;

/// A claimant without weight gets only what all others leave.
const LEAST_WEIGHT: f64 = 1e-6;
/// Smaller parts of the cluster are rounding errors.
const NOTHING: f64 = 1e-9;

/// One of those who divide some room. It takes the types in the proportions of its demand.
#[derive(Debug)]
pub struct Claim<P> {
    pub demand: P,
    /// The part of its demand that it gets: its minimum, until [`divide`] has raised it.
    pub granted: f64,
    /// How fast `granted` rises with the common level.
    rate: f64,
}

impl<P: Parts> Claim<P> {
    /// Shares are compared by memory if `by_memory`, and otherwise by their dominant type.
    #[inline]
    pub fn new(demand: P, weight: f64, min: &[f64], by_memory: bool) -> Self {
        let by_memory = by_memory && demand[MEMORY] != 0.0;
        let compared = if by_memory { demand[MEMORY] } else { largest(&demand) };
        let kind =
            || if by_memory { Some(MEMORY) } else { demand.iter().rposition(|part| *part == compared) };
        let size = compared.max(NOTHING);
        let granted =
            if min.is_empty() { 0.0 } else { kind().map_or(0.0, |kind| (min[kind] / size).min(1.0)) };
        Self { demand, granted, rate: weight.max(LEAST_WEIGHT) / size }
    }
}

/// What some claims are granted together.
fn sum<P: Parts>(claims: &[Claim<P>], types: usize, part: impl Fn(&Claim<P>) -> f64) -> P {
    let mut sum = P::zeros(types);
    claims.iter().for_each(|claim| add(&mut sum, &claim.demand, part(claim)));
    sum
}

/// Raises all shares together, each until its demand is met or a type that it needs runs out, and gives
/// the room that is left. It takes one sort of the claims for each type that runs out.
pub fn divide<P: Parts>(claims: &mut [Claim<P>], room: &P) -> P {
    let types = room.len();
    let left = |claims: &[Claim<P>]| {
        let mut left = room.clone();
        add(&mut left, &sum(claims, types, |claim| claim.granted), -1.0);
        left
    };
    if fitting(&sum(claims, types, |_| 1.0), room) == 1.0 {
        claims.iter_mut().for_each(|claim| claim.granted = 1.0);
        return left(claims);
    }
    if let [alone] = claims {
        alone.granted = fitting(&alone.demand, room);
        return left(claims);
    }
    let of_minimums = fitting(&sum(claims, types, |claim| claim.granted), room);
    claims.iter_mut().for_each(|claim| claim.granted *= of_minimums);
    for _ in 0..types {
        let free = left(claims);
        let can_rise = |claim: &Claim<P>| {
            let has_room = |(wanted, free): (&f64, &f64)| *wanted == 0.0 || *free > NOTHING;
            claim.granted < 1.0 && claim.demand.iter().zip(free.iter()).all(has_room)
        };
        if !claims.iter().any(can_rise) {
            return free;
        }
        let level = highest_level(claims.iter().filter(|claim| can_rise(claim)), free.clone());
        for claim in claims.iter_mut().filter(|claim| can_rise(claim)) {
            claim.granted = (claim.rate * level).clamp(claim.granted, 1.0);
        }
    }
    left(claims)
}

/// The level at which these claims use up the first type.
fn highest_level<'a, P: Parts + 'a>(claims: impl Iterator<Item = &'a Claim<P>>, mut free: P) -> f64 {
    // A claim begins to rise where the level reaches what it has, and ends where its demand is met.
    let (mut level, mut slope, mut turns) = (0.0, P::zeros(free.len()), SmallVec::<[_; 32]>::new());
    for claim in claims {
        match claim.granted {
            0.0 => add(&mut slope, &claim.demand, claim.rate),
            granted => turns.push((granted / claim.rate, 1.0, claim)),
        }
        turns.push((1.0 / claim.rate, -1.0, claim));
    }
    // No level is negative, so the bits sort as the levels do.
    turns.sort_by_key(|turn| turn.0.to_bits());
    for (next, sign, claim) in turns {
        let rise = lasting(&slope, &free);
        if rise < next - level {
            return level + rise;
        }
        add(&mut free, &slope, level - next);
        add(&mut slope, &claim.demand, sign * claim.rate);
        // What is added and taken off again must not leave a trace that uses up a type.
        slope.iter_mut().filter(|slope| **slope < NOTHING * LEAST_WEIGHT).for_each(|slope| *slope = 0.0);
        level = next;
    }
    f64::INFINITY
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::shares::parts::Fixed;

    /// The parts of their demands that claims of a demand, a weight and a minimum get of the whole cluster.
    fn granted(claims: &[([f64; 2], f64, f64)]) -> Vec<f64> {
        let claim =
            |&(demand, weight, min): &([f64; 2], _, _)| Claim::new(Fixed(demand), weight, &[min; 2], false);
        let mut claims: Vec<_> = claims.iter().map(claim).collect();
        divide(&mut claims, &Fixed([1.0; 2]));
        claims.iter().map(|claim| claim.granted).collect()
    }

    #[test]
    fn minimums_come_first_and_a_queue_without_weight_last() {
        let rounded = |claims| Vec::from_iter(granted(claims).iter().map(|part| (part * 1e3).round() / 1e3));
        assert_eq!(rounded(&[([1.0, 0.1], 1.0, 0.8), ([1.0, 0.1], 1.0, 0.0)]), [0.8, 0.2]);
        assert_eq!(rounded(&[([1.0, 0.1], 1.0, 1.0), ([1.0, 0.1], 9.0, 1.0)]), [0.5, 0.5]);
        assert_eq!(rounded(&[([0.7, 0.1], 1.0, 0.0), ([1.0, 0.1], 0.0, 0.0)]), [1.0, 0.3]);
    }

    proptest! {
        /// The definition of max-min fairness: whoever is short needs a type that has run out, of which
        /// nobody with a higher share for its weight takes any.
        #[test]
        fn every_claim_that_is_short_has_a_bottleneck(
            drawn in prop::collection::vec(([0..12_u8, 0..12_u8], 1..4_u8), 1..7),
        ) {
            let claim = |&(demand, weight): &([u8; 2], u8)| (demand.map(|it| f64::from(it) / 8.0), weight.into(), 0.0);
            let claims: Vec<_> = drawn.iter().map(claim).collect();
            let granted = granted(&claims);
            let used = [0, 1].map(|kind| claims.iter().zip(&granted).map(|(it, part)| it.0[kind] * part).sum::<f64>());
            prop_assert!(used.iter().all(|used| *used < 1.0 + 1e-6), "{used:?}");
            let level = |index: usize| largest(&claims[index].0) * granted[index] / claims[index].1;
            for short in (0..claims.len()).filter(|&index| granted[index] < 1.0 - 1e-6 && claims[index].0 != [0.0; 2]) {
                let is_bottleneck = |kind: usize| {
                    let mut takers = (0..claims.len()).filter(|&index| claims[index].0[kind] > 0.0);
                    claims[short].0[kind] > 0.0 && used[kind] > 1.0 - 1e-6 && takers.all(|other| level(other) < level(short) + 1e-6)
                };
                prop_assert!(is_bottleneck(0) || is_bottleneck(1), "{short} of {granted:?}");
            }
        }
    }
}
