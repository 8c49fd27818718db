//! The part of a problem that is still undecided.

use super::prices::{Prices, Verdict};
use crate::base::{Item, gcd};
use crate::proof::{Proof, Scale};

#[derive(Clone, Debug)]
pub(crate) struct Open {
    /// In units of their common divisors, and none heavier than the capacity.
    pub items: Vec<Item>,
    pub capacity: u64,
    /// The ids of the items that are fixed as taken.
    pub taken: Vec<u32>,
    pub scale: Scale,
}

/// No selection reaches the target.
#[derive(Debug)]
pub(crate) struct Unreachable;

impl Open {
    pub fn new(items: Vec<Item>, capacity: u64) -> Self {
        Self { items, capacity, taken: Vec::new(), scale: Scale::SAME }
    }

    /// The least that the open items must be worth for the whole selection to reach `target`.
    pub(super) fn target(&self, target: u64) -> u64 {
        self.scale.inner_target(target.into()).max(0) as u64
    }

    /// Runs `method` on the open items and their capacity, with a proof in their own values.
    pub fn solve<R>(
        &mut self,
        proof: &mut Proof<'_, Vec<u32>>,
        method: impl FnOnce(&mut [Item], u64, &mut Proof<'_, Vec<u32>>) -> R,
    ) -> R {
        let mut items = std::mem::take(&mut self.items);
        let outcome = self.within(proof, |ids| ids, |part| method(&mut items, self.capacity, part));
        self.items = items;
        outcome
    }

    /// As [`Proof::within`], where `open_ids` restates a selection as one of the open items.
    pub fn within<R>(
        &self,
        proof: &mut Proof<'_, Vec<u32>>,
        open_ids: impl Fn(Vec<u32>) -> Vec<u32>,
        method: impl FnOnce(&mut Proof<'_, Vec<u32>>) -> R,
    ) -> R {
        let widen = |ids| {
            let mut ids = open_ids(ids);
            ids.extend(&self.taken);
            ids
        };
        proof.within(self.scale, widen, |part| {
            // The items that are fixed as taken may reach the target by themselves.
            if part.target() <= 0 && !self.taken.is_empty() {
                part.offer(0, Vec::new());
            }
            method(part)
        })
    }

    /// Fixes each item as `verdict` says, and drops the open ones that no longer fit.
    pub fn settle(&mut self, mut verdict: impl FnMut(&Item) -> Verdict) -> Result<(), Unreachable> {
        let mut room = Some(self.capacity);
        self.items.retain(|item| match verdict(item) {
            Verdict::Open => true,
            Verdict::Drop => false,
            Verdict::Take => {
                room = room.and_then(|room| room.checked_sub(item.weight));
                self.scale.offset = self.scale.outer(item.value.into());
                self.taken.push(item.id);
                false
            }
        });
        self.capacity = room.ok_or(Unreachable)?;
        self.items.retain(|item| item.weight <= self.capacity);
        Ok(())
    }

    /// Fixes the items whose reduced cost is more than the gap between the bound and `target`.
    pub fn fix_by_reduced_costs(
        &mut self,
        prices: &Prices,
        target: u64,
    ) -> Result<(), Unreachable> {
        let spare = prices.spare(self.target(target)).ok_or(Unreachable)?;
        self.settle(|item| prices.verdict(item, spare))
    }

    /// Divides out common divisors. The capacity rounds down, which tightens every bound.
    pub fn divide_by_gcd(&mut self) {
        let weight_unit = common_divisor(self.items.iter().map(|item| item.weight));
        let value_unit = common_divisor(self.items.iter().map(|item| item.value));
        if weight_unit > 1 || value_unit > 1 {
            for item in &mut self.items {
                item.weight = divided(item.weight, weight_unit);
                item.value = divided(item.value, value_unit);
            }
            self.capacity /= weight_unit;
            self.scale.unit *= i128::from(value_unit);
        }
    }
}

/// Dividing is slow, and the usual units need only a shift.
fn divided(number: u64, unit: u64) -> u64 {
    if unit.is_power_of_two() { number >> unit.trailing_zeros() } else { number / unit }
}

/// The gcd of positive numbers. Its odd part is usually 1, which the first few numbers show.
fn common_divisor(numbers: impl Iterator<Item = u64> + Clone) -> u64 {
    let odd = gcd(numbers.clone().map(|number| (number >> number.trailing_zeros()).into())) as u64;
    let mut bits = 0;
    let is_odd = numbers.into_iter().any(|number| {
        bits |= number;
        bits & 1 == 1
    });
    if is_odd || bits == 0 { odd.max(1) } else { odd << bits.trailing_zeros() }
}
