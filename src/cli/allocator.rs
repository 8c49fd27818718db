//! A global allocator that enforces the memory limit on allocations that no lease covers.
//!
//! Our large vectors lease their memory first, so a shortage gives an error or a smaller plan.
//! Other allocations cannot fail gracefully: Rust aborts. If one would pass the limit, or the
//! system refuses it, this prints an error and exits with the out-of-memory code.

#![allow(unsafe_code, reason = "an allocator is unsafe to implement")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::failure::NO_RESOURCES;
use crate::base::Bytes;
use crate::platform::memory::{is_refusable, system};

const REFUSED: &str =
    "error: the system refused more memory; raise ulimit -v or -d, or set a lower memory limit\n";

/// The memory limit and its error message, built early since memory is short when it is needed.
type LimitAndMessage = Option<(u64, String)>;

static GUARD: OnceLock<LimitAndMessage> = OnceLock::new();
static UNMEASURED: AtomicUsize = AtomicUsize::new(0);

/// The system's allocator. Once the command runs, it exits where Rust would abort.
pub struct Allocator;

pub(super) fn guard(limit: Option<u64>) {
    let message = |limit| {
        format!("error: this needs more memory than the limit of {}; raise it\n", Bytes(limit))
    };
    GUARD.get_or_init(|| limit.map(|limit| (limit, message(limit))));
    if limit.is_some() {
        crate::platform::memory::map_large_lists();
    }
}

fn fits(more: usize, limit: u64) -> bool {
    thread_local! {
        static IS_MEASURING: Cell<bool> = const { Cell::new(false) };
    }
    // Skip fallible allocations, which are already leased, and those made by the check itself.
    if UNMEASURED.fetch_add(more, Relaxed).saturating_add(more) < system::MEASURED_EVERY
        || is_refusable()
        || IS_MEASURING.replace(true)
    {
        return true;
    }
    let resident = system::resident().total();
    UNMEASURED.store(0, Relaxed);
    IS_MEASURING.set(false);
    resident.saturating_add((more + system::MEASURED_EVERY) as u64) <= limit
}

fn refuse(message: &str) -> *mut u8 {
    if is_refusable() {
        return std::ptr::null_mut();
    }
    let _ = std::io::stderr().write_all(message.as_bytes());
    std::process::exit(NO_RESOURCES.into())
}

#[inline]
fn checked(more: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    match GUARD.get() {
        None => allocate(),
        Some(Some((limit, message))) if !fits(more, *limit) => refuse(message),
        Some(_) => {
            Some(allocate()).filter(|block| !block.is_null()).unwrap_or_else(|| refuse(REFUSED))
        }
    }
}

// SAFETY: every block comes from `System` and goes back to it, with the caller's own arguments. The
// only other result is null, with any old block untouched, which the trait allows. Nothing unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `System` has the same contract as this method.
        checked(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`.
        checked(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as for `alloc`, and the block is `System`'s.
        checked(size.saturating_sub(layout.size()), || unsafe {
            System.realloc(block, layout, size)
        })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as for `realloc`.
        unsafe { System.dealloc(block, layout) }
    }
}
