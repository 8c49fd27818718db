//! An integer program: what a model's rules come to in whole numbers.

mod linear;
mod links;
mod pick;
mod rules;

pub(crate) use linear::{Range, Row, UNGROUPED};
pub(crate) use links::{Implications, Link, Literal, link_row};
pub(crate) use pick::Pick;
pub(crate) use rules::{Bins, Program};
