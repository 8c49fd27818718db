//! How a solve ended.

/// Whether a solution is proved optimal and, if not, why the solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// No selection is worth more.
    Optimal,
    /// The greedy algorithm was asked for, and its bound does not prove the selection optimal.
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
    /// No selection keeps a [`Model`](crate::Model)'s rules.
    Infeasible,
    /// A limit ended the solve of a model before any selection was found. There may be one.
    Unknown,
}
