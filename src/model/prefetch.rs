const CACHE_LINE_BYTES: usize = 64;

/// Starts to bring a value into the cache, without waiting for it.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let (start, last) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value).saturating_sub(1));
    // A value no larger than its alignment lies in one line.
    let lines = if last < align_of_val(value) { 1 } else { last.div_ceil(CACHE_LINE_BYTES) + 1 };
    for line in 0..lines {
        branches::prefetch_read_data::<_, 0>(start.wrapping_add(last.min(line * CACHE_LINE_BYTES)));
    }
}
