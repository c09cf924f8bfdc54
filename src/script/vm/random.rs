//! `math.random`, on a generator that the host can copy and swap.

use std::ffi::c_int;

use mlua::{ffi, lua_State};

use super::Core;
use super::native::{self, Functions};
use crate::error::Error;

pub(super) const MATH: &Functions = &[("random", random), ("randomseed", randomseed)];

/// A stream of random numbers (SplitMix64). Recordings and snapshots depend on its exact output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rng {
    state: u64,
    /// What `math.randomseed` started it from, if it did.
    pub(crate) reseeded: Option<u64>,
}

impl Rng {
    /// Streams with different names are unrelated, whatever the seed.
    pub(crate) fn new(seed: u64, stream_name: &str) -> Self {
        Self { state: hash(seed, stream_name.as_bytes()), reseeded: None }
    }

    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// Any of 0 to `most`, each as likely as the next.
    fn up_to(&mut self, most: u64) -> u64 {
        let mask = u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        loop {
            let drawn = self.next() & mask;
            if drawn <= most {
                return drawn;
            }
        }
    }
}

/// A hash that is the same on every machine.
pub(super) fn hash(seed: u64, bytes: &[u8]) -> u64 {
    let mix = |state| Rng { state, reseeded: None }.next();
    bytes.iter().fold(mix(seed), |hash, &byte| mix(hash ^ u64::from(byte)))
}

unsafe extern "C-unwind" fn random(state: *mut lua_State) -> c_int {
    unsafe {
        let rng = &Core::of(state).rng;
        let (low, high) = match ffi::lua_gettop(state) {
            0 => {
                let fraction = (rng.borrow_mut().next() >> 11) as f64 / (1_u64 << 53) as f64;
                ffi::lua_pushnumber(state, fraction);
                return 1;
            }
            1 => match ffi::luaL_checkinteger(state, 1) {
                0 => (i64::MIN, i64::MAX),
                high => (1, high),
            },
            2 => (ffi::luaL_checkinteger(state, 1), ffi::luaL_checkinteger(state, 2)),
            _ => native::raise(state, Error::new("math.random takes at most two numbers")),
        };
        if low > high {
            let error = Error::new(format!("math.random: the interval from {low} to {high} is empty"));
            native::raise(state, error);
        }
        let drawn = rng.borrow_mut().up_to(high.abs_diff(low));
        ffi::lua_pushinteger(state, low.wrapping_add_unsigned(drawn));
    }
    1
}

/// With no argument Lua would seed from the clock; this goes back to the run's seed.
unsafe extern "C-unwind" fn randomseed(state: *mut lua_State) -> c_int {
    unsafe {
        let core = Core::of(state);
        let seed = match ffi::lua_gettop(state) {
            0 => core.seed,
            _ if ffi::luaL_checknumber(state, 1).fract() == 0.0 => ffi::lua_tointeger(state, 1) as u64,
            _ => ffi::lua_tonumber(state, 1).to_bits(),
        };
        let second = ffi::luaL_optinteger(state, 2, 0);
        let start = hash(seed, &second.to_le_bytes());
        core.rng.replace(Rng { state: start, reseeded: Some(start) });
        ffi::lua_pushinteger(state, seed as i64);
        ffi::lua_pushinteger(state, second);
    }
    2
}
