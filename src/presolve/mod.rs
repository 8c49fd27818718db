//! Bounds and reductions, which fix items without dynamic programming.
//!
//! Everything here is relative to a *target*: the least value that would be an improvement.
//! A reduction keeps at least one best selection, provided that it reaches the target.

mod dominance;
mod markups;
mod merge;
mod multiplier;
mod open;
mod prices;
mod reduce;
mod tally;
#[cfg(test)]
mod tests;

pub(crate) use merge::Merged;
pub(crate) use open::Open;
pub(crate) use prices::{Prices, Verdict};
pub(crate) use reduce::{reduce, repeat};
pub(crate) use tally::Counting;
