//! Checks to make on a file's name or text before it is sent, obeyed or parsed.
//!
//! Each is a cautious guess, and a later release may flag more.

mod secret;
mod spelling;
mod yaml;

pub use secret::{
    Secret, find_secrets, has_secret_name, holds_mask, holds_secret, mask_secret_bytes,
    mask_secrets, secret_file_lines,
};
pub use spelling::is_misspelling;
pub use yaml::is_costly_yaml;
