//! Emits the code that converts a kernel's value to the result type, for a problem that is not plain.

use super::{Target, conversion::Conversion, harness::get_c_type};
use crate::{gpu::sources, number::Dtype, ops::Problem};

/// The helpers of [`emit_store_functions`]. They precede the user's source, whose macros could change them.
pub(super) fn emit_store_helpers() -> String {
    ["common/cast.cuh", "harness/invoke.cuh", "harness/round.cuh"].map(sources::get_source).concat()
}

/// The statements that convert `value`, which has another type than the result.
fn emit_conversion(problem: &Problem, target: Target) -> String {
    // A 16-bit op that goes through f32 has one conversion, which is in the problem's modes.
    let is_through_f32 = problem.dtype.is_half() && problem.out_dtype.is_none();
    let (compute_type, result_type) =
        (if is_through_f32 { Dtype::F32 } else { problem.get_compute_type() }, problem.result_type());
    let rule = problem.get_result_format().format_rounding_rule();
    if problem.is_cast() {
        return match result_type {
            Dtype::F64 => "return ulpscope_convert<double>(value, 0);".into(),
            _ => format!(
                "return ulpscope_cast<Result>(ulpscope_rounding::encode_exactly({rule}, \
                 ulpscope_convert<double>(value, 0), ulpscope_convert<double>(input, 0)));"
            ),
        };
    }
    let conversion = Conversion::new(compute_type, problem);
    let expression = match conversion.select_function().or_else(|_| conversion.select_instruction(target)) {
        _ if compute_type == result_type => "x".into(),
        Ok(form) => form.expression,
        Err(_) => format!(
            "ulpscope_cast<Result>(ulpscope_rounding::round_value({rule}, ulpscope_convert<double>(x, 0)).bits)"
        ),
    };
    format!("auto x = ulpscope_convert<{}>(value, 0); return {expression};", get_c_type(compute_type))
}

/// The overloads of `Result ulpscope_store(value, Arg0)`. A value of the result type is stored unchanged, and so is the
/// raw byte of a format of at most 8 bits.
pub(super) fn emit_store_functions(problem: &Problem, target: Target) -> String {
    let (declarator, result_type) = ("__device__ __forceinline__ Result ulpscope_store", problem.result_type());
    let conversion = emit_conversion(problem, target);
    let mut source = format!(
        "template <class ulpscope_value> {declarator}(ulpscope_value value, [[maybe_unused]] Arg0 input) {{ {conversion} }}\n"
    );
    // tf32 has the C type float, so only a cast's float is already converted.
    if result_type != Dtype::Tf32 || problem.is_cast() {
        source += &format!("{declarator}(Result value, Arg0) {{ return value; }}\n");
    }
    if result_type.format().byte_count() == 1 {
        source += &format!("{declarator}(unsigned char bits, Arg0) {{ return ulpscope_cast<Result>(bits); }}\n");
    }
    source
}
