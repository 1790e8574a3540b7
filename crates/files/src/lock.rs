use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

/// An exclusive lock between processes, held until it is dropped or its process ends.
///
/// Lock a file beside the data, never the data itself: on Windows a lock can block readers. The
/// lock file stays behind, because removing it would let two processes lock different files.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for the lock, creating its file and folders. Fails with [`ErrorKind::TimedOut`]
    /// after a minute.
    pub fn acquire(path: &Path) -> io::Result<Lock> {
        let deadline = Instant::now() + PATIENCE;
        let mut pause = Duration::from_micros(100);
        loop {
            if let Some(lock) = Lock::try_acquire(path)? {
                return Ok(lock);
            }
            if Instant::now() >= deadline {
                let cause = format!("another process has held {} for a minute", path.display());
                return Err(io::Error::new(ErrorKind::TimedOut, cause));
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Takes the lock if it is free, creating its file and folders.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Lock>> {
        let file = crate::open_in_folders(
            File::options().create(true).truncate(false).write(true),
            path,
        )?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Lock;

    #[test]
    fn excludes_others_until_dropped() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("new/folder/x.lock");
        let held = Lock::acquire(&path).unwrap();
        assert!(Lock::try_acquire(&path).unwrap().is_none());
        drop(held);
        assert!(Lock::try_acquire(&path).unwrap().is_some());
    }
}
