//! Brings a sum of any size to about 60 bits, so that bounds on it fit 128 without overflow.

/// Sums of up to four scaled totals fit an `i64`.
const SCALED_BITS: i32 = 60;

/// A power of two to multiply by. Where it divides, each rounding loosens a limit and never tightens it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scaling {
    shift: i32,
}

impl Scaling {
    /// For a sum whose magnitude is at most about `most`.
    pub fn new(most: f64) -> Self {
        Self { shift: SCALED_BITS - 1 - most.max(1.0).log2().ceil() as i32 }
    }

    pub fn factor(self) -> f64 {
        2f64.powi(self.shift)
    }

    pub fn down(self, number: i128) -> i128 {
        match self.shift {
            0.. => number.saturating_mul(1 << self.shift),
            _ => number >> -self.shift,
        }
    }

    pub fn up(self, number: i128) -> i128 {
        self.down(-number).saturating_neg()
    }

    /// What [`Self::down`] drops.
    pub fn remainder(self, number: i128) -> i128 {
        number & ((1 << (-self.shift).max(0)) - 1)
    }

    /// Undoes the scaling, rounding down.
    pub fn undo(self, scaled: i128) -> i128 {
        Self { shift: -self.shift }.down(scaled)
    }
}
