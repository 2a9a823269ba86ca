//! The errors on the grid over the working range.

use crate::program::Program;

#[test]
#[ignore = "needs an sm_90 GPU"]
fn the_gpu_and_the_emulator_give_the_same_profiles() {
    let options = "exp,pow --dtype f32,bf16 --paths precise,fastmath --samples 2^16 --device";
    let [actual, expected] =
        ["0", "emulator"].map(|device| Program::new().measure_rows(&format!("{options} {device}")));
    assert_eq!(actual.len(), 8);
    for (actual, expected) in actual.iter().zip(&expected) {
        assert!(actual["profile"].is_object() && actual["profile"] == expected["profile"], "{}", actual["op"]);
    }
}
