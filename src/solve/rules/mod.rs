//! Solves a model: lowers it to the cheapest form that states it, and explains one that has no answer.

mod compile;
mod exact_total;
mod explain;
mod forms;
mod lowering;
mod one_limit;
mod outcome;
mod plain;
mod quantities;
mod solving;

pub use outcome::{Nearest, Outcome, Selection};
pub(super) use solving::solve;
