//! Reads text as people save it, replaces and locks files safely, and tells which hold secrets.
//!
//! These are the file habits that gdd's libraries share.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("count.txt");
//! let _lock = gdd_files::Lock::acquire(&folder.path().join("count.lock"))?;
//! assert_eq!(gdd_files::read_text(&path)?, None);
//! gdd_files::replace(&path, "\u{feff}1\n".as_bytes())?;
//! assert_eq!(gdd_files::read_text(&path)?.as_deref(), Some("1\n"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod append;
mod lock;
mod replace;
mod secret;
mod spelling;
mod text;
mod yaml;

pub use append::append;
pub use lock::Lock;
pub use replace::replace;
pub use secret::{has_secret_name, holds_secret};
pub use spelling::is_misspelling;
pub use text::{decode, read_text};
pub use yaml::is_intricate_yaml;
