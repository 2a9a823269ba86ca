//! The built-in paths: CUDA's math functions and intrinsics, libdevice, and the host's libm.

mod bounds;
mod forms;
pub(super) mod host;
mod libdevice;
#[allow(unsafe_code)]
mod libm;
mod lowering;
mod rounded;

use serde::{Deserialize, Serialize};
use strum::{EnumCount, IntoStaticStr, VariantArray, VariantNames};

use super::{BuiltKernel, Description, Purpose, Switch, Target, Toolchain, generated, harness::CudaFunction};
use crate::{approximation, error::Result, number::Dtype, ops::Problem};
use forms::CudaForms;

const EXPONENT_CAST_NOTE: &str = "powf of the exponent cast to f32; beyond 2^24, the cast is itself a cause of error";

/// A built-in path.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumCount, IntoStaticStr, VariantArray, VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Builtin {
    Precise,
    Fast,
    Fastmath,
    Libdevice,
    LibdeviceFast,
    Generated,
    Host,
    Cvt,
}

impl Builtin {
    pub const NAMES: [(&str, Self); Self::COUNT] = super::build_name_table();

    /// The description that `ulpscope list` prints.
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Precise => "the CUDA C function with default flags: expf, x / y, hexp",
            Self::Fast => "the intrinsic or approximate instruction: __expf, rcp.approx",
            Self::Fastmath => "precise, compiled with --use_fast_math",
            Self::Libdevice => "__nv_expf, called by name as MLIR and Julia do",
            Self::LibdeviceFast => "__nv_fast_expf, called by name",
            Self::Generated => "ulpscope's own kernel: within 1 ULP, or 0.52 in 16 bits",
            Self::Host => "the CPU's libm",
            Self::Cvt => "the PTX instruction of a cast: cvt.rn.satfinite.e4m3x2.f32",
        }
    }

    /// Whether the path implements `problem` on `target`. It compiles and fits nothing.
    pub fn supports(self, problem: &Problem, target: Target) -> bool {
        match self {
            Self::Generated => approximation::has_general_kernel(&problem.op, problem.dtype),
            _ => self.describe(problem, target).is_ok(),
        }
    }

    /// The metadata of the kernel for `problem`. It compiles nothing.
    pub fn describe(self, problem: &Problem, target: Target) -> Result<Description> {
        match self {
            Self::Host => host::build_libm_kernel(problem).map(|kernel| kernel.description),
            _ => self.create_function(&[], problem, target).map(|function| function.description),
        }
    }

    fn calls_libdevice(self) -> bool {
        matches!(self, Self::Libdevice | Self::LibdeviceFast)
    }

    fn create_function(self, switches: &[Switch], problem: &Problem, target: Target) -> Result<CudaFunction> {
        if self == Self::Fastmath {
            let mut switches = switches.to_vec();
            switches.extend((!switches.contains(&Switch::FastMath)).then_some(Switch::FastMath));
            return Self::Precise.create_function(&switches, problem, target);
        }
        if let Some(function) = rounded::create_function(self, switches, problem, target)? {
            return Ok(function);
        }
        if self == Self::Generated {
            return Ok(generated::create_kernel_function(generated::emit_general_source(problem)?, switches, problem));
        }
        let half_form = CudaForms::get(&problem.op).select_half_form(self, problem, target)?;
        let compute_type =
            if problem.dtype.is_half() && half_form.is_none() { Dtype::F32 } else { problem.get_compute_type() };
        let mut function = match half_form {
            Some((scalar, packed)) => {
                CudaFunction { packed_body: packed.cloned(), ..CudaFunction::new(scalar.clone(), Vec::new(), switches) }
            }
            None => {
                let (expression, prelude) = lowering::lower_op(&problem.op, self, compute_type, target)?;
                CudaFunction::new(expression, prelude, switches).widen_half_arguments(problem)
            }
        };
        if self == Self::Precise && compute_type == Dtype::F32 && problem.argument_types().contains(&Dtype::I32) {
            function.description.note = Some(EXPONENT_CAST_NOTE.into());
        }
        // The documented bounds do not cover a second rounding, or other modes.
        if compute_type == problem.result_type() && problem.is_plain() {
            function.description.bounds = bounds::select_bounds(self, switches, problem, target);
        }
        Ok(function)
    }

    pub(super) fn build(
        self,
        switches: &[Switch],
        problem: &Problem,
        toolchain: &Toolchain,
        purpose: Purpose,
    ) -> Result<BuiltKernel> {
        let mut function = if self == Self::Generated {
            let name = serde_json::to_string(problem)?;
            let code = toolchain.compiler.get_or_generate_source(&name, || generated::emit_general_source(problem))?;
            generated::create_kernel_function(code, switches, problem)
        } else {
            self.create_function(switches, problem, toolchain.get_target())?
        };
        if let Some(file) = toolchain.libdevice.as_ref().filter(|_| self.calls_libdevice()) {
            libdevice::link_file(&mut function, file, toolchain.compiler.arch)?;
        }
        function.build(problem, &toolchain.compiler, purpose)
    }
}
