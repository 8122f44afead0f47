//! Comparing resource sets by their parts of a total. Types that the total lacks are left out.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::resources::Resources;

#[inline]
fn parts<'a>(set: &'a Resources, total: &'a Resources) -> impl Iterator<Item = f64> + 'a {
    let present = total.amounts().enumerate().filter(|&(_, whole)| whole != 0);
    present.map(|(kind, whole)| set.get(kind) as f64 / whole as f64)
}

/// A set's two parts, the larger first, if the total has memory and vcores alone.
#[inline(always)]
fn falling_pair(set: &Resources, total: &Resources) -> Option<(f64, f64)> {
    (total.types() == 2 && total.memory_mb() != 0 && total.vcores() != 0).then(|| {
        let memory = set.memory_mb() as f64 / total.memory_mb() as f64;
        let vcores = set.vcores() as f64 / total.vcores() as f64;
        if memory < vcores { (vcores, memory) } else { (memory, vcores) }
    })
}

/// A set's largest part, and at least 0.
#[inline]
pub fn largest_part(set: &Resources, total: &Resources) -> f64 {
    falling_pair(set, total).map_or_else(|| largest_of_many(set, total), |(larger, _)| larger.max(0.0))
}

fn largest_of_many(set: &Resources, total: &Resources) -> f64 {
    parts(set, total).fold(0.0, f64::max)
}

/// Compares the largest parts, then the next largest, and so on.
#[inline]
pub fn compare(a: &Resources, b: &Resources, total: &Resources) -> Ordering {
    match falling_pair(a, total).zip(falling_pair(b, total)) {
        Some((a, b)) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
        None => compare_many(a, b, total),
    }
}

fn compare_many(a: &Resources, b: &Resources, total: &Resources) -> Ordering {
    let falling = |set| {
        let mut parts: SmallVec<[f64; 8]> = parts(set, total).collect();
        parts.sort_unstable_by(|a, b| b.total_cmp(a));
        parts
    };
    falling(a).partial_cmp(&falling(b)).unwrap_or(Ordering::Equal)
}
