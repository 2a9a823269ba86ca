//! Opens a tensor of a .npy, .npz or .safetensors file. Only that tensor is read, so the file may be of any size.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufReader, Read, Seek},
};

use flate2::read::DeflateDecoder;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use rawzip::{CompressionMethod, ZipArchive};
use safetensors::tensor::{Dtype as SafetensorsDtype, Metadata};

use super::{
    InputSource,
    tensor::{ElementType, Tensor},
};
use crate::{
    error::{Context, Result, bail, ensure},
    number::Dtype,
    util::names,
};

/// The limit that the safetensors format sets.
const MAX_SAFETENSORS_HEADER_BYTES: u64 = 100_000_000;
/// The most tensor names in an error message.
const MAX_LISTED_NAMES: usize = 8;

/// The `requested` name, or else the only one of `tensor_names`.
fn select_tensor(requested: Option<&str>, mut tensor_names: Vec<String>) -> Result<String> {
    tensor_names.sort_unstable();
    let ellipsis = if tensor_names.len() > MAX_LISTED_NAMES { ", ..." } else { "" };
    let quoted_names: Vec<String> =
        tensor_names.iter().take(MAX_LISTED_NAMES).map(|name| format!("{name:?}")).collect();
    let listing = format!("it has {} tensors: {}{ellipsis}", tensor_names.len(), quoted_names.join(", "));
    match (requested, &tensor_names[..]) {
        (_, []) => bail!(InvalidFile, "it has no tensors"),
        (None, [only]) => Ok(only.clone()),
        (None, _) => bail!(InvalidArgument, "{listing}; choose one with FILE:TENSOR"),
        (Some(name), _) if tensor_names.iter().any(|known| known == name) => Ok(name.into()),
        (Some(name), _) => {
            let nearest = names::find_nearest(name, tensor_names.iter().map(String::as_str));
            let hint = nearest.map_or(".".into(), |nearest| format!("; did you mean {nearest:?}?"));
            bail!(InvalidArgument, "it has no tensor {name:?}{hint} In all, {listing}")
        }
    }
}

fn open_npy(data: &mut dyn Read) -> Result<Tensor<'_>> {
    let header = NpyHeader::from_reader(&mut *data).context("it is not a .npy array; write it with numpy.save")?;
    let DType::Plain(element) = header.dtype() else {
        bail!(InvalidFile, "it is a structured array; save a plain array of numbers")
    };
    let element_type = match (element.type_char(), element.size_field() as usize) {
        (TypeChar::Float, 2) => ElementType::Float(Dtype::F16),
        (TypeChar::Float, 4) => ElementType::Float(Dtype::F32),
        (TypeChar::Float, 8) => ElementType::Float(Dtype::F64),
        // NumPy saves the bfloat16 of ml_dtypes and JAX as two raw bytes.
        (TypeChar::RawData, 2) => ElementType::Float(Dtype::Bf16),
        (kind @ (TypeChar::Int | TypeChar::Uint), byte_count @ 1..=8) => {
            ElementType::Integer { is_signed: kind == TypeChar::Int, byte_count }
        }
        _ => bail!(
            InvalidFile,
            "its type is {element}; save it as bfloat16, float16, float32, float64 or an integer type"
        ),
    };
    let (is_big_endian, is_column_major) = (element.endianness() == Endianness::Big, header.order() == Order::Fortran);
    Ok(Tensor { element_type, is_big_endian, is_column_major, shape: header.shape().into(), data })
}

fn open_safetensors<'a>(data: &'a mut BufReader<File>, requested: Option<&str>) -> Result<Tensor<'a>> {
    use SafetensorsDtype::{BF16, F8_E4M3, F8_E5M2, F8_E8M0, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    let mut read_header = || {
        let mut length = [0; 8];
        data.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        ensure!(length <= MAX_SAFETENSORS_HEADER_BYTES, InvalidFile, "its header length is {length}");
        let mut header = Vec::new();
        data.take(length).read_to_end(&mut header)?;
        Ok(serde_json::from_slice::<Metadata>(&header)?)
    };
    let metadata = read_header().context("it is not a .safetensors file")?;
    let tensors = metadata.tensors();
    let info = tensors[&select_tensor(requested, tensors.keys().cloned().collect())?];
    let byte_count = info.dtype.bitsize() / 8;
    let element_type = match info.dtype {
        F16 => ElementType::Float(Dtype::F16),
        BF16 => ElementType::Float(Dtype::Bf16),
        F8_E4M3 => ElementType::Float(Dtype::E4m3),
        F8_E5M2 => ElementType::Float(Dtype::E5m2),
        F8_E8M0 => ElementType::Float(Dtype::E8m0),
        F32 => ElementType::Float(Dtype::F32),
        F64 => ElementType::Float(Dtype::F64),
        I8 | I16 | I32 | I64 => ElementType::Integer { is_signed: true, byte_count },
        U8 | U16 | U32 | U64 => ElementType::Integer { is_signed: false, byte_count },
        other => {
            bail!(InvalidFile, "its type is {other}; save it as BF16, F16, F32, F64, an 8-bit float or an integer type")
        }
    };
    data.seek_relative(i64::try_from(info.data_offsets.0).unwrap_or(i64::MAX))?;
    let shape = info.shape.iter().map(|&length| length as u64).collect();
    Ok(Tensor { element_type, is_big_endian: false, is_column_major: false, shape, data })
}

fn open_npz<T>(file: File, requested: Option<&str>, read: impl FnOnce(Tensor) -> Result<T>) -> Result<T> {
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let archive =
        ZipArchive::from_file(file, &mut buffer).context("it is not a .npz archive; write it with numpy.savez")?;
    let (mut entries, mut arrays) = (archive.entries(&mut buffer), HashMap::new());
    while let Some(entry) = entries.next_entry()? {
        if let Some(name) = String::from_utf8_lossy(entry.file_path().as_ref()).strip_suffix(".npy") {
            arrays.insert(name.to_string(), (entry.wayfinder(), entry.compression_method()));
        }
    }
    ensure!(
        !arrays.is_empty(),
        InvalidFile,
        "it is a zip archive with no .npy arrays; convert a PyTorch checkpoint to .safetensors"
    );
    let (location, compression) = arrays[&select_tensor(requested, arrays.keys().cloned().collect())?];
    let entry = archive.get_entry(location)?;
    let decompressed: Box<dyn Read> = match compression {
        CompressionMethod::STORE => Box::new(entry.reader()),
        CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.reader())),
        other => {
            bail!(InvalidFile, "its compression is {other:?}; write it with numpy.savez or numpy.savez_compressed")
        }
    };
    let mut data = entry.verifying_reader(decompressed);
    let result = read(open_npy(&mut data)?)?;
    // The checksum is verified at the end of the entry.
    ensure!(data.read(&mut [0])? == 0, InvalidFile, "it has data after its last number");
    Ok(result)
}

/// Calls `read` on the tensor of `source`. `None` if the file is in no tensor format.
pub(super) fn open_tensor<T>(source: &InputSource, read: impl FnOnce(Tensor) -> Result<T>) -> Result<Option<T>> {
    let (mut file, mut magic) = (BufReader::new(File::open(&source.path)?), Vec::new());
    file.by_ref().take(6).read_to_end(&mut magic)?;
    file.rewind()?;
    let (extension, requested) = (source.path.extension().unwrap_or_default(), source.tensor.as_deref());
    let has_npy_magic = magic == b"\x93NUMPY";
    if extension == "safetensors" {
        return read(open_safetensors(&mut file, requested)?).map(Some);
    }
    if magic.starts_with(b"PK\x03\x04") || (extension == "npz" && !has_npy_magic) {
        return open_npz(file.into_inner(), requested, read).map(Some);
    }
    ensure!(requested.is_none(), InvalidArgument, "only a .safetensors or .npz file has named tensors");
    (has_npy_magic || extension == "npy").then(|| read(open_npy(&mut file)?)).transpose()
}
