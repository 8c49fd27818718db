//! The methods, a folder for each family. None knows of another family, or of how work is shared.
//!
//! Whatever a method prunes, it keeps at least one best selection, if that reaches the proof's target.

pub(crate) mod choices;
pub(crate) mod core;
pub(crate) mod envelope;
pub(crate) mod greedy;
mod method;
pub(crate) mod rows;
pub(crate) mod sums;
pub(crate) mod tree;
pub(crate) mod verify;
mod work;

pub(crate) use method::{Cost, FIRST_TRY, Ids, Method, Pace};
