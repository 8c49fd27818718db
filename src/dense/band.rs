//! The band of a row that can still matter after each item.
//!
//! Only the cell at the capacity is wanted in the end, so cells further below it than the weight
//! still to come do not matter. Cells at or above the weight so far all hold the value so far.

use crate::base::{Item, total_value, total_weight};
use crate::{Error, Result};

/// One item's update of the row, and the band of cells that must be correct after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    pub weight: u64,
    pub value: u64,
    /// Cells below this are never read again: all the items still to come fit above them.
    pub low: u64,
    /// Cells above this one equal it, since all the items so far fit in it.
    pub high: u64,
    /// The value of all the earlier items, which every cell above their `high` holds.
    pub plateau: u64,
}

impl Stage {
    /// The lowest cell that this item can change.
    pub fn first(&self) -> u64 {
        self.low.max(self.weight)
    }

    pub fn cells(&self) -> u64 {
        self.high.saturating_sub(self.first()).saturating_add(1)
    }
}

/// The stages for `items` in order, where `others` will share the capacity with them.
pub(crate) fn stages<'a>(
    items: &'a [Item],
    others: &[Item],
    capacity: u64,
) -> impl Iterator<Item = Stage> + use<'a> {
    stages_of(items.iter(), total_weight(items) + total_weight(others), capacity)
}

/// As [`stages`], given the weight of these items and the others together.
pub(super) fn stages_of<'a, I: Iterator<Item = &'a Item>>(
    items: I,
    mut to_come: u128,
    capacity: u64,
) -> impl Iterator<Item = Stage> {
    let (mut high, mut total) = (0u64, 0);
    items.map(move |&Item { weight, value, .. }| {
        to_come -= u128::from(weight);
        high = high.saturating_add(weight).min(capacity);
        total += value;
        let low = u128::from(capacity).saturating_sub(to_come).min(high.into()) as u64;
        Stage { weight, value, low, high, plateau: total - value }
    })
}

pub(crate) fn cell_count(stages: impl IntoIterator<Item = Stage>) -> u64 {
    stages.into_iter().fold(0, |sum, stage| sum.saturating_add(stage.cells()))
}

/// Backtracks through decision bits from cell `x`, and checks that the items are worth `value`.
/// `took(item, x)` is called only for cells that the item can change.
pub(crate) fn backtrack(
    items: &[Item],
    stages: &[Stage],
    mut x: u64,
    value: u64,
    took: impl Fn(usize, u64) -> bool,
) -> Result<Vec<Item>> {
    let mut selected = Vec::new();

    for (index, stage) in stages.iter().enumerate().rev() {
        x = x.min(stage.high);
        if x >= stage.first() && took(index, x) {
            selected.push(items[index]);
            x -= stage.weight;
        }
    }
    match total_value(&selected) {
        total if total == value => Ok(selected),
        total => {
            Err(Error::CheckFailed(format!("a table's items were worth {total}, not {value}")))
        }
    }
}
