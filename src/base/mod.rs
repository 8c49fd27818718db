//! The types that every layer uses: numbers, items and errors.

mod arithmetic;
mod bytes;
mod choices;
mod decimal;
mod error;
mod halt;
mod item;
mod method;
mod status;

pub(crate) use arithmetic::{bundle_sizes, first_where, gcd, product, scatter, wide_product};
pub(crate) use bytes::Bytes;
pub(crate) use choices::named_choices;
pub use decimal::Decimal;
pub(crate) use decimal::Round;
pub use error::{Error, Result};
pub(crate) use halt::{Flow, Halt, unless_full};
pub(crate) use item::{Item, ids, total_value, total_weight};
pub(crate) use method::Label;
pub use method::MethodKind;
pub use status::Status;
