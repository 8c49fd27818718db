//! The benchmark formats of the literature, in which a number's position says what it is.

mod counted;
mod items;
mod or_library;
mod pisinger;

pub(super) use counted::{Located, locate, looks_like};
pub(super) use or_library::{looks_like_or_library, or_library_tables};
pub(super) use pisinger::{looks_like_pisinger, pisinger_tables};
