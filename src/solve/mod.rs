//! The public solver: from a problem or a model to a checked answer, a sweep or a plan.

mod batch;
mod curve;
mod explain;
mod forecast;
mod model_sweep;
mod outcome;
mod plain;
mod rules;
mod solution;
mod solver;
mod sweep;
mod why;

pub use forecast::Plan;
pub use model_sweep::{Curve, SweepBounds};
pub use outcome::{Nearest, Outcome, Selection};
pub use solution::Solution;
pub use solver::{Solver, adapters, solve};
pub use sweep::Sweep;
pub use why::Why;
