//! Lua's allocator: it numbers objects as they are made, and asks the [`Heap`](super::super::heap::Heap) before it grows.
//!
//! An object (a string, table, closure, userdata or coroutine) has its serial in the word either side of it. That puts
//! it at an odd multiple of 8, which is all the alignment Lua asks for, and tells it apart from every other block,
//! including those that mlua allocated before this allocator took over.

use std::alloc::{Layout, handle_alloc_error};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use mlua::{Lua, ffi, lua_State};

use super::super::heap::LARGER_THAN_A_STACK;
use super::super::{Core, failure};
use super::pool::{ALIGN, Pool};
use super::{Thread, thread};

const SERIAL: usize = size_of::<u64>();
const _: () = assert!(ffi::SYS_MIN_ALIGN == ALIGN, "scripts need a 64-bit target");

/// The allocator's own state.
pub(in super::super) struct Blocks {
    serial: Cell<u64>,
    pool: Pool,
    /// Lua frees its block last.
    pub(super) main_thread: *mut lua_State,
}

impl Blocks {
    pub fn new(lua: &Lua) -> Self {
        Self { serial: Cell::new(0), pool: Pool::new(), main_thread: lua.state() }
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

/// Makes a new state allocate through `core`, which it keeps until it is closed.
///
/// The 24 bytes in which mlua counted memory are never freed after this, since their layout is private to it.
pub(in super::super) fn install(lua: &Lua, core: Rc<Core>) -> mlua::Result<()> {
    // `lua_resume` makes this string where no error can be caught, so it must find it made.
    lua.set_named_registry_value("C stack overflow", true)?;
    core.heap.used.set(lua.used_memory());
    let (main, core) = (Thread::current(lua), Rc::into_raw(core));
    // SAFETY: mlua's blocks came from the system's allocator with our alignment, so ours can free them.
    unsafe {
        main.extra_space().write(core);
        ffi::lua_setallocf(main.state, allocate, core.cast_mut().cast());
    }
    Ok(())
}

/// Lua's `lua_Alloc`. For a new block, `old_size` is the type of the object instead. Objects are never resized.
unsafe extern "C" fn allocate(core: *mut c_void, block: *mut c_void, old_size: usize, size: usize) -> *mut c_void {
    let (core, block) = (core.cast::<Core>().cast_const(), block.cast::<u8>());
    // SAFETY: the core lives until the last block is freed, and Lua gives each block's own size.
    unsafe {
        let Core { heap, blocks, .. } = &*core;
        let freed = if block.is_null() { 0 } else { old_size };
        let total = (heap.used.get() - freed).saturating_add(size);
        if size == 0 {
            heap.used.set(total);
            if !block.addr().is_multiple_of(ALIGN) {
                blocks.pool.free(block.sub(SERIAL), old_size + 2 * SERIAL);
            } else if !block.is_null() {
                blocks.pool.free(block, old_size);
                if block.addr() + ffi::LUA_EXTRASPACE == blocks.main_thread.addr() {
                    drop(Rc::from_raw(core));
                }
            }
            return ptr::null_mut();
        }
        if heap.is_past_check(total) && size > freed && !heap.admits(total) {
            note_refusal(&*core, size);
            return ptr::null_mut();
        }
        let block = if !block.is_null() {
            blocks.pool.resize(block, old_size, size)
        } else if (ffi::LUA_TSTRING as usize..=ffi::LUA_TTHREAD as usize).contains(&old_size) {
            blocks.new_object(size)
        } else {
            blocks.pool.allocate(size)
        };
        if !block.is_null() {
            heap.used.set(total);
        } else if heap.is_unbounded() {
            // Lua would raise through frames that own things.
            handle_alloc_error(Layout::from_size_align(size, ALIGN).unwrap_or(Layout::new::<u8>()));
        }
        block.cast()
    }
}

/// A stack can be read unless it is the very thing being reallocated.
#[cold]
fn note_refusal(core: &Core, size: usize) {
    let blame = |thread: Thread<'_>| {
        let readable = size > LARGER_THAN_A_STACK && ptr::eq(thread.core(), core);
        readable.then(|| failure::here(thread, core.heap.complaint()))
    };
    core.heap.refusal.replace(thread::with_running(blame).flatten());
}

/// The serial of the object that starts at `start`; 0 if that is older than this allocator.
pub(super) unsafe fn serial_before(start: *const c_void) -> u64 {
    if start.addr().is_multiple_of(ALIGN) { 0 } else { unsafe { start.cast::<u64>().sub(1).read() } }
}

/// The serial of the object, made by this allocator, that ends at `end`.
pub(super) unsafe fn serial_after(end: *const c_void) -> u64 {
    unsafe { end.cast::<u64>().read_unaligned() }
}
