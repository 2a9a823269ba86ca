//! Tests that measure time, and so need exclusive use of the GPU. The known answers are for sm_90.

use std::ops::Range;

use serde_json::Value;

use crate::program::{Program, format_label, parse_error_value};

/// Returns the timed row of one path, and the GPU's multiprocessor count.
fn time_path(options: &str) -> (Value, f64) {
    let run = Program::new().run_for_json(&format!("compare {options} --samples 1000"), 0);
    (run["rows"][0].clone(), parse_error_value(&run["environments"][0]["multiprocessors"]))
}

fn assert_in_range(row: &Value, quantity: &str, value: f64, expected: Range<f64>) {
    assert!(expected.contains(&value), "{}: {quantity} is {value}, expected {expected:?}", format_label(row));
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn ex2_throughput_is_16_results_per_multiprocessor_and_clock() {
    let (row, multiprocessor_count) = time_path("--ops exp2 --paths fastmath");
    let per_clock = parse_error_value(&row["compute_per_sm_clock"]);
    assert_in_range(&row, "results per clock", per_clock, 15.0..16.1);
    // The clocks of sm_90 GPUs go up to 1.98 GHz.
    assert_in_range(
        &row,
        "clock in GHz",
        parse_error_value(&row["compute_gops"]) / 16.0 / multiprocessor_count,
        1.0..2.0,
    );
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn each_dependent_fma_adds_4_cycles_of_latency() {
    // The difference between two chain lengths cancels the cost of the loop.
    let [(short, _), (long, _)] = [4, 12].map(|fma_count| {
        let chain = (0..fma_count).fold("x".to_string(), |inner, _| format!("__fmaf_rn({inner}, x, 0.25f)"));
        time_path(&format!("--ops abs --range 0..0.5 --paths k --kernel 'k=cuda:{chain}'"))
    });
    let cycles_per_fma =
        (parse_error_value(&long["latency_cycles"]) - parse_error_value(&short["latency_cycles"])) / 8.0;
    assert_in_range(&long, "cycles per FMA", cycles_per_fma, 3.9..4.2);
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn packed_ex2_counts_two_results_per_call() {
    // `ex2.approx.f16x2` is two special-function instructions, so it has the rate of the scalar form.
    let (row, _) = time_path("--ops exp2 --dtype f16 --paths fast");
    let per_clock = parse_error_value(&row["compute_per_sm_clock"]) * parse_error_value(&row["packed_gops"])
        / parse_error_value(&row["compute_gops"]);
    assert_in_range(&row, "packed results per clock", per_clock, 15.0..16.5);
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn streaming_a_trivial_kernel_reaches_the_memory_bandwidth() {
    // The peak is 2.0 TB/s on an H100 PCIe, 3.35 on an H100 SXM and 4.9 on a GH200.
    let (row, _) = time_path("--ops abs --paths precise");
    let bytes_per_result = 2.0 * size_of::<f32>() as f64;
    assert_in_range(
        &row,
        "bandwidth in GB/s",
        parse_error_value(&row["stream_gops"]) * bytes_per_result,
        1500.0..4900.0,
    );
}

#[test]
#[ignore = "needs a GPU"]
fn failing_kernels_fail_only_their_own_rows() {
    let program = Program::new();
    program.write("typo.cu", "#include <math.h>\n\n__device__ float typo(float x) { return expf(q); }\n");
    program.write(
        "slow.cu",
        "__device__ float slow(float x) { for (int i = 0; i < 2000000; i++) x = sinf(x) + 1; return x; }\n",
    );
    let kernels = "--kernel typo=typo.cu --kernel slow=slow.cu --kernel 'fault=cuda:*(volatile float*)8'";
    let rows = &program.run_for_json(&format!("compare --ops exp --paths precise --time-limit 2 {kernels}"), 1)["rows"];
    assert_eq!(rows[0]["exhaustive"], true, "{}", rows[0]["reason"]);
    for (k, reason) in (1..).zip(["typo.cu(3)", "exceeded the time limit of 2 s", "illegal"]) {
        assert!(rows[k]["reason"].as_str().unwrap().contains(reason), "{}", rows[k]["reason"]);
    }
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn generated_kernels_are_more_accurate_than_precise_or_as_fast() {
    let options = "--ops exp,log,sin,sqrt,gelu,softplus --dtype f32,f16,bf16 --paths precise,generated";
    let run = Program::new().run_for_json(&format!("compare {options}"), 0);
    let rows = run["rows"].as_array().unwrap();
    let pairs: Vec<_> = rows.chunks(2).filter(|pair| pair[1]["status"] == "ok").collect();
    assert_eq!(pairs.len(), 17);
    for pair in pairs {
        let [error_ratio, speedup] =
            ["max_ulp", "compute_gops"].map(|key| parse_error_value(&pair[1][key]) / parse_error_value(&pair[0][key]));
        assert!(error_ratio < 1.0 || speedup >= 0.98, "{}: {speedup} times as fast as precise", format_label(&pair[1]));
    }
}
