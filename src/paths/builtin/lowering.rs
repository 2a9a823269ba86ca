//! Lowers an op to a CUDA C expression, replacing each call in a formula with its CUDA form.

use super::forms::CudaForms;
use crate::{
    error::{Result, bail, error},
    expr::{Ast, Func, Program},
    gpu::sources,
    number::{ARGUMENTS, Dtype},
    ops::Op,
    paths::{
        Builtin, Target,
        harness::{Declaration, get_c_type},
        ptx::{ScalarType, Signature},
    },
};

/// The expression for `op` in `dtype`, which is not 16-bit, and the declarations that it needs.
pub(super) fn lower_op(op: &Op, builtin: Builtin, dtype: Dtype, target: Target) -> Result<(String, Vec<Declaration>)> {
    let mut lowering = Lowering { builtin, dtype, target, prelude: Vec::new(), uses_fast_form: false };
    let expression = match (lowering.select_fast_form(op), &op.formula) {
        (Some(form), _) => form,
        (None, Some(formula)) => lowering.lower_formula(formula)?,
        (None, None) => lowering.select_precise_form(op)?,
    };
    if matches!(builtin, Builtin::Fast | Builtin::LibdeviceFast) && !lowering.uses_fast_form {
        let library = if builtin.calls_libdevice() { "libdevice" } else { "CUDA" };
        let depends_on_target = dtype == Dtype::F32 && CudaForms::get(op).fast_min_arch.is_some();
        let qualifier = if depends_on_target { " on this GPU and toolkit" } else { "" };
        bail!(Unavailable, "{library} has no fast {dtype} form of {}{qualifier}", op.name);
    }
    Ok((expression, lowering.prelude))
}

/// C operator precedence, from lowest to highest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Additive,
    Multiplicative,
    Unary,
    Primary,
}

struct CExpression {
    source: String,
    precedence: Precedence,
}

impl CExpression {
    /// The source, in parentheses if its precedence is below `minimum`.
    fn format_operand(&self, minimum: Precedence) -> String {
        if self.precedence >= minimum { self.source.clone() } else { format!("({})", self.source) }
    }
}

struct Lowering {
    builtin: Builtin,
    dtype: Dtype,
    target: Target,
    /// Prototypes and helper functions, without duplicates.
    prelude: Vec<Declaration>,
    uses_fast_form: bool,
}

impl Lowering {
    fn add_declaration(&mut self, declaration: Declaration) {
        if !self.prelude.contains(&declaration) {
            self.prelude.push(declaration);
        }
    }

    /// Declares the libdevice function `name`, and returns a call of it.
    fn call_libdevice(&mut self, op: &Op, name: &str) -> String {
        let float_type = if self.dtype == Dtype::F64 { ScalarType::F64 } else { ScalarType::F32 };
        let get_type = |index: usize| if op.integers.contains(&index) { ScalarType::I32 } else { float_type };
        let parameters = (0..op.arity()).map(get_type).collect();
        self.add_declaration(Declaration::Extern(Signature { name: name.into(), parameters, result: get_type(0) }));
        format!("{name}({})", op.format_parameters())
    }

    fn select_fast_form(&mut self, op: &Op) -> Option<String> {
        let forms = CudaForms::get(op);
        let form = match (self.builtin, self.dtype) {
            _ if forms.fast_min_arch.is_some_and(|min_arch| self.target.arch < min_arch) => None,
            (Builtin::Fast, Dtype::F32) => forms.fast.clone(),
            (Builtin::Fast, Dtype::F64) => forms.fast64.clone(),
            (Builtin::LibdeviceFast, Dtype::F32) if forms.meets_min_nvrtc(self.target) => {
                forms.libdevice_fast.as_ref().map(|name| self.call_libdevice(op, name))
            }
            _ => None,
        };
        self.uses_fast_form |= form.is_some();
        form
    }

    fn get_function_name(&self, stem: &str) -> String {
        format!("{stem}{}", if self.dtype == Dtype::F32 { "f" } else { "" })
    }

    fn select_precise_form(&mut self, op: &Op) -> Result<String> {
        let (forms, function_name) = (CudaForms::get(op), op.stem().map(|stem| self.get_function_name(stem)));
        let form = if self.builtin.calls_libdevice() {
            let explicit_name = if self.dtype == Dtype::F64 { &forms.libdevice64 } else { &forms.libdevice };
            let name = explicit_name.clone().or(function_name.map(|name| format!("__nv_{name}")));
            name.map(|name| self.call_libdevice(op, &name))
        } else {
            let explicit_form = forms.precise.as_ref().map(|form| form.replace("Real", get_c_type(self.dtype)));
            explicit_form.or(function_name.map(|name| format!("{name}({})", op.format_parameters())))
        };
        form.ok_or_else(|| error!(Internal, "the catalog has no {:?} form of {}", self.builtin, op.name))
    }

    fn lower_constant(&self, ast: &Ast) -> Result<CExpression> {
        let format = self.dtype.format();
        let value = Program::new(ast, &|_| None)?.rounded(format)?;
        let source = match self.dtype {
            Dtype::F32 if value.is_finite() => format!("{:?}f", value as f32),
            Dtype::F32 => format!("__int_as_float({:#x})", format.round(value)),
            _ if value.is_finite() => format!("{value:?}"),
            _ => format!("__longlong_as_double({:#x})", format.round(value)),
        };
        Ok(CExpression { source, precedence: Precedence::Primary })
    }

    /// Shared values become the local variables of a lambda.
    fn lower_formula(&mut self, formula: &str) -> Result<String> {
        let ast = Op::parse_kernel_formula(formula)?;
        let Ast::Let(values) = &ast else { return Ok(self.lower_ast(&ast)?.source) };
        let mut statements = String::new();
        for (index, value) in values.iter().enumerate() {
            let is_result = index + 1 == values.len();
            let prefix = if is_result { "return".into() } else { format!("{} t{index} =", get_c_type(self.dtype)) };
            statements += &format!("{prefix} {}; ", self.lower_ast(value)?.source);
        }
        Ok(format!("[=] {{ {statements}}}()"))
    }

    /// The form of a rounding to `dtype`. A value is within the range of a type that saturates.
    fn select_rounding_form(&mut self, dtype: Dtype) -> String {
        let (c_type, format) = (get_c_type(self.dtype), dtype.format());
        let (header, form) = match dtype {
            Dtype::F64 => (None, "(x)".into()),
            Dtype::F32 => (None, "float(x)".into()),
            Dtype::F16 => (Some("#include <cuda_fp16.h>\n".into()), "float(__half(x))".into()),
            Dtype::Bf16 => (Some("#include <cuda_bf16.h>\n".into()), "float(__nv_bfloat16(x))".into()),
            _ => {
                let form = format!("round_to<{}, {}>(x)", format.mantissa_bits, format.min_exponent());
                (Some(sources::get_source("common/round_to.cuh")), form)
            }
        };
        header.into_iter().for_each(|header| self.add_declaration(Declaration::Source(header)));
        if self.dtype == Dtype::F64 { format!("{c_type}({form})") } else { form }
    }

    fn lower_ast(&mut self, ast: &Ast) -> Result<CExpression> {
        use Precedence::*;
        let (name, arguments) = match ast {
            Ast::Argument(index) => return Ok(CExpression { source: ARGUMENTS[*index].into(), precedence: Primary }),
            Ast::Local(index) => return Ok(CExpression { source: format!("t{index}"), precedence: Primary }),
            Ast::Call(name, arguments) => (name, arguments),
            _ => return self.lower_constant(ast),
        };
        let operands = arguments.iter().map(|argument| self.lower_ast(argument)).collect::<Result<Vec<_>>>()?;
        if let Some(dtype) = ast.get_rounding_dtype() {
            return Ok(substitute_operands(&self.select_rounding_form(dtype), &operands));
        }
        let lower_infix = |operator: &str, precedence: Precedence, right_minimum: Precedence| {
            let (left, right) = (operands[0].format_operand(precedence), operands[1].format_operand(right_minimum));
            CExpression { source: format!("{left} {operator} {right}"), precedence }
        };
        Ok(match Func::from_name(name) {
            Some(Func::Add) => lower_infix("+", Additive, Multiplicative),
            Some(Func::Sub) => lower_infix("-", Additive, Multiplicative),
            Some(Func::Mul) => lower_infix("*", Multiplicative, Unary),
            Some(Func::Less) => lower_infix("<", Additive, Additive),
            Some(Func::LessOrEqual) => lower_infix("<=", Additive, Additive),
            Some(Func::Equal) => lower_infix("==", Additive, Additive),
            Some(Func::Neg) => {
                CExpression { source: format!("-{}", operands[0].format_operand(Primary)), precedence: Unary }
            }
            Some(Func::Select) => substitute_operands("(x ? y : z)", &operands),
            Some(Func::Min) => substitute_operands(&format!("{}(x, y)", self.get_function_name("fmin")), &operands),
            Some(Func::Max) => substitute_operands(&format!("{}(x, y)", self.get_function_name("fmax")), &operands),
            _ => substitute_operands(&self.select_call_form(Op::named(name)?)?, &operands),
        })
    }

    /// The form of `op` inside a formula. An op that has its own formula becomes a helper function.
    fn select_call_form(&mut self, op: &Op) -> Result<String> {
        if let Some(form) = self.select_fast_form(op) {
            return Ok(form);
        }
        let Some(formula) = &op.formula else { return self.select_precise_form(op) };
        let (body, c_type) = (self.lower_formula(formula)?, get_c_type(self.dtype));
        let parameters: Vec<String> = ARGUMENTS[..op.arity()].iter().map(|name| format!("{c_type} {name}")).collect();
        self.add_declaration(Declaration::Source(format!(
            "__device__ __forceinline__ {c_type} op_{}({}) {{ return {body}; }}\n",
            op.name,
            parameters.join(", ")
        )));
        Ok(format!("op_{}({})", op.name, op.format_parameters()))
    }
}

/// Replaces x, y and z in `form` with `operands`. `form` is a quotient or a primary expression.
fn substitute_operands(form: &str, operands: &[CExpression]) -> CExpression {
    let (operand_minimum, precedence) = if form.contains(" / ") {
        (Precedence::Unary, Precedence::Multiplicative)
    } else {
        (Precedence::Additive, Precedence::Primary)
    };
    let is_delimiter = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let tokens = form.split_inclusive(is_delimiter).map(|token| {
        let (identifier, delimiter) = token.split_at(token.find(is_delimiter).unwrap_or(token.len()));
        let index = ARGUMENTS.iter().position(|name| *name == identifier);
        index.map_or(identifier.into(), |index| operands[index].format_operand(operand_minimum)) + delimiter
    });
    CExpression { source: tokens.collect(), precedence }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lower_formula(builtin: Builtin, formula: &str) -> (String, Vec<Declaration>) {
        lower_op(&Op::define(&format!("f={formula}")).unwrap(), builtin, Dtype::F32, Target::NEWEST).unwrap()
    }

    #[test]
    fn lowering_preserves_the_evaluation_order() {
        let cases = [
            (Builtin::Precise, "x/(1+exp(-x))", "x / (1.0f + expf(-x))"),
            (Builtin::Fast, "x/(1+exp(-x))", "__fdividef(x, 1.0f + __expf(-x))"),
            (Builtin::Precise, "x-(y-z)*(x*y)", "x - (y - z) * (x * y)"),
            (Builtin::Precise, "x/(y/z)", "x / (y / z)"),
            (Builtin::Precise, "select(x>0.1, --x, max(x,pi))", "(0.1f < x ? -(-x) : fmaxf(x, 3.1415927f))"),
        ];
        for (builtin, formula, expected) in cases {
            assert_eq!(lower_formula(builtin, formula).0, expected);
        }
    }

    #[test]
    fn each_libdevice_function_is_declared_once() {
        let (_, prelude) = lower_formula(Builtin::Libdevice, "exp(exp(x))");
        let declarations: Vec<String> = prelude.iter().map(ToString::to_string).collect();
        assert_eq!(declarations, ["extern \"C\" __device__ float __nv_expf(float);\n"]);
    }
}
