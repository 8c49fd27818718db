//! Hard sums: problems in which value follows weight so closely that no bound prunes a list.
//!
//! These methods take turns with the search. They work on a problem's own numbers, in 128 bits,
//! since a grid's rounding would turn a plain sum of floats into a harder problem.

mod differencing;
mod few_kinds;
mod knapsack;
mod lattice;
mod levels;
mod lines;
mod losses;
mod meet;
mod odd;
mod parts;
mod rounds;
mod slabs;
mod slices;
mod slope;
mod stated;
mod subsets;
mod swaps;
#[cfg(test)]
mod tests;
mod unit;

pub(crate) use knapsack::Kind;
pub(crate) use lattice::MOST_KINDS as MOST_SLICED_KINDS;
pub(crate) use rounds::Rounds;
pub(crate) use slices::best_filling;
pub(crate) use stated::Stated;
