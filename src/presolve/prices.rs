//! Lagrangian bounds and reduced costs (Dembo and Hammer).
//!
//! Take a multiplier `p >= 0` for weight. A selection that fits is worth at most `p * capacity`
//! plus `value - p * weight` for each of its items. That sum is greatest, and is the bound, when it
//! takes the items whose term is positive. Deciding an item the other way lowers it by the item's
//! *reduced cost*. So an item whose reduced cost exceeds the gap between the bound and the target
//! is fixed.

use crate::base::{Item, product};
use crate::problem::greedy::Fractional;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Open,
    Take,
    Drop,
}

/// The Lagrangian multiplier of a limit on the items' total count.
///
/// For a count of at most `k` and `m >= 0`, subtracting `m` for each unit of count and adding
/// `k * m` lowers no selection's value. So a bound on the net values, plus `k * m`, bounds those
/// selections. A negative `m` does the same for a count of at least `k`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Multiplier {
    /// Small enough that the net values still add up to at most `u64::MAX`.
    pub each: i64,
    pub count: u64,
}

impl Multiplier {
    #[inline]
    pub fn net_value(self, item: &Item, count: u32) -> i128 {
        i128::from(item.value) - i128::from(self.each) * i128::from(count)
    }
}

/// The LP solution for the values net of the multiplier, which gives a bound and reduced costs.
///
/// Reduced costs are in units of `1 / per_weight` of a value, so that they are whole numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prices {
    /// The multiplier for weight is `value / per_weight`: the break item's density.
    pub value: u64,
    pub per_weight: u64,
    pub(super) multiplier: Multiplier,
    /// The net value of the items before the break item, plus the multiplier times its count.
    pub base: i128,
    pub slack: u64,
    /// How many items come before the break item.
    pub whole: usize,
}

impl Prices {
    /// The LP solution with no cardinality constraint. Reorders `items`.
    pub fn plain(items: &mut [Item], capacity: u64) -> Self {
        Self::of(&Fractional::partition(items, capacity))
    }

    pub fn of(fractional: &Fractional) -> Self {
        Self::from_fractional(fractional, Multiplier::default())
    }

    pub(super) fn from_fractional(fractional: &Fractional, multiplier: Multiplier) -> Self {
        let (value, per_weight) =
            fractional.break_item.map_or((0, 1), |item| (item.value, item.weight));
        let refund = i128::from(multiplier.each) * i128::from(multiplier.count);
        let Fractional { slack, whole, .. } = *fractional;
        Self {
            value,
            per_weight,
            multiplier,
            base: i128::from(fractional.value) + refund,
            slack,
            whole,
        }
    }

    /// The bound's whole part, and its fraction in the units of reduced costs.
    pub fn exact_bound(&self) -> (i128, u128) {
        let (part, per_weight) = (product(self.slack, self.value), u128::from(self.per_weight));
        (self.base + (part / per_weight) as i128, part % per_weight)
    }

    /// No selection that obeys the multiplier's constraint is worth more.
    pub fn bound(&self) -> u64 {
        self.exact_bound().0.clamp(0, u64::MAX.into()) as u64
    }

    /// As [`Self::bound`], for the selections whose reduced costs add up to at least `loss`.
    pub fn bound_after(&self, loss: u128) -> u64 {
        let (whole, fraction) = self.exact_bound();
        let lost = loss.saturating_sub(fraction).div_ceil(self.per_weight.into());
        (whole - lost.min(u64::MAX.into()) as i128).clamp(0, u64::MAX.into()) as u64
    }

    /// The gap from `target` up to the bound, in the units of reduced costs. `None` if it is negative.
    pub fn spare(&self, target: u64) -> Option<u128> {
        let (part, ahead) = (product(self.slack, self.value), self.base - i128::from(target));
        let scaled = ahead.unsigned_abs().saturating_mul(self.per_weight.into());
        if ahead >= 0 { Some(part.saturating_add(scaled)) } else { part.checked_sub(scaled) }
    }

    /// Whether the relaxation takes `item`, and the reduced cost of doing the opposite.
    #[inline]
    pub fn preference(&self, item: &Item, count: u32) -> (bool, u128) {
        let net = self.multiplier.net_value(item, count);
        let worth = net.unsigned_abs().saturating_mul(self.per_weight.into());
        let cost = product(self.value, item.weight);
        if net >= 0 {
            (worth > cost, worth.abs_diff(cost))
        } else {
            (false, worth.saturating_add(cost))
        }
    }

    /// Fixes an item whose reduced cost exceeds the gap, `spare`. Only valid without a count's multiplier.
    #[inline]
    pub fn verdict(&self, item: &Item, spare: u128) -> Verdict {
        match self.preference(item, 0) {
            (_, cost) if cost <= spare => Verdict::Open,
            (true, _) => Verdict::Take,
            (false, _) => Verdict::Drop,
        }
    }
}
