//! From a problem to a checked solution: settings, the choice of method and engine, and checks.

mod batch;
mod best_fit;
mod curve;
mod dense_plan;
mod forecast;
mod hard_sums;
mod job;
mod method;
mod options;
mod picked;
#[cfg(feature = "gpu")]
mod placement;
#[cfg(not(feature = "gpu"))]
#[path = "no_placement.rs"]
mod placement;
mod rates;
mod rows;
mod rules;
mod run;
mod setup;
mod solution;
mod solver;
mod solving;
mod sweep;
mod verify;

pub use forecast::Plan;
pub use options::{Algorithm, Backend, SolverBuilder};
pub use rules::{Nearest, Outcome, Selection};
pub use solution::{Solution, Stats};
pub use solver::{Solver, adapters, solve};
pub use sweep::Sweep;
#[cfg(test)]
pub(crate) use {rows::SearchRows, run::Run};
