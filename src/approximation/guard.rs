//! Makes a kernel for a range safe on the inputs outside it.

use std::ops::RangeInclusive;

use crate::ir::{Kernel, Node};

/// What a kernel does outside its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// The kernel's own clamps and asymptotes cover all inputs.
    NotNeeded,
    /// A branch calls a kernel for all inputs.
    Fallback,
    /// The argument is clamped to the range.
    Clamp,
    /// The caller guarantees the range.
    Omitted,
}

/// `kernel` in `range`, and `fallback` outside it and for NaN.
pub(super) fn add_fallback(kernel: &Kernel, range: &RangeInclusive<f64>, fallback: &Kernel) -> Kernel {
    let (&lower, &upper) = (range.start(), range.end());
    let mut fallback = fallback.clone();
    fallback.steps.iter_mut().for_each(|step| step.term = None);
    kernel.map_result(|x, result| {
        let is_inside = match (lower.is_finite(), upper.is_finite()) {
            _ if lower == -upper => x.abs().less_equal(upper),
            (true, true) => x.constant(lower).less_equal(x) & x.less_equal(upper),
            (true, false) => x.constant(lower).less_equal(x),
            (false, _) => x.less_equal(upper),
        };
        result.branch_if(!is_inside, fallback.inline(&[x])).named("result")
    })
}

/// `kernel` of the argument clamped to `range`. A NaN argument gives NaN.
pub(super) fn add_clamp(kernel: &Kernel, range: &RangeInclusive<f64>) -> Kernel {
    Kernel::build(|[x]| {
        let clamped: Node = x.max(*range.start()).min(*range.end()).named("clamped");
        x.replace_if(x.equals(x), kernel.inline(&[clamped]).named("result"))
    })
}
