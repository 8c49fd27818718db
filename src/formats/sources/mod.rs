//! Each format's tables, and which format a file is in.

mod delimited;
mod frame;
mod json;
mod layouts;
mod recognise;
mod workbook;

pub use frame::DataFrame;
pub(crate) use json::elements as json_elements;
pub(super) use recognise::{is_workbook, tables};
