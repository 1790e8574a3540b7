//! Runs child processes that neither hang nor linger.
//!
//! [`run`] blocks until a short command has ended. `Tree` (feature `tokio`) holds a long-lived child,
//! and ends it together with everything that it started.
//!
//! ```
#![doc = include_str!("../examples/hash.rs")]
//! ```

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
