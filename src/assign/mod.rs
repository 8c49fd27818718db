//! Puts the items that are taken in their places: in bins, or in slots.

mod bins;
mod slots;

pub(crate) use bins::{Packing, pack};
pub(crate) use slots::Seating;
