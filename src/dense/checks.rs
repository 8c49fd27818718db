//! Checks of an engine's answers that need no row.

use super::{Frame, Split};
use crate::base::{Item, total_value, total_weight};
use crate::problem::greedy::{self, Fractional};
use crate::{Error, Result};

fn failed(cause: impl Into<String>) -> Result<()> {
    Err(Error::CheckFailed(cause.into()))
}

/// Below the root, a frame's bound is the optimum that its parent's row gave it.
fn check_value(frame: &Frame, value: u128, at_root: bool) -> Result<()> {
    let bound = u128::from(frame.bound);
    if !at_root && value != bound {
        failed(format!("a frame was worth {value}, where its parent said {bound}"))
    } else if value > bound {
        failed(format!("dense rows found {value}, above the bound of {bound}"))
    } else if at_root && value < greedy::value(&mut frame.items().to_vec(), frame.capacity).into() {
        failed("dense rows found less than greedy")
    } else {
        Ok(())
    }
}

pub(super) fn check_split(frame: &Frame, split: Split, at_root: bool) -> Result<()> {
    if split.left_capacity > frame.capacity {
        return failed("a split gave one half more than the capacity");
    }
    check_value(frame, u128::from(split.left_value) + u128::from(split.right_value), at_root)
}

pub(super) fn check_selection(frame: &Frame, items: &[Item], at_root: bool) -> Result<()> {
    if total_weight(items) > frame.capacity.into() {
        return failed("a frame's selection was over its capacity");
    }
    check_value(frame, total_value(items).into(), at_root)
}

/// Checks that the values of `points`, ascending (cell, value) pairs, never fall, and that each
/// lies between the greedy prefix's value and Dantzig's bound.
pub(crate) fn check_values(
    frame: &Frame,
    points: impl Iterator<Item = (u64, u64)> + Clone,
) -> Result<()> {
    if !points.clone().is_sorted_by_key(|(_, value)| value) {
        return failed("a row fell as the budget rose");
    }
    let mut items = frame.items().to_vec();
    items.sort_unstable_by(Item::by_density);
    let mut items = items.iter().peekable();
    let (mut whole, mut weight, mut least) = (0, 0, 0);
    for (cell, value) in points {
        while let Some(item) = items.next_if(|item| item.weight <= cell - weight) {
            (whole, weight, least) = (whole + 1, weight + item.weight, least + item.value);
        }
        let break_item = items.peek().map(|&&item| item);
        let most =
            Fractional { whole, value: least, slack: cell - weight, break_item }.dantzig_bound();
        if !(least..=most).contains(&value) {
            return failed(format!("a row held {value}, where its bounds are {least} and {most}"));
        }
    }
    Ok(())
}
