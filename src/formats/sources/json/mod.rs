//! JSON and JSON Lines.

mod document;
mod items;
mod rules;
mod text;

pub(super) use document::{looks_like, tables};
pub(crate) use text::elements;
