//! Gives one process at a time the right to write to a run directory.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// An advisory lock, which the kernel releases if the process is killed.
#[derive(Debug)]
pub(super) struct DirectoryLock {
    path: PathBuf,
    _file: File,
}

impl DirectoryLock {
    /// Returns `None` if another process holds the lock.
    pub fn try_acquire(directory: &Path) -> io::Result<Option<Self>> {
        // A regular file, because NFS does not propagate a lock on a directory to other hosts.
        let path = directory.join(".ulpscope.lock");
        loop {
            let file = File::options().append(true).create(true).open(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                // Some cluster file systems are mounted without lock support.
                Err(TryLockError::Error(error)) if error.kind() != io::ErrorKind::Unsupported => return Err(error),
                _ => {}
            }
            // The previous holder may have unlinked the file between `open` and `try_lock`.
            let inode = file.metadata()?.ino();
            if fs::metadata(&path).is_ok_and(|current| current.ino() == inode) {
                return Ok(Some(Self { path, _file: file }));
            }
        }
    }
}

impl Drop for DirectoryLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
