//! The search at its default size, and the generator of its inputs.

use std::sync::Arc;

use ulpscope::{
    execution::{DeviceBuffers, TILE},
    inputs::{Family, InputOrigin, InputPart, Ranges},
    number::Dtype,
    ops::Problem,
    runner::{Engine, Tools},
};

use crate::program::{Program, get_published_f64_error, parse_error_value};

#[test]
#[ignore = "needs an sm_90 GPU"]
fn the_default_search_finds_narrow_peaks() {
    // The worst errors of exp and exp2 are in the first binade of subnormal results, and that of pow is on a ridge.
    for row in Program::new().measure_rows("--ops exp,exp2,pow --dtype f64 --paths precise") {
        let published = get_published_f64_error(row["op"].as_str().unwrap());
        assert!(parse_error_value(&row["max_ulp"]) >= 0.995 * published, "{}: {}", row["op"], row["max_ulp"]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn both_generators_give_the_inputs_of_the_host() {
    let Engine::Gpu(gpu) = Engine::open(&Tools::default(), Vec::new()).unwrap() else { panic!("there is no GPU") };
    let (problem, tile) = (Problem::named("pow", Dtype::F64).unwrap(), TILE as u64);
    let ranges = Ranges::parse("1..2,-3..3", &problem).unwrap();
    let plans = [Family::Bits, Family::All, Family::Bits].map(|family| ranges.create_plan(family, 7));
    let buffers = DeviceBuffers::new(&gpu, &problem, 1, 8 * tile).unwrap();
    // Only in the first case does each tile have one plan.
    for (inputs_per_plan, indices) in [(2 * tile, tile..5 * tile + 9), (2 * tile, 3..5 * tile), (100, 0..300)] {
        let origin = InputOrigin::Plans { plans: Arc::new(plans.into()), inputs_per_plan };
        let part = InputPart { family: Family::Searched, origin, indices: indices.clone() };
        let chunk = buffers.write_inputs(&part, indices.clone()).unwrap();
        for (argument, buffer) in buffers.args.iter().enumerate() {
            let padded_indices = (indices.start..).take(chunk.padded_count()).map(|index| index.min(indices.end - 1));
            let expected: Vec<u64> = padded_indices.map(|index| part.get_input(index)[argument]).collect();
            assert!(buffer.read::<u64>(expected.len()).unwrap() == expected, "{indices:?}");
        }
    }
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn refining_a_search_gives_the_results_of_mpfr() {
    // The search ends where the result cancels. The expected values are from a run that left those inputs to MPFR.
    let row = &Program::new().measure_rows("--ops logaddexp --paths precise")[0];
    assert_eq!(row["worst_x"], serde_json::json!(["-0x1.29d0fp-3", "-0x1.fffe14p+0"]));
    assert_eq!(row["families"]["searched"]["misrounded"], 463_845_951);
}
