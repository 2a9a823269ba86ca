//! Implements `--libdevice`: links a kernel's libdevice calls against a bitcode file.

use std::{fmt::Write, fs, path::Path};

use sha2::{Digest, Sha256};

use crate::{
    error::{Context, Result, ensure},
    gpu::nvvm,
    paths::{
        Switch,
        harness::{CudaFunction, Declaration},
        ptx::{self, Signature},
    },
};

const DATA_LAYOUT: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-\
                           v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";
/// The prefix of the wrapper that exports a libdevice function from the linked module.
const WRAPPER_PREFIX: &str = "ulpscope";

/// An NVVM IR module with one wrapper for each libdevice function in `prelude`.
fn emit_wrapper_module(prelude: &[Declaration]) -> String {
    let mut ir = format!("target triple = \"nvptx64-nvidia-cuda\"\ntarget datalayout = \"{DATA_LAYOUT}\"\n");
    for declaration in prelude {
        let Declaration::Extern(Signature { name, parameters, result }) = declaration else { continue };
        let types: Vec<&str> = parameters.iter().map(|parameter| parameter.get_llvm_name()).collect();
        let arguments: Vec<String> =
            types.iter().enumerate().map(|(index, name)| format!("{name} %a{index}")).collect();
        let (types, arguments, result) = (types.join(", "), arguments.join(", "), result.get_llvm_name());
        let _ = write!(
            ir,
            "declare {result} @{name}({types})\ndefine {result} @{WRAPPER_PREFIX}{name}({arguments}) {{\n  \
             %r = call {result} @{name}({arguments})\n  ret {result} %r\n}}\n"
        );
    }
    ir + "!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n"
}

fn get_nvvm_options(switches: &[Switch], arch: u32) -> Vec<String> {
    let settings = [
        ("ftz", Switch::Ftz.is_enabled_by(switches)),
        ("prec-div", !Switch::ApproxDiv.is_enabled_by(switches)),
        ("prec-sqrt", !Switch::ApproxSqrt.is_enabled_by(switches)),
        ("fma", !Switch::NoFma.is_enabled_by(switches)),
    ];
    let options = settings.map(|(name, value)| format!("-{name}={}", u8::from(value)));
    options.into_iter().chain([format!("-arch=compute_{arch}")]).collect()
}

/// Replaces each libdevice prototype of `function` with the definition from `file`.
pub(super) fn link_file(function: &mut CudaFunction, file: &Path, arch: u32) -> Result<()> {
    let bitcode = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let options = get_nvvm_options(&function.switches, arch);
    let module = nvvm::link_libdevice(&emit_wrapper_module(&function.prelude), &bitcode, &options)?;
    let source = &function.description.source;
    ensure!(!module.contains(".extern .func"), Unavailable, "{} lacks a function of {source}", file.display());
    function.linked_ptx = ptx::extract_definitions(&module);
    for declaration in &mut function.prelude {
        let Declaration::Extern(signature) = declaration else { continue };
        let wrapper = Signature { name: format!("{WRAPPER_PREFIX}{}", signature.name), ..signature.clone() };
        let definition = ptx::lift_function(&mut function.linked_ptx, &wrapper)?;
        *declaration = Declaration::Source(format!("{definition}#define {} {}\n", signature.name, wrapper.name));
    }
    function.description.tools.insert("libdevice".into(), format!("sha256:{}", hex::encode(Sha256::digest(&bitcode))));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_fma_overrides_fast_math() {
        let options = get_nvvm_options(&[Switch::NoFma, Switch::FastMath], 90);
        assert_eq!(options, ["-ftz=1", "-prec-div=0", "-prec-sqrt=0", "-fma=0", "-arch=compute_90"]);
        assert_eq!(get_nvvm_options(&[Switch::FastMath], 90)[3], "-fma=1");
    }
}
