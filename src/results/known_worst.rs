//! Reads the published worst cases of `--records` from a CSV file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{
    error::{Context, Result, ensure},
    number::Dtype,
    util::files::read_text,
};

/// The largest error that is known of an op's precise form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownWorst {
    pub op: String,
    pub dtype: Dtype,
    /// The error as published, if it is known.
    pub published_ulp: Option<f64>,
    /// The error at the published input on the GPU under test.
    #[serde(alias = "h100_ulp")]
    pub measured_ulp: f64,
    /// Where it was published.
    pub source: Option<String>,
}

impl KnownWorst {
    /// Reads a table with commas, semicolons or tabs between its columns, and a header in any letter case.
    pub fn load(file: &Path) -> Result<Vec<Self>> {
        Self::parse_table(&read_text(file, 1 << 20)?).with_context(|| {
            format!("{} needs the columns op, dtype and measured_ulp, with a point as the decimal mark", file.display())
        })
    }

    fn parse_table(text: &str) -> Result<Vec<Self>> {
        let delimiter = text.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .trim(csv::Trim::All)
            .flexible(true)
            .from_reader(text.as_bytes());
        let header: csv::StringRecord =
            reader.headers()?.iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect();
        ensure!(header.iter().any(|name| name == "op"), InvalidFile, "its first line has no column op");
        let mut rows = Vec::new();
        for record in reader.records() {
            let mut record = record?;
            if record.iter().all(str::is_empty) {
                continue;
            }
            // A record's position precedes the line breaks that the reader skipped.
            let remaining =
                text[record.position().map_or(0, csv::Position::byte) as usize..].trim_start_matches(['\r', '\n']);
            let line_number = text[..text.len() - remaining.len()].matches('\n').count() + 1;
            record.set_position(None);
            ensure!(
                record.iter().skip(header.len()).all(str::is_empty),
                InvalidFile,
                "line {line_number} has {} cells, but the header has {}",
                record.len(),
                header.len()
            );
            record.extend(std::iter::repeat_n("", header.len().saturating_sub(record.len())));
            let row: Self = record.deserialize(Some(&header)).with_context(|| format!("line {line_number}"))?;
            ensure!(
                (row.published_ulp.unwrap_or(0.0) + row.measured_ulp).is_finite(),
                InvalidFile,
                "line {line_number} has an error that is not finite"
            );
            ensure!(!row.op.is_empty(), InvalidFile, "line {line_number} has no op");
            rows.push(row);
        }
        Ok(rows)
    }
}
