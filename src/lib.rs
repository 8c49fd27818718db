//! Exact 0/1 knapsack solving, at budgets where other solvers run out of memory or time.
//!
//! ```
//! let problem = haversack::Problem::new([60, 100, 120], [10, 20, 30], 50)?;
//! let solution = haversack::solve(&problem)?;
//! assert_eq!((solution.value(), solution.selected()), (220, &[1, 2][..]));
//! # Ok::<(), haversack::Error>(())
//! ```
//!
//! State a [`Problem`] in whole numbers or in exact [`Decimal`]s. Configure a [`Solver`] once and
//! reuse it. Watch a long solve, cancel it or give it a deadline with a [`Control`]. For several
//! limits, groups, exact totals or runners-up, state a [`Model`].
//!
//! | feature | default | adds |
//! |---|---|---|
//! | `gpu` | yes | the GPU back end, through wgpu |
//! | `cli` | yes | the `haversack` command, and the two below |
//! | `formats` | with `cli` | `haversack::formats`, which reads files |
//! | `generate` | with `cli` | `haversack::generate`, which makes seeded instances |
//! | `wgpu-31` | no | `SolverBuilder::wgpu_31_device`, which lends the solver an application's device |
//!
//! wgpu reports a lost device by panicking, which the GPU back end catches, so do not build with
//! `panic = "abort"`.

// Some private items serve only an optional feature. The full build finds any that are truly unused.
#![cfg_attr(not(all(feature = "cli", feature = "gpu")), allow(dead_code, unused_imports))]

// Not part of the library's promise: it is public only for the binary and the Python package.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "formats")]
pub mod formats;
#[cfg(feature = "generate")]
pub mod generate;

mod assign;
mod base;
mod dense;
mod engines;
mod lower;
mod methods;
mod model;
mod platform;
mod presolve;
mod problem;
mod program;
mod proof;
mod run;
mod solve;
mod strategy;
#[cfg(test)]
mod testing;

pub use base::{Decimal, Error, MethodKind, Result, Status};
pub use engines::{Adapter, AdapterKind, Calibration, KernelRate};
pub use model::{Amount, Evaluation, Model, ModelBuilder, Place, Rule, Sense, Tally};
pub use platform::{CancelToken, Control, DeviceTraffic, Progress};
pub use problem::{Number, Problem};
pub use run::{Algorithm, Backend, SolverBuilder, Stats};
pub use solve::{
    Curve, Nearest, Outcome, Plan, Selection, Solution, Solver, Sweep, SweepBounds, Why, adapters,
    solve,
};

// Some of the tests' instances are shared with those in `tests/`, which name the crate.
#[cfg(all(test, feature = "generate"))]
extern crate self as haversack;
