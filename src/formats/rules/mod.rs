//! Applies rules, as people type them, to a table's columns, groups and items.

mod groups;
mod resolve;
mod words;

pub(super) use groups::Groups;
pub(super) use resolve::{Resolved, Totalled, distinct, objective, of_file, resolve};
pub(super) use words::folded;
pub(super) use words::{items_called, marked, says_yes};
