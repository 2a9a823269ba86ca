//! Binds a signature to the parameters of a compiled kernel, and checks the type of each argument.

use super::{
    prototype::{Parameter, ParameterKind, Prototype, demangle_symbol},
    signature::{Argument, CallSignature, is_block_size_name, parse_inputs_per_block},
};
use crate::{
    error::{Context, Result, bail, ensure},
    expr::read_number,
    number::Dtype,
    ops::Problem,
    paths::{Entry, LaunchValue, harness::get_c_type},
};

/// The default for `d`.
pub(super) const DEFAULT_ROW_LENGTH: u32 = 1024;
/// Triton appends up to this many pointers to scratch memory, which an elementwise kernel does not use.
const MAX_SCRATCH_POINTER_COUNT: usize = 2;
/// The kernel parameters of a one-dimensional array: meminfo, parent, nitems, itemsize, data, shape and strides.
const NUMBA_ARRAY_FIELD_COUNT: usize = 7;

/// A function in PTX or in a cubin.
#[derive(Clone, Debug)]
pub(super) struct CompiledFunction {
    pub symbol: String,
    /// It has no parameters if the file does not declare them.
    pub prototype: Prototype,
    pub required_threads: Option<u32>,
    pub max_threads: Option<u32>,
}

/// The little-endian bytes of the literal `text` as a value of `parameter`.
///
/// If the file does not record the type, an integer literal is an integer, and any other number is a float.
pub(super) fn encode_literal(text: &str, parameter: &Parameter, dtype: Dtype) -> Result<Vec<u8>> {
    let byte_count = parameter.byte_count.unwrap_or(size_of::<u64>());
    let integer = match text {
        "0" | "null" | "nullptr" | "{}" => return Ok(vec![0; byte_count]),
        "false" | "False" => Some(0),
        "true" | "True" => Some(1),
        _ => text.parse::<i128>().ok(),
    };
    ensure!(byte_count <= size_of::<u64>(), InvalidArgument, "a value of {byte_count} bytes can only be {{}}");
    let encode_float = |dtype: Dtype| {
        ensure!(dtype.format().byte_count() == byte_count, InvalidArgument, "a vector can only be {{}}");
        let number = text.strip_suffix('f').filter(|digits| digits.parse::<f64>().is_ok()).unwrap_or(text);
        Ok(i128::from(read_number(number, dtype)?))
    };
    let bits = match (parameter.kind, integer) {
        (ParameterKind::Float(dtype), _) => encode_float(dtype)?,
        (ParameterKind::Pointer { .. } | ParameterKind::Array { .. }, _) => {
            bail!(InvalidArgument, "a pointer takes x, y, z, xy, out or null")
        }
        (_, Some(integer)) => {
            let bit_count = 8 * byte_count;
            let range = -(1 << bit_count) / 2..1 << bit_count;
            ensure!(range.contains(&integer), InvalidArgument, "it does not fit in {bit_count} bits");
            integer
        }
        (ParameterKind::Unknown, None) => match byte_count {
            2 if dtype.is_half() => encode_float(dtype)?,
            4 => encode_float(Dtype::F32)?,
            8 => encode_float(Dtype::F64)?,
            _ => bail!(InvalidArgument, "it is not an integer"),
        },
        (_, None) => bail!(InvalidArgument, "it is not an integer"),
    };
    Ok(bits.to_le_bytes()[..byte_count].into())
}

/// The launch values of one parameter. Only a Numba array has more than one.
fn bind_argument(
    argument: &Argument,
    parameter: &Parameter,
    problem: &Problem,
    per_block: u32,
) -> Result<Vec<LaunchValue>> {
    let (argument_types, result_type) = (problem.argument_types(), problem.result_type());
    let (value, dtype) = match *argument {
        Argument::Input(index) => (LaunchValue::Input(index), argument_types[index]),
        Argument::Output => (LaunchValue::Output, result_type),
        Argument::InPlace(index) => {
            let dtype = argument_types[index];
            ensure!(dtype == result_type, InvalidArgument, "the input is {dtype}, but the result is {result_type}");
            (LaunchValue::InPlace(index), dtype)
        }
        Argument::GatedInputs => {
            let [x, y] = [argument_types[0], argument_types[1]];
            ensure!(x == y, InvalidArgument, "x is {x}, but y is {y}");
            (LaunchValue::GatedInputs, x)
        }
        Argument::Expression(ref text) => {
            return Ok(vec![LaunchValue::Constant(encode_literal(text, parameter, problem.dtype)?)]);
        }
        Argument::Count | Argument::RowCount | Argument::RowLength => {
            let is_integer = matches!(parameter.kind, ParameterKind::Integer | ParameterKind::Unknown);
            let is_wide = parameter.byte_count.is_none_or(|byte_count| [4, 8].contains(&byte_count));
            ensure!(is_integer && is_wide, InvalidArgument, "it needs an integer of 32 or 64 bits");
            return Ok(vec![match argument {
                Argument::Count => LaunchValue::Count,
                Argument::RowCount => LaunchValue::BlockCount,
                _ => LaunchValue::from_integer(per_block.into()),
            }]);
        }
    };
    ensure!(parameter.accepts_pointer(), InvalidArgument, "it needs a pointer");
    let is_written = matches!(value, LaunchValue::Output | LaunchValue::InPlace(_));
    ensure!(!(is_written && parameter.is_const_pointer()), InvalidArgument, "it needs a pointer that is not const");
    if let ParameterKind::Pointer { element: Some(element), .. } | ParameterKind::Array { element: Some(element) } =
        parameter.kind
    {
        // Vectorized kernels address floats through integer vectors, such as int4.
        let is_compatible = get_c_type(element) == get_c_type(dtype)
            || parameter.label.contains("int2")
            || parameter.label.contains("int4");
        ensure!(is_compatible, InvalidArgument, "its elements are {dtype}; check --dtype");
    }
    if !matches!(parameter.kind, ParameterKind::Array { .. }) {
        return Ok(vec![value]);
    }
    ensure!(value != LaunchValue::GatedInputs, InvalidArgument, "a Numba array takes x, y, z or out");
    let (null, item_size) =
        (LaunchValue::from_integer(0), LaunchValue::from_integer(dtype.format().byte_count() as u64));
    let fields: [_; NUMBA_ARRAY_FIELD_COUNT] =
        [null.clone(), null, LaunchValue::Count, item_size.clone(), value, LaunchValue::Count, item_size];
    Ok(fields.into())
}

impl CompiledFunction {
    /// `parameters` are those of the machine code. A mangled `symbol` adds their C++ types.
    pub fn new(symbol: &str, parameters: Vec<Parameter>, is_kernel: bool) -> Self {
        let (name, types) = demangle_symbol(symbol).unzip();
        let prototype = Prototype { name: name.unwrap_or(symbol.into()), parameters, is_kernel };
        let function = Self { symbol: symbol.into(), prototype, required_threads: None, max_threads: None };
        if let Some(types) = types { function.with_types(types) } else { function }
    }

    /// Replaces the parameters with `types` of the same sizes, unless they differ in number.
    pub fn with_types(mut self, mut types: Vec<Parameter>) -> Self {
        let mut byte_counts = self.prototype.parameters.iter().map(|parameter| parameter.byte_count);
        let is_matched = types.iter_mut().all(|parameter| {
            let is_array = matches!(parameter.kind, ParameterKind::Array { .. });
            let byte_count = byte_counts.nth(if is_array { NUMBA_ARRAY_FIELD_COUNT - 1 } else { 0 });
            byte_count.inspect(|&byte_count| parameter.byte_count = byte_count).is_some()
        });
        if is_matched && byte_counts.next().is_none() {
            self.prototype.parameters = types;
        }
        self
    }

    /// The threads and the inputs of a block.
    fn select_block_shape(&self, signature: &CallSignature) -> Result<(u32, u32)> {
        let Self { required_threads, max_threads, ref prototype, .. } = *self;
        // The default is a power of two, so that blocks of one input per thread tile a chunk.
        let largest_block = max_threads.map(|limit| 1 << limit.max(1).ilog2());
        let default_threads = required_threads.or(largest_block).unwrap_or(Entry::DEFAULT_BLOCK_SIZE);
        let threads = signature.settings.threads.unwrap_or(default_threads);
        ensure!(
            required_threads.is_none_or(|required| threads == required) && max_threads.is_none_or(|max| threads <= max),
            InvalidArgument,
            "threads is {threads}, but {} is compiled for {}",
            prototype.name,
            required_threads.or(max_threads).unwrap_or_default()
        );
        let has_rows =
            signature.list_arguments().any(|item| matches!(item, Argument::RowLength | Argument::GatedInputs));
        let per_block = signature.settings.per_block.unwrap_or(if has_rows { DEFAULT_ROW_LENGTH } else { threads });
        ensure!(
            per_block.is_power_of_two(),
            InvalidArgument,
            "a block has {threads} threads, which is not a power of two; add per_block=N to the signature"
        );
        Ok((threads, per_block))
    }

    /// The entry that launches this kernel with `signature`.
    pub fn bind_signature(&self, signature: &CallSignature, problem: &Problem) -> Result<Entry> {
        let (prototype, mut signature) = (&self.prototype, signature.clone());
        // A compiled Triton kernel accepts the `BLOCK=1024` of its source.
        if let [(name, value)] = &signature.keywords[..]
            && is_block_size_name(name)
        {
            signature.settings.per_block.get_or_insert(parse_inputs_per_block(name, &value.to_string())?);
            signature.keywords.clear();
        }
        signature.reject_keywords()?;
        signature.validate_inputs(problem)?;
        let arguments = &signature.positional;
        ensure!(
            signature.count_outputs() > 0,
            InvalidArgument,
            "the signature {signature} has no output; add out, or write x:out if {prototype} works in place"
        );
        let undeclared = [Parameter { label: "undeclared".into(), kind: ParameterKind::Unknown, byte_count: None }];
        let is_scratch_pointer = |parameter: &Parameter| {
            self.required_threads.is_some() && parameter.kind == ParameterKind::Unknown && parameter.accepts_pointer()
        };
        let omitted = prototype.parameters.get(arguments.len()..);
        let is_complete = omitted.is_some_and(|omitted| {
            omitted.len() <= MAX_SCRATCH_POINTER_COUNT && omitted.iter().all(is_scratch_pointer)
        });
        if !is_complete && !prototype.parameters.is_empty() {
            return Err(prototype.create_count_error(arguments.len()));
        }
        let (threads, per_block) = self.select_block_shape(&signature)?;
        let parameters = prototype.parameters.iter().chain(undeclared.iter().cycle());
        let values = arguments.iter().zip(parameters).enumerate().map(|(index, (argument, parameter))| {
            bind_argument(argument, parameter, problem, per_block)
                .with_context(|| format!("cannot pass {argument} as parameter {} of {prototype}", index + 1))
        });
        Ok(Entry::Plain {
            name: self.symbol.clone(),
            threads,
            per_block,
            shared_bytes: signature.settings.shared_bytes.unwrap_or(0),
            parameters: values.collect::<Result<Vec<_>>>()?.concat(),
        })
    }

    /// `x,[y,[z,]]out,n` and then zeros, if the parameters of a precompiled kernel permit that order.
    pub fn get_default_signature(&self, problem: &Problem) -> Option<CallSignature> {
        let (mut signature, parameters) = (CallSignature::from_inputs(problem), &self.prototype.parameters);
        signature.positional.extend([Argument::Output, Argument::Count]);
        if !parameters.is_empty() {
            let pointer_count = signature.positional.len() - 1;
            signature.positional.resize(parameters.len().max(pointer_count), Argument::Expression("0".into()));
        }
        let has_array = parameters.iter().any(|parameter| matches!(parameter.kind, ParameterKind::Array { .. }));
        (!has_array && self.bind_signature(&signature, problem).is_ok()).then_some(signature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paths::user::syntax::split_list;

    fn create_parameter(cpp_type: &str, byte_count: usize) -> Parameter {
        Parameter { byte_count: Some(byte_count), ..Parameter::from_cpp_type(cpp_type) }
    }

    #[test]
    fn literals_take_the_type_of_the_parameter() {
        let untyped = Parameter { label: "b32".into(), kind: ParameterKind::Unknown, byte_count: Some(4) };
        let cases: [(&str, Parameter, &[u8]); 7] = [
            ("2", create_parameter("float", 4), &2f32.to_le_bytes()),
            ("1.702f", create_parameter("double", 8), &1.702f64.to_le_bytes()),
            ("1", create_parameter("__nv_bfloat16", 2), &[0x80, 0x3f]),
            ("-2", create_parameter("int", 4), &(-2i32).to_le_bytes()),
            ("{}", create_parameter("Options", 12), &[0; 12]),
            ("2", untyped.clone(), &2u32.to_le_bytes()),
            ("2.0", untyped, &2f32.to_le_bytes()),
        ];
        for (text, parameter, expected) in cases {
            assert_eq!(encode_literal(text, &parameter, Dtype::F32).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn mismatched_arguments_name_the_parameter() {
        let types = split_list("float*, float const*, int, float").unwrap().into_iter().zip([8, 8, 4, 4]);
        let parameters = types.map(|(cpp_type, byte_count)| create_parameter(cpp_type, byte_count)).collect();
        let prototype = Prototype { name: "k".into(), parameters, is_kernel: true };
        let function =
            CompiledFunction { symbol: "k".into(), prototype, required_threads: None, max_threads: Some(128) };
        let cases = [
            ("out,x,n", Dtype::F32, "has 3 argument(s), but k(float*, float const*, int, float) has 4"),
            ("x,x,n,1", Dtype::F32, "has no output"),
            (
                "x,out,n,1",
                Dtype::F32,
                "pass out as parameter 2 of k(float*, float const*, int, float): it needs a pointer that",
            ),
            ("out,n,x,1", Dtype::F32, "it needs an integer"),
            ("out,x,x,1", Dtype::F32, "it needs a pointer"),
            ("out,x,1.5,1", Dtype::F32, "it is not an integer"),
            ("out,x,4294967296,1", Dtype::F32, "does not fit in 32 bits"),
            ("out,x,n,alpha", Dtype::F32, "\"alpha\" is not a number"),
            ("out,x,n,1", Dtype::F16, "its elements are f16; check --dtype"),
            ("out,x,n,alpha=1", Dtype::F32, "alpha is not a launch setting"),
            ("out,x,n,1,threads=256", Dtype::F32, "compiled for 128"),
            ("out,x,n,1,threads=96", Dtype::F32, "add per_block=N"),
        ];
        for (text, dtype, expected) in cases {
            let (signature, problem) = (CallSignature::parse(text).unwrap(), Problem::named("exp", dtype).unwrap());
            let message = function.bind_signature(&signature, &problem).unwrap_err().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }
}
