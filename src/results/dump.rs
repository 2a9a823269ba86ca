//! Writes a table of per-input values to a Parquet file, a batch at a time.

use std::{fs::Permissions, os::unix::fs::PermissionsExt, path::Path};

use polars::prelude::{DataType, Field, ParquetCompression, ParquetWriter, Schema, StatisticsOptions};
use polars_parquet::parquet::{
    CowBuffer,
    compression::Compression,
    encoding::{Encoding, uleb128},
    metadata::Descriptor,
    page::{CompressedDataPage, CompressedPage, DataPageHeader, DataPageHeaderV1},
};
use rayon::prelude::*;

use crate::error::{Context, Result};

/// `None` is a null.
pub enum DumpColumn {
    Floats(Vec<Option<f64>>),
    Booleans(Vec<Option<bool>>),
}

/// One bit for each of `bits`, from the lowest of each byte up.
fn pack_bits(bits: impl Iterator<Item = bool>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (index, bit) in bits.enumerate() {
        bytes.resize(index / 8 + 1, 0);
        bytes[index / 8] |= u8::from(bit) << (index % 8);
    }
    bytes
}

/// The definition levels of a data page, as one bit-packed run after its length in bytes.
fn encode_levels<T>(values: &[Option<T>]) -> Vec<u8> {
    let (levels, mut header) = (pack_bits(values.iter().map(Option::is_some)), [0; 10]);
    let header_size = uleb128::encode((levels.len() as u64) << 1 | 1, &mut header);
    [&((header_size + levels.len()) as u32).to_le_bytes(), &header[..header_size], &levels[..]].concat()
}

impl DumpColumn {
    fn get_row_count_and_type(&self) -> (usize, DataType) {
        match self {
            Self::Floats(values) => (values.len(), DataType::Float64),
            Self::Booleans(values) => (values.len(), DataType::Boolean),
        }
    }

    /// The column as one page in Parquet's plain encoding. polars is built unoptimized, so its own encoder takes 0.7 µs
    /// for each value.
    fn encode_page(&self, descriptor: Descriptor) -> CompressedPage {
        let bytes = match self {
            Self::Floats(values) => {
                let mut bytes = encode_levels(values);
                bytes.extend(values.iter().flatten().flat_map(|value| value.to_le_bytes()));
                bytes
            }
            Self::Booleans(values) => [encode_levels(values), pack_bits(values.iter().flatten().copied())].concat(),
        };
        let (byte_count, row_count) = (bytes.len(), self.get_row_count_and_type().0);
        let header = DataPageHeader::V1(DataPageHeaderV1 {
            num_values: row_count as i32,
            encoding: Encoding::Plain.into(),
            definition_level_encoding: Encoding::Rle.into(),
            repetition_level_encoding: Encoding::Rle.into(),
            statistics: None,
        });
        let (buffer, compression) = (CowBuffer::Owned(bytes), Compression::Uncompressed);
        CompressedPage::Data(CompressedDataPage::new(header, buffer, compression, byte_count, descriptor, row_count))
    }
}

/// Replaces `file` with `batches`, which all have the same named columns. After an error, `file` is unchanged.
pub fn write_dump(file: &Path, batches: impl Iterator<Item = Result<Vec<(String, DumpColumn)>>>) -> Result<()> {
    let write_batches = || {
        let temporary_file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(file.parent().unwrap_or(file))?;
        let mut writer = None;
        for batch in batches {
            let columns = batch?;
            let to_field =
                |(name, column): &(String, DumpColumn)| Field::new(name.into(), column.get_row_count_and_type().1);
            let writer = match &mut writer {
                Some(writer) => writer,
                None => writer.insert(
                    ParquetWriter::new(temporary_file.as_file())
                        .with_compression(ParquetCompression::Uncompressed)
                        .with_statistics(StatisticsOptions::empty())
                        .batched(&columns.iter().map(to_field).collect::<Schema>())?,
                ),
            };
            let descriptors: Vec<Descriptor> =
                writer.parquet_schema().columns().iter().map(|column| column.descriptor.clone()).collect();
            let encode_column = |((_, column), descriptor): (&(_, DumpColumn), _)| vec![column.encode_page(descriptor)];
            let pages: Vec<_> = columns.par_iter().zip(descriptors).map(encode_column).collect();
            writer.write_row_group(columns[0].1.get_row_count_and_type().0 as u64, &pages)?;
        }
        writer.map(|writer| writer.finish()).transpose()?;
        Ok::<_, crate::Error>(temporary_file.into_temp_path().persist(file)?)
    };
    write_batches().with_context(|| format!("cannot write {}", file.display()))
}
