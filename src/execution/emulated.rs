//! The backend that runs the cubins of sm_90 on the emulator.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    Backend, CPU_BATCH, Chunk, CpuCode, InputBatch, LoadedKernel,
    chunk::{KernelBuffers, decode_outputs, encode_argument, ensure_written, get_poison_word},
    cpu::{CpuFunction, run_batches},
    gpu::build_kernels,
};
use crate::{
    emulator::{self, EmulatorError, Memory, Module},
    error::{Error, Result, ensure, error},
    gpu::{Compiled, disassembly, toolkit},
    number::{Format, Input},
    ops::Problem,
    paths::{BuiltKernel, Entry, Path, Purpose, Toolchain},
    results::{Environment, InstructionCounts},
    util::{CancellationToken, compute_digest, files::write_cache_file},
};

impl From<EmulatorError> for Error {
    fn from(error: EmulatorError) -> Self {
        if matches!(error, EmulatorError::Cancelled) { Self::Cancelled } else { Self::Emulator(error.to_string()) }
    }
}

pub struct EmulatorBackend {
    pub toolchain: Arc<Toolchain>,
    nvdisasm: PathBuf,
}

/// One core's device memory.
struct Workspace {
    memory: Memory,
    /// The buffer of each argument, that of the outputs, and any buffer of gated inputs.
    addresses: Vec<u64>,
}

struct EmulatedKernel {
    kernel: emulator::Kernel,
    entry: Entry,
    /// The format of each argument, and then that of the result.
    formats: Vec<Format>,
    idle_workspaces: Mutex<Vec<Workspace>>,
}

impl EmulatedKernel {
    fn take_workspace(&self) -> Result<Workspace> {
        if let Some(workspace) = self.idle_workspaces.lock().unwrap_or_else(PoisonError::into_inner).pop() {
            return Ok(workspace);
        }
        let mut memory = Memory::new();
        let gated_element_bytes = self.entry.has_gated_inputs().then(|| 2 * self.formats[0].byte_count());
        let element_sizes = self.formats.iter().map(|format| format.byte_count()).chain(gated_element_bytes);
        let addresses = element_sizes.map(|byte_count| memory.allocate(CPU_BATCH * byte_count));
        Ok(Workspace { addresses: addresses.collect::<Result<_, _>>()?, memory })
    }

    /// Runs the kernel on outputs that start as `pattern`, and returns their bytes.
    fn launch<'a>(
        &self,
        Workspace { memory, addresses }: &'a mut Workspace,
        (batch, pattern): (&InputBatch, u64),
        cancellation: &CancellationToken,
    ) -> Result<&'a [u8]> {
        let arity = self.formats.len() - 1;
        let (out, result) = (addresses[arity], self.formats[arity]);
        let consecutive = batch.consecutive.filter(|_| matches!(self.entry, Entry::Map));
        let chunk = consecutive.unwrap_or(Chunk::from_buffers(&addresses[..arity], batch.inputs.len()));
        for (index, &format) in self.formats[..arity].iter().enumerate().filter(|_| consecutive.is_none()) {
            let bytes = memory.get_bytes_mut(addresses[index], chunk.padded_count() * format.byte_count())?;
            encode_argument(&batch.inputs, index, format, bytes);
        }
        let outputs = memory.get_bytes_mut(out, chunk.padded_count() * result.byte_count())?;
        outputs.as_chunks_mut().0.fill(pattern.to_le_bytes());

        let buffers = KernelBuffers { out, gated_inputs: addresses.get(arity + 1).copied().unwrap_or(0) };
        for copy in chunk.list_input_copies(&self.entry, &self.formats, buffers) {
            let source = memory.get_bytes(copy.source, (copy.row_count * copy.row_bytes) as usize)?.to_vec();
            for (index, row) in (0..).zip(source.chunks(copy.row_bytes as usize)) {
                let address = copy.destination + index * u64::from(copy.destination_stride);
                memory.get_bytes_mut(address, row.len())?.copy_from_slice(row);
            }
        }
        if let Some((config, parameters)) = chunk.prepare_launch(&self.entry, &self.formats[..arity], buffers) {
            let config = emulator::LaunchConfig {
                blocks: config.blocks,
                threads: config.threads,
                shared_bytes: config.shared_bytes,
            };
            let parameters: Vec<&[u8]> = parameters.iter().map(Vec::as_slice).collect();
            self.kernel.launch(memory, config, &parameters, &|| cancellation.is_cancelled())?;
        }
        Ok(memory.get_bytes(out, batch.inputs.len() * result.byte_count())?)
    }
}

impl CpuFunction for EmulatedKernel {
    fn run_batch(&self, batch: &InputBatch, codes: &mut [u64], cancellation: &CancellationToken) -> Result<()> {
        let (mut workspace, result) = (self.take_workspace()?, self.formats[self.formats.len() - 1]);
        let sum_bytes = |bytes: &[u8]| bytes.iter().copied().map(u64::from).sum::<u64>();
        if self.entry.needs_second_launch(result) {
            let first_sum = sum_bytes(self.launch(&mut workspace, (batch, 0), cancellation)?);
            let outputs = self.launch(&mut workspace, (batch, u64::MAX), cancellation)?;
            ensure_written([first_sum, sum_bytes(outputs)])?;
            decode_outputs(outputs, result, codes);
        } else {
            decode_outputs(self.launch(&mut workspace, (batch, get_poison_word(result)), cancellation)?, result, codes);
        }
        self.idle_workspaces.lock().unwrap_or_else(PoisonError::into_inner).push(workspace);
        Ok(())
    }
}

impl EmulatorBackend {
    /// The one architecture that the emulator models.
    pub const ARCH: u32 = 90;

    pub fn new(toolchain: Arc<Toolchain>) -> Result<Self> {
        let nvdisasm = disassembly::find_disassembler().ok_or_else(|| {
            error!(Toolchain, "nvdisasm was not found; install it with: {}", toolkit::get_install_command(None))
        })?;
        Ok(Self { toolchain, nvdisasm })
    }

    fn get_cubin(&self, built: &BuiltKernel) -> Result<Arc<Compiled>> {
        if built.code.cubin.is_empty() {
            self.toolchain.compiler.assemble_ptx(&built.code.ptx)
        } else {
            Ok(Arc::clone(&built.code))
        }
    }

    fn get_cache_file(&self, cubin: &[u8]) -> Option<PathBuf> {
        let key = compute_digest(&[
            emulator::NVDISASM_ARGUMENTS.concat().as_bytes(),
            self.nvdisasm.as_os_str().as_encoded_bytes(),
            cubin,
        ]);
        Some(self.toolchain.compiler.cache_directory.as_ref()?.join(key + ".sass"))
    }

    fn load_cached_module(&self, cubin: &[u8]) -> Option<Module> {
        Module::load(cubin, &fs::read_to_string(self.get_cache_file(cubin)?).ok()?).ok()
    }

    /// Starting nvdisasm takes longer than its work, so one run takes every cubin that is not cached.
    fn load_modules(&self, cubins: &[&[u8]]) -> Vec<Result<Module>> {
        let cached: Vec<Option<Module>> = cubins.iter().map(|cubin| self.load_cached_module(cubin)).collect();
        let missing: Vec<&[u8]> =
            cubins.iter().zip(&cached).filter(|(_, module)| module.is_none()).map(|(cubin, _)| *cubin).collect();
        // If one cubin is invalid, each is disassembled alone.
        let mut texts = emulator::disassemble(&self.nvdisasm, &missing).unwrap_or_default().into_iter();
        let mut load_module = |cubin: &[u8]| {
            let text = texts
                .next()
                .map_or_else(|| emulator::disassemble(&self.nvdisasm, &[cubin]).map(|texts| texts.concat()), Ok)?;
            // A cache that cannot be written only costs time.
            let _ = self.get_cache_file(cubin).map(|file| write_cache_file(&file, text.as_bytes()));
            Ok(Module::load(cubin, &text)?)
        };
        cubins.iter().zip(cached).map(|(cubin, module)| module.map_or_else(|| load_module(cubin), Ok)).collect()
    }

    /// Builds and decodes the kernel of each path, for each of `purposes` in turn.
    fn decode_kernels(
        &self,
        problem: &Problem,
        paths: &[Path],
        purposes: &[Purpose],
    ) -> Vec<Result<(BuiltKernel, emulator::Kernel)>> {
        let builds = purposes.iter().flat_map(|&purpose| build_kernels(&self.toolchain, problem, paths, purpose));
        let builds = builds.zip(paths.iter().cycle()).map(|(built, path)| {
            ensure!(!path.is_live(), Unavailable, "a live framework needs a GPU, and cannot run on the emulator");
            built
        });
        let builds: Vec<Result<_>> =
            builds.map(|built| built.and_then(|built| Ok((self.get_cubin(&built)?, built)))).collect();
        let cubins: Vec<&[u8]> = builds.iter().flatten().map(|(code, _)| &code.cubin[..]).collect();
        let mut modules = self.load_modules(&cubins).into_iter();
        let decode_kernel = |build: Result<(Arc<Compiled>, BuiltKernel)>| {
            let built = build?.1;
            let module = modules.next().expect("each cubin has a module")?;
            let kernel = module.get_kernel(built.entry.get_symbol().unwrap_or_default())?;
            Ok((built, kernel))
        };
        builds.into_iter().map(decode_kernel).collect()
    }

    /// The static instruction counts of the path's kernel for one call a thread, or of its own entry.
    pub fn count_instructions(&self, problem: &Problem, path: &Path) -> Result<InstructionCounts> {
        let (built, kernel) = self.decode_kernels(problem, std::slice::from_ref(path), &[Purpose::Single]).remove(0)?;
        let results_per_thread =
            if let Entry::Plain { threads, per_block, .. } = built.entry { (per_block / threads).max(1) } else { 1 };
        let counts = kernel.count_instructions().into_iter().map(|(unit, count)| (unit, count as u64));
        Ok(InstructionCounts { by_unit: counts.collect(), results_per_thread })
    }
}

impl Backend for EmulatorBackend {
    type Code = CpuCode;

    fn get_environment(&self) -> Environment {
        Environment {
            device: format!("emulated sm_{}", Self::ARCH),
            arch: Some(format!("sm_{}", Self::ARCH)),
            emulated: true,
            compilers: [("nvrtc".into(), self.toolchain.compiler.get_full_version())].into(),
            ..Environment::default()
        }
    }

    fn load_kernels(&self, problem: &Problem, paths: &[Path], purpose: Purpose) -> Vec<Result<LoadedKernel<CpuCode>>> {
        // In place of timing loops, the single-call kernels are disassembled now, for `count_instructions`.
        let purposes = &[Purpose::Sweep, Purpose::Single][..1 + usize::from(purpose == Purpose::Timed)];
        let argument_formats = problem.argument_types().into_iter().map(|dtype| dtype.format());
        let formats: Vec<Format> = argument_formats.chain([problem.get_result_format()]).collect();
        let load_kernel = |(path, decoded): (&Path, Result<(BuiltKernel, emulator::Kernel)>)| {
            let (built, kernel) = decoded?;
            let code = EmulatedKernel {
                kernel,
                entry: built.entry.clone(),
                formats: formats.clone(),
                idle_workspaces: Mutex::default(),
            };
            Ok(LoadedKernel::new(path, &built, Box::new(code) as CpuCode))
        };
        paths.iter().zip(self.decode_kernels(problem, paths, purposes)).map(load_kernel).collect()
    }

    fn compute_outputs(&self, _: &Problem, code: &CpuCode, inputs: &[Input]) -> Result<Vec<u64>> {
        run_batches(code, inputs)
    }
}
