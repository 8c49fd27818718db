//! What one solve has to work with: its settings, its limits, and the engine that takes its rows.

mod dense_plan;
pub(crate) mod groups;
mod job;
mod knobs;
mod options;
#[cfg(feature = "gpu")]
mod placement;
#[cfg(not(feature = "gpu"))]
#[path = "no_placement.rs"]
mod placement;
mod rates;
pub(crate) mod rows;
mod setup;
mod state;
mod stats;

pub(crate) use job::Needs;
#[cfg(test)]
pub(crate) use knobs::Knobs;
pub(crate) use options::Options;
pub use options::{Algorithm, Backend, SolverBuilder};
pub(crate) use setup::Setup;
pub(crate) use state::Run;
pub use stats::Stats;
