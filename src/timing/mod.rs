//! Times a kernel on a GPU: its throughput in registers, its latency, and its throughput from and to memory.

mod sampling;

use std::{
    cell::{OnceCell, RefCell},
    time::Instant,
};

pub use sampling::Sample;
use sampling::measure_median;

use crate::{
    abi::{CHAIN_LENGTH, HARNESS_THREADS, LoopParameters, REGISTER_BYTES},
    error::{Result, error},
    execution::{Backend, Chunk, DeviceBuffers, GpuBackend, GpuKernel, LiveRun, TILE},
    gpu::{Buffer, Compiled, Device, Function, LaunchConfig, Module},
    inputs::{Family, InputPart, Ranges},
    ops::Problem,
    paths::{BuiltKernel, Entry, Path, Purpose},
    results::Timing,
};

/// The instructions that end one round of the throughput loop.
const ROUND_INSTRUCTIONS: f64 = 3.0;
/// The last wave of blocks leaves the GPU partly idle, so a launch has several.
const WAVE_COUNT: u32 = 8;
/// In a launch this long, the start and the end are negligible.
const LAUNCH_SECONDS: f64 = 1e-3;
const MAX_ROUND_COUNT: f64 = (1 << 20) as f64;
/// The launches of one measurement. Those of a loop in registers vary about ten times less than streaming ones.
const LOOP_SAMPLE_COUNT: usize = 3;
const STREAM_SAMPLE_COUNT: usize = 7;

/// Times kernels of one problem on inputs from one range. `compare` and the benchmarks share it.
pub struct Stopwatch<'a> {
    problem: Problem,
    ranges: Ranges,
    part: InputPart,
    buffers: DeviceBuffers<'a>,
    inputs: Chunk,
    /// Four clock readings for each launch.
    clock_readings: Buffer,
    /// The cycles of a link of the latency loop with no call.
    chain_overhead: OnceCell<Result<f64>>,
    /// The timing of each kernel so far, by [`list_timed_images`].
    timings: RefCell<Vec<(Vec<Vec<u8>>, Timing)>>,
}

/// All the code that determines a kernel's timing. `None` unless ulpscope's harness launches it.
fn list_timed_images(built: &BuiltKernel) -> Option<Vec<Vec<u8>>> {
    let codes = [&built.code].into_iter().chain(&built.timing_loops).chain(&built.packed_timing_loops);
    matches!(built.entry, Entry::Map).then(|| codes.map(|code| code.get_image().into()).collect())
}

/// A throughput loop, with enough rounds for a launch of [`LAUNCH_SECONDS`].
struct ThroughputLoop {
    function: Function,
    block_count: u32,
    round_count: u32,
    calls_per_round: u32,
    /// 2 for a packed form.
    results_per_call: u32,
}

/// How a kernel is streamed.
struct StreamSetup {
    chunk: Chunk,
    /// The kernel overwrites its inputs, so each launch needs them written again.
    is_in_place: bool,
}

impl<'a> Stopwatch<'a> {
    pub fn new(gpu: &'a GpuBackend, problem: &Problem, ranges: Ranges) -> Result<Self> {
        let buffers = DeviceBuffers::new(gpu, problem, 1, u64::MAX)?;
        let family = if ranges.is_finite() { Family::Uniform } else { Family::Bits };
        let part = InputPart::from_plan(ranges.create_plan(family, 0), 0..buffers.capacity as u64);
        let inputs = buffers.write_inputs(&part, part.indices.clone())?;
        let clock_readings = gpu.device.allocate(32 * (Device::MAX_TIMED_LAUNCHES + 1))?;
        let (chain_overhead, timings) = Default::default();
        Ok(Self { problem: problem.clone(), ranges, part, buffers, inputs, clock_readings, chain_overhead, timings })
    }

    fn device(&self) -> &Device {
        &self.buffers.gpu.device
    }

    /// The instructions that make each call depend on the one before: one for each register of arguments.
    fn count_dependency_instructions(&self) -> f64 {
        let values_per_register = (REGISTER_BYTES / self.problem.result_type().format().byte_count()).max(1);
        let dtypes = self.problem.argument_types();
        let register_counts =
            dtypes.iter().map(|dtype| (values_per_register * dtype.format().byte_count()).div_ceil(REGISTER_BYTES));
        register_counts.sum::<usize>() as f64 / values_per_register as f64
    }

    fn time_loop(
        &self,
        function: &Function,
        grid: LaunchConfig,
        [count, rounds]: [u32; 2],
        results: f64,
        launch_count: usize,
    ) -> Result<Vec<Sample>> {
        self.clock_readings.fill_zero()?;
        let launch = |index: usize| {
            let (args, cycles) =
                (self.inputs.args.map(|source| source.data), self.clock_readings.address() + 32 * index as u64);
            function.launch(grid, &LoopParameters { args, cycles, count, rounds, zero: 0, padding: 0 })
        };
        let durations = self.device().time(launch_count, launch)?;
        let readings = self.clock_readings.read::<[u64; 4]>(launch_count + 1)?;
        let make_sample = |(seconds, readings): (f64, &[u64; 4])| {
            let [cycles, nanoseconds] = [0, 1].map(|index| readings[index].wrapping_add(readings[index + 2]));
            let scale = if nanoseconds == 0 { 1.0 } else { seconds * 1e9 / nanoseconds as f64 };
            Sample { results, seconds, cycles: cycles as f64 * scale }
        };
        Ok(durations.into_iter().zip(&readings[1..]).map(make_sample).collect())
    }

    fn load_loops(&self, code: &Compiled) -> Result<Module> {
        self.device().load_module(code.get_image())
    }

    /// Extrapolates the number of rounds from two shorter launches.
    fn calibrate_loop(&self, module: &Module, calls_per_round: u32, results_per_call: u32) -> Result<ThroughputLoop> {
        let function = module.get_function("ulpscope_throughput")?;
        let block_count = WAVE_COUNT
            * function.get_max_resident_blocks(HARNESS_THREADS, 0)?
            * self.device().info.multiprocessor_count;
        let mut timed = ThroughputLoop { function, block_count, round_count: 1, calls_per_round, results_per_call };
        let first_seconds = self.time_throughput(&timed, 1)?[0].seconds.max(1e-6);
        if first_seconds < LAUNCH_SECONDS {
            let trial_count = (0.5 * LAUNCH_SECONDS / first_seconds).ceil().max(2.0);
            timed.round_count = trial_count as u32;
            let seconds = self.time_throughput(&timed, 1)?[0].seconds.max(1e-6);
            // The lower limit applies only if the first launch was delayed.
            let round_seconds = ((seconds - first_seconds) / (trial_count - 1.0)).max(seconds / trial_count / 32.0);
            timed.round_count =
                (trial_count + (LAUNCH_SECONDS - seconds) / round_seconds).ceil().clamp(1.0, MAX_ROUND_COUNT) as u32;
        }
        Ok(timed)
    }

    fn time_throughput(&self, timed: &ThroughputLoop, launch_count: usize) -> Result<Vec<Sample>> {
        let results_per_round = timed.block_count * HARNESS_THREADS * timed.calls_per_round * timed.results_per_call;
        let grid = LaunchConfig::new(timed.block_count as usize, HARNESS_THREADS);
        let counts = [self.inputs.count as u32 / timed.results_per_call, timed.round_count];
        self.time_loop(
            &timed.function,
            grid,
            counts,
            f64::from(results_per_round) * f64::from(timed.round_count),
            launch_count,
        )
    }

    /// The cycles of one call on a dependent chain, and their noise.
    fn measure_chain(&self, function: &Function, input_count: u32, round_count: u32) -> Result<(f64, f64)> {
        let call_count = f64::from(input_count * round_count * CHAIN_LENGTH);
        let take_samples =
            || self.time_loop(function, LaunchConfig::new(1, 1), [input_count, round_count], call_count, 3);
        measure_median(take_samples, |sample| sample.cycles)
            .map(|(sample, noise)| (sample.cycles / sample.results, noise))
    }

    fn restore_inputs(&self) -> Result<()> {
        self.buffers.write_inputs(&self.part, self.part.indices.clone()).map(drop)
    }

    /// Runs the kernel once, and tells whether it changed a prefix of its inputs. They are all restored afterwards.
    fn detect_in_place(&self, kernel: &GpuKernel) -> Result<bool> {
        if !kernel.can_write_inputs() {
            return Ok(false);
        }
        let read_prefixes = || {
            self.buffers
                .args
                .iter()
                .map(|buffer| buffer.read::<u8>(buffer.bytes().min(1 << 20)))
                .collect::<Result<Vec<_>>>()
        };
        let before = read_prefixes()?;
        self.buffers.launch(kernel, &Chunk { count: self.inputs.count.min(256 * TILE), ..self.inputs }, 0)?;
        let is_in_place = read_prefixes()? != before;
        self.restore_inputs().map(|()| is_in_place)
    }

    /// All inputs, or fewer for a kernel so slow that the cache does not matter.
    fn calibrate_stream(&self, kernel: &GpuKernel) -> Result<StreamSetup> {
        let few = Chunk { count: self.inputs.count.min(256 * TILE), ..self.inputs };
        let trial = StreamSetup { chunk: few, is_in_place: self.detect_in_place(kernel)? };
        let fitting_count = few.count as f64 * 0.05 / self.time_stream(kernel, &trial, 1)?[0].seconds.max(1e-9);
        let count = (fitting_count as usize).next_multiple_of(TILE).clamp(few.count, self.inputs.count);
        Ok(StreamSetup { chunk: Chunk { count, ..few }, ..trial })
    }

    fn time_stream(&self, kernel: &GpuKernel, setup: &StreamSetup, launch_count: usize) -> Result<Vec<Sample>> {
        let stage_inputs = || self.buffers.stage_inputs(kernel, &setup.chunk, 0);
        let launch = || self.buffers.launch_staged(kernel, &setup.chunk, 0);
        let durations = if setup.is_in_place || kernel.built.entry.works_in_place() {
            let restore_inputs = || self.restore_inputs().and_then(|()| stage_inputs());
            // The first call of each `time` is not timed.
            let time_one = |_| self.device().time(1, |index| if index == 0 { restore_inputs() } else { launch() });
            (0..launch_count).map(time_one).collect::<Result<Vec<_>>>()?.concat()
        } else {
            stage_inputs()?;
            self.device().time(launch_count, |_| launch())?
        };
        if kernel.can_write_inputs() {
            self.restore_inputs()?;
        }
        Ok(durations
            .into_iter()
            .map(|seconds| Sample { results: setup.chunk.count as f64, seconds, cycles: 0.0 })
            .collect())
    }

    /// Events cannot see another process's work, so this uses the host's clock. The duration of a short run is
    /// subtracted from that of a long one, and with it the exchange with the framework.
    fn measure_live_stream(&self, kernel: &GpuKernel) -> Result<(Sample, f64)> {
        const REPEATS: [usize; 2] = [2, 18];
        let create_restoring = || DeviceBuffers::with_input_copies(self.buffers.gpu, &self.problem, &self.part);
        let restoring = self.detect_in_place(kernel)?.then(create_restoring).transpose()?;
        let buffers = restoring.as_ref().unwrap_or(&self.buffers);
        buffers.run_live(kernel, LiveRun::Discard { repeats: 1 })?;
        let time_extra_repeats = |make_run: fn(usize) -> LiveRun| {
            let [short, long] = REPEATS.map(|repeats| {
                let start_time = Instant::now();
                buffers.run_live(kernel, make_run(repeats)).map(|()| start_time.elapsed().as_secs_f64())
            });
            Ok::<_, crate::Error>(long? - short?)
        };
        let take_sample = |_| {
            let overhead = restoring
                .as_ref()
                .map_or(Ok(0.0), |_| time_extra_repeats(|repeats| LiveRun::RestoreOnly { repeats }))?;
            let seconds = (time_extra_repeats(|repeats| LiveRun::Discard { repeats })? - overhead).max(1e-9);
            Ok(Sample { results: ((REPEATS[1] - REPEATS[0]) * buffers.capacity) as f64, seconds, cycles: 0.0 })
        };
        let median = measure_median(|| (0..3).map(take_sample).collect(), Sample::compute_gops)?;
        self.restore_inputs().map(|()| median)
    }

    /// Every timing that the kernel's form allows. Kernels with the same code are timed once.
    pub(crate) fn time_kernel(&self, kernel: &GpuKernel) -> Result<Timing> {
        let Some(images) = list_timed_images(&kernel.built) else { return self.measure_kernel(kernel) };
        if let Some((_, timing)) = self.timings.borrow().iter().find(|(other, _)| *other == images) {
            return Ok(timing.clone());
        }
        self.measure_kernel(kernel).inspect(|timing| self.timings.borrow_mut().push((images, timing.clone())))
    }

    fn measure_kernel(&self, kernel: &GpuKernel) -> Result<Timing> {
        let (built, mut timing) =
            (&kernel.built, Timing { timing_range: Some(self.ranges.to_endpoints()), ..Timing::default() });
        let measure_throughput = |module: &Module, results_per_call: u32| {
            let timed = self.calibrate_loop(module, built.calls_per_iteration, results_per_call)?;
            measure_median(|| self.time_throughput(&timed, LOOP_SAMPLE_COUNT), Sample::compute_gops)
        };
        if let Some(code) = &built.timing_loops {
            let module = self.load_loops(code)?;
            let (sample, noise) = measure_throughput(&module, 1)?;
            (timing.compute_gops, timing.compute_noise) = (Some(sample.compute_gops()), Some(noise));
            let multiprocessor_count = f64::from(self.device().info.multiprocessor_count);
            timing.compute_per_sm_clock =
                (sample.cycles > 0.0).then(|| sample.results / sample.cycles / multiprocessor_count);
            timing.loop_instructions =
                Some(self.count_dependency_instructions() + ROUND_INSTRUCTIONS / f64::from(built.calls_per_iteration));

            let measure_overhead =
                || Ok(self.measure_chain(&self.buffers.gpu.support.get_function("time_empty_chain")?, 1, 256)?.0);
            let overhead = self.chain_overhead.get_or_init(measure_overhead).clone()?;
            let (cycles, noise) = self.measure_chain(&module.get_function("ulpscope_latency")?, 16, 16)?;
            (timing.latency_cycles, timing.latency_noise, timing.loop_cycles) =
                (Some((cycles - overhead).max(0.0)), Some(noise), Some(overhead));
        }
        if let Some(code) = &built.packed_timing_loops {
            let (sample, noise) = measure_throughput(&self.load_loops(code)?, 2)?;
            (timing.packed_gops, timing.packed_noise) = (Some(sample.compute_gops()), Some(noise));
        }
        let (sample, noise) = if matches!(built.entry, Entry::Live { .. }) {
            self.measure_live_stream(kernel)?
        } else {
            let setup = self.calibrate_stream(kernel)?;
            measure_median(|| self.time_stream(kernel, &setup, STREAM_SAMPLE_COUNT), Sample::compute_gops)?
        };
        (timing.stream_gops, timing.stream_noise) = (Some(sample.compute_gops()), Some(noise));
        Ok(timing)
    }

    /// Calls `use_samplers` with two functions that each time one launch of `path`: in registers, and streaming.
    pub fn with_samplers<T>(
        &self,
        path: &Path,
        use_samplers: impl FnOnce([&dyn Fn() -> Result<Sample>; 2]) -> T,
    ) -> Result<T> {
        let kernel =
            self.buffers.gpu.load_kernels(&self.problem, std::slice::from_ref(path), Purpose::Timed).remove(0)?.code;
        let code =
            kernel.built.timing_loops.as_ref().ok_or_else(|| error!(Unavailable, "{path} has no timing loop"))?;
        let (timed, setup) = (
            self.calibrate_loop(&self.load_loops(code)?, kernel.built.calls_per_iteration, 1)?,
            self.calibrate_stream(&kernel)?,
        );
        Ok(use_samplers([
            &|| Ok(self.time_throughput(&timed, 1)?[0]),
            &|| Ok(self.time_stream(&kernel, &setup, 1)?[0]),
        ]))
    }
}
