//! Recognizes the files that ulpscope wrote, which are the only ones that it may replace.

use std::{fs, path::Path};

use polars::prelude::{ParquetReader, SerReader};

use super::markdown::OWNERSHIP_MARKER;
use crate::{
    error::{Result, ensure},
    results::Run,
};

/// The first columns of results.csv and results.parquet in every version.
const LEADING_COLUMNS: &str = "op,dtype,out_dtype,path,status,reason,";

fn read_parquet_header(file: &Path) -> Result<String> {
    let schema = ParquetReader::new(fs::File::open(file)?).schema()?;
    Ok(schema.iter_names().map(|name| format!("{name},")).collect())
}

pub(super) fn is_written_by_ulpscope(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default().to_string_lossy();
    if extension == "parquet" {
        return read_parquet_header(file).is_ok_and(|header| header.starts_with(LEADING_COLUMNS));
    }
    if extension == "gz" {
        return Run::load(file).is_ok();
    }
    let Ok(bytes) = crate::util::files::read_bytes(file, crate::util::files::MAX_FILE_BYTES) else { return false };
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    match &*extension {
        // The prefix identifies a truncated record, and loading identifies a reformatted one.
        "json" => {
            text.split_once(",\"complete\":")
                .is_some_and(|(start, _)| start.starts_with("{\"format\":") && start.len() < 16)
                || Run::load(file).is_ok()
        }
        "csv" => text.starts_with(LEADING_COLUMNS),
        // The header comment of a generated kernel.
        "cuh" | "py" => text.lines().take(8).any(|line| line.contains(" Range: ") && line.contains(" Budget: ")),
        _ => text.starts_with(OWNERSHIP_MARKER.trim_end()),
    }
}

/// Fails if `file` exists and ulpscope did not write it.
pub(super) fn ensure_replaceable(file: &Path) -> Result<()> {
    ensure!(
        file.symlink_metadata().is_err() || is_written_by_ulpscope(file),
        OutputConflict,
        "ulpscope did not write {}, so not even --overwrite replaces it; move it, or give another --out",
        file.display()
    );
    Ok(())
}
