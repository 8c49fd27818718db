//! What the host asks of an engine that computes dense rows.

use super::frame::{Frame, Split};
use super::steps::Steps;
use crate::base::{Flow, Item};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    /// The best selection, by Hirschberg's divide and conquer.
    Hirschberg,
    /// The best selection, from one table.
    Table,
    /// The best value at many capacities, from one row.
    Sweep,
}

/// Computes the DP rows of frames, and returns only what is read from them.
pub(crate) trait Engine {
    /// Where each frame's capacity is best divided between its [halves](Frame::halves).
    fn split(&mut self, frames: &[Frame]) -> Flow<Vec<Split>>;

    /// The best selection, from one pass that records a bit for each decision.
    fn tabulate(&mut self, frame: &Frame) -> Flow<Vec<Item>>;

    /// The best value at each of `cells`, which must be non-empty, ascending and below
    /// [`Frame::row_cells`].
    fn values(&mut self, frame: &Frame, cells: &[u64]) -> Flow<Vec<u64>>;

    /// Fills the empty `steps` with every capacity at which the frame's row rises.
    fn steps(&mut self, frame: &Frame, steps: &mut Steps<'_>) -> Flow<()>;
}

/// An engine that can take a frame of any size, and so can finish what a device leaves.
pub(crate) trait HostEngine: Engine {
    /// Whether this frame should be tabulated rather than split.
    fn is_leaf(&self, frame: &Frame) -> bool;
}
