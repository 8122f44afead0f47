use crate::model::Millis;

/// The first of the timers that are set. It is asked before every step, and unlike `flatten` stays in registers.
#[inline(always)]
pub fn earliest<const N: usize>(timers_ms: [Option<Millis>; N]) -> Option<Millis> {
    let first_ms = timers_ms.iter().fold(Millis::MAX, |first_ms, it| first_ms.min(it.unwrap_or(Millis::MAX)));
    (first_ms != Millis::MAX).then_some(first_ms)
}
