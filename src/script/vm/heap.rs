//! Lua's allocator: it numbers objects as they are made, and bounds the heap.
//!
//! Lua runs no error handler when an allocation fails, so the line would be lost. A heap that passes its limit
//! therefore still allocates, and has the guard's hook collect garbage and raise the error at the next instruction.
//! Allocations are refused only some way beyond that.
//!
//! An object (a string, table, closure, userdata or coroutine) has its serial in the word either side of it. That puts
//! it at an odd multiple of 8, which is all the alignment Lua asks for, and tells it apart from every other block,
//! including those that mlua allocated before this allocator took over.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr;
use std::rc::Rc;

use mlua::{Lua, ffi, lua_State};

use super::pool::{ALIGN, Pool};
use super::{Core, failure, guard};
use crate::error::Error;

const SERIAL: usize = size_of::<u64>();
const _: () = assert!(ffi::SYS_MIN_ALIGN == ALIGN, "scripts need a 64-bit target");

/// No Lua stack is this large: it has at most a million slots of 16 bytes.
const LARGER_THAN_A_STACK: usize = 17 << 20;

pub(super) struct Heap {
    limit: usize,
    used: Cell<usize>,
    /// The most that may be alive. It rises after an error, so that a mended script loads beside the one that leaked.
    allowed: Cell<usize>,
    /// Growing past this makes a check due.
    check_at: Cell<usize>,
    check_due: Cell<bool>,
    never_refuse: Cell<bool>,
    /// Where the last huge allocation was refused.
    refusal: RefCell<Option<Error>>,
    serial: Cell<u64>,
    pool: Pool,
    /// The main thread's block, which Lua frees last.
    last_block: *mut u8,
}

impl Heap {
    pub(super) fn new(lua: &Lua, limit: usize) -> Self {
        let limit = limit.min(usize::MAX / 4);
        Self {
            limit,
            used: Cell::new(lua.used_memory()),
            allowed: Cell::new(limit),
            check_at: Cell::new(limit),
            check_due: Cell::new(false),
            never_refuse: Cell::new(false),
            refusal: RefCell::new(None),
            serial: Cell::new(0),
            pool: Pool::new(),
            // SAFETY: a thread's block starts with its extra space.
            last_block: unsafe { ffi::lua_getextraspace(lua.state()).cast() },
        }
    }

    pub(super) fn used(&self) -> usize {
        self.used.get()
    }

    pub(super) fn check_due(&self) -> bool {
        self.check_due.get()
    }

    /// Runs `work` with the limit lifted, so that Lua raises no memory error in it.
    #[inline]
    pub(super) fn unbounded<R>(&self, work: impl FnOnce() -> R) -> R {
        let before = self.never_refuse.replace(true);
        let result = work();
        self.never_refuse.set(before);
        result
    }

    /// Collects garbage, and tells whether what is left is within the limit.
    pub(super) unsafe fn check(&self, state: *mut lua_State) -> bool {
        unsafe { ffi::lua_gc(state, ffi::LUA_GCCOLLECT) };
        let live = self.used.get();
        let fits = live <= self.allowed.get();
        let with_room = live + (self.limit / 16).max(1 << 20);
        if !fits {
            self.allowed.set(with_room.min(self.limit + self.limit / 4));
        } else if live <= self.limit {
            self.allowed.set(self.limit);
        }
        self.check_at.set(with_room.max(self.limit).min(self.refuse_at()));
        self.check_due.set(false);
        fits
    }

    pub(super) fn complaint(&self) -> String {
        format!("out of memory: scripts may hold {} MiB", self.limit as f64 / f64::from(1 << 20))
    }

    pub(super) fn take_refusal(&self) -> Option<Error> {
        self.refusal.take()
    }

    fn refuse_at(&self) -> usize {
        self.limit + self.limit / 4 + 2 * LARGER_THAN_A_STACK
    }

    /// Decides on an allocation of `size` that takes the heap to `total`, which is past `check_at`.
    #[cold]
    fn admits(&self, core: &Core, size: usize, total: usize) -> bool {
        if total <= self.refuse_at() || self.never_refuse.get() {
            if !self.check_due.replace(true) {
                guard::interrupt();
            }
            return true;
        }
        let state = guard::running();
        // SAFETY: a stack can be read unless it is the very thing being reallocated, and reading allocates nothing.
        let readable = size > LARGER_THAN_A_STACK && !state.is_null() && ptr::eq(unsafe { Core::of(state) }, core);
        self.refusal.replace(readable.then(|| unsafe { failure::here(state, self.complaint()) }));
        false
    }

    #[inline]
    unsafe fn new_object(&self, size: usize) -> *mut u8 {
        unsafe {
            let start = self.pool.allocate(size + 2 * SERIAL);
            if start.is_null() {
                return start;
            }
            let serial = self.serial.get() + 1;
            self.serial.set(serial);
            start.cast::<u64>().write(serial);
            start.add(SERIAL + size).cast::<u64>().write_unaligned(serial);
            start.add(SERIAL)
        }
    }
}

/// Makes the state allocate through `core`, which it keeps until it is closed.
///
/// The 24 bytes in which mlua counted memory are never freed after this, since their layout is private to it.
pub(super) unsafe fn install(state: *mut lua_State, core: Rc<Core>) {
    unsafe { ffi::lua_setallocf(state, allocate, Rc::into_raw(core).cast_mut().cast()) };
}

/// Lua's `lua_Alloc`. For a new block, `old_size` is the type of the object instead. Objects are never resized.
unsafe extern "C" fn allocate(core: *mut c_void, block: *mut c_void, old_size: usize, size: usize) -> *mut c_void {
    let (core, block) = (core.cast::<Core>().cast_const(), block.cast::<u8>());
    unsafe {
        let heap = &(*core).heap;
        let freed = if block.is_null() { 0 } else { old_size };
        let total = (heap.used.get() - freed).saturating_add(size);
        if size == 0 {
            heap.used.set(total);
            if !block.addr().is_multiple_of(ALIGN) {
                heap.pool.free(block.sub(SERIAL), old_size + 2 * SERIAL);
            } else if !block.is_null() {
                heap.pool.free(block, old_size);
                if block == heap.last_block {
                    drop(Rc::from_raw(core));
                }
            }
            return ptr::null_mut();
        }
        if total > heap.check_at.get() && size > freed && !heap.admits(&*core, size, total) {
            return ptr::null_mut();
        }
        let block = if !block.is_null() {
            heap.pool.resize(block, old_size, size)
        } else if (ffi::LUA_TSTRING as usize..=ffi::LUA_TTHREAD as usize).contains(&old_size) {
            heap.new_object(size)
        } else {
            heap.pool.allocate(size)
        };
        if !block.is_null() {
            heap.used.set(total);
        }
        block.cast()
    }
}

/// The serial of the table, closure, full userdata or coroutine at `index`. What is older than this allocator has 0.
/// Of that, scripts can reach only the main thread.
pub(super) unsafe fn serial(state: *mut lua_State, index: c_int) -> u64 {
    unsafe {
        let block = match ffi::lua_type(state, index) {
            ffi::LUA_TUSERDATA => {
                let end = ffi::lua_touserdata(state, index).byte_add(ffi::lua_rawlen(state, index));
                return end.cast::<u64>().read_unaligned();
            }
            ffi::LUA_TTHREAD => ffi::lua_getextraspace(ffi::lua_tothread(state, index)),
            _ => ffi::lua_topointer(state, index),
        };
        if block.addr().is_multiple_of(ALIGN) { 0 } else { block.cast::<u64>().sub(1).read() }
    }
}
