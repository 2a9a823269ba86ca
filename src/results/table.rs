//! Encodes the rows as CSV and Parquet tables with polars.

use std::path::Path;

use polars::prelude::{Column, CsvWriter, DataFrame, ParquetWriter, SerWriter};
use serde_json::Value as Json;

use super::{Row, Run};
use crate::{error::Result, util::files::write_atomically};

#[derive(Clone, Copy)]
enum ColumnType {
    /// Text that a user may have written.
    UserText,
    Text,
    Count,
    ErrorValue,
    Boolean,
}

const COLUMNS: [(ColumnType, &str); 16] = [
    (ColumnType::UserText, "op dtype out_dtype path status reason definition device source note flags"),
    (ColumnType::Text, "kernel_hash reference input_kind range shard"),
    (ColumnType::Count, "seed inputs"),
    (ColumnType::Boolean, "exhaustive"),
    (ColumnType::ErrorValue, "max_ulp max_ulp_normal"),
    (ColumnType::Text, "worst_x worst_x_normal output_hash"),
    (
        ColumnType::Count,
        "max_distance wrong_class misrounded missed_exact wrong_zero_sign flushed_inputs flushed_outputs unrepresentable \
         settled undecided",
    ),
    (
        ColumnType::ErrorValue,
        "max_abs mean_abs max_rel mean_rel compute_gops compute_noise compute_per_sm_clock packed_gops packed_noise \
         latency_cycles latency_noise stream_gops stream_noise loop_instructions loop_cycles sweep_seconds",
    ),
    (ColumnType::Text, "timing_range"),
    (ColumnType::ErrorValue, "max_ulp_ftz"),
    (ColumnType::Count, "sampled"),
    (ColumnType::Boolean, "counts_include_search"),
    (ColumnType::Count, "tolerance_failures"),
    (ColumnType::ErrorValue, "tolerance/atol tolerance/rtol rms_error relative_l2_error mean_signed_error"),
    (ColumnType::Text, "rounding overflow nan_rule"),
    (ColumnType::Count, "saturated underflowed"),
];

/// Lists have spaces between their items, and a range reads `LO..HI`.
fn format_cell(value: &Json) -> Option<String> {
    let join_items =
        |items: &[Json], separator: &str| items.iter().filter_map(format_cell).collect::<Vec<_>>().join(separator);
    Some(match value {
        Json::Null => return None,
        Json::String(text) => text.clone(),
        Json::Array(items) => {
            let item =
                |item: &Json| item.as_array().map_or_else(|| format_cell(item), |ends| Some(join_items(ends, "..")));
            items.iter().filter_map(item).collect::<Vec<_>>().join(" ")
        }
        Json::Object(shards) => format!("{}/{}", format_cell(&shards["parts"])?, shards["of"]),
        other => other.to_string(),
    })
}

fn build_data_frame(rows: &[Json], for_spreadsheets: bool) -> Result<DataFrame> {
    // A spreadsheet would run a cell that starts like a formula.
    let escape_formula = |text: String| {
        if for_spreadsheets && text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text }
    };
    // A nested field is written `OBJECT/FIELD`, and its column is named FIELD.
    let column = |kind: ColumnType, key_path: &str| {
        let name = key_path.rsplit_once('/').map_or(key_path, |(_, field)| field);
        let cells = rows.iter().map(|row| key_path.split('/').fold(row, |object, key| &object[key]));
        match kind {
            ColumnType::UserText => {
                Column::new(name.into(), cells.map(|cell| format_cell(cell).map(escape_formula)).collect::<Vec<_>>())
            }
            ColumnType::Text => Column::new(name.into(), cells.map(format_cell).collect::<Vec<_>>()),
            ColumnType::Count => Column::new(name.into(), cells.map(Json::as_u64).collect::<Vec<_>>()),
            ColumnType::Boolean => Column::new(name.into(), cells.map(Json::as_bool).collect::<Vec<_>>()),
            ColumnType::ErrorValue => {
                let parse_value = |cell: &Json| cell.as_f64().or(cell.is_string().then_some(f64::INFINITY));
                Column::new(name.into(), cells.map(parse_value).collect::<Vec<_>>())
            }
        }
    };
    let columns =
        COLUMNS.iter().flat_map(|&(kind, names)| names.split_whitespace().map(move |name| column(kind, name)));
    Ok(DataFrame::new(rows.len(), columns.collect())?)
}

/// The names and contents of results.csv and results.parquet.
pub fn encode_tables(run: &Run) -> Result<[(&'static str, Vec<u8>); 2]> {
    let rows: Vec<Json> = run.rows.iter().map(Row::to_json).collect();
    let (mut csv, mut parquet) = (Vec::new(), Vec::new());
    CsvWriter::new(&mut csv).finish(&mut build_data_frame(&rows, true)?)?;
    ParquetWriter::new(&mut parquet).finish(&mut build_data_frame(&rows, false)?)?;
    Ok([("results.csv", csv), ("results.parquet", parquet)])
}

/// Writes results.csv and results.parquet.
pub fn write_tables(run: &Run, directory: &Path) -> Result<()> {
    encode_tables(run)?.iter().try_for_each(|(name, content)| write_atomically(&directory.join(name), content))
}
