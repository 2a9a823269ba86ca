//! The declared parameters of a user's function, and the signature that they imply.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

use super::{
    signature::{Argument, CallSignature, is_block_size_name},
    syntax::{split_list, split_words},
};
use crate::{
    error::{Error, Result, error},
    number::Dtype,
    ops::Problem,
    util::quote_for_shell,
};

/// The type names of each dtype's scalars and vectors in CUDA, PyTorch, CUTLASS and Numba.
const TYPE_NAMES: [(Dtype, &str); 11] = [
    (Dtype::F16, "__half __half2 half half_t Half _Float16 float16"),
    (Dtype::Bf16, "__nv_bfloat16 __nv_bfloat162 bfloat16_t BFloat16 bfloat16"),
    (Dtype::F32, "float float2 float4"),
    (Dtype::F64, "double double2 double4"),
    (Dtype::I32, "int int2 int4"),
    (Dtype::E4m3, "__nv_fp8_e4m3 __nv_fp8x2_e4m3 __nv_fp8x4_e4m3 float_e4m3_t Float8_e4m3fn"),
    (Dtype::E5m2, "__nv_fp8_e5m2 __nv_fp8x2_e5m2 __nv_fp8x4_e5m2 float_e5m2_t Float8_e5m2"),
    (Dtype::E8m0, "__nv_fp8_e8m0 __nv_fp8x2_e8m0 __nv_fp8x4_e8m0 float_ue8m0_t Float8_e8m0fnu"),
    (Dtype::E2m3, "__nv_fp6_e2m3"),
    (Dtype::E3m2, "__nv_fp6_e3m2"),
    (Dtype::E2m1, "__nv_fp4_e2m1"),
];
const INTEGER_TYPE_NAMES: [&str; 5] = ["int", "long", "short", "char", "bool"];
const SUGGESTED_BLOCK_SIZE: &str = "1024";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ParameterKind {
    /// A pointer, or a mutable reference. `element` is `None` if its type is not one of [`TYPE_NAMES`].
    Pointer {
        is_const: bool,
        element: Option<Dtype>,
    },
    /// A one-dimensional array of Numba, which is several parameters in PTX.
    Array {
        element: Option<Dtype>,
    },
    Integer,
    Float(Dtype),
    /// A `tl.constexpr`.
    Constant,
    /// A class or an enum.
    Other,
    /// The file does not record the type.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Parameter {
    /// The type, or the name in Python.
    pub label: String,
    pub kind: ParameterKind,
    /// `None` until the function is compiled.
    pub byte_count: Option<usize>,
}

impl Parameter {
    /// Classifies a demangled C++ type, such as `float const*`.
    pub fn from_cpp_type(text: &str) -> Self {
        let (base, template_arguments) = text.split_once('<').unwrap_or((text, ""));
        let find_dtype = |text: &str| {
            let name = split_words(text).rfind(|word| !["const", "volatile", "restrict"].contains(word))?;
            TYPE_NAMES.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|(dtype, _)| *dtype)
        };
        let declarator = text.trim_end_matches(" restrict").trim_end_matches(" const");
        let is_const = declarator.trim_end_matches(['*', '&']).ends_with(" const");
        let kind = match (split_list(template_arguments.trim_end_matches('>')).as_deref(), find_dtype(base)) {
            (_, element) if declarator.ends_with('*') || (declarator.ends_with('&') && !is_const) => {
                ParameterKind::Pointer { is_const, element }
            }
            (Some([element, "1", ..]), _) if base == "Array" => ParameterKind::Array { element: find_dtype(element) },
            _ if split_words(base).any(|word| INTEGER_TYPE_NAMES.contains(&word)) => ParameterKind::Integer,
            (_, Some(dtype)) => ParameterKind::Float(dtype),
            _ => ParameterKind::Other,
        };
        Self { label: text.into(), kind, byte_count: None }
    }

    /// Whether it can receive the address of a buffer.
    pub fn accepts_pointer(&self) -> bool {
        match self.kind {
            ParameterKind::Pointer { .. } | ParameterKind::Array { .. } => true,
            ParameterKind::Unknown => self.byte_count.is_none_or(|byte_count| byte_count == size_of::<u64>()),
            _ => false,
        }
    }

    pub fn is_const_pointer(&self) -> bool {
        matches!(self.kind, ParameterKind::Pointer { is_const: true, .. })
    }
}

/// The name and the parameters of a function.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Prototype {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// Whether it is launched on a grid. Otherwise, it computes one value.
    pub is_kernel: bool,
}

/// The qualified name and the parameters that a mangled C++ `symbol` encodes. `None` if it is not mangled.
pub(super) fn demangle_symbol(symbol: &str) -> Option<(String, Vec<Parameter>)> {
    let symbol = Symbol::new(symbol.as_bytes()).ok().filter(|_| symbol.starts_with("_Z"))?;
    let options = DemangleOptions::new().no_return_type();
    let name = symbol.demangle_with_options(&options.no_params()).ok()?;
    let declaration = symbol.demangle_with_options(&options).ok()?;
    let types = split_list(declaration.strip_prefix(&name)?.strip_circumfix('(', ')')?)?;
    let parameters = types.into_iter().map(Parameter::from_cpp_type).collect();
    Some((name, parameters))
}

/// A signature for a prototype, and whether no other signature is plausible.
struct Suggestion {
    signature: CallSignature,
    is_certain: bool,
}

impl Prototype {
    /// The buffer for each pointer parameter, by parameter index.
    fn assign_buffers(&self, arity: usize) -> (Vec<(usize, Argument)>, bool) {
        let is_typed = |index: &usize| self.parameters[*index].kind != ParameterKind::Unknown;
        let mut pointers: Vec<usize> =
            (0..self.parameters.len()).filter(|&index| self.parameters[index].accepts_pointer()).collect();
        if pointers.iter().any(is_typed) {
            pointers.retain(is_typed);
        } else {
            pointers.truncate(arity + 1);
        }
        let (readable, writable): (Vec<usize>, Vec<usize>) =
            pointers.iter().partition(|&&index| self.parameters[index].is_const_pointer());
        let is_gated = arity == 2 && readable.len() == 1 && writable.first() == pointers.first() && writable.len() == 1;
        let is_in_place = pointers.len() <= arity && !is_gated;
        let output = if is_in_place { writable.first() } else { writable.last() }.copied();
        let mut input_indices = 0..arity;
        let assign_buffer = |&index: &usize| {
            let argument = match output == Some(index) {
                true if is_in_place => input_indices.next().map(Argument::InPlace),
                true => Some(Argument::Output),
                false if is_gated => Some(Argument::GatedInputs),
                false => input_indices.next().map(Argument::Input),
            };
            (index, argument.unwrap_or(Argument::Expression("null".into())))
        };
        let is_certain = writable.len() == 1 && (readable.len() == arity || (arity == 1 && readable.is_empty()));
        (pointers.iter().map(assign_buffer).collect(), is_certain && pointers.iter().all(is_typed))
    }

    fn suggest_signature(&self, arity: usize) -> Suggestion {
        let (buffers, mut is_certain) = if self.is_kernel { self.assign_buffers(arity) } else { (Vec::new(), true) };
        let is_gated = buffers.iter().any(|(_, argument)| *argument == Argument::GatedInputs);
        let mut input_indices = 0..if self.is_kernel { 0 } else { arity };
        let (mut signature, mut needs_count) = (CallSignature::default(), self.is_kernel);
        for (index, Parameter { label, kind, .. }) in self.parameters.iter().enumerate() {
            let is_named = matches!(kind, ParameterKind::Unknown | ParameterKind::Constant);
            let is_row_length = self.is_kernel && is_named && ["col", "stride"].iter().any(|word| label.contains(word));
            let buffer = buffers.iter().find(|(buffer_index, _)| *buffer_index == index);
            let argument = match (kind, buffer) {
                (_, Some((_, buffer))) => buffer.clone(),
                _ if is_row_length => Argument::RowLength,
                (ParameterKind::Constant, _) if is_block_size_name(label) => {
                    Argument::Expression(SUGGESTED_BLOCK_SIZE.into())
                }
                (ParameterKind::Constant, _) if is_gated && needs_count => Argument::RowLength,
                (ParameterKind::Constant, _) => Argument::Expression("False".into()),
                (ParameterKind::Pointer { is_const: false, .. }, _) if label.ends_with('*') => {
                    Argument::Expression("&out".into())
                }
                (ParameterKind::Pointer { is_const: false, .. }, _) if self.parameters.len() == arity => {
                    input_indices.next().map_or(Argument::Output, Argument::InPlace)
                }
                (ParameterKind::Pointer { is_const: false, .. }, _) => Argument::Output,
                (ParameterKind::Integer | ParameterKind::Unknown, _) if needs_count => {
                    if is_gated {
                        Argument::RowLength
                    } else {
                        Argument::Count
                    }
                }
                _ if let Some(input_index) = input_indices.next() => Argument::Input(input_index),
                (ParameterKind::Integer, _) => Argument::Expression("0".into()),
                (ParameterKind::Other, _) => Argument::Expression("{}".into()),
                _ => Argument::Expression("1.0".into()),
            };
            needs_count &= !argument.needs_launch() || argument.is_buffer();
            is_certain &= !matches!(argument, Argument::Expression(_) | Argument::RowLength);
            if *kind == ParameterKind::Constant || !signature.keywords.is_empty() {
                signature.keywords.push((label.clone(), argument));
            } else {
                signature.positional.push(argument);
            }
        }
        let is_certain = is_certain && input_indices.is_empty() && signature.count_outputs() <= 1;
        Suggestion { signature, is_certain }
    }

    /// The signature that the parameters determine. If they do not, the error suggests one for `kernel_name`.
    pub fn infer_signature(&self, kernel_name: &str, problem: &Problem) -> Result<CallSignature> {
        let Suggestion { signature, is_certain } = self.suggest_signature(problem.op.arity());
        if is_certain {
            return Ok(signature);
        }
        if signature.validate_inputs(problem).is_err() {
            let (op_name, parameters) = (&problem.op.name, problem.op.format_parameters());
            return Err(error!(InvalidArgument, "{self} has too few parameters for {op_name}({parameters})"));
        }
        Err(error!(
            InvalidArgument,
            "the arguments of {self} are ambiguous; give them in order, as in --signature {}",
            quote_for_shell(&format!("{kernel_name}={signature}"))
        ))
    }

    pub fn create_count_error(&self, argument_count: usize) -> Error {
        error!(
            InvalidArgument,
            "the signature has {argument_count} argument(s), but {self} has {} parameter(s)",
            self.parameters.len()
        )
    }
}

impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels: Vec<&str> = self.parameters.iter().map(|parameter| parameter.label.as_str()).collect();
        write!(f, "{}({})", self.name, labels.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mangled_names_give_parameter_kinds() {
        let (name, parameters) = demangle_symbol("_ZN3llm11act_and_mulIfLNS_3ActE0EEEvPT_PKS2_i").unwrap();
        let pointer = |is_const| ParameterKind::Pointer { is_const, element: Some(Dtype::F32) };
        let kinds: Vec<ParameterKind> = parameters.iter().map(|parameter| parameter.kind).collect();
        assert!(name.starts_with("llm::act_and_mul<float"), "{name}");
        assert_eq!(kinds, [pointer(false), pointer(true), ParameterKind::Integer]);
        assert_eq!((demangle_symbol("f"), demangle_symbol("entry")), (None, None));
    }

    #[test]
    fn suggestions_follow_the_parameter_types() {
        let cases = [
            ("float*, float const*, int", true, 1, "out,x,n", true),
            ("float const*, float const*, float*, unsigned long", true, 2, "x,y,out,n", true),
            ("__half*, int", true, 1, "x:out,n", true),
            ("float*, float*, int", true, 1, "x,out,n", false),
            ("float*, float const*, int", true, 2, "out,xy,d", false),
            ("float const*, float*, float, int, int", true, 1, "x,out,1.0,n,0", false),
            ("float const&, float", false, 1, "x,1.0", false),
            ("float, lib::None const&", false, 1, "x,{}", false),
            ("float&, float", false, 1, "out,x", true),
            ("float&", false, 1, "x:out", true),
            ("float, float*", false, 1, "x,&out", false),
        ];
        for (types, is_kernel, arity, expected_signature, expected_certainty) in cases {
            let parameters = split_list(types).unwrap().into_iter().map(Parameter::from_cpp_type).collect();
            let suggestion = Prototype { name: "f".into(), parameters, is_kernel }.suggest_signature(arity);
            let actual = (suggestion.signature.to_string(), suggestion.is_certain);
            assert_eq!(actual, (expected_signature.into(), expected_certainty), "{types}");
        }
    }
}
