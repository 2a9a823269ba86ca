//! The backend that runs kernels on a GPU.

use std::{
    cell::{Cell, OnceCell},
    sync::Arc,
};

use rayon::prelude::*;

use super::{Backend, DeviceBuffers, LoadedKernel};
use crate::{
    error::{Context, Result},
    gpu::{Buffer, Device, Function, LaunchConfig, Module, TranslationUnit, sources},
    inputs::{Family, InputKind, InputPart},
    number::Input,
    ops::Problem,
    paths::{BuiltKernel, Entry, Path, Purpose, Toolchain},
    results::Environment,
};

/// The least capacity for listed inputs. A live framework compiles once for each capacity.
const MIN_LIST_CAPACITY: u64 = 1 << 16;

/// The kernels that do not depend on an op.
pub fn get_support_unit() -> TranslationUnit {
    TranslationUnit { source: sources::get_source("harness/support.cu"), ..TranslationUnit::default() }
}

/// The kernels that generate the inputs of a search, and those of the families that [`get_support_unit`] lacks.
pub fn get_general_fill_unit() -> TranslationUnit {
    TranslationUnit { flags: vec!["-DULPSCOPE_GENERAL_FILL".into()], ..get_support_unit() }
}

/// Whether inputs of `kind` use the kernels of [`get_general_fill_unit`].
pub fn needs_general_fill(kind: InputKind) -> bool {
    matches!(kind, InputKind::Mixed | InputKind::Search | InputKind::Normal)
}

pub struct GpuBackend {
    pub device: Device,
    pub toolchain: Arc<Toolchain>,
    pub support: Module,
    general_fill: OnceCell<Result<Module>>,
    /// The allocation of the last [`DeviceBuffers`] that was dropped, for the next to reuse.
    pub(super) spare_allocation: Cell<Option<Buffer>>,
}

pub struct GpuKernel {
    pub built: BuiltKernel,
    /// `None` for a live framework.
    pub(super) function: Option<Function>,
}

impl GpuKernel {
    pub fn is_live(&self) -> bool {
        self.function.is_none()
    }

    /// Whether it gets pointers to its inputs, and so may overwrite them.
    pub fn can_write_inputs(&self) -> bool {
        !matches!(self.built.entry, Entry::Map)
    }
}

impl<Code> LoadedKernel<Code> {
    pub(crate) fn new(path: &Path, built: &BuiltKernel, code: Code) -> Self {
        Self {
            description: built.description.clone(),
            hash: built.compute_hash(),
            is_builtin: path.get_worker_key().is_none(),
            code,
        }
    }
}

impl Entry {
    /// `None` for a live framework.
    pub(super) fn get_symbol(&self) -> Option<&str> {
        match self {
            Self::Map => Some("ulpscope_map"),
            Self::Plain { name, .. } => Some(name),
            Self::Live { .. } => None,
        }
    }
}

/// Builds the kernels of `paths` on all cores.
pub(super) fn build_kernels(
    toolchain: &Toolchain,
    problem: &Problem,
    paths: &[Path],
    purpose: Purpose,
) -> Vec<Result<BuiltKernel>> {
    paths.par_iter().map(|path| path.build(problem, toolchain, purpose)).collect()
}

impl GpuBackend {
    pub fn new(device: Device, toolchain: Arc<Toolchain>) -> Result<Self> {
        let support = device.load_module(&toolchain.compiler.compile(&get_support_unit())?.cubin)?;
        Ok(Self { device, toolchain, support, general_fill: OnceCell::new(), spare_allocation: Cell::default() })
    }

    /// Loads the module of [`get_general_fill_unit`] on its first use.
    pub fn get_general_fill_module(&self) -> Result<&Module> {
        let load_module = || self.device.load_module(&self.toolchain.compiler.compile(&get_general_fill_unit())?.cubin);
        self.general_fill.get_or_init(load_module).as_ref().map_err(Clone::clone)
    }

    /// The grid of a kernel with a grid-stride loop over `item_count` items.
    pub fn get_strided_grid(&self, item_count: usize) -> LaunchConfig {
        LaunchConfig::new(item_count.div_ceil(256).min(self.device.info.multiprocessor_count as usize * 64), 256)
    }
}

impl Backend for GpuBackend {
    type Code = GpuKernel;

    fn get_environment(&self) -> Environment {
        let info = &self.device.info;
        Environment {
            device: info.name.clone(),
            arch: Some(format!("sm_{}", info.arch)),
            multiprocessors: Some(info.multiprocessor_count),
            driver: Some(info.format_driver_version()),
            compilers: [("nvrtc".into(), self.toolchain.compiler.get_full_version())].into(),
            ..Environment::default()
        }
    }

    fn load_kernels(
        &self,
        problem: &Problem,
        paths: &[Path],
        purpose: Purpose,
    ) -> Vec<Result<LoadedKernel<GpuKernel>>> {
        let load_kernel = |(path, built): (&Path, Result<BuiltKernel>)| {
            let built = built?;
            let load_function = |symbol| {
                self.device
                    .load_module(built.code.get_image())
                    .context("the driver rejects the kernel")?
                    .get_function(symbol)
            };
            let function = built.entry.get_symbol().map(load_function).transpose()?;
            Ok(LoadedKernel::new(path, &built, GpuKernel { built: built.clone(), function }))
        };
        paths.iter().zip(build_kernels(&self.toolchain, problem, paths, purpose)).map(load_kernel).collect()
    }

    fn compute_outputs(&self, problem: &Problem, kernel: &GpuKernel, inputs: &[Input]) -> Result<Vec<u64>> {
        let buffers = DeviceBuffers::new(self, problem, 1, MIN_LIST_CAPACITY.max(inputs.len() as u64))?;
        let (part, mut codes) = (InputPart::from_list(Family::File, inputs, problem.op.arity()), vec![0; inputs.len()]);
        for (start, codes) in (0..).step_by(buffers.capacity).zip(codes.chunks_mut(buffers.capacity)) {
            buffers.poison_outputs(codes.len())?;
            buffers.run_kernels(&part, start..part.indices.end, &[kernel])?;
            buffers.read_outputs(0, codes)?;
        }
        Ok(codes)
    }
}
