//! Hirschberg's divide and conquer, on an explicit stack.

use super::checks::{check_selection, check_split};
use super::{Engine, Frame, HostEngine, Task};
use crate::base::{Flow, Item};

/// Which frames are worth a device's dispatches. The root always is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cutoffs {
    /// A frame of at most this many items is finished by meeting in the middle.
    pub items: usize,
    /// A level with fewer cell updates goes to the host, except frames with rows over `row_bytes`.
    pub cells: u64,
    pub row_bytes: u64,
}

pub(crate) struct Offload<'a> {
    pub engine: &'a mut dyn Engine,
    pub cutoffs: Cutoffs,
}

impl Default for Cutoffs {
    /// Each is about the size that the host solves in the time it takes to record the dispatches.
    fn default() -> Self {
        Self { items: 20, cells: 1 << 22, row_bytes: 2 << 20 }
    }
}

impl Cutoffs {
    /// Whether `frame` goes to the device, given that `level_frames` frames share the dispatches.
    fn is_large(&self, frame: &Frame, level_frames: u64) -> bool {
        let row_bytes = frame.split_row_cells().saturating_mul(frame.width().bytes());
        !frame.is_trivial()
            && frame.items().len() > self.items
            && (row_bytes > self.row_bytes || frame.split_cells() >= self.cells / level_frames)
    }
}

/// The best selection for `root`.
pub(crate) fn solve(
    root: &Frame,
    task: Task,
    host: &mut dyn HostEngine,
    mut device: Option<Offload<'_>>,
) -> Flow<Vec<Item>> {
    let (mut selected, mut stack, mut at_root) = (Vec::new(), vec![root.clone()], true);
    let cutoffs = device.as_ref().map(|device| device.cutoffs);
    let mut level_frames = 1;
    while let Some(frame) = stack.pop() {
        let is_large = |frame: &Frame| cutoffs.is_some_and(|it| it.is_large(frame, level_frames));
        let device = device.as_mut().filter(|_| at_root || is_large(&frame));
        let is_offloaded = device.is_some();
        let is_tiny = cutoffs.is_some_and(|cutoffs| frame.items().len() <= cutoffs.items);
        let items = match device {
            _ if frame.is_trivial() => frame.items().to_vec(),
            Some(device) if task == Task::Table => device.engine.tabulate(&frame)?,
            None if is_tiny => best_subset(&frame),
            None if task == Task::Table || host.is_leaf(&frame) => host.tabulate(&frame)?,
            device => {
                // The device takes every large frame at once, so a level costs one round trip.
                let mut batch = vec![frame];
                if is_offloaded {
                    batch.extend(stack.extract_if(.., |frame| is_large(frame)));
                    level_frames = 2 * batch.len() as u64;
                }
                let splits = match device {
                    Some(device) => device.engine.split(&batch)?,
                    None => host.split(&batch)?,
                };
                for (frame, split) in batch.iter().zip(splits) {
                    check_split(frame, split, at_root)?;
                    stack.extend(frame.children(split));
                }
                at_root = false;
                continue;
            }
        };
        check_selection(&frame, &items, at_root)?;
        selected.extend(items);
    }
    Ok(selected)
}

/// Horowitz and Sahni's meeting in the middle, for a frame with a long row and few items.
fn best_subset(frame: &Frame) -> Vec<Item> {
    let (items, middle) = (frame.items(), frame.items().len() / 2);
    // The undominated subsets, lightest first: each one's weight, value and bit mask.
    let [left, right] = [0..middle, middle..items.len()].map(|bits| {
        let mut subsets = vec![(0, 0, 0u32)];
        for bit in bits {
            let Item { weight, value, .. } = items[bit];
            let count = subsets.partition_point(|subset| subset.0 <= frame.capacity - weight);
            subsets.extend_from_within(..count);
            for subset in subsets.iter_mut().rev().take(count) {
                *subset = (subset.0 + weight, subset.1 + value, subset.2 | 1 << bit);
            }
            // A stable sort merges the two sorted runs in one pass.
            subsets.sort_by_key(|subset| subset.0);
            subsets.dedup_by(|heavier, kept| heavier.1 <= kept.1);
        }
        subsets
    });
    let completed = left.iter().map(|&(weight, value, members)| {
        let other = right[right.partition_point(|other| other.0 <= frame.capacity - weight) - 1];
        (value + other.1, members | other.2)
    });
    let members = completed.max().map_or(0, |(_, members)| members);
    let items = items.iter().enumerate();
    items.filter(|(bit, _)| members >> bit & 1 == 1).map(|(_, &item)| item).collect()
}
