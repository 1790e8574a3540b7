//! Checks to make on a file's name or text before it is sent, obeyed or parsed.
//!
//! Each is a cautious guess, and a later release may flag more.

mod secret;
mod spelling;
mod yaml;

pub use secret::{has_secret_name, holds_secret};
pub use spelling::is_misspelling;
pub use yaml::is_costly_yaml;
