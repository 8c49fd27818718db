//! Mutexes without poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks, ignoring poison: what our mutexes guard is valid at every point that can unwind.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
