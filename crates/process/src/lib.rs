//! Runs child processes that neither hang nor linger.
//!
//! [`run`] blocks until a short command has ended. `Tree` (feature `tokio`) holds a long-lived child,
//! and ends it together with everything that it started. `detach` (feature `detach`) starts one that
//! is meant to outlive its caller.
//!
//! ```
#![doc = include_str!("../examples/hash.rs")]
//! ```

#[cfg(feature = "detach")]
pub mod detach;
mod run;
#[cfg(feature = "tokio")]
mod tree;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use run::{Error, run};
#[cfg(feature = "tokio")]
pub use tree::Tree;

/// On macOS a child can inherit the pipes that another thread is making, and keep them open.
fn lock_spawning() -> Option<MutexGuard<'static, ()>> {
    static SPAWNING: Mutex<()> = Mutex::new(());
    cfg!(target_os = "macos").then(|| SPAWNING.lock().unwrap_or_else(PoisonError::into_inner))
}
