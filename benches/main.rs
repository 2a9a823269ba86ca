//! `cargo bench`: each op and path by CUDA events, and then ulpscope's own stages.

use std::{cell::LazyCell, hint::black_box, time::Duration};

use criterion::{Criterion, Throughput};
use ulpscope::{
    accuracy::{EvaluatorKernel, get_evaluator_unit},
    expr::Screen,
    gpu::{Compiler, toolkit},
    inputs::{InputKind, InputSpec},
    measure::Comparison,
    number::Dtype,
    ops::{self, Problem},
    paths::{Builtin, Path, Target},
    report::RunDirectory,
    results::ReferenceMethod,
    runner::{BackendChoice, Engine, Tools},
    timing::Sample,
};

fn get_problem(op: &str) -> Problem {
    Problem::named(op, Dtype::F32).expect("an op of the catalog")
}

/// Gives criterion the GPU's time for 2^30 results in place of the host's. Nothing compiles for a benchmark that is filtered out.
fn bench_kernels(criterion: &mut Criterion, engine: &Engine) {
    const RESULTS: u64 = 1 << 30;
    let dtypes = [Dtype::F32, Dtype::F16, Dtype::Bf16, Dtype::F64, Dtype::I32];
    for problem in ops::get_catalog().iter().flat_map(|op| dtypes.map(|dtype| Problem::new(op, dtype, None))).flatten()
    {
        let mut group = criterion.benchmark_group(format!("kernel/{}/{}", problem.op.name, problem.dtype));
        group.throughput(Throughput::Elements(RESULTS));
        let stopwatch =
            LazyCell::new(|| engine.create_stopwatch(&problem, &InputSpec::default()).expect("the GPU has room"));
        let paths = Builtin::NAMES.into_iter().filter(|(_, builtin)| *builtin != Builtin::Host);
        for (name, builtin) in paths
            .filter(|(_, builtin)| engine.get_gpu_target().is_some_and(|target| builtin.supports(&problem, target)))
        {
            for (k, kind) in ["compute", "stream"].into_iter().enumerate() {
                group.bench_function(format!("{name}/{kind}"), |bencher| {
                    let timed = stopwatch.with_samplers(&builtin.into(), |samplers| {
                        let scaled =
                            |sample: Sample| Duration::from_secs_f64(sample.seconds * RESULTS as f64 / sample.results);
                        let take = || scaled(samplers[k]().expect("the launch works"));
                        bencher.iter_custom(|count| (0..count).map(|_| take()).sum());
                    });
                    timed.expect("the kernel compiles");
                });
            }
        }
    }
}

/// The time that a run reports for its sweep, which leaves out start-up and compiling.
fn bench_sweep(criterion: &mut Criterion, name: &str, comparison: &Comparison) {
    let seconds = || comparison.run(&mut ()).expect("the run works").rows[0].sweep_seconds.expect("the row is ok");
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|count| (0..count).map(|_| Duration::from_secs_f64(seconds())).sum())
    });
}

fn create_comparison(op: &str, paths: &[Builtin], samples: Option<u64>) -> Comparison {
    let paths = Some(paths.iter().map(|&builtin| Path::from(builtin)).collect());
    Comparison {
        paths,
        timing: false,
        inputs: InputSpec { samples, ..InputSpec::default() },
        ..Comparison::new(vec![get_problem(op)])
    }
}

fn create_search(path: Builtin, samples: u64) -> Comparison {
    let mut search = create_comparison("pow", &[path], Some(samples));
    search.inputs.kind = Some(InputKind::Search);
    search
}

fn main() -> anyhow::Result<()> {
    let quick = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(300));
    let mut criterion = quick.configure_from_args();

    match Engine::open(&Tools { backend: BackendChoice::Gpu, ..Tools::default() }, Vec::new()) {
        Ok(engine) => {
            bench_kernels(&mut criterion, &engine);
            drop(engine);
            let four = [Builtin::Precise, Builtin::Fast, Builtin::Fastmath, Builtin::Libdevice];
            for op in ["exp", "log", "sin"] {
                bench_sweep(&mut criterion, &format!("sweep/{op}"), &create_comparison(op, &four, None));
            }
            // Each has 16 times the inputs of the one before.
            for range in ["1..0x1.2p0", "1..4", "0x1p-16..0x1p16"] {
                let mut narrow = create_comparison("erf", &four, None);
                narrow.inputs.range = Some(range.into());
                bench_sweep(&mut criterion, &format!("scale/range/{range}"), &narrow);
            }
            for samples in [100_000_000, 1_000_000_000] {
                bench_sweep(
                    &mut criterion,
                    &format!("scale/samples/{samples}"),
                    &create_comparison("atan2", &four[..1], Some(samples)),
                );
            }
            bench_sweep(&mut criterion, "search/gpu", &create_search(Builtin::Precise, 1 << 28));
        }
        Err(error) => eprintln!("skipped kernel/, sweep/, scale/ and search/gpu: {error}"),
    }
    match toolkit::load_nvrtc(None, None).and_then(|nvrtc| Compiler::new(nvrtc, Target::NEWEST.arch)) {
        Ok(compiler) => {
            let (source, options) = (
                get_evaluator_unit(&get_problem("exp"), Screen::of(Dtype::F32), 0, EvaluatorKernel::Statistics)?.source,
                compiler.get_common_options(),
            );
            criterion.bench_function("compile/evaluator", |bencher| {
                bencher.iter(|| compiler.nvrtc.compile(&source, &[], &options).expect("it compiles"))
            });
            for op in ["exp", "log", "sin", "pow"] {
                let mut emulated = create_comparison(op, &[Builtin::Precise], Some(1 << 22));
                emulated.tools.backend = BackendChoice::Emulator;
                bench_sweep(&mut criterion, &format!("emulator/{op}"), &emulated);
            }
        }
        Err(error) => eprintln!("skipped compile/ and emulator/: {error}"),
    }
    for op in ["exp", "sin", "pow"] {
        let by_mpfr =
            Comparison { reference: ReferenceMethod::Mpfr, ..create_comparison(op, &[Builtin::Host], Some(1 << 15)) };
        bench_sweep(&mut criterion, &format!("mpfr/{op}"), &by_mpfr);
    }
    bench_sweep(&mut criterion, "search/cpu", &create_search(Builtin::Host, 1 << 15));
    let (run, temporary) =
        (create_comparison("exp", &[Builtin::Host], Some(1 << 15)).run(&mut ())?, tempfile::tempdir()?);
    let directory = RunDirectory::claim(Some(temporary.path()), false)?;
    criterion.bench_function("report/one-op", |bencher| {
        bencher.iter(|| directory.write_report(black_box(&run)).expect("it is written"))
    });
    criterion.final_summary();
    Ok(())
}
