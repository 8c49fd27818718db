//! The two kinds of cell.

use fearless_simd::prelude::*;

pub(super) trait Cell:
    fearless_simd::SimdIntElement + bytemuck::Pod + Ord + Send + Sync
{
    type Vector<S: Simd>: SimdInt<S, Element = Self>;

    fn encode(value: u64) -> Self;
    fn decode(self) -> u64;
    /// What to add to a cell to raise its value by `value`.
    fn increment(value: u64) -> Self;
    fn plus(self, increment: Self) -> Self;
}

impl Cell for u32 {
    type Vector<S: Simd> = S::u32s;

    fn encode(value: u64) -> Self {
        value as u32
    }

    fn decode(self) -> u64 {
        self.into()
    }

    fn increment(value: u64) -> Self {
        value as u32
    }

    fn plus(self, increment: Self) -> Self {
        self + increment
    }
}

/// Wide cells are stored less 2^63, because AVX2 compares only signed 64-bit lanes.
impl Cell for i64 {
    type Vector<S: Simd> = S::i64s;

    fn encode(value: u64) -> Self {
        value as i64 ^ i64::MIN
    }

    fn decode(self) -> u64 {
        (self ^ i64::MIN) as u64
    }

    fn increment(value: u64) -> Self {
        value as i64
    }

    fn plus(self, increment: Self) -> Self {
        self.wrapping_add(increment)
    }
}
