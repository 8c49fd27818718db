//! What rules, as people type them, mean for a table.

mod groups;
mod resolve;
mod words;

pub(super) use groups::Groups;
pub(super) use resolve::{Resolved, Totalled, distinct, objective, of_file, resolve};
#[cfg(feature = "cli")]
pub(super) use words::folded;
pub(super) use words::{items_called, marked, says_yes};
