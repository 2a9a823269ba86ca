//! An op at a data type, which is the subject of one result table, and its reference function.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Op;
use crate::{
    error::{Result, ensure},
    expr::{self, Program},
    number::{Dtype, Format, Input, Overflow, Real, ReferenceValue, Rounding, Value},
};

/// The ops whose exact zero sum is -0 when rounding down, as IEEE 754 requires, and their references in that mode.
const DOWNWARD_REFERENCES: [(&str, &str); 3] = [("add", "-(-x - y)"), ("sub", "-(y - x)"), ("fma", "-((-x)*y - z)")];

/// An op, its argument type, its output type if that differs, and the modes that define its correct result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub op: Op,
    pub dtype: Dtype,
    pub out_dtype: Option<Dtype>,
    #[serde(default)]
    pub rounding: Rounding,
    #[serde(default)]
    pub overflow: Overflow,
}

impl Problem {
    /// The problem with nearest-even rounding, and the default overflow mode of its result type.
    pub fn new(op: &Op, dtype: Dtype, out_dtype: Option<Dtype>) -> Result<Self> {
        let out_dtype = out_dtype.filter(|&output_dtype| output_dtype != dtype);
        let (is_integer_op, result_type) = (op.integers.contains(&0), out_dtype.unwrap_or(dtype));
        let overflow = if is_integer_op { Overflow::Nonfinite } else { result_type.get_default_overflow() };
        let problem = Self { op: op.clone(), dtype, out_dtype, rounding: Rounding::NearestEven, overflow };
        if problem.is_cast() {
            return Ok(problem);
        }
        let supported_dtypes =
            if is_integer_op { "i32" } else { "f32, f16, bf16 and f64, and the small float formats" };
        ensure!(
            is_integer_op == (dtype == Dtype::I32),
            InvalidArgument,
            "{} has no {dtype} form; its dtypes are {supported_dtypes}",
            op.name
        );
        if let Some(output_dtype) = out_dtype {
            let is_narrower = output_dtype.format().byte_count() < dtype.format().byte_count()
                || output_dtype.is_storage_only()
                || (dtype.is_storage_only() && output_dtype != Dtype::F64);
            ensure!(
                is_narrower && !is_integer_op && output_dtype != Dtype::I32,
                InvalidArgument,
                "--out-dtype {output_dtype} must be a float narrower than --dtype {dtype}, except for the op cast"
            );
        }
        Ok(problem)
    }

    /// Sets the modes that define the correct result. An `overflow` of `None` keeps the current mode.
    ///
    /// ```
    /// use ulpscope::{number::{Dtype, Rounding}, ops::{Op, Problem}};
    ///
    /// let problem = Problem::new(Op::named("cast")?, Dtype::F32, Some(Dtype::E4m3))?.with_modes(Rounding::Up, None)?;
    /// let truth = problem.reference()?.truth(&problem.read_input(&["1.01"])?).expect("a cast is exact");
    /// assert_eq!(problem.get_result_format().widen(truth.rounded), 1.125);
    /// # anyhow::Ok(())
    /// ```
    pub fn with_modes(self, rounding: Rounding, overflow: Option<Overflow>) -> Result<Self> {
        let result_type = self.result_type();
        let overflow = overflow.unwrap_or(self.overflow);
        // The result of an integer op needs no rounding.
        let rounding = if self.op.integers.contains(&0) { Rounding::NearestEven } else { rounding };
        ensure!(
            overflow == self.overflow || result_type.format().has_nan(),
            InvalidArgument,
            "--overflow {overflow} does not apply to {self}: {result_type} has no infinity and no NaN"
        );
        Ok(Self { rounding, overflow, ..self })
    }

    pub fn is_cast(&self) -> bool {
        self.is_catalog_op("cast")
    }

    pub(crate) fn is_catalog_op(&self, name: &str) -> bool {
        self.op.name == name && self.op.definition().is_none()
    }

    /// Whether the op is not a cast, and has arithmetic types, nearest-even rounding and no saturation. Any other
    /// problem's result is rounded by a [`crate::abi::RoundingRule`], and its rows count saturated and underflowed results.
    pub fn is_plain(&self) -> bool {
        let has_storage_type = self.dtype.is_storage_only() || self.result_type().is_storage_only();
        !self.is_cast() && !has_storage_type && self.get_result_format() == self.result_type().format()
    }

    /// The type of the op's arithmetic, before the conversion to the result type.
    pub fn get_compute_type(&self) -> Dtype {
        if self.dtype.is_storage_only() && !self.is_cast() { Dtype::F32 } else { self.dtype }
    }

    /// The type in which a device function is expected to give its result.
    pub(crate) fn get_returned_type(&self) -> Dtype {
        if self.is_cast() { self.result_type() } else { self.dtype }
    }

    /// The format of the result type, with the problem's modes.
    pub fn get_result_format(&self) -> Format {
        self.result_type().format().with_modes(self.rounding, self.overflow)
    }

    /// The device code that defines the type `Result`, from those of cuda/common/formats.cuh.
    pub(crate) fn format_result_definition(&self) -> String {
        let name = self.result_type().to_string().to_uppercase();
        if self.is_plain() {
            return format!("typedef {name} Result;\n");
        }
        format!(
            "#include \"abi/rounding.h\"\n\
             struct Result : RoundedFormat<{name}> {{ static INLINE RoundingRule get_rule() {{ return {}; }} }};\n",
            self.get_result_format().format_rounding_rule()
        )
    }

    /// The exact function. Only the sign of an exact zero depends on the modes.
    pub fn compile_reference(&self) -> Result<Program> {
        match DOWNWARD_REFERENCES.iter().find(|(name, _)| self.rounding == Rounding::Down && self.is_catalog_op(name)) {
            Some((_, reference)) => Op { reference: Some((*reference).into()), ..self.op.clone() }.compile_reference(),
            None => self.op.compile_reference(),
        }
    }

    /// Looks up `op` in the catalog.
    pub fn named(op: &str, dtype: Dtype) -> Result<Self> {
        Self::new(Op::named(op)?, dtype, None)
    }

    pub fn argument_types(&self) -> Vec<Dtype> {
        (0..self.op.arity())
            .map(|index| if self.op.integers.contains(&index) { Dtype::I32 } else { self.dtype })
            .collect()
    }

    pub fn result_type(&self) -> Dtype {
        self.out_dtype.unwrap_or(self.dtype)
    }

    /// Parses one number per argument.
    pub fn read_input(&self, texts: &[impl AsRef<str>]) -> Result<Input> {
        let (name, arity) = (&self.op.name, self.op.arity());
        ensure!(texts.len() == arity, InvalidArgument, "{name} takes {arity} number(s), not {}", texts.len());
        let mut input = Input::default();
        for ((bits, text), dtype) in input.iter_mut().zip(texts).zip(self.argument_types()) {
            *bits = expr::read_number(text.as_ref(), dtype)?;
        }
        Ok(input)
    }

    pub fn reference(&self) -> Result<Reference> {
        let arguments = self.argument_types().into_iter().map(Dtype::format).collect();
        let program = self.compile_reference()?.bind_format(self.get_compute_type().format());
        Ok(Reference { program, arguments, result: self.get_result_format() })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.op.name, self.dtype)?;
        self.out_dtype.map_or(Ok(()), |output_dtype| write!(f, " to {output_dtype}"))?;
        f.write_str(&self.get_result_format().describe_modes())
    }
}

/// The exact function of a problem, on bit patterns.
///
/// ```
/// use ulpscope::{number::Dtype, ops::Problem};
///
/// let problem = Problem::named("exp", Dtype::F32)?;
/// let reference = problem.reference()?;
/// let truth = reference.truth(&problem.read_input(&["1"])?).expect("MPFR decides every op of the catalog");
/// assert_eq!(truth.rounded, u64::from(std::f32::consts::E.to_bits()));
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Reference {
    pub program: Program,
    pub arguments: Vec<Format>,
    pub result: Format,
}

impl Reference {
    pub fn decode_input(&self, input: &Input) -> Vec<f64> {
        self.arguments.iter().zip(input).map(|(format, &bits)| format.widen(bits)).collect()
    }

    pub fn to_values(&self, input: &Input) -> Vec<Value> {
        self.arguments.iter().zip(input).map(|(format, &bits)| format.to_value(bits)).collect()
    }

    pub fn encode_input(&self, values: &[Value]) -> Input {
        self.map_arguments(&Input::default(), |index, format, _| {
            // Rounding drops the sign of a NaN, which copysign reads.
            let value = values[index].to_f64();
            format.round(value) | if value.is_nan() && value.is_sign_negative() { format.sign_mask() } else { 0 }
        })
    }

    fn map_arguments(&self, input: &Input, transform: impl Fn(usize, Format, u64) -> u64) -> Input {
        std::array::from_fn(|index| {
            self.arguments.get(index).map_or(0, |&format| transform(index, format, input[index]))
        })
    }

    /// `input` with its subnormals flushed to zero.
    pub fn flush_subnormals(&self, input: &Input) -> Input {
        self.map_arguments(input, |_, format, bits| format.flush_subnormal(bits))
    }

    /// Whether `output` is still the poison value. A kernel can propagate a NaN with its payload, so this is false
    /// if the poison could have come from `input`.
    pub fn is_unwritten(&self, input: &Input, output: u64) -> bool {
        let has_nan = || self.arguments.iter().zip(input).any(|(format, &bits)| format.is_nan(bits));
        self.result.is_poison(output) && !if self.result.is_integer() { input[0] == output } else { has_nan() }
    }

    pub fn truth(&self, input: &Input) -> Option<ReferenceValue> {
        self.program.truth(&self.decode_input(input), self.result)
    }

    pub fn compute_fast_truth(&self, input: &Input) -> Option<ReferenceValue> {
        self.program.quick_truth(&self.decode_input(input), self.result)
    }

    /// [`Self::truth`] at the higher precision of a reported value.
    pub fn compute_precise_truth(&self, input: &Input) -> Option<ReferenceValue> {
        self.program.fine_truth(&self.decode_input(input), self.result)
    }

    pub fn compute_exact_value(&self, input: &Input) -> Real {
        self.program.fine_value(&self.decode_input(input))
    }
}
