//! Locking that outlives another thread's panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What these locks guard is derived from the store, so one failed request must not fail every later one.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
