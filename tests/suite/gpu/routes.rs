//! Fused sweeps and sweeps from memory, against the general evaluator on all 2^32 inputs.

use crate::{program::Program, routes::assert_routes_agree};

fn assert_all_routes_agree(options: &str) {
    assert_routes_agree(Program::new, &["fused", "memory"], options);
}

#[test]
#[ignore = "needs a GPU"]
fn routes_agree_on_the_core_ops() {
    assert_all_routes_agree("--ops exp,log,sin,cos,tanh,rcp,sqrt --paths precise,precise+ftz,fast,generated");
}

#[test]
#[ignore = "needs a GPU"]
fn routes_agree_on_piecewise_and_composite_ops() {
    assert_all_routes_agree("--ops abs,floor,tan,asin,erfc,silu,gelu,softplus --paths precise,fastmath");
}

#[test]
#[ignore = "needs a GPU"]
fn routes_agree_with_a_range_a_tolerance_or_an_output_type() {
    assert_all_routes_agree("--ops exp --paths precise,fast --range -20.1..10 --atol 1e-9 --rtol 1e-6");
    assert_all_routes_agree("--ops exp --paths precise,fast --out-dtype bf16");
    assert_all_routes_agree("--ops pow --paths precise,fast --range 0..inf,2.5..2.5");
}

#[test]
#[ignore = "needs a GPU"]
fn sorting_random_inputs_changes_no_result() {
    for problem in ["--ops exp,sin,div,pow --paths precise,fast", "--ops sin,atan2 --dtype f64 --paths precise"] {
        assert_routes_agree(Program::new, &["sorted"], &format!("{problem} --samples 2e8"));
    }
}
