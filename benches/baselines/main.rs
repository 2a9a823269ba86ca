//! `cargo bench --bench baselines`: what users would run instead of ulpscope, beside it on one machine.
//!
//! MPFR takes minutes for all inputs of an op. `--mpfr-step OP=N` gives it every Nth instead.

use std::{process::Command, time::Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rug::{Assign, Float};
use serde::Deserialize;
use ulpscope::{
    gpu::{Compiler, Device, DeviceInfo, LaunchConfig, TranslationUnit, toolkit},
    measure::Comparison,
    number::Dtype,
    ops::Problem,
    paths::Path,
    report::{
        format_count, format_ulps,
        table::{Align, Table},
    },
};

/// A name, the f64 function, and MPFR's.
type Function = (&'static str, fn(f64) -> f64, fn(&mut Float));

const FUNCTIONS: [Function; 3] =
    [("exp", f64::exp, Float::exp_mut), ("log", f64::ln, Float::ln_mut), ("sin", f64::sin, Float::sin_mut)];
const ALL: u64 = 1 << 32;
const CHUNK: usize = 1 << 22;

#[derive(Deserialize)]
struct Outcome {
    op: String,
    method: String,
    inputs: u64,
    seconds: f64,
    /// One for each kernel.
    maxima: Vec<f64>,
}

/// The median of five sweeps.
fn ulpscope(op: &str, paths: &str) -> Result<Outcome> {
    let named: Vec<String> = paths.split(',').map(String::from).collect();
    let comparison = Comparison {
        paths: Some(Path::select(&named, &[])?),
        timing: false,
        ..Comparison::new(vec![Problem::named(op, Dtype::F32)?])
    };
    let sweep = |_| {
        let run = comparison.run(&mut ())?;
        Ok(Outcome {
            op: op.into(),
            method: format!("ulpscope: {}", named.join(", ")),
            inputs: run.rows[0].inputs,
            seconds: run.rows[0].sweep_seconds.context("a row failed")?,
            maxima: run.measured_rows().filter_map(|(_, accuracy)| Some(accuracy.max_ulp?.0)).collect(),
        })
    };
    let mut outcomes = (0..5).map(sweep).collect::<Result<Vec<Outcome>>>()?;
    outcomes.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(outcomes.swap_remove(2))
}

/// Copies the outputs for every `step`th input to the host, where all cores evaluate them meanwhile.
/// `reference` may keep a number of MPFR's from one call to the next.
fn on_host(op: &str, method: &str, step: u32, reference: impl Fn(&mut Float, f32) -> f64 + Sync) -> Result<Outcome> {
    let device_info = DeviceInfo::find(0)?;
    let unit = TranslationUnit {
        source: include_str!("outputs.cu").into(),
        flags: vec![format!("-DFUNCTION={op}f")],
        ..TranslationUnit::default()
    };
    let compiled = Compiler::new(toolkit::load_nvrtc(None, Some(&device_info))?, device_info.arch)?.compile(&unit)?;
    let device = Device::open(device_info)?;
    let (kernel, buffer) = (device.load_module(&compiled.cubin)?.get_function("outputs")?, device.allocate(4 * CHUNK)?);
    let error = |temporary: &mut Float, x: u64, y: f32| {
        let exact = reference(temporary, f32::from_bits(x as u32));
        let ulp = f64::from_bits(exact.to_bits() & 0x7ff << 52).max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON);
        if y.is_finite() && (exact as f32).is_finite() { (f64::from(y) - exact).abs() / ulp } else { 0.0 }
    };

    let (start, step) = (Instant::now(), u64::from(step));
    let fetch = |first: u64| {
        kernel.launch(LaunchConfig::new(CHUNK / 256, 256), &[buffer.address(), step << 32 | (first % ALL)])?;
        buffer.read::<f32>(CHUNK)
    };
    let (mut outputs, mut maximum) = (fetch(0)?, 0.0_f64);
    for first in (0..ALL).step_by(CHUNK * step as usize) {
        outputs = rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                let indexed = outputs.par_iter().enumerate().with_max_len(4096);
                let errors = indexed
                    .map_init(|| Float::new(53), |temporary, (i, &y)| error(temporary, first + step * i as u64, y));
                maximum = errors.reduce(|| 0.0, f64::max).max(maximum);
            });
            fetch(first + CHUNK as u64 * step)
        })?;
    }
    let (seconds, maxima) = (start.elapsed().as_secs_f64(), vec![maximum]);
    Ok(Outcome { op: op.into(), method: method.into(), inputs: ALL / step, seconds, maxima })
}

fn pytorch() -> Result<Vec<Outcome>> {
    let mut python = Command::new("python3");
    let output = python.args(["-c", include_str!("pytorch.py")]).args(FUNCTIONS.map(|function| function.0)).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?)
}

fn mpfr_step(op: &str) -> Result<u32> {
    let given = std::env::args().find_map(|word| Some(word.strip_prefix(op)?.strip_prefix('=')?.parse::<u32>()));
    let step = given.unwrap_or(Ok(1)).ok().filter(|step| step.is_power_of_two() && *step <= 1024);
    step.context("--mpfr-step takes OP=N, where N is a power of two up to 1024")
}

fn main() -> Result<()> {
    if let Err(error) = DeviceInfo::find(0) {
        eprintln!("left out the baselines: {error}");
        return Ok(());
    }
    let mut all = Vec::new();
    for (op, ..) in FUNCTIONS {
        mpfr_step(op)?;
        // In the second, no two paths have the same code.
        for paths in ["precise,fast,fastmath,libdevice", "precise,precise+ftz,fast,generated", "precise"] {
            all.push(ulpscope(op, paths)?);
        }
    }
    all.extend(pytorch().inspect_err(|error| eprintln!("left out PyTorch: {error}")).unwrap_or_default());
    for (op, in_f64, by_mpfr) in FUNCTIONS {
        all.push(on_host(op, "f64 libm on the host", 1, |_, x| in_f64(x.into()))?);
        all.push(on_host(op, "MPFR on each input", mpfr_step(op)?, |value, x| {
            value.assign(x);
            by_mpfr(value);
            value.to_f64()
        })?);
    }
    all.sort_by(|a, b| a.op.cmp(&b.op));

    let ratio = |outcome: &Outcome| {
        let ours = all.iter().find(|ours| ours.op == outcome.op && ours.maxima.len() == outcome.maxima.len());
        let rate = |outcome: &Outcome| outcome.inputs as f64 / outcome.seconds;
        ours.filter(|_| !outcome.method.starts_with("ulpscope"))
            .map_or(String::new(), |ours| format!("{:.1}", rate(ours) / rate(outcome)))
    };
    let table = Table::default()
        .column("op", Align::Left, &all, |outcome| outcome.op.clone())
        .column("method", Align::Left, &all, |outcome| outcome.method.clone())
        .column("inputs", Align::Right, &all, |outcome| format!("2^{}", outcome.inputs.ilog2()))
        .column("ms", Align::Right, &all, |outcome| format_count((outcome.seconds * 1e3).round() as u64))
        .column("ratio", Align::Right, &all, ratio)
        .column("its answers in ULP, subnormals included", Align::Left, &all, |outcome| {
            outcome.maxima.iter().map(|&maximum| format_ulps(maximum)).collect::<Vec<_>>().join(", ")
        });
    print!("{}", table.to_markdown());
    Ok(())
}
