//! `auto`'s exact search: presolve, then rows that hold only the states that can still matter.
//!
//! Every rule that prunes keeps at least one best selection, provided that it reaches the *target*:
//! the least value that would be an improvement. `docs/architecture.md` has a glossary.

mod bitset;
mod bounds;
mod branch;
mod context;
mod envelope;
mod expanding;
mod goal;
mod halves;
mod heavy;
mod knobs;
mod least;
mod list;
mod pass;
mod phases;
mod pieces;
mod prepared;
mod price_line;
mod race;
mod relaxation;
#[cfg(test)]
pub(crate) mod tests;
mod trail;
mod unpruned;
mod work;

pub(crate) use context::{Context, Listeners, OnBetter, Rival, Rows};
pub(crate) use goal::target_above;
pub(crate) use knobs::{Knobs, Part};
pub(crate) use phases::solve;
