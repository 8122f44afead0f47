//! Comparing resource sets by their parts of a total. Types that the total lacks are left out.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::resources::Resources;

#[inline]
fn parts<'a>(set: &'a Resources, total: &'a Resources) -> impl Iterator<Item = f64> + 'a {
    let present = total.amounts().enumerate().filter(|&(_, whole)| whole != 0);
    present.map(|(kind, whole)| set.get(kind) as f64 / whole as f64)
}

/// A set's largest part, and at least 0.
#[inline]
pub fn largest_part(set: &Resources, total: &Resources) -> f64 {
    parts(set, total).fold(0.0, f64::max)
}

/// Compares the largest parts, then the next largest, and so on.
#[inline]
pub fn compare(a: &Resources, b: &Resources, total: &Resources) -> Ordering {
    if total.types() == 2 && total.memory_mb() != 0 && total.vcores() != 0 {
        let falling = |set: &Resources| {
            let (memory, vcores) = (
                set.memory_mb() as f64 / total.memory_mb() as f64,
                set.vcores() as f64 / total.vcores() as f64,
            );
            if memory < vcores { (vcores, memory) } else { (memory, vcores) }
        };
        return falling(a).partial_cmp(&falling(b)).unwrap_or(Ordering::Equal);
    }
    compare_many(a, b, total)
}

fn compare_many(a: &Resources, b: &Resources, total: &Resources) -> Ordering {
    let falling = |set| {
        let mut parts: SmallVec<[f64; 8]> = parts(set, total).collect();
        parts.sort_unstable_by(|a, b| b.total_cmp(a));
        parts
    };
    falling(a).partial_cmp(&falling(b)).unwrap_or(Ordering::Equal)
}
