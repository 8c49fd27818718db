//! Lowers a model to an integer program, and states that in the simplest form that can hold it.

mod compile;
pub(crate) mod exact_total;
mod form;
mod groups;
mod limit;
mod quantities;

pub(crate) use compile::{Compiled, compile};
pub(crate) use exact_total::Rewarded;
pub(crate) use form::Form;
pub(crate) use limit::Limit;
