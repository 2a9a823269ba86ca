//! Reads and writes the gzip form of a results file.

use std::{
    io::{Read, Write},
    path::Path,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};

use crate::{
    error::{Context, Result, ensure},
    util::files::{MAX_FILE_BYTES, decode_text, read_bytes, read_text},
};

/// The name of the results file in a run directory that `report --compact` wrote.
pub const COMPRESSED_RESULTS_FILE_NAME: &str = "results.json.gz";

pub fn compress_text(text: &str) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes())?;
    Ok(encoder.finish()?)
}

/// Reads `file`, and decompresses it if its name ends in `.gz`.
pub(super) fn read_results_text(file: &Path) -> Result<String> {
    if file.extension().is_none_or(|extension| extension != "gz") {
        return read_text(file, MAX_FILE_BYTES);
    }
    let decompress = || {
        let mut bytes = Vec::new();
        GzDecoder::new(&read_bytes(file, MAX_FILE_BYTES)?[..]).take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, InvalidFile, "it expands to over {} MiB", MAX_FILE_BYTES >> 20);
        decode_text(&bytes)
    };
    decompress().with_context(|| format!("cannot read {}", file.display()))
}
