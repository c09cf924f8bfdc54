//! `string.rep`. Lua's own copies piece by piece, so slowly that a script which fills the heap with it would meet the
//! time limit first, and for an empty piece it may never return.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use mlua::{ffi, lua_State};

use super::native::{self, Functions};
use crate::error::Error;

pub(super) const STRING: &Functions = &[("rep", rep)];

unsafe extern "C-unwind" fn rep(state: *mut lua_State) -> c_int {
    unsafe {
        let (mut length, mut gap) = (0, 0);
        let piece = ffi::luaL_checklstring(state, 1, &mut length);
        let count = usize::try_from(ffi::luaL_checkinteger(state, 2)).unwrap_or(0);
        let separator = ffi::luaL_optlstring(state, 3, c"".as_ptr(), &mut gap);
        let Some(total) = (length + gap).checked_mul(count).filter(|&total| total <= i32::MAX as usize) else {
            native::raise(state, Error::new("resulting string too large"));
        };
        let total = total.saturating_sub(gap);
        let mut buffer = MaybeUninit::<ffi::luaL_Buffer>::uninit();
        // SAFETY: `out` has room for `total` bytes, and every copy ends within them.
        let out = ffi::luaL_buffinitsize(state, buffer.as_mut_ptr(), total);
        let mut filled = 0;
        for (part, size) in [(piece, length), (separator, gap)] {
            let size = size.min(total - filled);
            out.add(filled).copy_from_nonoverlapping(part, size);
            filled += size;
        }
        while filled < total {
            let size = filled.min(total - filled);
            out.add(filled).copy_from_nonoverlapping(out, size);
            filled += size;
        }
        ffi::luaL_pushresultsize(buffer.as_mut_ptr(), total);
    }
    1
}
