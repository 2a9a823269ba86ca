//! The `host` path: evaluates an op on the CPU with the system's libm.

use std::{
    ops::{Add, Div, Mul, Neg, Sub},
    sync::Arc,
};

use crate::{
    error::{Result, bail, error},
    expr::{Ast, Func, Program},
    number::{Dtype, Format, Input},
    ops::{Op, Problem},
    paths::{CpuKernel, Description, harness::THROUGH_F32_NOTE},
};

/// A floating-point type with hardware arithmetic on the CPU.
trait NativeFloat:
    Copy
    + Send
    + Sync
    + 'static
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const DTYPE: Dtype;
    const LIBM_SUFFIX: &str;
    fn from_f64(value: f64) -> Self;
}

impl NativeFloat for f32 {
    const DTYPE: Dtype = Dtype::F32;
    const LIBM_SUFFIX: &str = "f";
    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl NativeFloat for f64 {
    const DTYPE: Dtype = Dtype::F64;
    const LIBM_SUFFIX: &str = "";
    fn from_f64(value: f64) -> Self {
        value
    }
}

type Function<T> = Box<dyn Fn([T; 3]) -> T + Send + Sync>;

fn load_libm_function<T: NativeFloat>(stem: &str) -> Option<(Function<T>, String)> {
    let name = format!("{stem}{}", T::LIBM_SUFFIX);
    super::libm::find_function::<T>(&name)
        .map(|function| (Box::new(move |[x, y, z]: [T; 3]| function(x, y, z)) as Function<T>, name))
}

/// The libm function for `op`, or else its formula composed of libm functions, and its source text.
fn compile_op<T: NativeFloat>(op: &Op) -> Result<(Function<T>, String)> {
    if let Some((function, name)) = op.stem().and_then(load_libm_function) {
        return Ok((function, format!("{name}({})", op.format_parameters())));
    }
    match op.formula.as_deref().or(op.reference.as_deref()) {
        Some(formula) => Ok((compile_ast(&Ast::parse(formula)?)?, formula.into())),
        None => bail!(Unavailable, "this system's libm has no {}", op.name),
    }
}

fn compile_ast<T: NativeFloat>(ast: &Ast) -> Result<Function<T>> {
    let (name, arguments) = match *ast {
        Ast::Argument(index) => return Ok(Box::new(move |values| values[index])),
        Ast::Call(ref name, ref arguments) => (name.as_str(), arguments),
        _ => {
            let value = T::from_f64(Program::new(ast, &|_| None)?.rounded(T::DTYPE.format())?);
            return Ok(Box::new(move |_| value));
        }
    };
    let from_bool = |condition: bool| T::from_f64(f64::from(u8::from(condition)));
    let require_libm = |stem: &str| {
        let function = load_libm_function(stem).map(|(function, _)| function);
        function.ok_or_else(|| error!(Unavailable, "this system's libm has no {stem}"))
    };
    let call: Function<T> = match Func::from_name(name) {
        Some(Func::Add) => Box::new(|[a, b, _]| a + b),
        Some(Func::Sub) => Box::new(|[a, b, _]| a - b),
        Some(Func::Mul) => Box::new(|[a, b, _]| a * b),
        Some(Func::Div) => Box::new(|[a, b, _]| a / b),
        Some(Func::Neg) => Box::new(|[a, ..]| -a),
        Some(Func::Less) => Box::new(move |[a, b, _]| from_bool(a < b)),
        Some(Func::LessOrEqual) => Box::new(move |[a, b, _]| from_bool(a <= b)),
        Some(Func::Equal) => Box::new(move |[a, b, _]| from_bool(a == b)),
        Some(Func::Select) => {
            Box::new(|[condition, if_true, if_false]| if condition.into() == 0.0 { if_false } else { if_true })
        }
        Some(Func::Min) => require_libm("fmin")?,
        Some(Func::Max) => require_libm("fmax")?,
        _ => compile_op(Op::named(name)?)?.0,
    };
    let operands = arguments.iter().map(compile_ast).collect::<Result<Vec<Function<T>>>>()?;
    Ok(Box::new(move |values| {
        call(std::array::from_fn(|index| operands.get(index).map_or(values[0], |operand| operand(values))))
    }))
}

/// Widens the arguments to `T`, and rounds the result to the dtype and then to the output dtype.
fn create_cpu_kernel<T: NativeFloat>(problem: &Problem, function: Function<T>, source: String) -> CpuKernel {
    let argument_types = problem.argument_types();
    let (compute_format, result_format) = (problem.get_compute_type().format(), problem.get_result_format());
    let rounds_once = problem.get_compute_type() == problem.result_type();
    let convert = if problem.is_plain() { Format::round } else { Format::convert };
    let run = move |input: &Input| {
        let values = std::array::from_fn(|index| {
            T::from_f64(argument_types.get(index).map_or(0.0, |dtype| dtype.format().widen(input[index])))
        });
        let result: f64 = function(values).into();
        // An integer result wraps, as in C on every platform that CUDA supports.
        convert(
            result_format,
            if compute_format.is_integer() {
                f64::from(result as i64 as i32)
            } else if rounds_once {
                result
            } else {
                compute_format.widen(compute_format.round(result))
            },
        )
    };
    let note = (!problem.is_cast() && (problem.dtype.is_half() || problem.dtype.is_storage_only()))
        .then(|| THROUGH_F32_NOTE.into());
    CpuKernel { description: Description { source, note, ..Description::default() }, run: Arc::new(run) }
}

pub(crate) fn build_libm_kernel(problem: &Problem) -> Result<CpuKernel> {
    // f32 cannot represent every i32.
    if matches!(problem.dtype, Dtype::F64 | Dtype::I32) || !problem.op.integers.is_empty() {
        compile_op::<f64>(&problem.op).map(|(function, source)| create_cpu_kernel(problem, function, source))
    } else {
        compile_op::<f32>(&problem.op).map(|(function, source)| create_cpu_kernel(problem, function, source))
    }
}
