//! CUDA's conversions between two dtypes: the functions of its headers, and the `cvt` instructions of PTX.

use super::{Target, harness::get_c_type};
use crate::{
    error::{Result, bail, ensure, error},
    number::{Dtype, Overflow, Rounding},
    ops::Problem,
};

/// A conversion of the variable `x`.
#[derive(Clone, Copy)]
pub(super) struct Conversion {
    from: Dtype,
    to: Dtype,
    rounding: Rounding,
    overflow: Overflow,
}

/// The code of a conversion.
pub(super) struct ConversionForm {
    /// The call or the instruction, as a row shows it.
    pub source: String,
    /// An expression in `x` that has the result's C type. It may call `ulpscope_cast`.
    pub expression: String,
}

/// The suffix of CUDA's intrinsics for `rounding`. They have no mode that rounds ties away from zero.
pub(super) fn get_intrinsic_suffix(rounding: Rounding) -> Option<&'static str> {
    match rounding {
        Rounding::NearestEven => Some("rn"),
        Rounding::NearestAway => None,
        Rounding::TowardZero => Some("rz"),
        Rounding::Up => Some("ru"),
        Rounding::Down => Some("rd"),
    }
}

/// The name of `dtype` in CUDA's conversion functions, and an expression of that type for `x`. A storage-only type
/// widens to float.
fn get_function_operand(dtype: Dtype) -> (&'static str, &'static str) {
    match dtype {
        Dtype::F16 => ("half", "x"),
        Dtype::Bf16 => ("bfloat16", "x"),
        Dtype::F64 => ("double", "x"),
        Dtype::I32 => ("int", "x"),
        Dtype::F32 | Dtype::Tf32 => ("float", "x"),
        _ => ("float", "float(x)"),
    }
}

fn get_ptx_type(dtype: Dtype) -> String {
    match dtype {
        Dtype::I32 => "s32".into(),
        Dtype::E4m3 | Dtype::E5m2 => format!("{dtype}x2"),
        _ => dtype.to_string(),
    }
}

/// The C type and the inline-assembly constraint of a register of `byte_count` bytes.
fn get_register(byte_count: usize) -> (&'static str, char) {
    match byte_count {
        8 => ("unsigned long long", 'l'),
        4 => ("unsigned", 'r'),
        _ => ("unsigned short", 'h'),
    }
}

impl Conversion {
    /// The conversion to the result type of `problem`, in its modes.
    pub fn new(from: Dtype, problem: &Problem) -> Self {
        Self { from, to: problem.result_type(), rounding: problem.rounding, overflow: problem.overflow }
    }

    fn saturates(self) -> bool {
        self.overflow == Overflow::Saturate
    }

    fn describe(self) -> String {
        format!("{} to {} with --rounding {} and --overflow {}", self.from, self.to, self.rounding, self.overflow)
    }

    /// A call that returns the bits of a format of at most 8 bits.
    fn format_small_float_call(self) -> Option<String> {
        use {Dtype::*, Rounding::*};
        let (type_name, operand) = match (self.from, self.to) {
            (F16, E8m0) => ("float", "float(x)"),
            (F16, _) => ("halfraw", "x"),
            (Bf16, _) => ("bfloat16raw", "x"),
            (I32, _) => ("double", "double(x)"),
            _ => get_function_operand(self.from),
        };
        let saturation = if self.saturates() { "__NV_SATFINITE" } else { "__NV_NOSAT" };
        let kind = format!("__NV_{}", self.to.to_string().to_uppercase());
        let family = if self.to == E2m1 { "fp4" } else { "fp6" };
        let (target, options) = match (self.to, self.rounding) {
            (E4m3 | E5m2, NearestEven) => ("fp8", format!("{saturation}, {kind}")),
            (E2m3 | E3m2 | E2m1, NearestEven) => (family, format!("{kind}, cudaRoundNearest")),
            (E2m3 | E3m2 | E2m1, TowardZero) => (family, format!("{kind}, cudaRoundZero")),
            (E8m0, TowardZero | Down) => ("e8m0", format!("{saturation}, cudaRoundZero")),
            (E8m0, Up) => ("e8m0", format!("{saturation}, cudaRoundPosInf")),
            _ => return None,
        };
        Some(format!("__nv_cvt_{type_name}_to_{target}({operand}, {options})"))
    }

    /// A call that returns a type with arithmetic.
    fn format_call(self) -> Option<String> {
        use Dtype::*;
        let (suffix, (target, _)) = (get_intrinsic_suffix(self.rounding), get_function_operand(self.to));
        let (source, operand) = get_function_operand(self.from);
        let widened = if self.from.is_half() { format!("__{source}2float(x)") } else { operand.into() };
        Some(match (self.from, self.to) {
            (I32, I32) => "x".into(),
            (_, I32) => format!("__{source}2int_{}({operand})", suffix?),
            _ if self.saturates() => return None,
            (from, to) if from == to => "x".into(),
            (_, Tf32) => return None,
            (I32, F64) => "__int2double_rn(x)".into(),
            (_, F64) => format!("double({widened})"),
            (F64, F16 | Bf16) if self.rounding == Rounding::NearestEven => format!("__double2{target}(x)"),
            (F64, F16 | Bf16) => return None,
            (F64 | I32, _) => format!("__{source}2{target}_{}(x)", suffix?),
            (_, F32) => widened,
            _ => format!("__float2{target}_{}({widened})", suffix?),
        })
    }

    /// The conversion function of CUDA's headers.
    pub fn select_function(self) -> Result<ConversionForm> {
        let is_small = self.to.format().byte_count() == 1;
        let call = if is_small { self.format_small_float_call() } else { self.format_call() };
        let source = call.ok_or_else(|| error!(Unavailable, "CUDA has no function for {}", self.describe()))?;
        let expression =
            if is_small { format!("ulpscope_cast<{}>({source})", get_c_type(self.to)) } else { source.clone() };
        Ok(ConversionForm { source, expression })
    }

    /// The modifiers of the `cvt` instruction, and the first architecture that has it.
    fn find_modifiers(self) -> Option<(String, u32)> {
        use {Dtype::*, Rounding::*};
        let mode = match self.rounding {
            NearestEven => ".rn",
            NearestAway => ".rna",
            TowardZero => ".rz",
            Up => ".rp",
            Down => ".rm",
        };
        let saturation = if self.saturates() { ".satfinite" } else { "" };
        let min_arch = if self.from == Bf16 || self.to == Bf16 { 90 } else { 50 };
        Some(match (self.from, self.to, self.rounding) {
            (F32 | F16, E4m3 | E5m2, NearestEven) if self.saturates() => (format!("{mode}{saturation}"), 89),
            (E4m3 | E5m2, F16, _) if !self.saturates() => (".rn".into(), 89),
            (F32, Tf32, NearestAway) => (format!("{mode}{saturation}"), 80),
            (F32, Tf32, NearestEven | TowardZero) if !self.saturates() => (mode.into(), 90),
            (F32, F16 | Bf16, NearestEven | TowardZero) if self.saturates() || self.to == Bf16 => {
                (format!("{mode}{saturation}"), 80)
            }
            (from, to, _) if from == to || from.is_storage_only() || to.is_storage_only() => return None,
            (F16 | Bf16, F32 | F64, _) | (F32, F64, _) if !self.saturates() => (String::new(), min_arch),
            (_, _, NearestAway) => return None,
            (_, I32, _) => (format!("{mode}i"), min_arch),
            _ if self.saturates() => return None,
            _ => (mode.into(), min_arch),
        })
    }

    /// The `cvt` instruction of PTX.
    pub fn select_instruction(self, target: Target) -> Result<ConversionForm> {
        let Some((modifiers, min_arch)) = self.find_modifiers() else {
            bail!(Unavailable, "no portable cvt instruction converts {}", self.describe());
        };
        // An 8-bit format converts in pairs: from two f32 operands, or from and to a pair of f16.
        let is_paired = [self.from, self.to].iter().any(|dtype| dtype.format().byte_count() == 1);
        let [(to_name, to_bytes), (from_name, from_bytes)] = [self.to, self.from].map(|dtype| match dtype {
            Dtype::F16 if is_paired => ("f16x2".into(), 4),
            _ => (get_ptx_type(dtype), dtype.format().byte_count()),
        });
        let source = format!("cvt{modifiers}.{to_name}.{from_name}");
        ensure!(target.arch >= min_arch, Unavailable, "{source} needs sm_{min_arch}, and this is sm_{}", target.arch);
        let operands = if is_paired && self.from == Dtype::F32 { "%0, %1, %1" } else { "%0, %1" };
        let [(out_type, out_constraint), (in_type, in_constraint)] = [to_bytes, from_bytes].map(get_register);
        let expression = format!(
            "[]({in_type} operand) {{ {out_type} result; \
             asm(\"{source} {operands};\" : \"={out_constraint}\"(result) : \"{in_constraint}\"(operand)); \
             return ulpscope_cast<{}>(result); }}(ulpscope_cast<{in_type}>(x))",
            get_c_type(self.to)
        );
        Ok(ConversionForm { source, expression })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::Op;

    #[test]
    fn forms_follow_the_types_and_the_modes() {
        use {Dtype::*, Rounding::*};
        let cases = [
            (F32, F16, Up, Some("__float2half_ru(x)"), Some("cvt.rp.f16.f32")),
            (F32, I32, TowardZero, Some("__float2int_rz(x)"), Some("cvt.rzi.s32.f32")),
            (F32, Tf32, NearestAway, None, Some("cvt.rna.tf32.f32")),
            (F32, E4m3, Up, None, None),
            (E5m2, F16, NearestEven, Some("__float2half_rn(float(x))"), Some("cvt.rn.f16x2.e5m2x2")),
            (F32, E8m0, Up, Some("__nv_cvt_float_to_e8m0(x, __NV_SATFINITE, cudaRoundPosInf)"), None),
        ];
        for (from, to, rounding, function, instruction) in cases {
            let problem = Problem::new(Op::named("cast").unwrap(), from, Some(to)).unwrap();
            let conversion = Conversion::new(from, &problem.with_modes(rounding, None).unwrap());
            let forms = [conversion.select_function(), conversion.select_instruction(Target::NEWEST)];
            let sources = forms.map(|form| form.ok().map(|form| form.source));
            assert_eq!(sources.each_ref().map(Option::as_deref), [function, instruction], "{from} to {to}");
        }
    }
}
