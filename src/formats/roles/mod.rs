//! Which column is the value, the weight, the name and the quantity.

mod choice;
mod refusal;

pub(super) use choice::{Roles, choose};
