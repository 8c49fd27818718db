//! The item that every method works on, and the answer that every method gives.

use std::cmp::Ordering;

use crate::Status;

/// Methods are given items of weight 1 to the capacity and of positive value, whose values add
/// up to at most `u64::MAX`. Weights may add up to more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Item {
    pub weight: u64,
    pub value: u64,
    /// The name by which the caller knows this item.
    pub id: u32,
    /// How many equal items this one stands for, once the search has merged them.
    pub copies: u32,
}

impl Item {
    pub fn new(value: u64, weight: u64, id: usize) -> Self {
        Self { weight, value, id: id as u32, copies: 1 }
    }

    /// Orders by value for each unit of weight, densest first, without rounding.
    pub fn by_density(&self, other: &Self) -> Ordering {
        product(other.value, self.weight).cmp(&product(self.value, other.weight))
    }
}

pub(crate) fn product(a: u64, b: u64) -> u128 {
    u128::from(a) * u128::from(b)
}

/// A one-to-one shuffle, for breaking ties in a way that is repeatable and has no pattern.
pub(crate) fn scatter(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

pub(crate) fn total_weight(items: &[Item]) -> u128 {
    items.iter().map(|item| u128::from(item.weight)).sum()
}

pub(crate) fn total_value(items: &[Item]) -> u64 {
    items.iter().map(|item| item.value).sum()
}

pub(crate) fn ids(items: &[Item]) -> Vec<u32> {
    items.iter().map(|item| item.id).collect()
}

/// A selection within the capacity, and what is proved about it.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub ids: Vec<u32>,
    pub value: u64,
    /// No selection is worth more.
    pub bound: u64,
    /// Why the method ended, should `bound` be above `value`.
    pub shortfall: Status,
}

impl Answer {
    pub fn optimal(items: &[Item]) -> Self {
        let value = total_value(items);
        Self { ids: ids(items), value, bound: value, shortfall: Status::Optimal }
    }

    pub fn status(&self) -> Status {
        if self.value >= self.bound { Status::Optimal } else { self.shortfall }
    }
}
