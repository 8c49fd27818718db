//! Reads the wanted columns of a table, and records which rows are not items.

mod amounts;
mod doubt;
mod gatherer;
mod passes;
mod places;
mod sift;
mod walk;

pub(super) use doubt::Doubt;
pub(super) use gatherer::{Body, FIRST_CELLS, Wanted};
pub(super) use passes::read;
pub(super) use places::Places;
