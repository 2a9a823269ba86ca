//! Reads inputs from files: one with all arguments, or one for each.

use std::{
    fmt,
    ops::Range,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Ranges, tensor_file::open_tensor, text_file::parse_text};
use crate::{
    error::{Context, Result, bail, ensure},
    ops::Problem,
    util::compute_digest,
    util::files::{MAX_FILE_BYTES, decode_text, read_bytes},
};

/// The maximum number of values in an input file.
const MAX_FILE_VALUES: u64 = 1 << 28;

/// A file of inputs, and the tensor to read if it has several.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputSource {
    pub path: PathBuf,
    pub tensor: Option<String>,
}

/// The names of the sources, and the hash of their numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile {
    pub name: String,
    pub hash: String,
}

/// The numbers of some files, rounded to the dtype.
#[derive(Debug)]
pub struct FileInputs {
    pub file: InputFile,
    /// In row-major order, with one code for each argument.
    pub codes: Vec<u64>,
}

impl From<&Path> for InputSource {
    fn from(path: &Path) -> Self {
        Self { path: path.into(), tensor: None }
    }
}

impl fmt::Display for InputSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.path.display(), self.format_tensor_suffix())
    }
}

impl InputSource {
    /// Parses `FILE[:TENSOR],...`. A comma or a colon in the name of an existing file is not a separator.
    pub fn parse_list(text: &str) -> Vec<Self> {
        let parse_existing = |text: &str| {
            let splits = text.match_indices(':').map(|(index, _)| (&text[..index], Some(&text[index + 1..])));
            let (path, tensor) = [(text, None)].into_iter().chain(splits).find(|(path, _)| Path::new(path).exists())?;
            Some(Self { path: path.into(), tensor: tensor.map(String::from) })
        };
        match parse_existing(text).filter(|source| source.tensor.as_ref().is_none_or(|name| !name.contains(','))) {
            Some(source) => vec![source],
            None => {
                text.split(',').map(|text| parse_existing(text).unwrap_or_else(|| Path::new(text).into())).collect()
            }
        }
    }

    fn format_tensor_suffix(&self) -> String {
        self.tensor.as_ref().map_or(String::new(), |name| format!(":{name}"))
    }

    /// Reads the values of `arguments`, in row-major order. Returns their codes, and the shape of one argument.
    fn read_arguments(&self, problem: &Problem, arguments: Range<usize>) -> Result<(Vec<u64>, Vec<u64>)> {
        ensure!(self.path.metadata()?.is_file(), InvalidFile, "it is not a regular file");
        let (dtypes, arity) = (&problem.argument_types()[arguments.clone()], problem.op.arity());
        let tensor_codes = open_tensor(self, |tensor| {
            let shape = tensor.shape.clone();
            ensure!(
                dtypes.len() == 1 || shape.last() == Some(&(arity as u64)),
                InvalidFile,
                "its shape is {shape:?}, but {} needs (N, {arity}), or one file for each argument",
                problem.op.name
            );
            // The order of a unary op's inputs is arbitrary.
            Ok((tensor.read_codes(dtypes, arity > 1)?, shape))
        })?;
        let (codes, shape) = match tensor_codes {
            Some(read) => read,
            None => {
                let codes = parse_text(&decode_text(&read_bytes(&self.path, MAX_FILE_BYTES)?)?, problem, arguments)?;
                let shape = vec![codes.len() as u64];
                (codes, shape)
            }
        };
        ensure!(!codes.is_empty(), InvalidFile, "it contains no inputs");
        Ok((codes, shape))
    }
}

/// Reads one source for each argument, and interleaves their codes.
fn read_columns(sources: &[InputSource], problem: &Problem) -> Result<Vec<u64>> {
    let (arity, mut codes, mut first_shape) = (sources.len(), Vec::new(), None);
    for (argument, source) in sources.iter().enumerate() {
        let (column, shape) = source
            .read_arguments(problem, argument..argument + 1)
            .with_context(|| format!("cannot read inputs from {source}"))?;
        let expected_shape = first_shape.get_or_insert_with(|| shape.clone());
        ensure!(
            shape == *expected_shape,
            InvalidFile,
            "{} has shape {expected_shape:?}, but {source} has shape {shape:?}; the arguments must have one shape",
            sources[0]
        );
        codes.resize(column.len() * arity, 0);
        codes.chunks_exact_mut(arity).zip(column).for_each(|(input, code)| input[argument] = code);
    }
    Ok(codes)
}

/// Removes the inputs that have an argument outside `ranges`.
fn retain_in_ranges(codes: &mut Vec<u64>, ranges: &Ranges) {
    let (arity, mut retained_length) = (ranges.axes().len(), 0);
    for start in (0..codes.len()).step_by(arity) {
        if ranges.axes().iter().zip(&codes[start..]).all(|(axis, &code)| axis.contains_code(code)) {
            codes.copy_within(start..start + arity, retained_length);
            retained_length += arity;
        }
    }
    codes.truncate(retained_length);
}

impl FileInputs {
    pub fn read(path: &Path, problem: &Problem) -> Result<Self> {
        Self::read_sources(&[path.into()], problem, None)
    }

    /// Reads one source of all arguments, or one for each, and keeps the inputs in `ranges`.
    pub fn read_sources(sources: &[InputSource], problem: &Problem, ranges: Option<&Ranges>) -> Result<Self> {
        let (op_name, arity) = (&problem.op.name, problem.op.arity());
        let mut codes = match sources {
            [source] => {
                source.read_arguments(problem, 0..arity).with_context(|| format!("cannot read inputs from {source}"))?.0
            }
            _ if sources.len() == arity => read_columns(sources, problem)?,
            _ => bail!(
                InvalidArgument,
                "--inputs gives {} files, but {op_name} takes {arity} argument(s); give one file for all, or one each",
                sources.len()
            ),
        };
        let format_name = |source: &InputSource| {
            source.path.file_name().unwrap_or_default().to_string_lossy().into_owned() + &source.format_tensor_suffix()
        };
        let name = sources.iter().map(format_name).collect::<Vec<_>>().join(", ");
        if let Some(ranges) = ranges {
            let input_count = codes.len() / arity;
            retain_in_ranges(&mut codes, ranges);
            ensure!(!codes.is_empty(), InvalidArgument, "none of the {input_count} inputs of {name} is in --range");
        }
        Ok(Self { file: InputFile { name, hash: compute_digest(&[bytemuck::cast_slice(&codes)]) }, codes })
    }
}

pub(super) fn check_count(value_count: u64) -> Result<()> {
    ensure!(
        value_count <= MAX_FILE_VALUES,
        InvalidFile,
        "it contains over 2^28 numbers; split it, and join the runs with `ulpscope report`"
    );
    Ok(())
}
