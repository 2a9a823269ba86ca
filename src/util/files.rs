//! Reads files within a size limit, replaces them atomically, and finds them by glob pattern.

use crate::error::{Context, Result, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

/// The largest file that ulpscope reads.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    ensure!(metadata.is_file(), InvalidFile, "it is not a regular file");
    ensure!(metadata.len() <= limit, InvalidFile, "it is over the limit of {} MiB", limit >> 20);
    Ok(fs::read(path)?)
}

pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let (text, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!has_invalid_bytes, InvalidFile, "it is not UTF-8 text; save it as UTF-8");
    Ok(text.into_owned())
}

/// Reads a text file of at most `limit` bytes, and removes any byte-order mark.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    read_bytes(path, limit)
        .and_then(|bytes| decode_text(&bytes))
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Replaces `file` by a rename, so that a crash leaves its previous content intact.
pub fn write_atomically(file: &Path, content: &[u8]) -> Result<()> {
    static TEMPORARY_FILE_COUNT: AtomicU64 = AtomicU64::new(0);
    let temporary_file = file.with_extension(format!(
        "{}-{}.draft",
        std::process::id(),
        TEMPORARY_FILE_COUNT.fetch_add(1, Ordering::Relaxed)
    ));
    let copy_permissions =
        |()| fs::metadata(file).map_or(Ok(()), |old| fs::set_permissions(&temporary_file, old.permissions()));
    let write_result =
        fs::write(&temporary_file, content).and_then(copy_permissions).and_then(|()| fs::rename(&temporary_file, file));
    write_result
        .inspect_err(|_| drop(fs::remove_file(&temporary_file)))
        .with_context(|| format!("cannot write {}", file.display()))
}

/// Returns the files under `directory` that match the glob `pattern`, in descending order of name.
pub fn find_matching_files(directory: &Path, pattern: &str) -> Vec<PathBuf> {
    let full_pattern = format!("{}/{pattern}", glob::Pattern::escape(&directory.to_string_lossy()));
    let mut files: Vec<PathBuf> = glob::glob(&full_pattern).into_iter().flatten().flatten().collect();
    files.reverse();
    files
}

/// [`write_atomically`], in a directory that may not exist yet.
pub fn write_cache_file(file: &Path, content: &[u8]) -> Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    write_atomically(file, content)
}
