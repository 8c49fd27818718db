//! Allocations that the system may refuse, for which the caller holds a lease.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::system;
use crate::{Error, Result};

/// The largest block that `realloc` may copy, and so briefly hold twice. glibc remaps larger ones.
static MOST_COPIED: AtomicU64 = AtomicU64::new(32 << 20);

pub(super) fn most_copied() -> u64 {
    MOST_COPIED.load(Relaxed)
}

/// Makes glibc give each large block its own mapping. Otherwise it copies them as they grow, and
/// keeps them once freed. The setting is process-wide, so only the command may call this.
#[cfg(feature = "cli")]
pub(crate) fn map_large_lists() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "std has no way to tune the allocator")]
    {
        const LARGE: i32 = 128 << 10;
        // SAFETY: `mallopt` takes no pointers, and changes only where later allocations come from.
        if unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE) } == 1 {
            MOST_COPIED.store(LARGE as u64, Relaxed);
        }
    }
}

thread_local! {
    static IS_REFUSABLE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is in an allocation whose refusal becomes an error, rather than an abort.
#[cfg(feature = "cli")]
pub(crate) fn is_refusable() -> bool {
    IS_REFUSABLE.get()
}

pub(super) fn refused(need: u64) -> Error {
    let (room, advice) = (system::room(), "the system refused it, so set a lower memory limit");
    let limit = room.bytes.min(need.saturating_sub(1));
    Error::OutOfMemory { need, limit, set_by: Some(room.set_by), advice }
}

/// Makes room for exactly `more` elements.
pub(crate) fn reserve_exact<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    IS_REFUSABLE.set(true);
    let outcome = list.try_reserve_exact(more);
    IS_REFUSABLE.set(false);
    outcome.map_err(|_| refused((more as u64).saturating_mul(size_of::<T>() as u64)))
}
