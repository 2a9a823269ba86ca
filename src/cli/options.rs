//! Defines the options that several commands share, and converts them to library types.

use std::{path::PathBuf, time::Duration};

use strum::VariantArray;

use super::stored_kernels::StoredKernels;
use crate::{
    error::{Context, Result, bail, ensure, error},
    expr::read_number,
    gpu::DeviceInfo,
    inputs::{InputKind, InputSource, InputSpec, Shard},
    measure::{BackendChoice, Comparison, Tools},
    number::Dtype,
    ops::{self, Op, Problem},
    paths::{Path, Target, Tool, Toolchain},
    results::{KnownWorst, Row, Run},
    util::names,
    util::quote_for_shell,
};

/// The ops' types and definitions, and the paths that compute them.
#[derive(clap::Args)]
pub struct KernelOptions {
    /// f32, f16, bf16, f64, i32, tf32, e4m3, e5m2, e2m3, e3m2, e2m1 or e8m0 [default: f32]
    #[arg(long, value_delimiter = ',', value_name = "DTYPE,...")]
    dtype: Vec<String>,
    /// Compute in --dtype, then convert to this type and evaluate the converted result
    #[arg(long, value_delimiter = ',', value_name = "DTYPE,...")]
    out_dtype: Vec<String>,
    /// The correct rounding: nearest-even, nearest-away, toward-zero, up or down
    #[arg(long, default_value = "nearest-even", value_name = "MODE")]
    rounding: String,
    /// saturate or nonfinite [default: saturate for results of 8 bits and fewer]
    #[arg(long, value_name = "MODE")]
    overflow: Option<String>,
    /// Paths, each with any +switches [default: precise,fast,libdevice,generated]
    #[arg(long, value_delimiter = ',', value_name = "PATH,...")]
    paths: Vec<String>,
    /// Your own path for one op: NAME=cuda:EXPR, NAME=triton:EXPR or NAME=FILE[:FUNCTION]; or an exported FILE.json
    #[arg(long, value_name = "NAME=KERNEL")]
    kernel: Vec<String>,
    /// The arguments of a kernel in order: x, y, z, out, n, literals and NAME=VALUE, as in k=out,x,n,BLOCK=1024
    #[arg(long, value_name = "NAME=ARGUMENT,...")]
    signature: Vec<String>,
    /// A compiler flag for your own CUDA kernels, such as -DFAST or -Iinclude
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    kernel_flag: Vec<String>,
    /// Your own op, as a formula in x, y and z; it can call earlier ones
    #[arg(long, value_name = "NAME=EXPR")]
    define: Vec<String>,
    #[command(flatten)]
    stored_kernels: StoredKernels,
    #[command(flatten)]
    pub tools: ToolOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tools")]
pub struct ToolOptions {
    /// The index of a GPU, or `emulator` for an emulated sm_90 [default: GPU 0, or the emulator if there is none]
    #[arg(long, value_name = "N|emulator", value_parser = parse_device)]
    device: Option<(BackendChoice, usize)>,
    /// The NVRTC library, or a directory that contains it
    #[arg(long, value_name = "PATH")]
    nvrtc: Option<PathBuf>,
    /// The interpreter for triton, numba, tilelang, tvm, mlir, torch, jax or cupy
    #[arg(long, value_name = "FRONTEND=PATH")]
    python: Vec<String>,
    /// The libdevice bitcode that the libdevice and mlir paths link
    #[arg(long, value_name = "FILE")]
    libdevice: Option<PathBuf>,
}

/// The inputs, and the reference evaluator.
#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct InputOptions {
    /// LO..HI for all arguments, or one for each; inclusive
    #[arg(long, allow_hyphen_values = true, value_name = "LO..HI[,...]")]
    range: Option<String>,
    /// all, uniform, normal[:MEAN,STDDEV], bits, mixed or search; or a .safetensors, .npz, .npy or text file as
    /// FILE[:TENSOR], or one for each argument [default: all, where --samples allows it]
    #[arg(long, value_name = "KIND|FILE[,...]")]
    inputs: Option<String>,
    /// The number of inputs to draw, such as 1e6 or 2^24 [default: 2^32 on a GPU, 2^24 on a CPU, 2^20 for MPFR alone]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    samples: Option<String>,
    /// The seed of the input generator
    #[arg(long, default_value_t = 0, value_name = "S")]
    seed: u64,
    /// Evaluate only shard I of N, counted from 1; `report` merges the shards
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// screen, or mpfr to evaluate every input with MPFR alone
    #[arg(long, default_value = "screen", value_name = "METHOD")]
    reference: String,
    /// Start a search from the worst inputs of this earlier run
    #[arg(long, value_name = "RUN")]
    start_from: Option<PathBuf>,
    /// Fail a path that takes longer than this for one op; with `--inputs search`, search each path this long, or until --samples is reached
    #[arg(long, value_name = "SECONDS", value_parser = parse_time_limit)]
    time_limit: Option<f64>,
}

/// Where a run is written.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// Mark the fastest path within this error
    #[arg(long, value_name = "ULP", allow_hyphen_values = true, value_parser = parse_nonnegative)]
    pub max_ulp: Option<f64>,
    /// A CSV of worst known errors (op, dtype, published_ulp, measured_ulp), to compare with the precise path
    #[arg(long, value_name = "FILE")]
    pub records: Option<PathBuf>,
    /// The run directory [default: a new one under reports/runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace the results in --out
    #[arg(long)]
    pub overwrite: bool,
}

impl OutputOptions {
    /// Loads `--records`, and returns a function that applies it and `--max-ulp` to a run.
    pub fn load_annotations(&self) -> Result<impl FnOnce(&mut Run)> {
        let (records, max_ulp) = (self.records.as_deref().map(KnownWorst::load).transpose()?, self.max_ulp);
        Ok(move |run: &mut Run| {
            max_ulp.inspect(|&max_ulp| run.apply_budget(max_ulp));
            run.records = records.unwrap_or(std::mem::take(&mut run.records));
        })
    }
}

pub fn parse_nonnegative(text: &str) -> Result<f64> {
    let value = f64::from_bits(read_number(text, Dtype::F64)?);
    ensure!(value.is_finite() && value >= 0.0, InvalidArgument, "it must be finite and not negative");
    Ok(value)
}

/// Fails if `file` exists and `overwrite` is false.
pub fn ensure_writable(file: &std::path::Path, overwrite: bool) -> Result<()> {
    ensure!(
        overwrite || !file.exists(),
        OutputConflict,
        "{} exists; add --overwrite to replace it, or give another --out",
        file.display()
    );
    Ok(())
}

fn parse_device(text: &str) -> Result<(BackendChoice, usize)> {
    match text.parse() {
        Ok(index) => Ok((BackendChoice::Gpu, index)),
        Err(_) if text == "emulator" => Ok((BackendChoice::Emulator, 0)),
        Err(_) => bail!(InvalidArgument, "it must be the index of a GPU, or `emulator`"),
    }
}

fn parse_time_limit(text: &str) -> Result<f64> {
    Some(parse_nonnegative(text)?)
        .filter(|value| (1e-3..1e9).contains(value))
        .ok_or_else(|| error!(InvalidArgument, "it must be from 0.001 to 1e9"))
}

impl ToolOptions {
    pub fn to_tools(&self) -> Result<Tools> {
        let interpreter = |text: &String| {
            let (name, python) = text
                .split_once('=')
                .ok_or_else(|| error!(InvalidArgument, "--python takes FRONTEND=PATH, as in tvm=.venv/bin/python"))?;
            Ok((names::lookup("frontend", name, &Tool::NAMES)?, PathBuf::from(python)))
        };
        let libdevice = self
            .libdevice
            .as_ref()
            .map(|file| file.canonicalize().with_context(|| format!("cannot read --libdevice {}", file.display())));
        let (backend, device) = self.device.unwrap_or_default();
        Ok(Tools {
            backend,
            device,
            nvrtc: self.nvrtc.clone(),
            python: self.python.iter().map(interpreter).collect::<Result<_>>()?,
            libdevice: libdevice.transpose()?,
            worker: Some(std::env::current_exe()?),
        })
    }
}

impl KernelOptions {
    /// The ops that `names` lists, or else the user's own, or else the core group, at each dtype.
    pub fn select_problems(&self, names: &[String]) -> Result<Vec<Problem>> {
        let defined = Op::define_all(&self.define)?;
        if let Some(duplicate) =
            defined.iter().find(|op| defined.iter().any(|other| other.name == op.name && other != *op))
        {
            bail!(InvalidArgument, "--define gives {} twice; give each op its own name", duplicate.name);
        }
        let defined_names: Vec<String> = defined.iter().map(|op| op.name.clone()).collect();
        let core = ["core".into()];
        let selected_ops = ops::select(
            [names, &defined_names, &core].into_iter().find(|list| !list.is_empty()).unwrap_or_default(),
            &defined,
        )?;
        ensure!(
            self.kernel.iter().all(|kernel| kernel.ends_with(".json")) || selected_ops.len() == 1,
            InvalidArgument,
            "a --kernel computes one op; name that op alone, as in --ops exp"
        );

        let dtypes = self.dtype.iter().map(|name| name.trim().parse()).collect::<Result<Vec<Dtype>>>()?;
        let mut out_dtypes =
            self.out_dtype.iter().map(|name| name.trim().parse().map(Some)).collect::<Result<Vec<_>>>()?;
        out_dtypes.resize(out_dtypes.len().max(1), None);
        let rounding = names::parse_variant("rounding mode", &self.rounding)?;
        let overflow = self.overflow.as_deref().map(|name| names::parse_variant("overflow mode", name)).transpose()?;
        let (mut problems, mut dtype_error) = (Vec::new(), None);
        for op in &selected_ops {
            let default_dtypes = [if op.integers.contains(&0) { Dtype::I32 } else { Dtype::F32 }];
            let (supported, unsupported): (Vec<_>, Vec<_>) =
                if dtypes.is_empty() { &default_dtypes[..] } else { &dtypes }
                    .iter()
                    .flat_map(|&dtype| out_dtypes.iter().map(move |&out_dtype| Problem::new(op, dtype, out_dtype)))
                    .map(|problem| problem?.with_modes(rounding, overflow))
                    .partition(Result::is_ok);
            dtype_error = unsupported.into_iter().find_map(Result::err).or(dtype_error);
            // A group skips members that lack the dtype. An explicitly named op must support it.
            if supported.is_empty() && names.contains(&op.name) {
                problems.clear();
                break;
            }
            for problem in supported.into_iter().flatten() {
                problems.extend((!problems.contains(&problem)).then_some(problem));
            }
        }
        dtype_error.filter(|_| problems.is_empty()).map_or(Ok(problems), Err)
    }

    /// The one op that a command takes, at each dtype.
    pub fn select_single_op(&self, name: &str) -> Result<Vec<Problem>> {
        let problems = self.select_problems(&[name.into()])?;
        ensure!(
            problems.iter().all(|problem| problem.op.name == name.trim()),
            InvalidArgument,
            "{name} is a group; name one op"
        );
        Ok(problems)
    }

    fn apply_signatures(&self, kernels: &mut [Path]) -> Result<()> {
        for definition in &self.signature {
            let (name, signature) = names::split_definition("--signature", definition)?;
            let mut named_kernels = kernels.iter_mut().filter(|kernel| kernel.name() == name).peekable();
            ensure!(named_kernels.peek().is_some(), InvalidArgument, "--signature {name}: no --kernel has that name");
            named_kernels
                .try_for_each(|kernel| kernel.set_signature(signature))
                .with_context(|| format!("--signature {name}"))?;
        }
        Ok(())
    }

    /// `None` if the user named neither paths nor kernels.
    fn select_paths(&self, problems: &[Problem]) -> Result<Option<Vec<Path>>> {
        let mut kernels = self
            .kernel
            .iter()
            .map(|definition| Path::parse_kernels(definition, &self.kernel_flag))
            .collect::<Result<Vec<_>>>()?
            .concat();
        self.apply_signatures(&mut kernels)?;
        kernels.extend(self.stored_kernels.load(&self.paths)?);
        (!self.paths.is_empty() || !kernels.is_empty())
            .then(|| Path::select_for(problems, &self.paths, &kernels))
            .transpose()
    }

    /// Selects the paths for a command that inspects GPU code. With `--kernel` and no `--paths`, the default paths are
    /// omitted.
    pub fn select_gpu_paths(&self) -> Result<Option<Vec<Path>>> {
        let mut paths = self.select_paths(&[])?;
        paths
            .iter_mut()
            .for_each(|paths| paths.retain(|path| !self.paths.is_empty() || path.get_worker_key().is_some()));
        ensure!(
            paths.iter().flatten().all(|path| !path.is_host()),
            InvalidArgument,
            "host is the CPU's libm, so it has no GPU code"
        );
        Ok(paths)
    }

    pub fn build_comparison(&self, problems: Vec<Problem>) -> Result<Comparison> {
        let arguments = std::env::args_os().skip(1).map(|word| quote_for_shell(&word.to_string_lossy()));
        let command = ["ulpscope".into()].into_iter().chain(arguments).collect::<Vec<_>>().join(" ");
        Ok(Comparison {
            paths: self.select_paths(&problems)?,
            tools: self.tools.to_tools()?,
            command,
            ..Comparison::new(problems)
        })
    }
}

impl InputOptions {
    pub fn apply(&self, comparison: Comparison) -> Result<Comparison> {
        let named_kinds = InputKind::VARIANTS.iter().filter(|&&kind| kind != InputKind::File);
        let kinds: Vec<(&str, InputKind)> = named_kinds.map(|&kind| (kind.into(), kind)).collect();
        let distribution = self.inputs.as_ref().and_then(|text| text.strip_prefix("normal:"));
        let kind_name = if distribution.is_some() { Some("normal") } else { self.inputs.as_deref() };
        let is_file = |text: &&str| {
            kinds.iter().all(|(name, _)| name != text)
                && (text.contains(['.', '/'])
                    || InputSource::parse_list(text).iter().any(|source| source.path.exists()))
        };
        let files = kind_name.filter(is_file).map(InputSource::parse_list).unwrap_or_default();
        let kind = kind_name.map(|text| {
            if files.is_empty() { names::lookup("kind of input, or file,", text, &kinds) } else { Ok(InputKind::File) }
        });
        let samples = self.samples.as_ref().map(|text| {
            let count = parse_nonnegative(&text.replace('_', "")).ok().filter(|count| count.fract() == 0.0);
            count.map(|count| count as u64).ok_or_else(|| {
                error!(InvalidArgument, "--samples {text:?}: write an integer, such as 1000000, 1e6 or 2^20")
            })
        });
        let (kind, time_limit) = (kind.transpose()?, self.time_limit.map(Duration::from_secs_f64));
        ensure!(
            self.start_from.is_none() || kind == Some(InputKind::Search),
            InvalidArgument,
            "--start-from needs `--inputs search`"
        );
        let previous_run = self.start_from.as_deref().map(Run::load).transpose()?.unwrap_or_default();
        let get_worst_inputs = |row: &Row| {
            row.accuracy
                .iter()
                .flat_map(|accuracy| [&accuracy.worst_x, &accuracy.worst_x_normal])
                .flatten()
                .map(|x| (row.op.clone(), x.clone()))
                .collect::<Vec<_>>()
        };
        let inputs = InputSpec {
            kind,
            search_time: time_limit.filter(|_| kind == Some(InputKind::Search)),
            starts: previous_run.rows.iter().flat_map(get_worst_inputs).collect(),
            range: self.range.clone(),
            samples: samples.transpose()?,
            seed: self.seed,
            shard: self.shard.as_deref().map(str::parse::<Shard>).transpose().context("--shard")?,
            files,
            distribution: distribution.map(str::parse).transpose().context("--inputs")?.unwrap_or_default(),
        };
        let reference = names::parse_variant("reference", &self.reference)?;
        Ok(Comparison { inputs, reference, time_limit, ..comparison })
    }
}

/// The architecture to compile for.
#[derive(clap::Args)]
pub struct ArchOptions {
    /// Such as sm_80 [default: this machine's GPU, or else sm_90]
    #[arg(long, value_name = "sm_NN")]
    arch: Option<String>,
}

impl ArchOptions {
    pub fn create_toolchain(&self, options: &ToolOptions) -> Result<Toolchain> {
        let tools = options.to_tools()?;
        let requested_arch = self.arch.as_ref().map(|text| {
            text.trim_start_matches("sm_")
                .parse()
                .ok()
                .ok_or_else(|| error!(InvalidArgument, "--arch {text:?}: write sm_ and a number alone, as in sm_90"))
        });
        let needs_gpu_arch = requested_arch.is_none() && tools.backend != BackendChoice::Emulator;
        let device = match needs_gpu_arch.then(|| DeviceInfo::find(tools.device)).transpose() {
            Err(error) if error.is_no_gpu() => None,
            found => found?,
        };
        let arch =
            requested_arch.transpose()?.or(device.as_ref().map(|device| device.arch)).unwrap_or(Target::NEWEST.arch);
        tools.toolchain(device.as_ref(), arch)
    }
}
