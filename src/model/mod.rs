//! Problems with any number of rules, as their users state them.

mod amount;
mod builder;
mod columns;
mod evaluation;
mod places;
mod rule;
mod statement;

pub use amount::Amount;
pub(crate) use builder::MOST_PLACES;
pub use builder::ModelBuilder;
pub(crate) use columns::Labels;
pub use evaluation::{Evaluation, Tally};
pub use places::Place;
pub(crate) use places::{check_packed, seating};
pub use rule::Rule;
pub(crate) use rule::{Demand, LinkKind, Relation};
pub(crate) use statement::COUNT;
pub use statement::{Model, Sense};
