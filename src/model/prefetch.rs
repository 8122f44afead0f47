const CACHE_LINE_BYTES: usize = 64;

/// Starts to bring a value into the cache, without waiting for it.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    for offset in
        (0..size_of_val(value)).step_by(CACHE_LINE_BYTES).chain([size_of_val(value).saturating_sub(1)])
    {
        branches::prefetch_read_data::<_, 1>(start.wrapping_add(offset));
    }
}
