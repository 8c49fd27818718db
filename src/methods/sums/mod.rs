//! Hard sums: problems in which value follows weight so closely that no bound prunes a list.
//!
//! These methods work on a problem's own numbers, in 128 bits, since rounding them to 64 would turn
//! a plain sum of floats into a harder problem.

pub(crate) mod branches;
pub(crate) mod differencing;
mod knapsack;
mod lattice;
pub(crate) mod levels;
mod lines;
mod losses;
pub(crate) mod meet;
mod odd;
pub(crate) mod parts;
mod shape;
mod slabs;
pub(crate) mod slices;
mod slope;
mod stated;
mod subsets;
pub(crate) mod swaps;
#[cfg(test)]
mod tests;
mod unit;

pub(crate) use knapsack::{Counts, Kind, Knapsack};
pub(crate) use lattice::MOST_KINDS as MOST_SLICED_KINDS;
pub(crate) use shape::{FIRST_WORK, MANY_BUNDLES, Sums, are_few_kinds};
pub(crate) use stated::Stated;
