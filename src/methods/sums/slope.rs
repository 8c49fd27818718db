//! Ratios of numbers whose products pass 128 bits.

use crate::base::wide_product;

/// Above every total, and small enough that a few add up in an `i128`.
const VAST: u128 = 1 << 124;

/// A value for each unit of weight, in fixed point with 128 fractional bits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Price {
    whole: u128,
    fraction: u128,
}

impl Price {
    /// `value / weight`, rounded up. The value must be at least 0, and the weight at least 1.
    pub fn new(value: i128, weight: i128) -> Self {
        let (value, weight) = (value as u128, weight as u128);
        let (mut fraction, mut left) = (0, value % weight);
        for place in (0..u128::BITS).rev() {
            left *= 2;
            if left >= weight {
                (fraction, left) = (fraction | 1 << place, left - weight);
            }
        }
        Self { whole: value / weight, fraction: fraction + u128::from(left > 0) }
    }

    /// The product with a weight of at least 0, rounded down and capped at `VAST`.
    #[inline]
    pub fn times(self, weight: i128) -> i128 {
        let whole = self.whole.saturating_mul(weight as u128);
        whole.saturating_add(wide_product(self.fraction, weight as u128).0).min(VAST) as i128
    }
}
