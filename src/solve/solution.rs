//! What a solve returns.

use crate::{Number, Stats, Status};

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
