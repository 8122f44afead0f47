//! The digest of a run's decisions. Stored baselines hold digests, so the recipe must never change.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Action, Millis, StageLabel};

/// What a name puts into the digest.
#[inline]
pub(super) fn name_hash(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

/// What a decision adds to the digest. That is a sum, because the order within a millisecond means nothing.
#[inline(always)]
pub(super) fn decision_hash(
    time_ms: Millis,
    action: Action,
    [app_hash, place_hash]: [u64; 2],
    container: Option<(StageLabel, i64, i64)>,
) -> u64 {
    let (stage, memory_mb, vcores) = match container {
        None => (0, 0, 0),
        Some((StageLabel::Master, memory_mb, vcores)) => (1, memory_mb, vcores),
        Some((StageLabel::Stage(index), memory_mb, vcores)) => (2 + u64::from(index), memory_mb, vcores),
    };
    // Packed into 16 bytes, which the hash takes in a few instructions. Actions past the eighth would run
    // into the stage's bits, so their upper part goes to the top.
    let action = (action as u64 & 7) | (action as u64 >> 3) << 60;
    let what = (memory_mb as u64).rotate_left(40) ^ (vcores as u64).rotate_left(24) ^ stage << 3 ^ action;
    let fields = [app_hash.wrapping_add(time_ms), place_hash.wrapping_add(what)].map(u64::to_le_bytes);
    xxh3_64(fields.as_flattened())
}
