//! Casts, the small formats and the rounding modes on a GPU.

use crate::{
    casts::{
        PARTIAL_KERNEL, assert_cast_faults_are_found, assert_correctly_rounded, assert_screen_decides,
        assert_unwritten_bytes_are_detected,
    },
    program::Program,
};

#[test]
#[ignore = "needs an sm_90 GPU"]
fn cuda_fp8_casts_are_correctly_rounded_on_every_f32() {
    let rows = Program::new().measure_rows("--ops cast --out-dtype e4m3,e5m2");
    assert_eq!(assert_correctly_rounded(&rows), 4);
    // The largest number, and half of the smallest subnormal.
    for (rows, [max, tie]) in rows.chunks(2).zip([[448.0, 2f32.powi(-10)], [57344.0, 2f32.powi(-17)]]) {
        for row in rows {
            assert!(row["exhaustive"] == true && row["settled"] == 0 && row["max_ulp"] == 0.5, "{row}");
            assert_eq!(row["saturated"], 2 * u64::from(f32::INFINITY.to_bits() - max.to_bits()));
            assert_eq!(row["underflowed"], 2 * u64::from(tie.to_bits()));
        }
    }
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn directed_casts_are_correctly_rounded_on_every_input() {
    let program = Program::new();
    assert_eq!(assert_correctly_rounded(&program.measure_rows("--ops cast --out-dtype e8m0,i32,f16 --rounding up")), 5);
    assert_eq!(
        assert_correctly_rounded(&program.measure_rows("--ops cast --dtype i32 --out-dtype f32 --rounding down")),
        2
    );
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn directed_intrinsics_are_correctly_rounded_and_the_screen_agrees_with_mpfr() {
    let options = "--ops add,div --dtype f32,f64 --paths precise --rounding down --samples 100000";
    assert_eq!(assert_correctly_rounded(&assert_screen_decides(&Program::new(), options)), 4);
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn the_screen_agrees_with_mpfr_on_small_inputs_and_results() {
    let options = "--ops exp --dtype e4m3,tf32 --out-dtype e5m2,e2m1 --paths precise,fast";
    assert_screen_decides(&Program::new(), options);
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn the_faults_of_real_casts_are_found() {
    assert_cast_faults_are_found(&Program::new(), "");
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn unwritten_bytes_are_detected() {
    let program = Program::new();
    program.write("k.cu", PARTIAL_KERNEL);
    assert_unwritten_bytes_are_detected(&program, "k.cu");
}

#[test]
#[ignore = "needs an sm_90 GPU, and Triton, PyTorch and JAX"]
fn framework_casts_to_e5m2_round_to_nearest_even() {
    // Their overflow modes differ, so the range has only finite results.
    let rows = Program::new().measure_rows("--ops cast --out-dtype e5m2 --paths triton,torch,jax --range 1e-6..57344");
    assert_eq!(assert_correctly_rounded(&rows), 3);
}
