//! Opens the backend that the options select, and serves requests on it in this process.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    rc::Rc,
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use serde::{Deserialize, Serialize};

use super::{BackendKind, Job, measurement::group_kernels};
use crate::{
    abi::MAX_PATHS,
    accuracy::{OutputFunction, RunCode, precompile_evaluator},
    error::{Context, Error, Result, bail},
    execution::{
        Backend, EmulatorBackend, GpuBackend, HostBackend, LoadedKernel, get_general_fill_unit, get_support_unit,
        needs_general_fill,
    },
    gpu::{Compiler, Device, DeviceInfo, toolkit},
    inputs::{InputKind, InputSpec},
    ops::Problem,
    paths::{BuiltKernel, KernelSource, Path, Purpose, Target, Tool, Toolchain},
    results::{Environment, ReferenceMethod, ToolPaths},
    timing::Stopwatch,
    util::trace,
};

/// The most threads that compile ahead.
const MAX_COMPILER_THREADS: usize = 12;
/// With fewer spare cores, code that may never be used would delay the code that is.
const MIN_SPECULATION_CORES: usize = 7;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BackendChoice {
    /// The GPU, or the emulator on a machine that has none.
    #[default]
    Automatic,
    Gpu,
    Emulator,
}

/// Which device and compilers to use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tools {
    pub backend: BackendChoice,
    /// The index of the GPU.
    pub device: usize,
    /// The library, or a directory that contains it. By default it is searched for.
    pub nvrtc: Option<PathBuf>,
    /// The interpreter for each frontend. By default it is the one that `doctor`'s command installs, or `python3`.
    pub python: BTreeMap<Tool, PathBuf>,
    /// The libdevice that the `libdevice` and `mlir` paths link.
    pub libdevice: Option<PathBuf>,
    /// The `ulpscope` program. With it, kernels run in child processes, so that one that faults or hangs fails only its
    /// own row. Without it, such a kernel ends all GPU work.
    pub worker: Option<PathBuf>,
}

impl Tools {
    /// The compilers for `arch`, whose cubins `gpu` must be able to run.
    pub fn toolchain(&self, gpu: Option<&DeviceInfo>, arch: u32) -> Result<Toolchain> {
        let _span = trace::start_span("load NVRTC");
        let compiler = Compiler::new(toolkit::load_nvrtc(self.nvrtc.as_deref(), gpu)?, arch)?;
        Ok(Toolchain::new(compiler, &self.python, self.libdevice.clone(), self.device))
    }

    pub(crate) fn to_tool_paths(&self) -> ToolPaths {
        let format_path = |path: &PathBuf| path.to_string_lossy().into_owned();
        ToolPaths {
            nvrtc: self.nvrtc.as_ref().map(format_path),
            libdevice: self.libdevice.as_ref().map(format_path),
            python: self.python.iter().map(|(tool, python)| (tool.name().into(), format_path(python))).collect(),
        }
    }
}

/// An open backend.
pub enum Engine {
    Gpu(GpuBackend),
    /// With the reason why there is no GPU, unless the user chose the emulator.
    Emulator(EmulatorBackend, Option<String>),
    Host,
}

/// Puts the kernels for runs of consecutive inputs into the compiler's cache, for the distinct kernels of `job`.
fn precompile_runs(toolchain: &Toolchain, job: &Job) -> Result<()> {
    let build_kernel = |path: &Path| {
        let built = path.build(&job.problem, toolchain, job.get_purpose()).ok()?;
        Some(LoadedKernel::new(path, &built, built.clone()))
    };
    let kernels: Vec<_> = job.paths.iter().filter_map(build_kernel).collect();
    let (groups, _) = group_kernels(&kernels.iter().collect::<Vec<_>>());
    if (1..=MAX_PATHS).contains(&groups.len()) {
        let kernels: Vec<&BuiltKernel> = groups.iter().map(|group| &group.kernel.code).collect();
        let context = job.create_context(BackendKind::Gpu)?;
        RunCode::compile(&toolchain.compiler, &context, &kernels, context.first_route)?;
    }
    Ok(())
}

/// Compiles what `jobs` will need, in their order, in the background. An error recurs where the code is used.
fn compile_ahead(toolchain: &Arc<Toolchain>, tools: &Tools, jobs: Vec<Job>, backend: BackendKind) {
    type Task = Box<dyn FnOnce(&Arc<Toolchain>) + Send>;
    // One core stays free for the thread that runs the jobs.
    let spare_cores = thread::available_parallelism().map_or(1, |cores| cores.get().max(2) - 1);
    // A worker is killed after its last job, and that ends any compilation. A library's caller would keep running it.
    let is_speculative = tools.worker.is_some() && spare_cores >= MIN_SPECULATION_CORES.max(jobs.len() * 3);
    let (is_gpu, mut tasks) = (backend == BackendKind::Gpu, Vec::<Task>::new());
    tasks.push(Box::new(|toolchain| drop(toolchain.compiler.get_full_version())));
    if is_gpu {
        tasks.push(Box::new(|toolchain| drop(toolchain.compiler.compile(&get_support_unit()))));
        let generated_jobs: Vec<Job> =
            jobs.iter().filter(|job| job.inputs.kind != Some(InputKind::File)).cloned().collect();
        tasks.push(Box::new(move |toolchain| {
            if generated_jobs
                .iter()
                .flat_map(|job| job.resolve_inputs(backend))
                .any(|inputs| needs_general_fill(inputs.kind))
            {
                drop(toolchain.compiler.compile(&get_general_fill_unit()));
            }
        }));
    }
    for job in jobs.into_iter().map(Arc::new) {
        if is_gpu && job.reference == ReferenceMethod::Screen {
            // Reading the files of inputs would take as long as compiling, and one random input gives the same code.
            let (has_moments, mut job) = (job.has_moments(), Job::clone(&job));
            if job.inputs.kind == Some(InputKind::File) {
                (job.inputs.kind, job.inputs.samples) = (Some(InputKind::Bits), Some(1));
            }
            tasks.push(Box::new(move |toolchain| {
                let context =
                    job.create_context(backend).map(|context| context.with_statistics(has_moments, job.tolerance));
                drop(context.and_then(|context| precompile_evaluator(toolchain, &context, is_speculative)));
            }));
        }
        // A frontend serves one request at a time, and a live one must be idle while it is timed.
        for index in
            (0..job.paths.len()).filter(|&index| !matches!(job.paths[index].source, KernelSource::Frontend(..)))
        {
            let (purpose, job) = (if is_gpu { job.get_purpose() } else { Purpose::Sweep }, Arc::clone(&job));
            tasks.push(Box::new(move |toolchain| drop(job.paths[index].build(&job.problem, toolchain, purpose))));
        }
        let has_frontend =
            job.paths.iter().any(|path| path.is_live() || matches!(path.source, KernelSource::Frontend(..)));
        let may_have_runs = matches!(job.inputs.kind, None | Some(InputKind::All));
        if is_gpu && job.reference == ReferenceMethod::Screen && may_have_runs && !has_frontend {
            tasks.push(Box::new(move |toolchain| drop(precompile_runs(toolchain, &job))));
        }
    }
    let thread_count = spare_cores.min(tasks.len()).min(MAX_COMPILER_THREADS);
    let queue = Arc::new(Mutex::new(tasks.into_iter()));
    for _ in 0..thread_count {
        let (queue, toolchain) = (Arc::clone(&queue), Arc::downgrade(toolchain));
        let take_task = move || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        thread::spawn(move || {
            std::iter::from_fn(take_task).try_for_each(|task| toolchain.upgrade().map(|toolchain| task(&toolchain)))
        });
    }
}

fn load_kernel<B: Backend>(backend: &B, problem: &Problem, path: &Path) -> Result<Rc<LoadedKernel<B::Code>>> {
    backend.load_kernels(problem, std::slice::from_ref(path), Purpose::Sweep).remove(0).map(Rc::new)
}

pub(super) fn bind_kernel<'a, B: Backend>(
    backend: &'a B,
    problem: &'a Problem,
    kernel: Rc<LoadedKernel<B::Code>>,
) -> OutputFunction<'a> {
    Box::new(move |inputs| backend.compute_outputs(problem, &kernel.code, inputs))
}

impl Engine {
    /// Opens the backend that `tools` selects, and starts to compile for `jobs`.
    pub fn open(tools: &Tools, jobs: Vec<Job>) -> Result<Self> {
        let find_gpu = || trace::run_in_span("open driver", || DeviceInfo::find(tools.device));
        let missing_gpu = match (tools.backend != BackendChoice::Emulator).then(find_gpu) {
            Some(Ok(gpu)) => {
                let toolchain = Arc::new(tools.toolchain(Some(&gpu), gpu.arch)?);
                compile_ahead(&toolchain, tools, jobs, BackendKind::Gpu);
                let device = trace::run_in_span("create context", || Device::open(gpu))?;
                return Ok(Self::Gpu(GpuBackend::new(device, toolchain)?));
            }
            Some(Err(Error::NoGpu(reason))) if tools.backend == BackendChoice::Automatic => Some(reason),
            Some(Err(error)) => return Err(error),
            None => None,
        };
        let emulator =
            tools.toolchain(None, EmulatorBackend::ARCH).and_then(|toolchain| EmulatorBackend::new(toolchain.into()));
        let emulator = emulator.context("the emulator needs NVIDIA's compilers, though `--paths host` does not")?;
        compile_ahead(&emulator.toolchain, tools, jobs, BackendKind::Emulator);
        Ok(Self::Emulator(emulator, missing_gpu))
    }

    pub fn get_kind(&self) -> BackendKind {
        match self {
            Self::Gpu(_) => BackendKind::Gpu,
            Self::Emulator(..) => BackendKind::Emulator,
            Self::Host => BackendKind::Host,
        }
    }

    /// What a GPU's kernels are compiled for.
    pub fn get_gpu_target(&self) -> Option<Target> {
        if let Self::Gpu(gpu) = self { Some(gpu.toolchain.get_target()) } else { None }
    }

    pub(super) fn get_environment(&self) -> Environment {
        let environment = match self {
            Self::Gpu(gpu) => gpu.get_environment(),
            Self::Emulator(emulator, missing) => Environment { missing: missing.clone(), ..emulator.get_environment() },
            Self::Host => HostBackend.get_environment(),
        };
        Environment { ulpscope: env!("CARGO_PKG_VERSION").into(), ..environment }
    }

    /// A stopwatch on the range of `inputs`, or else on the op's working range.
    pub fn create_stopwatch(&self, problem: &Problem, inputs: &InputSpec) -> Result<Stopwatch<'_>> {
        let Self::Gpu(gpu) = self else { bail!(NoGpu, "only a GPU is timed") };
        Stopwatch::new(gpu, problem, inputs.resolve_timing_ranges(problem)?)
    }

    /// Loads the kernel of `path`. Every engine also runs `host`.
    pub fn load_function<'a>(&'a self, problem: &'a Problem, path: &Path) -> Result<OutputFunction<'a>> {
        Ok(match self {
            Self::Gpu(gpu) if !path.is_host() => bind_kernel(gpu, problem, load_kernel(gpu, problem, path)?),
            Self::Emulator(emulator, _) if !path.is_host() => {
                bind_kernel(emulator, problem, load_kernel(emulator, problem, path)?)
            }
            _ => bind_kernel(&HostBackend, problem, load_kernel(&HostBackend, problem, path)?),
        })
    }
}
