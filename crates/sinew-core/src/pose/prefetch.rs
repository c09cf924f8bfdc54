//! Cache prefetch hints. A crowd does not fit in a core's caches, so memory latency costs more than arithmetic.

const CACHE_LINE: usize = 64;

/// Starts loading `value` into the cache. This is only a hint, and changes no result.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let (start, length) = (std::ptr::from_ref(value).cast(), size_of_val(value));
    prefetch_bytes(start, length);
    // A value that doesn't start a line may reach into one more.
    if align_of_val(value) < CACHE_LINE && length > 1 {
        prefetch_line(start.wrapping_add(length - 1));
    }
}

/// Prefetches what a box holds, if there is a box.
#[inline(always)]
pub(crate) fn prefetch_boxed<T>(value: &Option<Box<T>>) {
    if let Some(value) = value {
        prefetch::<T>(value);
    }
}

/// Prefetches the element that lies `count` after `value` in a slice. Harmless past the end of the slice.
#[inline(always)]
pub(crate) fn prefetch_after<T>(value: &T, count: usize) {
    prefetch_bytes(std::ptr::from_ref(value).wrapping_add(count).cast(), size_of::<T>());
}

/// Prefetches `count` elements of a slice, from an index. Harmless past the end of the slice.
#[inline(always)]
pub(crate) fn prefetch_near<T>(items: &[T], index: usize, count: usize) {
    let (start, length) = (items.as_ptr().wrapping_add(index).cast::<i8>(), count * size_of::<T>());
    prefetch_bytes(start, length);
    prefetch_line(start.wrapping_add(length).wrapping_sub(1));
}

/// Prefetches `length` bytes from `start`. The address need not be valid.
#[inline(always)]
pub fn prefetch_bytes(start: *const i8, length: usize) {
    for line in 0..length.div_ceil(CACHE_LINE) {
        prefetch_line(start.wrapping_add(line * CACHE_LINE));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(address: *const i8) {
    // SAFETY: every x86-64 processor has the instruction, and no address makes it fault.
    unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}
