//! Where Lua's small blocks come from: one region, cut in the order asked for and reused by size.
//!
//! That is quicker than the system's allocator, and it puts the objects of one actor next to each other. Once the
//! region is used up, and for larger blocks, the system's allocator takes over.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr;

pub(super) const ALIGN: usize = 16;
/// Pages that are never used cost nothing.
const REGION_BYTES: usize = 8 << 20;
const REGION: Layout = match Layout::from_size_align(REGION_BYTES, ALIGN) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};
/// There is a list of freed blocks for each multiple of `ALIGN` below this many.
const SIZES: usize = 33;

pub(super) struct Pool {
    region: *mut u8,
    cut: Cell<usize>,
    /// Each list links blocks of its own size through their first word.
    freed: [Cell<*mut u8>; SIZES],
}

impl Pool {
    pub fn new() -> Self {
        // SAFETY: the size is not zero.
        let region = unsafe { alloc::alloc(REGION) };
        if region.is_null() {
            alloc::handle_alloc_error(REGION);
        }
        Self { region, cut: Cell::new(0), freed: [const { Cell::new(ptr::null_mut()) }; SIZES] }
    }

    /// A block of `size` bytes, which is not 0; or null if there is no memory.
    #[inline]
    pub unsafe fn allocate(&self, size: usize) -> *mut u8 {
        let units = size.div_ceil(ALIGN);
        unsafe {
            match self.freed.get(units) {
                Some(list) if !list.get().is_null() => list.replace(list.get().cast::<*mut u8>().read()),
                Some(_) if self.cut.get() + units * ALIGN <= REGION_BYTES => {
                    self.region.add(self.cut.replace(self.cut.get() + units * ALIGN))
                }
                _ => alloc::alloc(layout(size)),
            }
        }
    }

    /// Frees a block of this size: one of the pool's, or one that the system's allocator gave with the same alignment.
    #[inline]
    pub unsafe fn free(&self, block: *mut u8, size: usize) {
        unsafe {
            if self.owns(block) {
                block.cast::<*mut u8>().write(self.freed[size.div_ceil(ALIGN)].replace(block));
            } else {
                alloc::dealloc(block, layout(size));
            }
        }
    }

    /// Like `realloc`: if it fails, the old block stays.
    pub unsafe fn resize(&self, block: *mut u8, old_size: usize, size: usize) -> *mut u8 {
        unsafe {
            if !self.owns(block) {
                return alloc::realloc(block, layout(old_size), size);
            }
            let moved = self.allocate(size);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, old_size.min(size));
                self.free(block, old_size);
            }
            moved
        }
    }

    #[inline]
    fn owns(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.region.addr()) < REGION_BYTES
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: the Lua state keeps its pool until it has freed its last block.
        unsafe { alloc::dealloc(self.region, REGION) };
    }
}

#[inline]
unsafe fn layout(size: usize) -> Layout {
    // SAFETY: the heap refuses sizes that come near `isize::MAX`.
    unsafe { Layout::from_size_align_unchecked(size, ALIGN) }
}
