//! Calls the input generator of cuda/inputs/, which build.rs compiles for the CPU.

use crate::{abi, number::Input};

unsafe extern "C" {
    fn ulpscope_generate_inputs(plan: &abi::Plan, first: u64, step: u64, inputs: *mut Input, count: u64);
}

/// Sets `inputs[i]` to the input of index `first + step * i`. No axis of `plan` may be empty.
pub(super) fn generate_inputs(plan: &abi::Plan, first: u64, step: u64, inputs: &mut [Input]) {
    // SAFETY: the generator writes `inputs.len()` inputs, and `Plan::new` admits no empty axis.
    unsafe { ulpscope_generate_inputs(plan, first, step, inputs.as_mut_ptr(), inputs.len() as u64) }
}
