//! Values measured from a line through the origin, whose slope is about the break item's density.
//!
//! Good states lie near such a line, so their *excess* over it is small, and one number (the
//! largest excess) describes a whole range of them well.

use super::relaxation::Cursor;
use crate::base::{Item, product, total_value};
use crate::presolve::Prices;

/// Scaled values and weights stay below this, so that sums of a few cannot overflow an `i64`.
const LIMIT: u128 = 1 << 60;
/// The most fractional bits of the slope. Fewer are used if the scaled numbers would pass `LIMIT`.
const MOST_SHIFT: u32 = 40;

/// The excess of a state is `(value << shift) - slope * weight`. Any slope gives true bounds.
#[derive(Clone, Copy, Debug)]
pub(super) struct PriceLine {
    pub shift: u32,
    pub slope: i64,
}

impl PriceLine {
    /// The line with the most precise slope that stays within `LIMIT`, if that slope is positive.
    pub fn find(items: &[Item], capacity: u64, prices: &Prices) -> Option<Self> {
        let total = u128::from(total_value(items));
        (0..=MOST_SHIFT).rev().find_map(|shift| {
            let per_weight = u128::from(prices.per_weight);
            let slope =
                u64::try_from(((u128::from(prices.value) << shift) + per_weight / 2) / per_weight)
                    .ok()?;
            let fits = total << shift < LIMIT && product(slope.max(1), capacity) < LIMIT;
            (fits && slope > 0).then_some(Self { shift, slope: slope as i64 })
        })
    }

    #[inline]
    pub fn excess(self, value: u64, weight: u64) -> i64 {
        (value << self.shift) as i64 - self.slope * weight as i64
    }

    /// The value, rounded down, of a state with this `excess` and `weight`. It may be negative.
    #[inline]
    pub fn value(self, excess: i64, weight: u64) -> i64 {
        (excess + self.slope * weight as i64) >> self.shift
    }

    /// Whether a state on the line of `excess` at `weight` could reach `target` with `room` left.
    #[inline]
    pub fn reaches(
        self,
        excess: i64,
        weight: u64,
        room: u64,
        rest: &mut Cursor<'_>,
        target: u64,
    ) -> bool {
        let segment = rest.at(room);
        let ahead = i128::from(excess + self.slope * weight as i64)
            + ((i128::from(segment.base) - i128::from(target)) << self.shift);
        let part = product(room - segment.room, segment.value << self.shift);
        ahead >= 0 || u64::try_from(-ahead).is_ok_and(|need| part >= product(need, segment.weight))
    }
}
