//! Emits a kernel as CUDA. Every product is `__fmul_rn` or an explicit FMA, so `--fmad` cannot change a result.

use std::fmt::Write;

use super::{
    Kernel, Opcode, Rounding, Sfu, Type,
    listing::{Expression, Listing},
};
use crate::number::{ARGUMENTS, Dtype};

const QUALIFIERS: &str = "__device__ __forceinline__";

fn get_type_name(value_type: Type) -> &'static str {
    match value_type {
        Type::F32 => "float",
        Type::F64 => "double",
        Type::I32 => "int",
        Type::Bool => "bool",
    }
}

fn format_literal(value: f64, value_type: Type) -> String {
    match value_type {
        Type::I32 | Type::Bool if value.abs() < 65536.0 => format!("{value}"),
        Type::I32 | Type::Bool if value > 0.0 => format!("{:#x}", value as i32),
        Type::I32 | Type::Bool => format!("int({:#x})", value as i32),
        Type::F32 if value.is_finite() => format!("{:?}f", value as f32),
        Type::F32 => format!("__int_as_float({:#x})", (value as f32).to_bits()),
        Type::F64 if value.is_finite() => format!("{value:?}"),
        Type::F64 => format!("__longlong_as_double({:#x})", value.to_bits()),
    }
}

struct CudaEmitter<'a> {
    kernel: &'a Kernel,
    listing: Listing,
}

impl CudaEmitter<'_> {
    fn format_use(&self, index: usize) -> Expression {
        self.listing.variables[index].as_ref().map_or_else(|| self.format_definition(index), Expression::atom)
    }

    fn format_definition(&self, index: usize) -> Expression {
        let step = &self.kernel.steps[index];
        let operands: Vec<Expression> = step.operands.iter().map(|&operand| self.format_use(operand)).collect();
        let call = |function: &str| Expression::call(function, &operands);
        let call_by_type =
            |single: &str, double: &str| call(if step.result_type == Type::F32 { single } else { double });
        let call_libm = |stem: &str| call_by_type(&format!("{stem}f"), stem);
        let infix = |operator: &str| Expression::infix(operator, &operands);
        // Signed overflow is undefined in C++.
        let wrapping = |operator: &str| {
            Expression::atom(format!("int(unsigned({}) {operator} {})", operands[0].text, operands[1].to_operand()))
        };
        let is_reversed = || self.kernel.steps[step.operands[0]].get_constant().is_some();
        let reversed = |operator: &str| Expression::infix(operator, &[1, 0].map(|k| self.format_use(step.operands[k])));
        match (step.opcode, step.result_type) {
            (Opcode::Argument(position), _) => Expression::atom(ARGUMENTS[position]),
            (Opcode::Constant(bits), value_type) => Expression::atom(format_literal(f64::from_bits(bits), value_type)),
            (Opcode::Add, Type::I32) => wrapping("+"),
            (Opcode::Sub, Type::I32) => wrapping("-"),
            (Opcode::Mul, Type::I32) => wrapping("*"),
            (Opcode::ShiftLeft, _) => wrapping("<<"),
            (Opcode::Add, _) if self.kernel.adds_argument(index) => call("__fadd_rn"),
            (Opcode::Sub, _) if self.kernel.adds_argument(index) => call("__fsub_rn"),
            (Opcode::Add, _) => infix("+"),
            (Opcode::Sub, _) => infix("-"),
            (Opcode::Mul, _) => call_by_type("__fmul_rn", "__dmul_rn"),
            (Opcode::Div, _) => call("__fdiv_rn"),
            (Opcode::Fma, _) => call_libm("fma"),
            (Opcode::FmaDown, _) => call("__fmaf_rd"),
            (Opcode::Neg, _) if operands[0].text.starts_with('-') => {
                Expression::atom(format!("-({})", operands[0].text))
            }
            (Opcode::Neg, _) => Expression::atom(format!("-{}", operands[0].to_operand())),
            (Opcode::Not, _) => Expression::atom(format!("!{}", operands[0].to_operand())),
            (Opcode::Abs, _) => call_libm("fabs"),
            (Opcode::Min, _) => call_libm("fmin"),
            (Opcode::Max, _) => call_libm("fmax"),
            (Opcode::MinNan, _) => call("ulpscope_min_nan"),
            (Opcode::MaxNan, _) => call("ulpscope_max_nan"),
            (Opcode::ClampMagnitude, _) => call("ulpscope_clamp"),
            (Opcode::CopySign, _) => call_libm("copysign"),
            (Opcode::Round(Rounding::NearestEven), _) => call_libm("rint"),
            (Opcode::Round(Rounding::Down), _) => call_libm("floor"),
            (Opcode::Round(Rounding::Up), _) => call_libm("ceil"),
            (Opcode::Round(Rounding::TowardZero), _) => call_libm("trunc"),
            (Opcode::Less, _) if is_reversed() => reversed(">"),
            (Opcode::LessEqual, _) if is_reversed() => reversed(">="),
            (Opcode::Less, _) => infix("<"),
            (Opcode::LessEqual, _) => infix("<="),
            (Opcode::Equal, _) => infix("=="),
            (Opcode::Select | Opcode::Branch, _) => Expression {
                text: format!("{} ? {} : {}", operands[0].text, operands[1].to_operand(), operands[2].to_operand()),
                is_compound: true,
            },
            (Opcode::And, Type::Bool) => infix("&&"),
            (Opcode::And, _) => infix("&"),
            (Opcode::Xor, _) => infix("^"),
            (Opcode::ShiftRight, _) => infix(">>"),
            (Opcode::Bitcast, _) => call_by_type("__int_as_float", "__float_as_int"),
            (Opcode::Convert, value_type) => call(get_type_name(value_type)),
            (Opcode::LowWord, _) => call("__double2loint"),
            (Opcode::HighWord, _) => call("__double2hiint"),
            (Opcode::WithHighWord, _) => Expression::atom(format!(
                "__hiloint2double({}, __double2loint({}))",
                operands[1].text, operands[0].text
            )),
            (Opcode::Sfu(Sfu::Rcp), Type::F64) => call("ulpscope_rcp64"),
            (Opcode::Sfu(function), _) => call(&format!("ulpscope_{function}")),
        }
    }

    fn format_body(&self) -> String {
        let (mut body, mut block) = (String::new(), String::new());
        for statement in &self.listing.statements {
            let (step, variable) = (&self.kernel.steps[statement.step], self.format_use(statement.step).text);
            let target = match statement.is_declaration {
                true => format!("{} {variable}", get_type_name(step.result_type)),
                false => variable.clone(),
            };
            let _ = if statement.owner.is_some() {
                writeln!(block, "        {target} = {};", self.format_definition(statement.step).text)
            } else if step.opcode == Opcode::Branch {
                let [condition, rare, usual] = [0, 1, 2].map(|position| self.format_use(step.operands[position]).text);
                if usual != variable {
                    let _ = writeln!(body, "    {target} = {usual};");
                }
                let block = std::mem::take(&mut block);
                writeln!(
                    body,
                    "    if (__builtin_expect({condition}, 0)) {{\n{block}        {variable} = {rare};\n    }}"
                )
            } else {
                writeln!(body, "    {target} = {};", self.format_definition(statement.step).text)
            };
        }
        body + &format!("    return {};\n", self.format_use(self.kernel.steps.len() - 1).text)
    }
}

impl Kernel {
    /// The definitions of the `ulpscope_*` intrinsics that `code` calls, each with its own include guard.
    pub fn emit_cuda_intrinsics(code: &str) -> String {
        let format_if_called = |definition: &str| {
            let name = definition.split_once('(')?.0.rsplit_once(' ')?.1;
            let guard = name.to_uppercase() + "_DEFINED";
            code.contains(&format!("{name}("))
                .then(|| format!("#ifndef {guard}\n#define {guard}\n{}\n#endif\n\n", definition.trim_end()))
        };
        include_str!("intrinsics.cuh").split("\n\n").filter_map(format_if_called).collect()
    }

    /// The device function `name` on f32 values, without its intrinsics.
    pub fn emit_cuda_function(&self, name: &str) -> String {
        let body = CudaEmitter { kernel: self, listing: Listing::new(self) }.format_body();
        format!(
            "{QUALIFIERS} float {name}({}) {{\n{body}}}\n",
            self.format_arguments(|argument| format!("float {argument}"))
        )
    }

    /// The scalar and, for 16 bits, the packed overload of `name` for `dtype`. They call the f32 function `inner_name`.
    pub fn emit_cuda_overloads(&self, name: &str, inner_name: &str, dtype: Dtype) -> String {
        if !dtype.is_half() {
            let parameters = self.format_arguments(|argument| format!("float {argument}"));
            return format!(
                "{QUALIFIERS} float {name}({parameters}) {{\n    return {inner_name}({});\n}}\n",
                self.format_arguments(|argument| argument.into())
            );
        }
        let (scalar, stem, widen) = match dtype {
            Dtype::F16 => ("__half", "half", "__half2float"),
            _ => ("__nv_bfloat16", "bfloat16", "ulpscope_widen"),
        };
        let call_on = |field: &str| {
            format!("{inner_name}({})", self.format_arguments(|argument| format!("{widen}({argument}{field})")))
        };
        let (scalar_body, packed_body) = match &self.steps[..] {
            // Clearing the sign bit needs no conversion.
            [_, last] if last.opcode == Opcode::Abs => ("__habs(x)".into(), "__habs2(x)".into()),
            _ => (
                format!("__float2{stem}_rn({})", call_on("")),
                format!("__floats2{stem}2_rn({}, {})", call_on(".x"), call_on(".y")),
            ),
        };
        let format_overload = |(value_type, body): (String, String)| {
            let parameters = self.format_arguments(|argument| format!("{value_type} {argument}"));
            format!("{QUALIFIERS} {value_type} {name}({parameters}) {{\n    return {body};\n}}\n")
        };
        [(scalar.into(), scalar_body), (format!("{scalar}2"), packed_body)].map(format_overload).concat()
    }

    /// A complete source file with the function `name`, and its overloads if `dtype` has 16 bits.
    pub fn emit_cuda(&self, name: &str, dtype: Dtype) -> String {
        let function = self.emit_cuda_function(name);
        if !dtype.is_half() {
            return Self::emit_cuda_intrinsics(&function) + &function;
        }
        let code = format!("{function}\n{}", self.emit_cuda_overloads(name, name, dtype));
        let header = if dtype == Dtype::F16 { "cuda_fp16.h" } else { "cuda_bf16.h" };
        format!("#include <{header}>\n\n{}{code}", Self::emit_cuda_intrinsics(&code))
    }

    fn format_arguments(&self, format_argument: impl Fn(&str) -> String) -> String {
        ARGUMENTS[..self.arity].iter().map(|argument| format_argument(argument)).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_reused_only_after_its_last_use() {
        let kernel = Kernel::build(|[x]| x.horner(&[1.0, 0.5, 0.25]) * (x * 2).named("r").horner(&[0.1, 3.0]));
        let expected = "__device__ __forceinline__ float f(float x) {
    float poly = fmaf(0.25f, x, 0.5f);
    poly = fmaf(poly, x, 1.0f);
    float r = __fmul_rn(x, 2.0f);
    float poly_2 = fmaf(3.0f, r, 0.1f);
    return __fmul_rn(poly, poly_2);
}
";
        assert_eq!(kernel.emit_cuda("f", Dtype::F32), expected);
    }

    #[test]
    fn the_rare_operand_of_a_branch_is_computed_inside_its_block() {
        let kernel = Kernel::build(|[x]| (x * x).named("y").branch_if(x.less_than(0), x.sfu(Sfu::Ex2).named("e")));
        let code = kernel.emit_cuda("f", Dtype::F32);
        assert!(code.contains("(x < 0.0f, 0)) {\n        float e = ulpscope_ex2(x);"), "{code}");
        assert!(code.contains("ex2.approx") && !code.contains("lg2.approx"), "{code}");
    }
}
