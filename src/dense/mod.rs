//! The dense algorithms' host side, written once for every engine.

mod band;
mod frame;
pub(crate) mod hirschberg;

pub(crate) use band::{Stage, backtrack, cell_count, stages};
pub(crate) use frame::{Frame, Split, Width};

use crate::item::Item;
use crate::watch::Flow;

/// Answers two questions about frames. Rows never leave an engine.
pub(crate) trait Engine {
    /// Where each frame's capacity is best divided between its [halves](Frame::halves).
    fn split(&mut self, frames: &[Frame]) -> Flow<Vec<Split>>;

    /// The best selection, from one pass that records a bit for each decision.
    fn tabulate(&mut self, frame: &Frame) -> Flow<Vec<Item>>;
}

/// An engine that can take a frame of any size, and so can finish what a device leaves.
pub(crate) trait HostEngine: Engine {
    /// Whether this frame should be tabulated rather than split.
    fn is_leaf(&self, frame: &Frame) -> bool;
}
