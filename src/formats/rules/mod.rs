//! Applies rules, as people type them, to a table's columns, groups and items.

mod groups;
mod links;
mod resolve;
mod words;

pub(super) use groups::Groups;
pub(super) use links::Directory;
pub(super) use resolve::{Resolved, Totalled, distinct, objective, of_file, references, resolve};
pub(super) use words::{ends, folded, marked, repeated, says_yes};
