//! A selection as indices, each with its number of copies.

use crate::{Error, Result};

/// The indices, ascending, and the sum of each one's counts.
pub(crate) fn merged_picks(
    picks: impl IntoIterator<Item = (usize, u64)>,
) -> (Vec<usize>, Vec<u64>) {
    let mut taken = Vec::from_iter(picks);
    taken.sort_unstable();
    taken.dedup_by(|later, first| {
        let is_same = later.0 == first.0;
        first.1 = first.1.saturating_add(if is_same { later.1 } else { 0 });
        is_same
    });
    taken.into_iter().unzip()
}

pub(crate) fn check_index(index: usize, len: usize) -> Result<()> {
    let reason = || format!("there are only {len} items, counted from 0");
    if index < len { Ok(()) } else { Err(Error::InvalidItem { index, reason: reason() }) }
}

/// Checks that `indices` ascend and are below `len`, and that `counts` are within the quantities.
pub(crate) fn check_selection(
    indices: &[usize],
    counts: &[u64],
    len: usize,
    quantity: impl Fn(usize) -> u64,
) -> Result<()> {
    for (place, (&index, &count)) in indices.iter().zip(counts).enumerate() {
        check_index(index, len)?;
        let reason = if place > 0 && indices[place - 1] >= index {
            "it is listed twice".into()
        } else if count > quantity(index) {
            format!("it is taken {count} times, but its quantity is {}", quantity(index))
        } else {
            continue;
        };
        return Err(Error::InvalidItem { index, reason });
    }
    Ok(())
}
