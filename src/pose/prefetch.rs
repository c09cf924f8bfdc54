//! Asking for memory before it is needed. A crowd doesn't fit a core's own caches, and waits more than it computes.

const CACHE_LINE: usize = 64;

/// Starts to bring `value` into the cache. It changes no result.
#[inline(always)]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    prefetch_bytes(std::ptr::from_ref(value).cast(), size_of_val(value));
}

/// The same for what lies `count` places after `value` in a list, if anything does.
#[inline(always)]
pub(crate) fn prefetch_after<T>(value: &T, count: usize) {
    prefetch_bytes(std::ptr::from_ref(value).wrapping_add(count).cast(), size_of::<T>());
}

/// The same for any memory, or none.
#[inline(always)]
pub(crate) fn prefetch_bytes(start: *const i8, length: usize) {
    (0..length.div_ceil(CACHE_LINE)).for_each(|line| prefetch_line(start.wrapping_add(line * CACHE_LINE)));
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(address: *const i8) {
    // SAFETY: every x86-64 processor has the instruction, and no address makes it fault.
    unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}
