//! What a solve returns.

use std::fmt;
use std::time::Duration;

use crate::{Algorithm, Backend, Number};

/// Whether a solution is proved optimal and, if not, why the solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// No selection is worth more.
    Optimal,
    /// The greedy algorithm's bound does not prove its selection.
    Heuristic,
    /// The value is within the gap that was asked for.
    GapReached,
    /// The time limit ended the solve.
    TimeLimit,
    /// The work limit ended the solve.
    WorkLimit,
    /// Memory ran out before the proof was done.
    MemoryLimit,
    /// The solve was cancelled.
    Cancelled,
    /// A better selection might fit by less than the weights' rounding.
    Rounded,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Optimal => "optimal",
            Self::Heuristic => "heuristic",
            Self::GapReached => "gap_reached",
            Self::TimeLimit => "time_limit",
            Self::WorkLimit => "work_limit",
            Self::MemoryLimit => "memory_limit",
            Self::Cancelled => "cancelled",
            Self::Rounded => "rounded",
        })
    }
}

/// What a solve asked of the GPU. These are counts, so with the same kernels and shards they are
/// the same on any adapter, except that a slow one has its dispatches cut smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceTraffic {
    /// Cell updates done on the device.
    pub cells: u64,
    /// Bytes of device memory read and written, as if the device had no cache.
    pub bytes: u64,
    /// The same if each pass over a row read each cell once: what no cache can spare the memory.
    pub least_bytes: u64,
    /// Compute dispatches.
    pub dispatches: u64,
    /// Times that the host waited for data from the device.
    pub round_trips: u64,
}

/// How a solution was found, and at what cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// The algorithm that was asked for.
    pub algorithm: Algorithm,
    /// The method that ended the solve, for people to read. Its wording may change.
    pub method: &'static str,
    /// The back end that the solve had for its rows; never [`Backend::Auto`].
    pub backend: Backend,
    /// The adapter's name, or a description of the CPU path.
    pub device: String,
    /// Wall-clock time, opening the device and verifying included.
    pub elapsed: Duration,
    /// Cell updates really done. A state of a pruned row counts as one.
    pub cells: u64,
    /// The most host memory that the solve reserved at once.
    pub peak_bytes: u64,
    /// The GPU's share of the work.
    pub traffic: DeviceTraffic,
    /// Whether an independent method confirmed the optimum.
    pub verified: bool,
}

/// A selection that is within the capacity, and what is proved about it.
///
/// ```
/// let solution = haversack::solve(&haversack::Problem::new([60, 100, 120], [10, 20, 30], 50)?)?;
/// assert_eq!(solution.selected(), [1, 2]);
/// assert_eq!((solution.value(), solution.weight(), solution.upper_bound()), (220, 50, 220));
/// assert!(solution.is_optimal());
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Solution<N: Number = u64> {
    pub(crate) selected: Vec<usize>,
    pub(crate) counts: Vec<u64>,
    pub(crate) value: N,
    pub(crate) weight: N,
    pub(crate) upper_bound: N,
    pub(crate) tolerance: N,
    pub(crate) weight_tolerance: N,
    pub(crate) status: Status,
    pub(crate) warnings: Vec<String>,
    pub(crate) stats: Stats,
}

impl<N: Number> Solution<N> {
    /// The indices of the selected items, from 0, ascending.
    pub fn selected(&self) -> &[usize] {
        &self.selected
    }

    /// How many copies of each selected item are taken, in the order of [`Self::selected`].
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// The selection's total value.
    pub fn value(&self) -> N {
        self.value
    }

    /// The selection's total weight.
    pub fn weight(&self) -> N {
        self.weight
    }

    /// No selection within the capacity is worth more than this.
    pub fn upper_bound(&self) -> N {
        self.upper_bound
    }

    /// Whether it is proved that no selection is better by more than [`Self::tolerance`].
    pub fn is_optimal(&self) -> bool {
        self.status == Status::Optimal
    }

    /// Why the solve ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// 0, unless decimal values had too many digits for 64 bits. Then they were compared at 18
    /// digits of their total, and an optimal solution is within this much of the true optimum.
    pub fn tolerance(&self) -> N {
        self.tolerance
    }

    /// 0, unless decimal weights had too many digits for 64 bits. Then this is the step that they
    /// were rounded to. The selection is within the true capacity all the same, and is called
    /// optimal only if the rounding cannot have mattered.
    pub fn weight_tolerance(&self) -> N {
        self.weight_tolerance
    }

    /// What went wrong without changing the answer, such as a GPU that failed under `auto`.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How the solution was found, and at what cost.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}
