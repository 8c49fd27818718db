//! Chooses which activations a training step saves and which it recomputes, to fit a peak memory.
//!
//! It knows only a [`Graph`] of sizes and costs. The search finds a whole Pareto [`frontier`]
//! before any limit is known, so a looser limit never costs more. It is bounded by counted work
//! rather than time, so the same graph always gives the same plans.

mod archive;
mod graph;
mod moves;
mod search;
mod simulation;
#[cfg(test)]
mod tests;
mod timeline;
mod twins;

pub use graph::{Fusion, Graph, Op, Plan, Policy, Tensor};
pub use search::{evaluate, frontier};
