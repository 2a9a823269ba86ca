//! Wraps a CUDA expression in the kernels of cuda/harness/harness.cu, and compiles them.

use std::{
    fmt::{self, Write},
    sync::Arc,
};

use super::{
    BuiltKernel, Description, Entry, LaunchValue, Purpose, Switch, Target,
    inline::FunctionSource,
    ptx::{self, Signature},
    result_store::{emit_store_functions, emit_store_helpers},
    user::ptx_module,
};
use crate::{
    error::{Result, ensure},
    gpu::{Compiler, Nvcc, TranslationUnit, Version, disassembly::count_ptx_instructions, sources, toolkit},
    number::{ARGUMENTS, Dtype},
    ops::Problem,
};

/// The note of a 16-bit kernel that computes in f32.
pub(super) const THROUGH_F32_NOTE: &str = "through f32";

/// A kernel with at least this many PTX instructions makes half as many calls per iteration of the throughput loop.
/// More calls amortize the loop overhead, but many long calls overflow the instruction cache.
const LONG_KERNEL_INSTRUCTION_COUNT: usize = 140;

/// CUDA source that precedes the function under test.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Declaration {
    Source(String),
    /// The prototype of a libdevice function.
    Extern(Signature),
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(source) => f.write_str(source),
            Self::Extern(Signature { name, parameters, result }) => {
                let parameters: Vec<&str> = parameters.iter().map(|parameter| parameter.get_c_name()).collect();
                writeln!(f, "extern \"C\" __device__ {} {name}({});", result.get_c_name(), parameters.join(", "))
            }
        }
    }
}

/// The function under test for one problem.
#[derive(Clone, Debug, Default)]
pub(super) struct CudaFunction {
    /// Its `flags` go to NVRTC.
    pub description: Description,
    pub switches: Vec<Switch>,
    pub prelude: Vec<Declaration>,
    /// An expression in x, y and z.
    pub body: String,
    /// `body` for packed pairs of 16-bit values.
    pub packed_body: Option<String>,
    /// Whether the source can include the user's headers.
    pub includes_user_files: bool,
    /// The PTX of the tables and functions that inline assembly in `prelude` references.
    pub linked_ptx: String,
    /// The compiler to use in place of NVRTC.
    pub nvcc: Option<Nvcc>,
}

pub(super) fn get_c_type(dtype: Dtype) -> &'static str {
    match dtype {
        Dtype::F16 => "__half",
        Dtype::Bf16 => "__nv_bfloat16",
        Dtype::F32 | Dtype::Tf32 => "float",
        Dtype::F64 => "double",
        Dtype::I32 => "int",
        Dtype::E4m3 => "__nv_fp8_e4m3",
        Dtype::E5m2 => "__nv_fp8_e5m2",
        Dtype::E2m3 => "__nv_fp6_e2m3",
        Dtype::E3m2 => "__nv_fp6_e3m2",
        Dtype::E2m1 => "__nv_fp4_e2m1",
        Dtype::E8m0 => "__nv_fp8_e8m0",
    }
}

/// The header of each dtype that needs one, and the first CUDA version whose header has that dtype.
const DTYPE_HEADERS: [(Dtype, &str, Version); 8] = [
    (Dtype::F16, "cuda_fp16.h", Version(11, 0)),
    (Dtype::Bf16, "cuda_bf16.h", Version(11, 0)),
    (Dtype::E4m3, "cuda_fp8.h", Version(11, 8)),
    (Dtype::E5m2, "cuda_fp8.h", Version(11, 8)),
    (Dtype::E8m0, "cuda_fp8.h", Version(12, 8)),
    (Dtype::E2m3, "cuda_fp6.h", Version(12, 8)),
    (Dtype::E3m2, "cuda_fp6.h", Version(12, 8)),
    (Dtype::E2m1, "cuda_fp4.h", Version(12, 8)),
];

fn list_headers(problem: &Problem) -> impl Iterator<Item = (Dtype, &'static str, Version)> {
    DTYPE_HEADERS.into_iter().filter(|&(dtype, ..)| problem.dtype == dtype || problem.result_type() == dtype)
}

/// The `#include` lines for the types of `problem`.
pub(super) fn format_dtype_includes(problem: &Problem) -> String {
    list_headers(problem).flat_map(|(_, header, _)| ["#include <", header, ">\n"]).collect()
}

impl CudaFunction {
    /// A function from ulpscope's own source, which can call the wrappers in cuda/common/approx.cuh.
    pub fn new(expression: String, mut prelude: Vec<Declaration>, switches: &[Switch]) -> Self {
        let calls_wrapper = |source: &str| source.contains("_approx(");
        if calls_wrapper(&expression) || prelude.iter().any(|declaration| calls_wrapper(&declaration.to_string())) {
            prelude.insert(0, Declaration::Source(sources::get_source("common/approx.cuh")));
        }
        let description = Description {
            source: expression.clone(),
            flags: Switch::to_nvrtc_flags(switches),
            ..Description::default()
        };
        Self { description, switches: switches.into(), prelude, body: expression, ..Self::default() }
    }

    /// If `problem` has a 16-bit or a storage-only dtype, converts those arguments to f32 before evaluating the body.
    pub fn widen_half_arguments(mut self, problem: &Problem) -> Self {
        if problem.dtype.is_half() || problem.dtype.is_storage_only() {
            let declare_argument = |(name, dtype): (&str, Dtype)| {
                let c_type = get_c_type(if dtype == problem.dtype { Dtype::F32 } else { dtype });
                // The conversions of the small formats are explicit.
                (
                    format!("{c_type} {name}"),
                    if dtype.is_storage_only() { format!("float({name})") } else { name.into() },
                )
            };
            let (parameters, values): (Vec<String>, Vec<String>) =
                ARGUMENTS.into_iter().zip(problem.argument_types()).map(declare_argument).unzip();
            self.body = format!("[]({}) {{ return {}; }}({})", parameters.join(", "), self.body, values.join(", "));
            self.description.note = Some(THROUGH_F32_NOTE.into());
        }
        self
    }

    /// The source that defines `ulpscope_call`. `type_suffix` is `2` for packed pairs.
    fn emit_source(&self, problem: &Problem, target: Target, body: &str, type_suffix: &str) -> String {
        let mut source = format_dtype_includes(problem);
        source.extend((!problem.is_plain()).then(emit_store_helpers));
        source.extend(self.prelude.iter().map(ToString::to_string));
        let argument_types = problem.argument_types();
        let arity = argument_types.len();
        let format_type = |dtype: Dtype| format!("{}{type_suffix}", get_c_type(dtype));
        let [x, y, z] = [0, 1, 2].map(|index| format_type(*argument_types.get(index).unwrap_or(&problem.dtype)));
        let (compute_type, result_type) = (format_type(problem.dtype), format_type(problem.result_type()));
        // Parameters beyond the op's arity are unnamed, so that a kernel cannot read them.
        let parameters = ["Arg0 x, Arg1, Arg2", "Arg0 x, Arg1 y, Arg2", "Arg0 x, Arg1 y, Arg2 z"][arity - 1];
        let (store_functions, result) = match problem.is_plain() {
            true => (String::new(), format!("Result({compute_type}(\n{body}\n    ))")),
            false => (emit_store_functions(problem, target), format!("ulpscope_store((\n{body}\n    ), x)")),
        };
        let _ = write!(
            source,
            "\nnamespace ulpscope_harness {{\n\
             typedef {x} Arg0; typedef {y} Arg1; typedef {z} Arg2; typedef {result_type} Result;\n\
             [[maybe_unused]] constexpr int ARITY = {arity};\n\
             {store_functions}__device__ __forceinline__ Result ulpscope_call({parameters}) {{\n    \
             return {result};\n}}\n}}\n",
        );
        source
    }

    pub fn build(&self, problem: &Problem, compiler: &Compiler, purpose: Purpose) -> Result<BuiltKernel> {
        let target = Target { arch: compiler.arch, nvrtc: compiler.nvrtc.version };
        for (dtype, header, min_version @ Version(major, minor)) in list_headers(problem) {
            ensure!(target.nvrtc >= min_version, Unavailable, "{dtype} needs CUDA {major}.{minor} or later");
            ensure!(
                compiler.header_directory.is_some(),
                Toolchain,
                "{header} is not beside NVRTC; install both with: {}",
                toolkit::get_local_install_command()
            );
        }
        let ftz_macro = if Switch::Ftz.is_enabled_by(&self.switches) { "#define ULPSCOPE_FTZ\n" } else { "" };
        let needs_linking = !self.linked_ptx.trim().is_empty();
        let create_unit = |source: &str, entry_macro: &str| {
            let harness = sources::get_source("harness/harness.cu");
            TranslationUnit {
                source: format!("{ftz_macro}#define ULPSCOPE_{entry_macro}\n{source}#line 1 \"harness.cu\"\n{harness}"),
                flags: self.description.flags.clone(),
                includes_user_files: self.includes_user_files,
                needs_linking: needs_linking || self.nvcc.is_some(),
                nvcc: self.nvcc.clone(),
            }
        };
        let compile = |source: &str, entry_macro: &str| {
            let unit = create_unit(source, entry_macro);
            let compiled = compiler.compile(&unit)?;
            if self.nvcc.is_some() {
                // The user's own kernels would slow assembly, and would appear in listings.
                let source = ptx_module::retain_kernels(&compiled.ptx, |symbol| symbol.starts_with("ulpscope_"));
                compiler.assemble_unit(&TranslationUnit { source, ..unit })
            } else if needs_linking {
                compiler.prepare_ptx(&ptx::splice_definitions(&compiled.ptx, &self.linked_ptx)?)
            } else {
                Ok(compiled)
            }
        };
        let (source, is_timed) = (self.emit_source(problem, target, &self.body, ""), purpose == Purpose::Timed);
        let packed_body =
            self.packed_body.as_ref().filter(|_| is_timed && problem.out_dtype.is_none() && problem.is_plain());
        let (entry_macro, entry) = match purpose {
            Purpose::Single => (
                format!("SINGLE {}", problem.op.arity()),
                Entry::Plain {
                    name: "ulpscope_single".into(),
                    threads: Entry::DEFAULT_BLOCK_SIZE,
                    per_block: Entry::DEFAULT_BLOCK_SIZE,
                    shared_bytes: 0,
                    parameters: LaunchValue::list_defaults(problem.op.arity()),
                },
            ),
            Purpose::Sweep | Purpose::Timed => ("MAP".into(), Entry::Map),
        };
        let code = compile(&source, &entry_macro)?;
        let instruction_count: usize = count_ptx_instructions(&code.ptx).values().sum();
        let call_count = if instruction_count < LONG_KERNEL_INSTRUCTION_COUNT { 16 } else { 8 };
        let timing_macro = format!("TIMING {call_count}");
        let function = self.nvcc.is_none().then(|| {
            let mut unit = TranslationUnit { needs_linking: true, ..create_unit(&source, "FUNCTION") };
            unit.flags.push("--relocatable-device-code=true".into());
            Arc::new(FunctionSource { unit, linked_ptx: self.linked_ptx.clone() })
        });
        Ok(BuiltKernel {
            function,
            description: self.description.clone(),
            code,
            calls_per_iteration: call_count,
            entry,
            timing_loops: is_timed.then(|| compile(&source, &timing_macro)).transpose()?,
            packed_timing_loops: packed_body
                .map(|body| compile(&self.emit_source(problem, target, body, "2"), &timing_macro))
                .transpose()?,
            source,
        })
    }
}
