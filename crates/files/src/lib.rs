//! Handles files that people edit and that several processes share. It knows no file's format.
//!
//! | To | Use |
//! |---|---|
//! | Read text as people save it | [`read_text`], [`decode`] |
//! | Write it back the same way | [`TextFormat`] |
//! | Write without leaving half of it | [`replace`], [`append`] |
//! | Take turns with other processes | [`Lock`] |
//! | Check what someone else wrote | [`screen`] |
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
mod front_matter;
mod lock;
mod replace;
pub mod screen;
mod text;

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use append::append;
pub use front_matter::split_front_matter;
pub use lock::Lock;
pub use replace::replace;
pub use text::{TextFormat, decode, read_text};

/// The path with `suffix` added to the end of its name, as for a lock or a backup beside a file.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The bytes as lowercase hex digits, which is how a hash is written to a file.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// Opens a file that `options` may create, making its folders only if they turn out to be missing.
fn open_in_folders(options: &OpenOptions, path: &Path) -> io::Result<File> {
    match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            options.open(path)
        }
        (opened, _) => opened,
    }
}
