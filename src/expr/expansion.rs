//! Emits the reference and its derivatives as the CUDA functions that cuda/runs/expand.cu calls.

use std::fmt::Write;

use super::{
    Func, Operation, Program,
    program::Step,
    screen::{write_ball, write_reference_functions},
};

/// The order of the derivative that bounds the remainder of a cubic.
const REMAINDER_ORDER: usize = 4;
/// Beyond this many steps, the derivatives take longer to compile than the evaluator does.
const MAX_EXPANSION_STEPS: usize = 320;

fn get_screen_function(func: Func) -> Option<String> {
    let is_inlined = matches!(func, Func::Neg | Func::Select);
    Some(if is_inlined {
        format!("screen::{}", func.name())
    } else {
        format!("call_outlined<screen::{}>", func.name())
    })
}

/// The form of `func` in cuda/reference/ranges.cuh, if it has one.
fn get_range_function(func: Func) -> Option<String> {
    use Func::*;
    let shape = match func {
        Neg | Select | Add | Sub | Mul | Less | LessOrEqual | Equal | Min | Max => return get_screen_function(func),
        Floor | Ceil | Trunc | Round | Rint => return get_screen_function(func),
        Div | Abs | Tan | Pow => return Some(format!("ranges::{}", func.name())),
        Sqrt | Exp | Exp2 | Exp10 | Expm1 | Log | Log2 | Log10 | Log1p | Erf | Erfc => "monotonic",
        Asin | Acos | Atan | Sinh | Tanh | Asinh | Acosh | Atanh => "monotonic",
        Cbrt | Cosh => "monotonic_by_sign",
        Sin | Cos | Sinpi | Cospi => "lipschitz",
        _ => return None,
    };
    Some(format!("ranges::{shape}<screen::{}>", func.name()))
}

impl Program {
    /// The device function `name`, which returns the values of the steps `outputs`.
    fn write_outputs(&self, name: &str, outputs: &[usize], get_function: fn(Func) -> Option<String>) -> Option<String> {
        let (mut program, mut outputs) = (Self { result: outputs[0], ..self.clone() }, outputs.to_vec());
        program.remove_dead_steps_except(&mut outputs);
        let mut source = format!("OUTLINE Pack<Ball, {}> {name}(Ball x0, Ball x1, Ball x2) {{\n", outputs.len());
        for (index, (operation, _)) in program.fold_constants(false, true)?.operations.iter().enumerate() {
            let value = match operation {
                Operation::Argument(argument) => format!("x{argument}"),
                Operation::Constant(ball) => write_ball(ball),
                Operation::Call(func, args) => format!("{}({})", get_function(*func)?, format_steps(args)),
            };
            let _ = writeln!(source, "    const Ball s{index} = {value};");
        }
        Some(source + &format!("    return {{{{{}}}}};\n}}\n", format_steps(&outputs)))
    }

    /// The functions that expand the reference in the argument of index `axis`. `None` if one of its functions has no
    /// derivative or no bound on a range, or if the derivatives are too long.
    pub(crate) fn write_expansion(&self, axis: usize) -> Option<String> {
        let (program, derivatives) = self.list_derivatives(axis, REMAINDER_ORDER).ok()?;
        if program.steps.len() > MAX_EXPANSION_STEPS || !program.conditions.is_empty() {
            return None;
        }
        let axis_step = Step::Leaf(super::Ast::Argument(axis));
        let is_sinusoid = matches!(&self.steps[self.result], Step::Call(Func::Sin | Func::Cos, args) if self.steps[args[0]] == axis_step);
        let functions = [
            program.write_outputs("enclose_value", &derivatives[..1], get_screen_function)?,
            program.write_outputs("enclose_derivatives", &derivatives[..REMAINDER_ORDER], get_screen_function)?,
            program.write_outputs("bound_value", &derivatives[..1], get_range_function)?,
            program.write_outputs("bound_fourth_derivative", &derivatives[REMAINDER_ORDER..], get_range_function)?,
        ];
        Some(format!(
            "{}#include \"common/arguments.cuh\"\n#include \"reference/ranges.cuh\"\n{}\
             constexpr bool IS_SINUSOID = {is_sinusoid};\n",
            write_reference_functions(false),
            functions.concat()
        ))
    }
}

fn format_steps(steps: &[usize]) -> String {
    steps.iter().map(|step| format!("s{step}")).collect::<Vec<_>>().join(", ")
}
