//! Reads some of a table's columns, and accounts for each row that is no item.

mod amounts;
mod doubt;
mod gatherer;
mod passes;
mod places;
mod sift;
mod walk;

pub(super) use doubt::Doubt;
pub(super) use gatherer::{Body, GLIMPSED_CELLS, Wanted};
pub(super) use passes::read;
pub(super) use places::Places;
