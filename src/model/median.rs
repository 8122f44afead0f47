use super::Millis;

/// The middle one of some times, or the mean of the middle two.
pub fn median(times_ms: impl IntoIterator<Item = Millis>) -> Option<Millis> {
    let mut times_ms: Vec<_> = times_ms.into_iter().collect();
    times_ms.sort_unstable();
    Some(times_ms.get(times_ms.len() / 2)?.midpoint(times_ms[(times_ms.len() - 1) / 2]))
}
