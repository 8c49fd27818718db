//! Accounts for memory before it is allocated.

mod account;
mod allocate;
#[cfg(target_os = "linux")]
mod cgroup;
mod mapping;
pub(crate) mod system;

pub(crate) use account::{Lease, Memory, most_threads};
pub(crate) use allocate::reserve_exact;
#[cfg(feature = "cli")]
pub(crate) use allocate::{is_refusable, map_large_lists};
pub(crate) use mapping::{ZeroedPages, map_anonymous};
