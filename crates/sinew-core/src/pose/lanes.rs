//! Arithmetic that is written once and gives the same bits on one number as on eight.
//!
//! Everything here is `inline(always)` and free of closures: code that is not inlined into the dispatching function
//! is compiled without its instruction set.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16};

/// How many joints, or actors, share one SIMD vector.
pub(crate) const LANES: usize = 8;

/// One number for each lane, in memory.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable, serde::Serialize, serde::Deserialize,
)]
#[repr(C, align(32))]
pub(super) struct Row(pub [f32; LANES]);

impl Row {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: f32x8<S>) {
        value.store_array(&mut self.0);
    }
}

/// Two rows, for the processors whose vectors hold sixteen numbers. The others take one row at a time.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct RowPair(pub [Row; 2]);

impl RowPair {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, bytemuck::cast_ref(self))
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: f32x16<S>) {
        value.store_array(bytemuck::cast_mut(self));
    }
}

/// One `f32`, or eight. Only operations that IEEE 754 rounds exactly belong here.
pub(super) trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// `value` in every lane. `self` only proves that the instruction set is there.
    fn filled(self, value: f32) -> Self;
    fn square_root(self) -> Self;
    fn if_below(self, limit: f32, then: Self, otherwise: Self) -> Self;
}

impl Lanes for f32 {
    #[inline(always)]
    fn filled(self, value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn square_root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_below(self, limit: f32, then: Self, otherwise: Self) -> Self {
        if self < limit { then } else { otherwise }
    }
}

impl<S: Simd> Lanes for f32x8<S> {
    #[inline(always)]
    fn filled(self, value: f32) -> Self {
        Self::splat(self.simd, value)
    }

    #[inline(always)]
    fn square_root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_below(self, limit: f32, then: Self, otherwise: Self) -> Self {
        self.simd_lt(limit).select(then, otherwise)
    }
}

/// `unroll!(i in [0 1 2] => f(i))` is `[f(0), f(1), f(2)]`, at any optimisation level.
macro_rules! unroll {
    ($index:ident in [$($value:literal)*] => $body:expr) => {
        [$({ let $index: usize = $value; $body }),*]
    };
}
pub(super) use unroll;

/// Defines a vector with a set of lanes for each component.
macro_rules! vector {
    ($name:ident, $len:literal, $indices:tt) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name<L>(pub [L; $len]);

        impl<L: Lanes> Add for $name<L> {
            type Output = Self;

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self(unroll!(i in $indices => self.0[i] + other.0[i]))
            }
        }

        impl<L: Lanes> Sub for $name<L> {
            type Output = Self;

            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                Self(unroll!(i in $indices => self.0[i] - other.0[i]))
            }
        }

        impl<L: Lanes> Mul<L> for $name<L> {
            type Output = Self;

            #[inline(always)]
            fn mul(self, factor: L) -> Self {
                Self(unroll!(i in $indices => self.0[i] * factor))
            }
        }

        impl<L: Lanes> $name<L> {
            /// Exactly `self` where `t` is 0 or the two are equal.
            #[inline(always)]
            pub fn lerp(self, to: Self, t: L) -> Self {
                self + (to - self) * t
            }

            #[inline(always)]
            pub fn if_below(value: L, limit: f32, then: Self, otherwise: Self) -> Self {
                Self(unroll!(i in $indices => value.if_below(limit, then.0[i], otherwise.0[i])))
            }
        }

        impl<S: Simd> $name<f32x8<S>> {
            #[inline(always)]
            pub fn load(simd: S, rows: &[Row]) -> Self {
                let rows = &rows[..$len];
                Self(unroll!(i in $indices => rows[i].load(simd)))
            }

            #[inline(always)]
            pub fn store(self, rows: &mut [Row; $len]) {
                let _ = unroll!(i in $indices => rows[i].store(self.0[i]));
            }
        }
    };
}

vector!(Vectors, 3, [0 1 2]);
vector!(Quats, 4, [0 1 2 3]);

/// The transforms of one joint or of eight, in registers.
#[derive(Clone, Copy)]
pub(super) struct Transforms<L> {
    pub translation: Vectors<L>,
    pub rotation: Quats<L>,
    pub scale: Vectors<L>,
}
