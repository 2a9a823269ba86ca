//! The CUDA spellings of each op, from the `cuda` tables of src/ops/catalog.toml.

use std::{collections::HashMap, sync::LazyLock};

use serde::Deserialize;

use crate::{
    error::{Result, bail, ensure},
    gpu::Version,
    number::Dtype,
    ops::{self, Op, Problem},
    paths::{Builtin, Switch, Target},
};

/// A form is a CUDA C expression in x, y and z.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CudaForms {
    /// The precise form, if it is not a call of [`Op::stem`]. `Real` stands for `float` or `double`.
    pub precise: Option<String>,
    /// The intrinsic or approximate instruction, for f32 and for f64.
    pub fast: Option<String>,
    pub fast64: Option<String>,
    /// The libdevice function names for f32 and for f64, if they do not derive from [`Op::stem`].
    pub libdevice: Option<String>,
    pub libdevice64: Option<String>,
    /// The name of the fast libdevice function for f32. Fast math substitutes it for the precise form.
    pub libdevice_fast: Option<String>,
    /// The native f16 and bf16 form, for a scalar and for a packed pair.
    half: Option<String>,
    packed: Option<String>,
    /// The approximate f16 and bf16 instruction, overloaded for scalars and packed pairs.
    half_fast: Option<String>,
    /// The first NVRTC version that has `half` and `libdevice_fast`.
    min_nvrtc: Option<Version>,
    /// The first architecture that has `fast` and `libdevice_fast`.
    pub fast_min_arch: Option<u32>,
    /// Whether `half` needs bf16 hardware. From CUDA 12.2, the headers emulate the other ops before sm_80.
    needs_native_bf16: bool,
    /// Whether fast math replaces the f32 function inside the bf16 form with an intrinsic, as cuda_bf16.h documents.
    pub fast_math_affects_bf16: bool,
    /// The switch that makes the precise f32 form approximate.
    pub approximated_by: Option<Switch>,
}

impl CudaForms {
    /// A user-defined op has no forms.
    pub fn get(op: &Op) -> &'static Self {
        static EMPTY: LazyLock<CudaForms> = LazyLock::new(CudaForms::default);
        static FORMS: LazyLock<HashMap<String, CudaForms>> = LazyLock::new(|| {
            #[derive(Deserialize)]
            struct CatalogEntry {
                name: String,
                #[serde(default)]
                cuda: CudaForms,
            }
            ops::parse_catalog::<CatalogEntry>().into_iter().map(|entry| (entry.name, entry.cuda)).collect()
        });
        FORMS.get(&op.name).filter(|_| op.definition().is_none()).unwrap_or(&EMPTY)
    }

    pub fn meets_min_nvrtc(&self, target: Target) -> bool {
        self.min_nvrtc.is_none_or(|version| target.nvrtc >= version)
    }

    /// The scalar and packed 16-bit forms. `None` if the dtype is not 16-bit, or if the op is computed in f32.
    pub fn select_half_form(
        &self,
        builtin: Builtin,
        problem: &Problem,
        target: Target,
    ) -> Result<Option<(&String, Option<&String>)>> {
        let (name, dtype, arch) = (&problem.op.name, problem.dtype, target.arch);
        match (builtin, &self.half) {
            _ if !dtype.is_half() => Ok(None),
            (Builtin::Fast, _) => {
                let Some(form) = &self.half_fast else {
                    bail!(Unavailable, "{dtype} has no approximate instruction for {name}");
                };
                let min_arch = if dtype == Dtype::Bf16 { 90 } else { 75 };
                ensure!(
                    arch >= min_arch,
                    Unavailable,
                    "the {dtype} instruction needs sm_{min_arch}, and this is sm_{arch}"
                );
                Ok(Some((form, Some(form))))
            }
            (Builtin::Precise, Some(form)) if self.meets_min_nvrtc(target) => {
                let is_emulated = !self.needs_native_bf16 && target.nvrtc >= Version(12, 2);
                let is_supported = dtype != Dtype::Bf16 || arch >= 80 || is_emulated;
                ensure!(is_supported, Unavailable, "bf16 {name} needs sm_80, and this is sm_{arch}");
                Ok(Some((form, self.packed.as_ref())))
            }
            _ => Ok(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn forms_depend_on_the_architecture_and_the_nvrtc_version() {
        let get_source = |builtin: Builtin, op, dtype, arch, nvrtc| {
            let description = builtin.describe(&Problem::named(op, dtype).unwrap(), Target { arch, nvrtc });
            description.map(|description| description.source)
        };
        let (old, new) = (Version(12, 4), Version(12, 8));
        assert_eq!(get_source(Builtin::Precise, "tanh", Dtype::F16, 90, old).unwrap(), "tanhf(x)");
        assert_eq!(get_source(Builtin::Precise, "tanh", Dtype::F16, 90, new).unwrap(), "htanh(x)");
        assert_eq!(get_source(Builtin::Precise, "exp", Dtype::Bf16, 75, old).unwrap(), "hexp(x)");
        assert_eq!(get_source(Builtin::Fast, "tanh", Dtype::F32, 75, old).unwrap(), "tanh_approx(x)");
        for result in [
            get_source(Builtin::Fast, "tanh", Dtype::F32, 70, new),
            get_source(Builtin::LibdeviceFast, "tanh", Dtype::F32, 90, old),
            get_source(Builtin::Precise, "fma", Dtype::Bf16, 75, new),
        ] {
            assert!(matches!(result, Err(Error::Unavailable(_))), "{result:?}");
        }
    }
}
