use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// Adds bytes to the end of a file in one write, creating the file and its folders.
///
/// If only some of them fit, as on a full disk, those are taken back. The file is returned
/// unsynced, for a caller whose bytes must outlast a power cut.
pub fn append(path: &Path, bytes: &[u8]) -> io::Result<File> {
    let mut file = crate::open_in_folders(File::options().create(true).append(true), path)?;
    let (before, mut rest) = (file.metadata()?.len(), bytes);
    let error = loop {
        match file.write(rest) {
            Ok(written) if written == rest.len() => return Ok(file),
            Ok(0) => break ErrorKind::WriteZero.into(),
            Ok(written) => rest = &rest[written..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => break error,
        }
    };
    // Any other length means that someone else has written too, and their bytes must stay.
    let own_end = before + (bytes.len() - rest.len()) as u64;
    if own_end > before && file.metadata().is_ok_and(|found| found.len() == own_end) {
        // Windows does not let a handle that appends shorten its file.
        let _ = (File::options().write(true).open(path)).and_then(|file| file.set_len(before));
    }
    Err(error)
}
