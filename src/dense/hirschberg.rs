//! Hirschberg's divide and conquer, on an explicit stack.

use super::{Engine, Frame, HostEngine, Split};
use crate::item::{Item, total_value, total_weight};
use crate::watch::{Flow, Halt, Watch};
use crate::{Error, Result};

/// A device that takes the large frames.
pub(crate) struct Offload<'a> {
    pub engine: Box<dyn Engine + 'a>,
    /// Below this many cell updates, a frame other than the root is not worth its dispatches.
    pub least_cells: u64,
    /// A frame with a longer row than this is large however few its updates.
    pub host_row_bytes: u64,
    /// Whether a fault ends the solve, rather than moving it to the host.
    pub required: bool,
}

/// Whether frames are divided or the root is solved in one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recursion {
    Divide,
    Table,
}

/// The best selection for `root`.
pub(crate) fn solve(
    root: &Frame,
    recursion: Recursion,
    host: &mut dyn HostEngine,
    mut device: Option<Offload<'_>>,
    watch: &Watch<'_>,
) -> Flow<Vec<Item>> {
    let required = device.as_ref().map(|device| device.required);
    let outcome = Descent { recursion, host, device: &mut device, watch }.run(root);
    match (outcome, required) {
        // An ancestor's split may be the wrong one, so nothing from the device can be kept.
        (Err(Halt::Failed(Error::CheckFailed(cause))), Some(required)) => {
            let fault = Error::DeviceFailed(cause);
            if required {
                return Err(fault.into());
            }
            drop(device);
            watch.warn(fallback_warning(&fault));
            Descent { recursion, host, device: &mut None, watch }.run(root)
        }
        (outcome, _) => outcome,
    }
}

pub(crate) fn fallback_warning(fault: &Error) -> String {
    match fault {
        Error::DeviceFailed(cause) => format!("the GPU failed ({cause}); the CPU went on"),
        other => format!("the GPU could not go on ({other}); the CPU did"),
    }
}

struct Descent<'a, 'b> {
    recursion: Recursion,
    host: &'a mut dyn HostEngine,
    device: &'a mut Option<Offload<'b>>,
    watch: &'a Watch<'a>,
}

impl Descent<'_, '_> {
    fn run(&mut self, root: &Frame) -> Flow<Vec<Item>> {
        let mut selected = Vec::new();
        let mut stack = vec![root.clone()];
        let mut at_root = true;
        while let Some(frame) = stack.pop() {
            if frame.is_trivial() {
                check_selection(&frame, frame.items(), at_root)?;
                selected.extend(frame.items());
                continue;
            }
            let limits =
                self.device.as_ref().map(|device| (device.least_cells, device.host_row_bytes));
            let is_large = |frame: &Frame| {
                let row_bytes = frame.split_row_cells().saturating_mul(frame.width().bytes());
                limits.is_some_and(|(cells, bytes)| {
                    !frame.is_trivial() && (row_bytes > bytes || frame.split_cells() >= cells)
                })
            };
            let offload = limits.is_some() && (at_root || is_large(&frame));
            if self.recursion == Recursion::Table || (!offload && self.host.is_leaf(&frame)) {
                let items = self.ask(offload, |engine| engine.tabulate(&frame))?;
                check_selection(&frame, &items, at_root)?;
                selected.extend(items);
                continue;
            }
            // The device takes every large frame at once, so a level costs one round trip.
            let mut batch = vec![frame];
            if offload {
                batch.extend(stack.extract_if(.., |frame| is_large(frame)));
            }
            let splits = self.ask(offload, |engine| engine.split(&batch))?;
            for (frame, split) in batch.iter().zip(splits) {
                check_split(frame, split, at_root)?;
                stack.extend(frame.children(split));
            }
            at_root = false;
        }
        Ok(selected)
    }

    /// Puts a question to the device or, if that is not wanted or fails, to the host.
    fn ask<T>(&mut self, offload: bool, question: impl Fn(&mut dyn Engine) -> Flow<T>) -> Flow<T> {
        if offload && let Some(device) = self.device {
            match question(&mut *device.engine) {
                Err(Halt::Failed(fault)) if !device.required => {
                    self.watch.warn(fallback_warning(&fault));
                    *self.device = None;
                }
                answer => return answer,
            }
        }
        question(self.host)
    }
}

fn check_value(frame: &Frame, value: u128, at_root: bool) -> Result<()> {
    let bound = u128::from(frame.bound);
    if value == bound || (at_root && value < bound) {
        return Ok(());
    }
    Err(Error::CheckFailed(format!("a frame was worth {value}, where its parent said {bound}")))
}

fn check_split(frame: &Frame, split: Split, at_root: bool) -> Result<()> {
    if split.left_capacity > frame.capacity {
        return Err(Error::CheckFailed("a split gave one half more than the capacity".into()));
    }
    check_value(frame, u128::from(split.left_value) + u128::from(split.right_value), at_root)
}

fn check_selection(frame: &Frame, items: &[Item], at_root: bool) -> Result<()> {
    if total_weight(items) > frame.capacity.into() {
        return Err(Error::CheckFailed("a frame's selection was over its capacity".into()));
    }
    check_value(frame, total_value(items).into(), at_root)
}
